"""The order in which error diffusion can be vectorized.

A pixel's choice depends on its neighbors to the west, northwest, north and northeast. All of
those lie on an earlier diagonal x + 2y = t. So a whole diagonal, a *wavefront*, is one NumPy step:

    t = 0 1 2 3 4 5
            2 3 4 5 6 7
                4 5 6 7 8 9

A *lane* is one row of one picture, and moves on by a pixel in each step. The pictures of a stack
share their steps, which spreads NumPy's cost per call over more pixels.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from imgquant.model import Ints, Mask

HISTORY = 3  # The farthest neighbor, the northwest, lies this many steps back.
BLOCK_CELLS = 1 << 16  # The arrays of a block of this size stay in the cache.
SHORTEST_BLOCK = 24  # With fewer steps than this, gathering a block's pixels wastes the cache.
LONGEST_BLOCK = 64  # With more steps than this, many cells would lie outside the picture.


class Block(NamedTuple):
    """Some steps in a row, as arrays (steps, lanes).

    The lanes are in order of row, and then of picture. They begin with a row that lies wholly
    outside, and a row stays for a few steps after it has ended. So every neighbor has a lane.
    """

    top: int  # This is the row of the first lanes.
    places: Ints  # Each cell's place in the flattened stack. It is arbitrary outside the picture.
    inside: Mask


def wavefront_blocks(count: int, height: int, width: int, lag: int = 0) -> Iterator[Block]:
    """Cover a stack of pictures, each `lag` steps behind the one before it."""
    delays = lag * np.arange(count)
    last_delay = int(delays[-1])
    total_steps = width + 2 * (height - 1) + last_delay
    lanes = count * min(height, (width + last_delay) // 2 + 1)
    length = min(LONGEST_BLOCK, max(SHORTEST_BLOCK, BLOCK_CELLS // lanes))
    for first in range(0, total_steps, length):
        steps = np.arange(first, min(total_steps, first + length))[:, None]
        top = max(0, (first - HISTORY - width - last_delay) // 2 + 1) - 1
        rows = np.arange(top, min(height, int(steps[-1, 0]) // 2 + 1))[:, None]
        start_steps = np.where(rows < 0, total_steps, 2 * rows + delays).ravel()
        row_starts = ((rows + height * np.arange(count)) * width).ravel()
        columns = steps - start_steps
        # As an unsigned number, a negative column is beyond the width too.
        yield Block(top, columns + row_starts, columns.view(np.uintp) < width)
