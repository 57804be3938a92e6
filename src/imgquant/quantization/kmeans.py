"""Weighted k-means on the distinct colors of an image.

The N colors become an N x 3 matrix of points, or N x 4 if any is translucent, and each weighs as
much as it has pixels. The palette minimizes their squared error, with two exceptions that the eye
asks for. A flat color that dominates its cluster, such as a page's white, stays exactly itself. And
a small accent, such as a red marker, gets the weight to keep its hue.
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
from imgquant.model import Bytes, Floats, Histogram, Mask, Pixels, Step
from imgquant.pixels.histogram import draw
from imgquant.pixels.rgba import OPAQUE, TRANSPARENT, is_gray, pack_colors
from imgquant.pixels.spaces import space_for
from imgquant.quantization.accents import ColorErrors
from imgquant.quantization.matching import ColorCloud
from imgquant.settings import QuantizeSettings

# This is how much work each effort may do. `clustering/search.py` explains the fields, and the
# method: a *breath* adds some centers where the error is greatest, and removes the least useful.
BUDGETS = {
    "fast": Budget(1000, 12, steps=4, stall=2e-3, breaths=1, patience=1, starts=1, polish=1),
    "balanced": Budget(1500, 25, steps=4, stall=1e-3, breaths=6, patience=4, starts=1, polish=4),
    "best": Budget(8000, 80, steps=20, stall=5e-5, breaths=20, patience=8, starts=8, polish=40),
}
# Among more centers than this, luck evens out and one breath mends many places at once. So the
# balanced effort takes fewer breaths, and the best effort fewer starts.
FULL_BUDGET_COLORS = 24
# On an icon, a step costs its NumPy calls and not its points, so the default takes fewer steps.
ICON_PIXELS = 64 * 64
ICON_BUDGET = Budget(1000, 25, steps=3, stall=2e-3, breaths=1, patience=1, starts=1, polish=0)
ICON_BREATHING_COLORS = 64  # With a greater K, breathing hardly lessens an icon's error.

# Lloyd steps on a large coreset reach nearly the same error as on all colors, in less time.
CORESET_POINTS_PER_ENTRY = 300
MAX_CORESET_POINTS = 32_000
MIN_CORESET_REDUCTION = 2.5  # With fewer colors for each point, we use the colors themselves.
CORESET_STEPS = 7
# Among very many colors, the coreset is built from a sample, of this many for each of its points.
SAMPLE_PER_CORESET_POINT = 8
MIN_SAMPLE_COLORS = 40_000

FLAT_SHARE = 0.02  # A color that covers this share of the visible pixels is flat.
ACCENT_BOOST = 4  # In each refit, the weight of a lost accent grows by this factor.
ACCENT_REFITS = 4
# A refit may raise the error by this factor, or by any if it saves the hue of a one-colored area.
ACCENT_COST = 1.25


class ColorClusters(NamedTuple):
    entries: Pixels  # (k,)
    labels: Bytes  # (N,) the nearest entry to each color
    protected: Mask  # (N,) the colors that are flat or accents
    steps: tuple[Step, ...]


def flat_colors(colors: Histogram, settings: QuantizeSettings) -> Mask:
    """Which colors fill much of what the kept colors leave, such as the writing on white paper."""
    kept_pixels = colors.counts[np.isin(colors.values, pack_colors(settings.keep))].sum()
    return np.asarray(colors.counts >= FLAT_SHARE * (colors.counts.sum() - kept_pixels))


class ColorKMeans:
    """Fits k entries, the `pinned` ones first, to more than k visible colors."""

    def __init__(self, colors: Histogram, pinned: Pixels, settings: QuantizeSettings) -> None:
        self.colors = Histogram(colors.values, colors.counts.astype(np.float64))
        self.is_flat = flat_colors(colors, settings)
        self.method = settings.method
        self.space = space_for(
            settings.color_space, settings.k, colors.values, pinned, bits=settings.bits
        )
        # Only translucent colors can take the transparent entry. Without them, it sits out.
        self.idle = pinned[: int(not self.space.alpha and TRANSPARENT in pinned[:1])]
        self.pinned = self.space.points(pinned[len(self.idle) :]).astype(np.float64)
        self.k = settings.k - len(self.idle)
        self.budget = _budget(self.method.effort, settings.k, int(colors.counts.sum()))
        self.steps: list[Step] = []
        is_free = not (self.space.alpha or settings.keep or settings.bits)
        self.gray = is_free and is_gray(colors.values)

    def run(self, weights: Floats | None = None, protect: bool = True) -> ColorClusters:
        """Fit the entries. Unless `protect`, flat and accent colors get no special treatment."""
        cloud, fit = self._fit(self.colors.counts if weights is None else weights)
        accents = flats = np.zeros(len(cloud), bool)
        if protect and not self.method.init:
            if not self.gray:
                cloud, fit, accents = self._favor_accents(cloud, fit)
            fit, flats = self._pin_flat_colors(cloud, fit)
        entries = np.concatenate([self.idle, self.space.colors(fit.centers)])
        labels = (fit.labels + len(self.idle)).astype(np.uint8)
        return ColorClusters(entries, labels, accents | flats, tuple(self.steps))

    def _fit(self, weights: Floats) -> tuple[Cloud, Fit]:
        """The colors as weighted points, and centers that are 8-bit colors and all in use."""
        cloud = ColorCloud(self.colors.values, weights, self.space)
        self.steps = []
        if self.method.init:
            plain = Cloud(cloud.points, weights)
            run = textbook(plain, self.k, self.method, self.pinned, pinned=True, trace=self.steps)
            centers = self._make_opaque(plain, run.centers)
        elif self.gray:  # Grays lie on a line, where the best clusters can be found exactly.
            levels = cloud.points[:, 0].astype(np.float64)
            starts, _ = optimal_runs(levels, weights, self.k, whole=self.space.name == "rgb")
            labels = starts.searchsorted(np.arange(len(cloud)), "right") - 1
            centers, _ = cloud.means(labels, self.k)
        else:
            return cloud, self._search(cloud)
        return cloud, self._polish(cloud, centers, 0, len(self.pinned))

    def _search(self, cloud: Cloud) -> Fit:
        """Breathing k-means, and then Lloyd steps: on all colors or, if many, on a coreset."""
        size = min(MAX_CORESET_POINTS, CORESET_POINTS_PER_ENTRY * self.k)
        has_many_colors = len(cloud) > MIN_CORESET_REDUCTION * size
        if has_many_colors and self.method.effort != "best" and not self.space.alpha:
            return self._search_coreset(cloud, size)
        pinned, quick = len(self.pinned), cloud
        if self.space.precision != np.float32:  # Only the last labels need to be exact.
            quick = Cloud(cloud.points, cloud.weights, np.float32)
        centers = search(quick, self.k, self.budget, self.method.seed, self.pinned)
        centers = self._make_opaque(quick, centers)
        if quick is cloud or self.space.alpha:
            return self._polish(cloud, centers, self.budget.polish, pinned)
        centers = self._polish(quick, centers, self.budget.polish, pinned).centers
        return self._polish(cloud, centers, 0, pinned)

    def _search_coreset(self, cloud: Cloud, size: int) -> Fit:
        """Search and take Lloyd steps on a coreset. The trace shows those as one step."""
        sample_size = max(MIN_SAMPLE_COLORS, SAMPLE_PER_CORESET_POINT * size)
        sample = Histogram(cloud.points, cloud.weights)
        if len(cloud) > MIN_CORESET_REDUCTION * sample_size:
            sample = draw(sample, sample_size)
        summary = coreset(Cloud(*sample, np.float32), size, random.Random(0))
        pinned, stall = len(self.pinned), self.budget.stall / 2
        start = search(summary, self.k, self.budget, self.method.seed, self.pinned)
        centers = lloyd(summary, start, CORESET_STEPS, stall=stall, pinned=pinned).centers
        fit = self._polish(cloud, centers, 0, pinned)
        movement = float(np.square(fit.centers - start).sum())
        self.steps.append(Step(1, movement, fit.sse, fit.centers))
        return fit

    def _polish(self, cloud: Cloud, centers: Floats, steps: int, pinned: int) -> Fit:
        """Lloyd steps in which the centers are rounded to the 8-bit colors that will be stored."""
        snap = self.space.snap
        stall, trace = self.budget.stall, self.steps
        fit = lloyd(
            cloud, snap(centers), steps, stall=stall, pinned=pinned, constrain=snap, trace=trace
        )
        return fill_clusters(cloud, fit, pinned, snap)

    def _make_opaque(self, cloud: Cloud, centers: Floats) -> Floats:
        """Settle each center that serves both opaque and translucent colors.

        An opaque pixel must stay opaque. So either the center's alpha rises to 255, or its opaque
        colors move to another center, whichever adds less error.
        """
        k, opaque, full = len(centers), self.colors.values >= OPAQUE, self.space.full_alpha
        if not (self.space.alpha and opaque.any()):
            return centers
        fit = assign(cloud, centers)
        moving_costs = cloud.second_nearest(centers, fit.labels) * cloud.weights - fit.errors
        raising_costs = np.bincount(fit.labels, cloud.weights, k) * np.square(full - centers[:, 3])
        raised = np.bincount(fit.labels[opaque], moving_costs[opaque], k) > raising_costs
        raised[: len(self.pinned)] = False
        centers = centers.copy()
        centers[raised, 3] = full
        if not (centers[:, 3] >= full).any():
            first_free = len(self.pinned)
            centers[first_free + centers[first_free:, 3].argmax(), 3] = full
        return centers

    def _favor_accents(self, cloud: Cloud, fit: Fit) -> tuple[Cloud, Fit, Mask]:
        """Refit with ever more weight on lost accents, and keep the last fit that was worth it."""
        accents = np.zeros(len(cloud), bool)
        kept = cloud, fit, accents
        first = best = last = self._errors(fit)
        for _ in range(ACCENT_REFITS):
            if (lost := last.lost_accents(accents)) is None:
                break
            accents = accents | lost
            cloud, fit = self._fit(np.where(lost, ACCENT_BOOST, 1) * cloud.weights)
            last = self._errors(fit)
            saved_pixels = best.pixels_off_hue() - last.pixels_off_hue()
            if saved_pixels > 0 or (saved_pixels == 0 and last.mean <= ACCENT_COST * first.mean):
                kept, best = (cloud, fit, accents), last
        return kept

    def _errors(self, fit: Fit) -> ColorErrors:
        return ColorErrors(self.colors, self.space.colors(fit.centers).take(fit.labels))

    def _pin_flat_colors(self, cloud: Cloud, fit: Fit) -> tuple[Fit, Mask]:
        """Put entries exactly on colors that fill much of the image and most of their cluster.

        The other centers then settle around them, which may leave another flat color dominant.
        """
        values, counts = self.colors
        common = self.is_flat.nonzero()[0]
        flats, pinned = np.zeros(len(values), bool), len(self.pinned)
        while len(common):
            clusters = fit.labels[common]
            cluster_sizes = np.bincount(fit.labels, counts, len(fit.centers))
            dominant = 2 * counts[common] > cluster_sizes[clusters]
            new = common[dominant & (clusters >= pinned) & ~flats[common]]
            if values[-1] >= OPAQUE:  # One opaque entry has to remain for the opaque colors.
                spared = (self.space.colors(fit.centers) >= OPAQUE).argmax()
                new = new[(fit.labels[new] != spared) | (values[new] >= OPAQUE)]
            flats[new] = True
            spots = self.space.snap(cloud.points[new])
            if np.array_equal(spots, fit.centers[fit.labels[new]]):
                break
            others = np.delete(fit.centers, fit.labels[new], axis=0)
            centers = np.concatenate([others[:pinned], spots, others[pinned:]])
            pinned += len(new)
            too_slow = len(cloud) > MIN_CORESET_REDUCTION * MAX_CORESET_POINTS
            fit = self._polish(cloud, centers, 0 if too_slow else self.budget.polish, pinned)
        return fit, flats


def _budget(effort: str, k: int, pixels: int) -> Budget:
    budget, share = BUDGETS[effort], min(1, FULL_BUDGET_COLORS / k)
    if effort != "balanced":
        return budget._replace(starts=math.ceil(budget.starts * share))
    if pixels <= ICON_PIXELS:
        return ICON_BUDGET._replace(breaths=int(k <= ICON_BREATHING_COLORS))
    return budget._replace(breaths=max(2, int(budget.breaths * share)))
