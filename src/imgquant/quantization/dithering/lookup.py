"""Finding the nearest entry to colors that have diffused error added, and so are all different."""

from typing import cast

import numpy as np

from imgquant.clustering.nearest import factors_of, lowest_scores
from imgquant.model import Array, Bytes, Floats, Ints, Mask

FORBIDDEN = np.float32(1e12)  # An entry that costs this much more never wins.
CELLS_PER_SPACING = 4  # Cells can be this coarse, since their error is diffused like any other.
MOST_CELLS = 1 << 24  # Their numbers are worked out in float32, which is exact up to here.
KNOWN = 256  # This is added to an entry in a grid, where 0 marks a cell that has none yet.
SCORES_PER_MISS = 5000  # A step that meets new cells takes as long as computing this many scores.


class ExhaustiveLookup:
    """Tries every entry, among those that each kind of pixel may take."""

    def __init__(self, centers: Floats, allowed: Mask) -> None:
        """`centers` is (axes, k), and `allowed` is (kinds, k)."""
        factors = factors_of(centers.T, np.float32)
        self._slopes = np.ascontiguousarray(factors[:, :-1].T)
        self.surcharges = FORBIDDEN * ~allowed
        self.forbids_any = not allowed.all()
        self._offsets = factors[:, -1] + self.surcharges

    def __call__(self, points: Floats, kinds: Bytes) -> Ints:
        """The entries (n,) for points (axes, n) of these kinds (n,)."""
        scores = points.T @ self._slopes
        scores += self._offsets.take(kinds, axis=0)
        return np.asarray(scores.argmin(axis=1))


class GridLookup:
    """An inverse colormap: the nearest entry to each cell of a box in color space.

    A small grid is filled at once. In a large one, each cell is filled when it is first needed.
    """

    def __init__(
        self, centers: Floats, numbers: Ints, low: Floats, high: Floats, spacing: float, steps: int
    ) -> None:
        """`centers` (3, k) belong to the entries of these `numbers`, and lie `spacing` apart.

        The box reaches from `low` to `high`, and will be asked in about this many `steps`.
        """
        finest = float(np.prod(high - low + 12) / MOST_CELLS) ** (1 / 3)
        side = max(spacing / CELLS_PER_SPACING, finest)
        self._cells_per_unit = np.array(1 / side, np.float32)
        first, last = np.floor(low / side) - 1, np.ceil(high / side) + 1
        counts = (last - first + 1).astype(int)
        self._strides = np.array([counts[1] * counts[2], counts[2], 1], np.float32)
        factors = factors_of(centers.T / side, np.float32)
        self._factors, self._marked = factors.T.copy(), numbers.astype(np.uint16) + KNOWN
        self._is_filled = counts.prod() * len(factors) <= SCORES_PER_MISS * steps
        self._table: Array = np.zeros(counts.prod(), np.uint16)
        if self._is_filled:
            nearest = lowest_scores(_every_cell(first, counts), factors)[0]
            first_key = int(self._strides @ first)
            self._table = np.roll(numbers.astype(np.uint8).take(nearest), first_key)

    def __call__(self, points: Floats) -> Bytes:
        """The entries (n,) for points (3, n) within the box."""
        cells = np.rint(points * self._cells_per_unit)
        # Negative keys count from the end. They stay distinct, since the box fits the table.
        keys = self._strides.dot(cells).astype(np.intp)
        found = self._table.take(keys)
        if self._is_filled:
            return cast(Bytes, found)
        if np.count_nonzero(found) < len(found):
            new = np.logical_not(found).nonzero()[0]
            homogeneous = np.ones((4, len(new)), np.float32)
            cells.take(new, axis=1, out=homogeneous[:3], mode="clip")
            nearest = homogeneous.T.dot(self._factors).argmin(axis=1)
            found[new] = self._table[keys.take(new)] = self._marked.take(nearest)
        return cast(Bytes, found.astype(np.uint8))  # The cast drops `KNOWN`.


def _every_cell(first: Floats, counts: Ints) -> Floats:
    """The cells of a box in homogeneous coordinates (4, n), in the order of their keys."""
    cells = np.ones((4, *counts), np.float32)
    for axis, steps in enumerate(np.indices(tuple(counts), np.float32, sparse=True)):
        cells[axis] = steps + first[axis]
    return cells.reshape(4, -1)
