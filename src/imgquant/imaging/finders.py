"""The nearest entry to points that are no colors of the image, as dithering makes them."""

from typing import cast

import numpy as np

from imgquant.clustering.nearest import factors_of
from imgquant.model import Bytes, Floats, Ints, Mask

FORBIDDEN = np.float32(1e12)  # a score that never wins
CELLS_PER_SPACING = 4  # dithering carries along what a cell's coarseness costs
MOST_CELLS = 1 << 24  # float32 counts exactly up to here
KNOWN = 256


class Scorer:
    """Tries every center, among those that each kind of pixel may take."""

    def __init__(self, centers: Floats, allowed: Mask) -> None:
        """`centers` is (channels, k), and `allowed` (kinds, k)."""
        factors = factors_of(centers.T, np.float32)
        self._slopes = np.ascontiguousarray(factors[:, :-1].T)
        self.barred = FORBIDDEN * ~allowed  # what a center costs each kind beyond its distance
        self.bars_any = not allowed.all()
        self._offsets = factors[:, -1] + self.barred

    def __call__(self, points: Floats, kinds: Bytes | None = None) -> Ints:
        """The entries for points (channels, n), all of the first kind unless that is given."""
        scores = points.T @ self._slopes
        scores += self._offsets[0] if kinds is None else self._offsets.take(kinds, axis=0)
        return np.asarray(scores.argmin(axis=1))


class Grid:
    """Remembers the nearest center to each cell of a box, once a point has fallen into it."""

    def __init__(self, scorer: Scorer, low: Floats, high: Floats, spacing: float) -> None:
        self._scorer = scorer
        side = max(
            spacing / CELLS_PER_SPACING, float(np.prod(high - low + 8) / MOST_CELLS) ** (1 / 3)
        )
        self._side = np.float32(side)
        first, last = np.floor(low / side) - 1, np.ceil(high / side) + 1
        counts = last - first + 1
        self._strides = np.array([1, counts[0], counts[0] * counts[1]], np.float32)
        self._found = np.zeros(int(counts.prod()), np.uint16)  # 0, or the entry plus KNOWN

    def __call__(self, points: Floats) -> Bytes:
        """The entries for points (3, n) within the box."""
        cells = np.rint(points / self._side)
        # Negative keys count from the end. That keeps them distinct, as the box fits the table.
        keys = np.dot(self._strides, cells).astype(np.intp)
        found = self._found.take(keys, mode="wrap")
        if np.count_nonzero(found) < len(found):
            new = (found == 0).nonzero()[0]
            found[new] = self._scorer(cells.take(new, axis=1) * self._side) + KNOWN
            self._found.put(keys.take(new), found.take(new), mode="wrap")
        return cast(Bytes, found.astype(np.uint8))
