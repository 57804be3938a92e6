"""k-means on colors.

The palette minimizes squared error, with two exceptions that the eye asks for: a flat color
stays exactly itself, and a small, distinct accent is given the weight to keep its hue.
"""

import math
import random
from typing import NamedTuple

import numpy as np

from imgquant.clustering.cloud import Cloud
from imgquant.clustering.coreset import coreset
from imgquant.clustering.exact import optimal_runs
from imgquant.clustering.lloyd import Fit, assign, fill_clusters, lloyd
from imgquant.clustering.search import Budget, search
from imgquant.clustering.textbook import textbook
from imgquant.model import (
    OPAQUE,
    TRANSPARENT,
    Bytes,
    Floats,
    Histogram,
    Mask,
    Pixels,
    Step,
    is_gray,
)
from imgquant.pixels.spaces import space_for
from imgquant.quantization.accents import Damage
from imgquant.quantization.matching import ColorCloud
from imgquant.settings import Fitting

BUDGETS = {
    "fast": Budget(1000, 12, steps=4, stall=2e-3, breaths=1, patience=1, starts=1, polish=1),
    "balanced": Budget(1500, 25, steps=4, stall=1e-3, breaths=6, patience=4, starts=1, polish=4),
    "best": Budget(8000, 80, steps=20, stall=5e-5, breaths=20, patience=8, starts=8, polish=40),
}
ICON_PIXELS = 64 * 64  # up to here a step costs its calls, not its points, so we take fewer
ICON_BUDGET = Budget(1000, 25, steps=3, stall=2e-3, breaths=1, patience=1, starts=1, polish=1)
# Steps on a large coreset gain nearly as much as on every color. It has so many cells for each
# entry, and at most so many. It stands in for the colors if they are so many times as many.
STAND_INS_EACH, STAND_INS, STOOD_FOR = 300, 32_000, 2.5
STAND_IN_STEPS = 7
FLAT_SHARE = 0.02  # of the visible pixels
ACCENT_BOOST, ACCENT_ROUNDS = 4, 4  # the weight that a lost accent gains, in so many refits
ACCENT_COST = 1.25  # how far the error may grow, unless that saves the hue of a fill


class Fitted(NamedTuple):
    """What `Fitter` found."""

    entries: Pixels
    nearest: Bytes
    exempt: Mask  # from least squares: the colors that are flat or accents
    steps: tuple[Step, ...]


def _budget(level: str, k: int, pixels: int) -> Budget:
    budget = BUDGETS[level]
    if level == "balanced" and pixels <= ICON_PIXELS:
        return ICON_BUDGET._replace(breaths=int(k <= 64))
    # Among many centers, luck evens out and one breath mends many places at once.
    share = 24 / max(k, 24)
    if level == "balanced":
        return budget._replace(breaths=max(2, int(budget.breaths * share)))
    return budget._replace(starts=math.ceil(budget.starts * share))


def flat_colors(colors: Histogram) -> Mask:
    """The colors that fill much of an image."""
    return np.asarray(colors.counts >= FLAT_SHARE * colors.counts.sum())


