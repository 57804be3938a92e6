"""Finding the nearest entry to colors that have diffused error added, and so are all different."""

import numpy as np

from imgquant.clustering.nearest import factors_of
from imgquant.model import Bytes, Floats, Ints, Mask

FORBIDDEN = np.float32(1e12)  # An entry that costs this much more never wins.
CELLS_PER_SPACING = 4  # Cells can be this coarse, since their error is diffused like any other.
MOST_CELLS = 1 << 24  # Their numbers are worked out in float32, which is exact up to here.
KNOWN = 256  # This is added to an entry in a grid, where 0 marks a cell that has none yet.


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

    Each cell is filled when it is first needed, since a picture visits few of them.
    """

    def __init__(
        self, centers: Floats, numbers: Ints, low: Floats, high: Floats, spacing: float
    ) -> None:
        """`centers` (3, k) belong to the entries of these `numbers`, and lie `spacing` apart.

        The box reaches from `low` (3,) to `high` (3,).
        """
        finest = float(np.prod(high - low + 12) / MOST_CELLS) ** (1 / 3)
        side = max(spacing / CELLS_PER_SPACING, finest)
        self._cells_per_unit = np.array(1 / side, np.float32)
        first, last = np.floor(low / side) - 1, np.ceil(high / side) + 1
        counts = (last - first + 1).astype(int)
        self._strides = np.array([counts[1] * counts[2], counts[2], 1], np.float32)
        factors = factors_of(centers.T / side, np.float32)
        self._factors, self._marked = factors.T.copy(), numbers.astype(np.uint16) + KNOWN
        self._table = np.zeros(counts.prod(), np.uint16)

    def __call__(self, points: Floats) -> Bytes:
        """The entries (n,) for points (3, n) within the box."""
        cells = np.rint(points * self._cells_per_unit)
        # Negative keys count from the end. They stay distinct, since the box fits the table.
        keys = self._strides.dot(cells).astype(np.intp)
        found = self._table.take(keys)
        if np.count_nonzero(found) < len(found):
            new = np.logical_not(found).nonzero()[0]
            homogeneous = np.ones((4, len(new)), np.float32)
            cells.take(new, axis=1, out=homogeneous[:3], mode="clip")
            nearest = homogeneous.T.dot(self._factors).argmin(axis=1)
            found[new] = self._table[keys.take(new)] = self._marked.take(nearest)
        return np.asarray(found, np.uint8)  # The narrower type drops `KNOWN`.
