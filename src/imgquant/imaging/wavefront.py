"""The order in which work that passes from pixel to pixel vectorizes.

Error diffusion and the error-for-bytes trade look at a pixel's neighbors to the west, northwest,
north and northeast. All of those lie on an earlier diagonal x + 2y = t, so a whole diagonal, a
*wavefront*, can be done in one NumPy step.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import DTypeLike

from imgquant.model import Array


def wavefronts(height: int, width: int) -> Iterator[tuple[slice, slice]]:
    """Each diagonal's rows, and its pixels as a slice of the flattened image."""
    step = max(1, width - 2)
    for t in range(width + 2 * (height - 1)):
        top, bottom = max(0, (t - width + 2) // 2), min(height, t // 2 + 1)
        first = t + top * (width - 2)
        yield slice(top, bottom), slice(first, first + (bottom - top) * step, step)


class Trail:
    """What the last three wavefronts left behind, by row. Outside the image it reads as zero."""

    def __init__(self, height: int, dtype: DTypeLike, channels: tuple[int, ...] = ()) -> None:
        self._recent = [np.zeros((height + 2, *channels), dtype) for _ in range(3)]

    def neighbors(self, rows: slice) -> tuple[Array, Array, Array, Array]:
        """The values to the west, northeast, north and northwest of a wavefront."""
        last, second, third = self._recent
        return last[rows.start + 1 : rows.stop + 1], last[rows], second[rows], third[rows]

    def push(self, rows: slice, values: Array) -> None:
        """Record a finished wavefront."""
        newest = self._recent.pop()
        newest[max(0, rows.start - 1) : rows.start + 1] = 0  # rows that have ended since its use
        newest[rows.start + 1 : rows.stop + 1] = values
        self._recent.insert(0, newest)
