"""The nearest-center search.

Since |x - c|² = |x|² + (|c|² - 2 x·c), it is one matrix product and a minimum: a *lifted* point
[x, 1] times a center's *factors* [-2c, |c|²] is the *score* in brackets.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import DTypeLike

from imgquant.model import Floats, Ints

# A block of scores stays in the cache, and BLAS keeps it on one thread. Rows whose length is a
# power of two would compete for the same cache lines.
BLOCK_SCORES = 61_000
FEW_CENTERS = 64  # up to here, passes over all points beat one `argmin` call per point
# A clump tries so many centers first, by the points there are to each center. More points make
# its own lie closer together.
POINTS_EACH, WINDOWS = (40, 150, 600), (24, 16, 10)
CLUMP = 64  # points


def factors_of(centers: Floats, precision: DTypeLike) -> Floats:
    """Centers (k, d) as factors (k, d + 1)."""
    factors = np.empty((len(centers), centers.shape[1] + 1), precision)
    factors[:, :-1] = -2 * centers
    factors[:, -1] = np.einsum("kd,kd->k", centers, centers)
    return factors


def blocks(items: int, scores_each: int) -> Iterator[slice]:
    """Runs of items whose scores fit the cache."""
    step = max(1, BLOCK_SCORES // scores_each)
    return (slice(start, start + step) for start in range(0, items, step))


def lowest_scores(lifted: Floats, factors: Floats) -> tuple[Ints, Floats]:
    """For each column of `lifted` (d + 1, n), the first center of lowest score, and that score."""
    k, n = len(factors), lifted.shape[1]
    labels, lowest = np.empty(n, np.intp), np.empty(n, lifted.dtype)
    columns = factors.T.copy()  # BLAS is several times slower with both sides transposed
    for block in blocks(n, k):
        if k <= FEW_CENTERS:
            labels[block], lowest[block] = _minima(factors @ lifted[:, block])
        else:
            scores = lifted[:, block].T @ columns
            found = scores.argmin(axis=1, out=labels[block])
            lowest[block] = scores.take(found + np.arange(0, scores.size, k))
    return labels, lowest


def _minima(scores: Floats) -> tuple[Ints, Floats]:
    """`argmin` and `min` down each column, without a branch per element."""
    lowest = scores.min(axis=0)
    winners = (scores == lowest).view(np.uint8)
    last = len(scores) - 1
    winners *= np.arange(last, -1, -1, dtype=np.uint8)[:, None]
    return last - winners.max(axis=0), lowest


class Clumps:
    """The same search among many centers in few dimensions, for a fraction of the work.

    Points are cut into clumps of neighbors, and each clump tries only the centers closest to its
    middle. A point that is nearer to its winner than any other center could be is settled; the
    rest try every center. The result is exact, though a tie may go to any of the tied centers.
    """

    def __init__(self, lifted: Floats, norms: Floats, order: Ints) -> None:
        """In `order`, points that follow each other are neighbors."""
        self._lifted = lifted
        self._places = np.empty_like(order)
        self._places[order] = np.arange(len(order))
        order = np.append(order, order[-1].repeat(-len(order) % CLUMP)).reshape(-1, CLUMP)
        points = lifted.take(order, axis=1)
        self._points = points.swapaxes(0, 1)  # (clumps, d + 1, CLUMP)
        self._norms = norms.take(order)
        self._middles = points.mean(axis=2)
        self._middle_norms = np.square(self._middles[:-1]).sum(axis=0)[:, None]
        offsets = points[:-1] - self._middles[:-1, :, None]
        self._offsets = np.sqrt(np.einsum("dcn,dcn->cn", offsets, offsets))  # from the middle

    def lowest_scores(self, factors: Floats) -> tuple[Ints, Floats]:
        """As the function of this name."""
        window = int(np.interp(len(self._places) / len(factors), POINTS_EACH, WINDOWS))
        distances = self._middles.T @ factors.T.copy()
        distances += self._middle_norms
        # A center's number in the low bits of its distance makes one sort rank them.
        mask = np.uint32((1 << (len(factors) - 1).bit_length()) - 1)
        ranked = np.abs(distances, dtype=np.float32, casting="same_kind").view(np.uint32) & ~mask
        ranked |= np.arange(len(factors), dtype=np.uint32)
        ranked.sort(axis=1)
        near = (ranked[:, :window] & mask).astype(np.intp)
        beyond = np.sqrt((ranked[:, window] & ~mask).view(np.float32))
        windows = factors.take(near, axis=0)

        ranks, lowest = np.empty(self._norms.shape, np.intp), np.empty_like(self._norms)
        for block in blocks(len(near), CLUMP * window // 2):  # each product is small by itself
            scores = np.empty((window, *ranks[block].shape), factors.dtype)
            np.matmul(windows[block], self._points[block], out=scores.swapaxes(0, 1))
            ranks[block].ravel()[:], lowest[block].ravel()[:] = _minima(scores.reshape(window, -1))
        ranks += np.arange(0, near.size, window)[:, None]

        room = beyond[:, None] - self._offsets
        sure = lowest + self._norms < 0.99 * room * np.abs(room)  # with a margin for rounding
        labels, lowest = near.take(ranks).take(self._places), lowest.take(self._places)
        rest = (~sure).take(self._places).nonzero()[0]
        labels[rest], lowest[rest] = lowest_scores(self._lifted.take(rest, axis=1), factors)
        return labels, lowest
