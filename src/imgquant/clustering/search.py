"""The default method: add centers by splitting clusters, then run breathing k-means.

Breathing (Fritzke, "The Breathing K-Means Algorithm", 2020) escapes local minima. One *breath* adds
centers where the error is greatest, removes as many of the least useful ones, and keeps the result
if it is better.
"""

import random
from typing import NamedTuple

import numpy as np

from imgquant.clustering.cloud import Cloud, sum_by_label
from imgquant.clustering.coreset import coreset
from imgquant.clustering.lloyd import Fit, assign, lloyd
from imgquant.model import Floats, Ints

SPLIT_SHARE = 0.6  # Each round of the initialization splits this share of the clusters.
MIN_BREATH_GAIN = 1e-4  # A breath that lowers the inertia by a smaller share has failed.


class Budget(NamedTuple):
    """How much work a search may do."""

    cells: int  # the minimum number of points in the coreset
    cells_per_center: int  # coreset points for each center, if that makes more
    steps: int  # the most Lloyd steps after each change to the set of centers
    stall: float  # the relative gain in inertia at which those steps stop
    breaths: int  # the maximum number of breaths
    patience: int  # the number of failed breaths after which to stop
    starts: int  # the number of independent searches, of which the best is kept
    polish: int  # the most Lloyd steps on all points, afterwards


def search(cloud: Cloud, k: int, budget: Budget, seed: int, pinned: Floats) -> Floats:
    """Up to k centers (k, d), the `pinned` ones first.

    They are fitted to a coreset, so the caller should refine them with Lloyd steps on all points.
    """
    rng = random.Random(seed)  # Importing numpy.random takes longer than fitting a small image.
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
        """Split clusters until there are k, then breathe. `varied` randomizes the splits."""
        whole = np.zeros(len(self.cloud), np.intp)
        fit = assign(self.cloud, pinned if len(pinned) else self.cloud.means(whole, 1)[0])
        while (size := len(fit.centers)) < k:
            centers = self.split(fit, min(k - size, int(SPLIT_SHARE * size) + 1), varied)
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
            # The depth is the number of clusters to split. Many splits improve a rough fit quickly.
            # After a failure, we try fewer, and choose the clusters with some randomness.
            depth = deepest if not failures else self.rng.randint(1, max(2, deepest // failures))
            centers = np.concatenate([self.split(best, depth, failures > 0), self.outlier(best)])
            full = self.settle(centers, self.budget.steps // 2)
            fit = self.settle(self.prune(full, k))
            failures += fit.sse > best.sse * (1 - MIN_BREATH_GAIN)
            best = min(best, fit, key=lambda fit: fit.sse)
        return best

    def split(self, fit: Fit, count: int, varied: bool) -> Floats:
        """The centers after splitting up to `count` high-error clusters across their long axes."""
        k = len(fit.centers)
        errors = np.bincount(fit.labels, fit.errors, k)
        if varied:
            errors = errors * np.array([self.rng.random() for _ in range(k)])
        worst = np.argsort(-errors, kind="stable")[:count]
        worst = worst[errors[worst] > 0]
        offsets = self.split_offsets(fit, worst)
        centers = np.concatenate([fit.centers, fit.centers[worst] + offsets])
        centers[worst] -= offsets * (worst >= self.pinned)[:, None]
        return centers

    def outlier(self, fit: Fit) -> Floats:
        """A random far-off point (1, d), in case of a small cluster that no split isolates."""
        cumulative = np.cumsum(np.square(fit.errors) / self.cloud.weights)
        return self.cloud.points[cumulative.searchsorted([cumulative[-1] * self.rng.random()])]

    def split_offsets(self, fit: Fit, clusters: Ints) -> Floats:
        """For each cluster, the offset (clusters, d) from its center to the mean of one half."""
        count = len(clusters)
        slots = np.full(len(fit.centers), -1)
        slots[clusters] = np.arange(count)
        members = (slots.take(fit.labels) >= 0).nonzero()[0]
        labels, weights = slots.take(fit.labels.take(members)), self.cloud.weights.take(members)
        gaps = self.cloud.points.T.take(members, 1) - fit.centers[clusters].T.take(labels, 1)
        masses = np.bincount(labels, weights, count)
        # This approximates the principal axis by a power iteration on signs. Each pass cuts a
        # cluster across its axis, and takes the line between the halves' means as the new axis.
        along = np.einsum("d,dn->n", [self.rng.gauss() for _ in gaps], gaps)
        for _ in range(2):
            axes = sum_by_label(gaps * np.copysign(weights, along), labels, count) / masses
            along = np.einsum("dn,dn->n", gaps, axes.take(labels, 1))
        return axes.T

    def prune(self, fit: Fit, k: int) -> Floats:
        """The k centers left after removing those whose loss adds the least error."""
        size = len(fit.centers)
        fallback = self.cloud.second_nearest(fit.centers, fit.labels) * self.cloud.weights
        utility = np.bincount(fit.labels, fallback - fit.errors, size)
        utility[: self.pinned] = np.inf
        frozen = np.zeros(size, bool)
        kept = np.ones(size, bool)
        for _ in range(size - k):
            removable = np.where(frozen, np.inf, utility)
            removed = (removable if np.isfinite(removable).any() else utility).argmin()
            kept[removed], utility[removed] = False, np.inf
            # Each of two close centers looks useless while the other remains, so the nearest
            # neighbor of a removed center is protected from removal.
            gaps = np.square(fit.centers - fit.centers[removed]).sum(axis=1)
            frozen[np.where(kept, gaps, np.inf).argmin()] = True
        return fit.centers[kept]
