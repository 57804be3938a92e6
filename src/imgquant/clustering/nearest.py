"""The nearest-center search.

Since |x - c|² = |x|² + (|c|² - 2 x·c), it is one matrix product and a minimum: a *lifted* point
[x, 1] times a center's *factors* [-2c, |c|²] is the *score* in brackets.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import DTypeLike

from imgquant.model import Floats, Ints

BLOCK_SCORES = 1 << 16  # a block of scores stays in cache, and BLAS keeps it on one thread
FEW_CENTERS = 64  # up to here, passes over all points beat one `argmin` call per point
WINDOW = 24  # the centers that a slab tries first
SLAB = 128  # points per slab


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
    for block in blocks(n, k):
        if k <= FEW_CENTERS:
            labels[block], lowest[block] = _minima(factors @ lifted[:, block])
        else:
            scores = lifted[:, block].T @ factors.T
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


class Slabs:
    """The same search among many centers in few dimensions, for a third of the work.

    Points are sorted along their longest axis and cut into slabs, and each slab tries only the
    centers closest along that axis. A point that is nearer to its winner than to the window's
    edges cannot do better outside; the rest try every center. The result is exact, though a
    tie may go to any of the tied centers.
    """

    def __init__(self, lifted: Floats, norms: Floats) -> None:
        self._lifted = lifted
        sample = lifted[:-1, :: len(norms) // 512 + 1].astype(np.float64)
        self._axis = np.linalg.eigh(np.atleast_2d(np.cov(sample)))[1][:, -1]
        along = np.einsum("d,dn->n", self._axis, lifted[:-1])
        order = np.argsort(along)
        self._places = np.empty_like(order)
        self._places[order] = np.arange(len(order))
        order = np.append(order, order[-1].repeat(-len(order) % SLAB)).reshape(-1, SLAB)
        self._points = lifted.take(order, axis=1).swapaxes(0, 1)  # (slabs, d + 1, SLAB)
        self._along, self._norms = along.take(order).astype(norms.dtype), norms.take(order)

    def lowest_scores(self, centers: Floats, factors: Floats) -> tuple[Ints, Floats]:
        """As the function of this name."""
        along = np.einsum("kd,d->k", centers, self._axis)
        ranked = np.argsort(along, kind="stable")
        marks = np.concatenate([[-np.inf], along[ranked], [np.inf]]).astype(factors.dtype)
        middles = np.searchsorted(marks[1:-1], self._along[:, SLAB // 2])
        firsts = np.clip(middles - WINDOW // 2, 0, len(centers) - WINDOW)
        windows = factors.take(ranked.take(firsts[:, None] + np.arange(WINDOW)), axis=0)

        ranks, lowest = np.empty(self._along.shape, np.intp), np.empty_like(self._along)
        for block in blocks(len(firsts), SLAB * WINDOW):
            scores = np.empty((WINDOW, *ranks[block].shape), factors.dtype)
            np.matmul(windows[block], self._points[block], out=scores.swapaxes(0, 1))
            ranks[block].ravel()[:], lowest[block].ravel()[:] = _minima(scores.reshape(WINDOW, -1))
        ranks += firsts[:, None]

        room = np.minimum(
            self._along - marks[firsts, None], marks[firsts + WINDOW + 1, None] - self._along
        )
        sure = lowest + self._norms < 0.999 * room * np.abs(room)  # with a margin for rounding
        labels, lowest = ranked.take(ranks.take(self._places)), lowest.take(self._places)
        rest = (~sure).take(self._places).nonzero()[0]
        labels[rest], lowest[rest] = lowest_scores(self._lifted.take(rest, axis=1), factors)
        return labels, lowest