class Fitter:
    """The fit of k entries, the `pinned` ones first, to more than k visible colors."""

    def __init__(self, colors: Histogram, pinned: Pixels, fitting: Fitting) -> None:
        k = fitting.k
        self.colors, self.counts = colors.values, colors.counts.astype(np.float64)
        self.space = space_for(fitting.space or "rgb", k, self.colors, pinned, bits=fitting.bits)
        # Only translucent colors can take the transparent entry, so without them it stays out of the fit.
        self.transparent = pinned[: int(not self.space.alpha and TRANSPARENT in pinned[:1])]
        self.pinned = self.space.points(pinned[len(self.transparent) :]).astype(np.float64)
        self.k = k - len(self.transparent)
        self.fitting = fitting
        self.budget = _budget(fitting.method.effort, k, int(colors.counts.sum()))
        self.steps: list[Step] = []
        self.gray = not (self.space.alpha or fitting.keep or fitting.bits) and is_gray(self.colors)

    def run(self, careful: bool, weights: Floats | None = None) -> Fitted:
        """Without `careful`, flat and accent colors get no special treatment."""
        cloud, fit = self.fit(self.counts if weights is None else weights)
        accents = flats = np.zeros(len(self.colors), bool)
        if careful:
            if not self.gray:
                cloud, fit, accents = self.favor_accents(cloud, fit)
            fit, flats = self.pin_flats(cloud, fit)
        entries = np.concatenate([self.transparent, self.space.colors(fit.centers)])
        labels = (fit.labels + len(self.transparent)).astype(np.uint8)
        return Fitted(entries, labels, accents | flats, tuple(self.steps))

    def fit(self, weights: Floats) -> tuple[Cloud, Fit]:
        """Storable centers, all used, and the cloud that they were fitted to."""
        cloud = ColorCloud(self.colors, weights, self.space)
        self.steps = []
        if self.fitting.method.init:
            plain = Cloud(cloud.points, weights)
            run = textbook(
                plain, self.k, self.fitting.method, self.pinned, pinned=True, trace=self.steps
            )
            centers = self.make_opaque(plain, run.centers)
        elif self.gray:
            levels = cloud.points[:, 0].astype(np.float64)
            starts, _ = optimal_runs(levels, weights, self.k, whole=self.space.name == "rgb")
            labels = starts.searchsorted(np.arange(len(cloud)), "right") - 1
            centers, _ = cloud.means(labels, self.k)
        else:
            return cloud, self.search(cloud)
        return cloud, self.polish(cloud, centers, 0, len(self.pinned))

    def search(self, cloud: Cloud) -> Fit:
        """The default method."""
        method, pinned, rough = self.fitting.method, len(self.pinned), cloud
        if self.space.precision != np.float32:  # only the last labels need to be exact
            rough = Cloud(cloud.points, cloud.weights, np.float32)
        size = min(STAND_INS, STAND_INS_EACH * self.k)
        if len(cloud) > STOOD_FOR * size and method.effort != "best" and not self.space.alpha:
            return self.search_stand_ins(cloud, coreset(rough, size, random.Random(0)))
        centers = self.make_opaque(
            rough, search(rough, self.k, self.budget, method.seed, self.pinned)
        )
        if rough is cloud or self.space.alpha:
            return self.polish(cloud, centers, self.budget.polish, pinned)
        centers = self.polish(rough, centers, self.budget.polish, pinned).centers
        return self.polish(cloud, centers, 0, pinned)

    def search_stand_ins(self, cloud: Cloud, stand_ins: Cloud) -> Fit:
        """The same with every step on stand-ins. To the trace, their polish is a single step."""
        pinned, stall = len(self.pinned), self.budget.stall / 2
        start = search(stand_ins, self.k, self.budget, self.fitting.method.seed, self.pinned)
        centers = lloyd(stand_ins, start, STAND_IN_STEPS, stall=stall, pinned=pinned).centers
        fit = self.polish(cloud, centers, 0, pinned)
        self.steps.append(
            Step(1, float(np.square(fit.centers - start).sum()), fit.sse, fit.centers)
        )
        return fit

    def polish(self, cloud: Cloud, centers: Floats, steps: int, pinned: int) -> Fit:
        """Lloyd steps on every color, against the rounded entries that will be stored."""
        snap = self.space.snap
        stall, trace = self.budget.stall, self.steps
        fit = lloyd(
            cloud, snap(centers), steps, stall=stall, pinned=pinned, constrain=snap, trace=trace
        )
        return fill_clusters(cloud, fit, pinned, snap)

    def make_opaque(self, cloud: Cloud, centers: Floats) -> Floats:
        """Raise a center's alpha to 255 where that costs less than evicting its opaque colors."""
        k, opaque, solid = len(centers), self.colors >= OPAQUE, self.space.solid
        if not (self.space.alpha and opaque.any()):
            return centers
        fit = assign(cloud, centers)
        eviction = cloud.second_nearest(centers, fit.labels) * cloud.weights - fit.errors
        saved = np.bincount(fit.labels[opaque], eviction[opaque], k)
        saved -= np.bincount(fit.labels, cloud.weights, k) * np.square(solid - centers[:, 3])
        saved[: len(self.pinned)] = -np.inf
        centers = centers.copy()
        centers[saved > 0, 3] = solid
        if not (centers[:, 3] >= solid).any():
            free = len(self.pinned)
            centers[free + centers[free:, 3].argmax(), 3] = solid
        return centers

    def favor_accents(self, cloud: Cloud, fit: Fit) -> tuple[Cloud, Fit, Mask]:
        """Refit with ever more weight on lost accents, and keep the last fit that was worth it."""
        colors = Histogram(self.colors, self.counts)
        accents = np.zeros(len(self.colors), bool)
        kept = cloud, fit, accents
        first = best = last = Damage.of(colors, self.space.colors(fit.centers).take(fit.labels))
        for _ in range(ACCENT_ROUNDS):
            if (lost := last.lost_accents(accents)) is None:
                break
            accents = accents | lost
            cloud, fit = self.fit(np.where(lost, ACCENT_BOOST, 1) * cloud.weights)
            last = Damage.of(colors, self.space.colors(fit.centers).take(fit.labels))
            gained = best.off_hue() - last.off_hue()
            if gained > 0 or (gained == 0 and last.mean <= ACCENT_COST * first.mean):
                kept, best = (cloud, fit, accents), last
        return kept

    def pin_flats(self, cloud: Cloud, fit: Fit) -> tuple[Fit, Mask]:
        """Put entries exactly on colors that fill much of the image and most of their cluster."""
        common = flat_colors(Histogram(self.colors, self.counts)).nonzero()[0]
        flats = np.zeros(len(self.colors), bool)
        pinned = len(self.pinned)
        while len(common):
            clusters = fit.labels[common]
            masses = np.bincount(fit.labels, self.counts, len(fit.centers))
            new = common[(clusters >= pinned) & (2 * self.counts[common] > masses[clusters])]
            new = new[~flats[new]]
            solid = self.space.colors(fit.centers) >= OPAQUE
            if self.colors[-1] >= OPAQUE:  # the last opaque entry cannot go to a translucent color
                last = fit.labels[new] == solid.argmax()
                new = new[~last | (self.colors[new] >= OPAQUE)]
            flats[new] = True
            spots = self.space.snap(cloud.points[new])
            if np.array_equal(spots, fit.centers[fit.labels[new]]):
                break
            others = np.delete(fit.centers, fit.labels[new], axis=0)
            centers = np.concatenate([others[:pinned], spots, others[pinned:]])
            pinned += len(new)
            steps = 0 if len(cloud) > STOOD_FOR * STAND_INS else self.budget.polish
            fit = self.polish(cloud, centers, steps, pinned)
        return fit, flats
