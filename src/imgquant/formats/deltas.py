"""An animation as what changes from each frame to the next."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from imgquant.model import Box, Bytes, Indexed, Mask, Timing
from imgquant.pixels.arrays import bounding_box

PAGE_DURATION = 100.0  # Pages that are written as an animation each last this many milliseconds.
# A run of unchanged pixels whose index changes this often is cheaper to skip than to draw again.
BUSY_RUN_CHANGES = 5
# Drawing a whole rectangle again is worth a try only if it is this small, or this much has changed.
REDRAWN_PIXELS = 1 << 16
REDRAWN_SHARE = 0.25


class Delta(NamedTuple):
    """A rectangle of indices to draw on the frame before."""

    box: Box
    indices: Bytes
    keep: int | None = None  # This index leaves the pixel beneath as it is.

    @classmethod
    def whole(cls, indices: Bytes) -> Delta:
        return cls((slice(0, indices.shape[0]), slice(0, indices.shape[1])), indices)


def timing_of(image: Indexed) -> Timing:
    return image.timing or Timing((PAGE_DURATION,) * len(image.frames))


def schedule(durations: Sequence[float], tick: int, shortest: int) -> dict[int, int]:
    """The frames that a format can show, by number, each with its duration in milliseconds.

    The format counts in ticks of this many milliseconds. It is the running total that is rounded,
    so the length does not drift. A frame of under `shortest` ticks gives its time to the next.
    """
    ends = [round(end / tick) for end in accumulate(durations)]
    total = max(ends[-1], shortest)
    shown: dict[int, int] = {}
    clock = 0
    for number, end in enumerate(ends[:-1]):
        end = min(end, total - shortest)  # The last frame is always shown, since it may stay up.
        if end - clock >= shortest:
            shown[number], clock = (end - clock) * tick, end
    return shown | {len(ends) - 1: (total - clock) * tick}


def box_of(changed: Mask) -> Box:
    """The rectangle around what has changed. A frame with no change still needs a pixel."""
    return bounding_box(changed) or (slice(0, 1), slice(0, 1))


def cheapest(
    box: Box, indices: Bytes, changed: Mask, keep: int | None, code: Callable[[Delta], bytes]
) -> tuple[Delta, bytes]:
    """The way of writing a change that takes the fewest bytes, and those bytes."""
    forms = _forms(box, indices[box], changed[box], keep)
    return min(((delta, code(delta)) for delta in forms), key=lambda pair: len(pair[1]))


def _forms(box: Box, indices: Bytes, changed: Mask, keep: int | None) -> Iterator[Delta]:
    """Ways to write a change: skipping the busy unchanged runs, all unchanged pixels, or none."""
    share = np.count_nonzero(changed) / changed.size
    if keep is None or share == 1 or (indices[changed] == keep).any():
        yield Delta(box, indices)
        return
    # A run of unchanged pixels that is nearly flat is cheaper as it is.
    flat, same = indices.ravel(), ~changed.ravel()
    runs = np.cumsum(~same, dtype=np.int32)
    breaks = runs[1:][same[1:] & (flat[1:] != flat[:-1])]
    broken = np.bincount(breaks, minlength=runs[-1] + 1) >= BUSY_RUN_CHANGES
    kept = same & (broken.take(runs) | (flat == keep))
    yield Delta(box, np.where(kept, np.uint8(keep), flat).reshape(indices.shape), keep)
    yield Delta(box, np.where(changed, indices, np.uint8(keep)), keep)
    if share > REDRAWN_SHARE or indices.size < REDRAWN_PIXELS:
        yield Delta(box, indices)
