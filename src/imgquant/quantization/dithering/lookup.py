"""The nearest entry to points that are no colors of the image, as dithering makes them."""

from typing import cast

import numpy as np

from imgquant.clustering.nearest import factors_of, lowest_scores
from imgquant.model import Array, Bytes, Floats, Ints, Mask

FORBIDDEN = np.float32(1e12)  # a score that never wins
CELLS_PER_SPACING = 4  # dithering carries along what a cell's coarseness costs
MOST_CELLS = 1 << 24  # float32 counts exactly up to here
KNOWN = 256  # added to an entry in the grid, where 0 is a cell that has none yet
FILLED_SCORES = 5000  # for each lookup to come: so many cost less than its misses would


class Scorer:
    """Tries every center, among those that each kind of pixel may take."""

    def __init__(self, centers: Floats, allowed: Mask) -> None:
        """`centers` is (channels, k), and `allowed` (kinds, k)."""
        factors = factors_of(centers.T, np.float32)
        self._slopes = np.ascontiguousarray(factors[:, :-1].T)
        self.barred = FORBIDDEN * ~allowed  # what a center costs each kind beyond its distance
        self.bars_any = not allowed.all()
        self._offsets = factors[:, -1] + self.barred

    def __call__(self, points: Floats, kinds: Bytes) -> Ints:
        """The entries for points (channels, n) of these kinds."""
        scores = points.T @ self._slopes
        scores += self._offsets.take(kinds, axis=0)
        return np.asarray(scores.argmin(axis=1))


class Grid:
    """Remembers the nearest center to each cell of a box.

    A small box is filled at once, and in a large one each cell when a point first falls into it.
    """

    def __init__(
        self,
        centers: Floats,
        numbers: Ints,
        low: Floats,
        high: Floats,
        spacing: float,
        lookups: int,
    ) -> None:
        """`centers` (3, k) are those of the entries with these numbers, `spacing` apart.

        About so many `lookups` are to come.
        """
        finest = float(np.prod(high - low + 12) / MOST_CELLS) ** (1 / 3)
        side = max(spacing / CELLS_PER_SPACING, finest)
        self._per_side = np.array(1 / side, np.float32)
        first, last = np.floor(low / side) - 1, np.ceil(high / side) + 1
        counts = (last - first + 1).astype(int)
        self._strides = np.array([counts[1] * counts[2], counts[2], 1], np.float32)
        factors = factors_of(centers.T / side, np.float32)
        self._columns, self._marks = factors.T.copy(), numbers.astype(np.uint16) + KNOWN
        self._filled = counts.prod() * len(factors) <= FILLED_SCORES * lookups
        self._found: Array = np.zeros(counts.prod(), np.uint16)
        if self._filled:
            nearest = lowest_scores(_every_cell(first, counts), factors)[0]
            first_key = int(self._strides @ first)
            self._found = np.roll(numbers.astype(np.uint8).take(nearest), first_key)

    def __call__(self, points: Floats) -> Bytes:
        """The entries for points (3, n) within the box."""
        cells = np.rint(points * self._per_side)
        # Negative keys count from the end. That keeps them distinct, as the box fits the table.
        keys = self._strides.dot(cells).astype(np.intp)
        found = self._found.take(keys)
        if self._filled:
            return cast(Bytes, found)
        if np.count_nonzero(found) < len(found):
            new = np.logical_not(found).nonzero()[0]
            lifted = np.ones((4, len(new)), np.float32)
            cells.take(new, axis=1, out=lifted[:3], mode="clip")
            nearest = lifted.T.dot(self._columns).argmin(axis=1)
            found[new] = self._found[keys.take(new)] = self._marks.take(nearest)
        return cast(Bytes, found.astype(np.uint8))


def _every_cell(first: Floats, counts: Ints) -> Floats:
    """The cells of a box as lifted points (4, n), in the order of their keys."""
    lifted = np.ones((4, *counts), np.float32)
    for axis, steps in enumerate(np.indices(tuple(counts), np.float32, sparse=True)):
        lifted[axis] = steps + first[axis]
    return lifted.reshape(4, -1)
