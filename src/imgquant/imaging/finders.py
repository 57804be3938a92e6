"""The nearest entry to points that are no colors of the image, as dithering makes them."""

from typing import cast

import numpy as np

from imgquant.clustering.nearest import factors_of
from imgquant.model import Bytes, Floats, Ints, Mask

FORBIDDEN = np.float32(1e12)  # a score that never wins
CELLS_PER_SPACING = 4  # dithering carries along what a cell's coarseness costs
MOST_CELLS = 1 << 24  # float32 counts exactly up to here
KNOWN = 256
FEW_CENTERS = 32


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
            spacing / CELLS_PER_SPACING, float(np.prod(high - low + 12) / MOST_CELLS) ** (1 / 3)
        )
        self._side = np.float32(side)
        self._per_side = np.float32(1 / side)
        first, last = np.floor(low / side) - 2, np.ceil(high / side) + 2
        counts = last - first + 1
        self._strides = np.array([1, counts[0], counts[0] * counts[1]], np.float32)
        # Among few centers, a step's calls cost more than filling in the cells around as well.
        reach = int(scorer.barred.shape[1] <= FEW_CENTERS)
        self._around = np.indices((2 * reach + 1,) * 3, np.float32).reshape(3, 1, -1) - reach
        self._found = np.zeros(int(counts.prod()), np.uint16)  # 0, or the entry plus KNOWN

    def __call__(self, points: Floats) -> Bytes:
        """The entries for points (3, n) within the box."""
        cells = np.rint(points * self._per_side)
        # Negative keys count from the end. That keeps them distinct, as the box fits the table.
        keys = np.dot(self._strides, cells).astype(np.intp)
        found = self._found.take(keys)
        if np.count_nonzero(found) < len(found):
            new = (found == 0).nonzero()[0]
            fresh = (cells.take(new, axis=1)[..., None] + self._around).reshape(3, -1)
            places = np.dot(self._strides, fresh).astype(np.intp)
            self._found[places] = self._scorer(fresh * self._side) + KNOWN
            found = self._found.take(keys)
        return cast(Bytes, found.astype(np.uint8))
