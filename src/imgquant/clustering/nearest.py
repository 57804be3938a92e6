"""The nearest-center search.

In |x - c|² = |x|² + (|c|² - 2 x·c), only the term in brackets depends on the center. We call it the
*score*. It is the dot product of the point in homogeneous coordinates, [x, 1], with the center's
*factors*, [-2c, |c|²]. So the search is one matrix product and a minimum.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import DTypeLike

from imgquant.model import Floats, Ints

# Scores are computed in blocks of this size, which stay in the cache and which BLAS keeps on one
# thread. It is no power of two, since rows of such a length would compete for cache lines.
BLOCK_SCORES = 61_000
# Up to this many centers, the whole-array passes of `_minima` beat an `argmin` for each point.
MAX_BRANCHLESS_CENTERS = 64
# The number of candidate centers that a group tries first is interpolated from this table. With
# more points per center, the points of a group lie closer together and need fewer candidates.
POINTS_PER_CENTER = (40, 150, 600)
CANDIDATE_COUNTS = (24, 16, 10)
GROUP_SIZE = 64  # points


def factors_of(centers: Floats, precision: DTypeLike) -> Floats:
    """The factors [-2c, |c|²] of centers (k, d), as an array (k, d + 1) of dtype `precision`."""
    factors = np.empty((len(centers), centers.shape[1] + 1), precision)
    factors[:, :-1] = -2 * centers
    factors[:, -1] = np.einsum("kd,kd->k", centers, centers)
    return factors


def blocks(items: int, scores_each: int) -> Iterator[slice]:
    """Slices of `items` that are short enough for their scores to fit in the cache."""
    step = max(1, BLOCK_SCORES // scores_each)
    return (slice(start, start + step) for start in range(0, items, step))


def lowest_scores(homogeneous: Floats, factors: Floats) -> tuple[Ints, Floats]:
    """Each point's center of lowest score (n,) intp, and that score (n,), by brute force.

    The points are (d + 1, n) and the factors (k, d + 1). A tie goes to the first center.
    """
    k, n = len(factors), homogeneous.shape[1]
    labels, lowest = np.empty(n, np.intp), np.empty(n, homogeneous.dtype)
    columns = factors.T.copy()  # BLAS is several times slower with both sides transposed.
    for block in blocks(n, k):
        if k <= MAX_BRANCHLESS_CENTERS:
            labels[block], lowest[block] = _minima(factors @ homogeneous[:, block])
        else:
            scores = homogeneous[:, block].T @ columns
            found = scores.argmin(axis=1, out=labels[block])
            lowest[block] = scores.take(found + np.arange(0, scores.size, k))
    return labels, lowest


def _minima(scores: Floats) -> tuple[Ints, Floats]:
    """The `argmin` (n,) uint8 and `min` (n,) of scores (k, n), without a branch per element."""
    lowest = scores.min(axis=0)
    winners = (scores == lowest).view(np.uint8)
    last = len(scores) - 1
    winners *= np.arange(last, -1, -1, dtype=np.uint8)[:, None]
    return last - winners.max(axis=0), lowest


class PointGroups:
    """A faster nearest-center search for many centers in few dimensions.

    The points are cut into groups of neighbors, and each group tries only the candidate centers
    closest to its centroid. The triangle inequality gives a lower bound on a point's distance to
    every other center. A point whose best candidate is within that bound is settled, and the rest
    try every center. The result is exact, though a tie may go to any of the tied centers.
    """

    def __init__(self, homogeneous: Floats, norms: Floats, order: Ints) -> None:
        """Group the points (d + 1, n), whose squared norms are `norms` (n,).

        `order` (n,) is a permutation in which consecutive points are close in space.
        """
        self._homogeneous = homogeneous
        self._positions = np.empty_like(order)
        self._positions[order] = np.arange(len(order))
        order = np.append(order, order[-1].repeat(-len(order) % GROUP_SIZE)).reshape(-1, GROUP_SIZE)
        points = homogeneous.take(order, axis=1)
        self._points = points.swapaxes(0, 1)  # (groups, d + 1, GROUP_SIZE)
        self._norms = norms.take(order)
        self._centroids = points.mean(axis=2)
        self._centroid_norms = np.square(self._centroids[:-1]).sum(axis=0)[:, None]
        offsets = points[:-1] - self._centroids[:-1, :, None]
        # This is each point's distance from the centroid of its group.
        self._offsets = np.sqrt(np.einsum("dcn,dcn->cn", offsets, offsets))

    def lowest_scores(self, factors: Floats) -> tuple[Ints, Floats]:
        """Each point's center of lowest score (n,), and that score (n,)."""
        candidates = int(
            np.interp(len(self._positions) / len(factors), POINTS_PER_CENTER, CANDIDATE_COUNTS)
        )
        distances = self._centroids.T @ factors.T.copy()
        distances += self._centroid_norms
        # Non-negative floats sort as their bit patterns do. With each center's index stored in the
        # low bits of its distance, a plain sort does the work of an `argsort`.
        mask = np.uint32((1 << (len(factors) - 1).bit_length()) - 1)
        ranked = np.abs(distances, dtype=np.float32, casting="same_kind").view(np.uint32) & ~mask
        ranked |= np.arange(len(factors), dtype=np.uint32)
        ranked.sort(axis=1)
        near = (ranked[:, :candidates] & mask).astype(np.intp)
        next_distance = np.sqrt((ranked[:, candidates] & ~mask).view(np.float32))
        near_factors = factors.take(near, axis=0)

        ranks, lowest = np.empty(self._norms.shape, np.intp), np.empty_like(self._norms)
        # The blocks can be twice the usual size, since each group's matrix product is small.
        for block in blocks(len(near), GROUP_SIZE * candidates // 2):
            scores = np.empty((candidates, *ranks[block].shape), factors.dtype)
            np.matmul(near_factors[block], self._points[block], out=scores.swapaxes(0, 1))
            ranks[block].ravel()[:], lowest[block].ravel()[:] = _minima(
                scores.reshape(candidates, -1)
            )
        ranks += np.arange(0, near.size, candidates)[:, None]

        lower_bound = next_distance[:, None] - self._offsets
        # The factor 0.99 leaves a margin for rounding errors.
        settled = lowest + self._norms < 0.99 * lower_bound * np.abs(lower_bound)
        labels, lowest = near.take(ranks).take(self._positions), lowest.take(self._positions)
        rest = (~settled).take(self._positions).nonzero()[0]
        labels[rest], lowest[rest] = lowest_scores(self._homogeneous.take(rest, axis=1), factors)
        return labels, lowest
