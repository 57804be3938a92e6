"""The order in which work that passes from pixel to pixel vectorizes.

A pixel's choice depends on its neighbors to the west, northwest, north and northeast. All of
those lie on an earlier diagonal x + 2y = t, so a whole diagonal, a *wavefront*, is one NumPy
step. The pictures of a stack share each step.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from imgquant.model import Ints, Mask

MEMORY = 3  # how many wavefronts back the farthest neighbor, the northwest, lies
RUN_CELLS = 1 << 16  # so that a run's arrays stay in the cache
LONGEST_RUN = 64  # a longer one has many cells outside the picture


class Run(NamedTuple):
    """Some wavefronts in a row, as arrays (wavefronts, lanes). A lane is one row of one picture.

    Lanes are in order of row, then picture. The first row's cells are all outside, and so are
    the last few cells of a row that has ended, so every neighbor of a pixel has a lane.
    """

    top: int  # the row of the first lanes
    places: Ints  # of each cell's pixel in the flattened stack; arbitrary where it is outside
    inside: Mask


def runs(count: int, height: int, width: int, lag: int = 0) -> Iterator[Run]:
    """Cover a stack of pictures, each `lag` wavefronts behind the one before it."""
    delays = lag * np.arange(count)
    total = width + 2 * (height - 1) + int(delays[-1])
    lanes = count * min(height, (width + int(delays[-1])) // 2 + 1)
    length = min(LONGEST_RUN, max(2 * MEMORY, RUN_CELLS // lanes))
    for first in range(0, total, length):
        times = np.arange(first, min(total, first + length))[:, None]
        top = max(0, (first - MEMORY - width - int(delays[-1])) // 2 + 1) - 1
        rows = np.arange(top, min(height, int(times[-1, 0]) // 2 + 1))[:, None]
        delayed = np.where(rows < 0, total, 2 * rows + delays).ravel()  # when each lane starts
        starts = ((rows + height * np.arange(count)) * width).ravel()
        columns = times - delayed
        yield Run(top, columns + starts, columns.view(np.uintp) < width)
