"""The default method: grow the centers by splitting, then let them breathe.

Breathing (Fritzke, "The Breathing K-Means Algorithm", 2020) escapes local minima: add centers
where the error is greatest, remove the least useful ones, and keep the result if it is better.
"""

import random
from typing import NamedTuple

import numpy as np

from imgquant.clustering.cloud import Cloud, sum_by_label
from imgquant.clustering.coreset import coreset
from imgquant.clustering.lloyd import Fit, assign, lloyd
from imgquant.model import Floats, Ints

GROWTH = 0.6  # the share of clusters that each round of the start splits
WORTHWHILE = 1e-4  # a breath that gains less than this share of the error has failed


class Budget(NamedTuple):
    """How much work a search may do."""

    cells: int  # the least size of the coreset
    cells_per_center: int
    steps: int  # the most Lloyd steps after each change to the set of centers
    stall: float  # the gain at which those steps stop
    breaths: int  # the most breaths
    patience: int  # the failed breaths after which to stop
    starts: int  # the independent searches
    polish: int  # the most Lloyd steps on all points, afterwards


def search(cloud: Cloud, k: int, budget: Budget, seed: int, pinned: Floats) -> Floats:
    """Up to k good centers, the `pinned` ones first. They still lack a polish on all points."""
    rng = random.Random(seed)  # numpy.random takes longer to import than a small image to fit
    summary = coreset(cloud, max(budget.cells, budget.cells_per_center * k), rng)
    attempts = (
        _Search(summary, budget, len(pinned), rng).run(k, pinned, varied=start > 0)
        for start in range(budget.starts)
    )
    return min(attempts, key=lambda fit: fit.sse).centers


class _Search(NamedTuple):
    cloud: Cloud
    budget: Budget
    pinned: int
    rng: random.Random

    def run(self, k: int, pinned: Floats, varied: bool) -> Fit:
        whole = np.zeros(len(self.cloud), np.intp)
        fit = assign(self.cloud, pinned if len(pinned) else self.cloud.means(whole, 1)[0])
        while (size := len(fit.centers)) < k:
            centers = self.split(fit, min(k - size, int(GROWTH * size) + 1), varied)
            if len(centers) == size:
                return fit
            fit = assign(self.cloud, centers)
        best = self.settle(fit.centers)
        return self.breathe(best) if k > max(1, self.pinned) else best

    def settle(self, centers: Floats, steps: int | None = None) -> Fit:
        steps, stall = steps or self.budget.steps, self.budget.stall
        return lloyd(self.cloud, centers, steps, stall=stall, pinned=self.pinned)

    def breathe(self, best: Fit) -> Fit:
        k = len(best.centers)
        deepest = max(2, k // 8)
        failures = 0
        for _ in range(self.budget.breaths):
            if failures == self.budget.patience or best.sse == 0:
                break
            # Deep breaths mend a rough fit; after a failure, try shallower ones elsewhere.
            depth = deepest if not failures else self.rng.randint(1, max(2, deepest // failures))
            centers = np.concatenate([self.split(best, depth, failures > 0), self.outlier(best)])
            full = self.settle(centers, self.budget.steps // 2)
            fit = self.settle(self.prune(full, k))
            failures += fit.sse > best.sse * (1 - WORTHWHILE)
            best = min(best, fit, key=lambda fit: fit.sse)
        return best

    def split(self, fit: Fit, count: int, varied: bool) -> Floats:
        """The centers, with up to `count` clusters of great error cut along their long axis."""
        k = len(fit.centers)
        errors = np.bincount(fit.labels, fit.errors, k)
        if varied:
            errors = errors * np.array([self.rng.random() for _ in range(k)])
        worst = np.argsort(-errors, kind="stable")[:count]
        worst = worst[errors[worst] > 0]
        reach = self.long_axes(fit, worst)
        centers = np.concatenate([fit.centers, fit.centers[worst] + reach])
        centers[worst] -= reach * (worst >= self.pinned)[:, None]
        return centers

    def outlier(self, fit: Fit) -> Floats:
        """A far-off point, which may be in a small cluster that no split would isolate."""
        odds = np.cumsum(np.square(fit.errors) / self.cloud.weights)
        return self.cloud.points[odds.searchsorted([odds[-1] * self.rng.random()])]

    def long_axes(self, fit: Fit, clusters: Ints) -> Floats:
        """For each cluster, the way from its center to the middle of one of its halves."""
        count = len(clusters)
        slots = np.full(len(fit.centers), -1)
        slots[clusters] = np.arange(count)
        members = (slots.take(fit.labels) >= 0).nonzero()[0]
        labels, weights = slots.take(fit.labels.take(members)), self.cloud.weights.take(members)
        gaps = self.cloud.points.T.take(members, 1) - fit.centers[clusters].T.take(labels, 1)
        masses = np.bincount(labels, weights, count)
        # Power iteration with signs: each pass cuts across the axis and joins the halves' means.
        along = np.einsum("d,dn->n", [self.rng.gauss() for _ in gaps], gaps)
        for _ in range(2):
            axes = sum_by_label(gaps * np.copysign(weights, along), labels, count) / masses
            along = np.einsum("dn,dn->n", gaps, axes.take(labels, 1))
        return axes.T

    def prune(self, fit: Fit, k: int) -> Floats:
        """The k centers left after removing those whose points would miss them least."""
        size = len(fit.centers)
        fallback = self.cloud.second_nearest(fit.centers, fit.labels) * self.cloud.weights
        utility = np.bincount(fit.labels, fallback - fit.errors, size)
        utility[: self.pinned] = np.inf
        spared = np.zeros(size, bool)
        kept = np.ones(size, bool)
        for _ in range(size - k):
            open_to_loss = np.where(spared, np.inf, utility)
            loser = (open_to_loss if np.isfinite(open_to_loss).any() else utility).argmin()
            kept[loser], utility[loser] = False, np.inf
            # Two close centers each look useless while the other stands: spare the neighbor.
            gaps = np.square(fit.centers - fit.centers[loser]).sum(axis=1)
            spared[np.where(kept, gaps, np.inf).argmin()] = True
        return fit.centers[kept]
