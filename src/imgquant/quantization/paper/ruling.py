"""Printed ruling: many long, straight lines of one color.

It is often about as dark as the threshold for ink, which would leave it in dashes. So it is treated
as a whole. Pale ruling is removed, except where darker writing crosses it. Ruling that is as dark
as a pen is kept, with its gaps filled.
"""

from typing import NamedTuple

import numpy as np

from imgquant.model import Bytes, Floats, Mask, Pixels
from imgquant.pixels.morphology import sliding_down
from imgquant.pixels.rgba import unpack

FAINTEST_LINE = 24  # A line is at least this dark.
SHORTEST_LINE = 0.1  # It runs without a gap for this share of the page.
DRIFT = 2  # On the way, it may drift by this many pixels to either side.
STEP = 4  # Lines are sampled at columns this many pixels apart.
KEPT_DARKNESS = 0.65  # A line is *even* where the next sample has this share of its darkness.
EVEN_SHARE = 0.65  # Ruling is even at this share of its samples, and a row of writing at fewer.
RULED_LENGTH = 4  # Ruling has lines that are, together, this many times as long as the page.
MARGIN_LENGTH = 0.7  # A ruled page's margin line covers this share of it, and drawn lines less.
VARIATION = 1.45  # In each channel, ruling is at most this many times as dark as its median.
NOISE = 8  # Noise may add this many levels to that.
DARKEST_REMOVED = 105  # Lines whose channels are darker on average may be a table, and are kept.


def remove_or_complete_ruling(is_core: Mask, divided: Pixels, darkness: Bytes) -> Mask:
    """The cores of the strokes (height, width), with any ruling wholly among them or wholly not."""
    directions = [_lines(divided, darkness), _lines(divided.T, darkness.T)]
    directions[1] = directions[1]._replace(mask=directions[1].mask.T)
    if max(lines.length for lines in directions) < RULED_LENGTH:
        return is_core
    places = np.nonzero(is_core)
    limits = np.full((len(places[0]), 3), NOISE, np.float32)
    settled = is_core.copy()
    for lines in directions:
        if lines.darkness.mean() > DARKEST_REMOVED:
            settled |= lines.mask & (darkness > lines.darkness.max() / 2)
        elif lines.length >= MARGIN_LENGTH:  # Where two lines cross, their darkness adds up.
            limits += VARIATION * lines.darkness * lines.mask[places][:, None]
    settled[places] = (~unpack(divided[places])[:, :3] > limits).any(axis=1)
    return settled


class _Lines(NamedTuple):
    mask: Mask  # (height, width) This covers them, and a little to either side.
    darkness: Floats  # (3,) This is their median in each channel.
    length: float  # This is their total, in widths of the page.


def _lines(divided: Pixels, darkness: Bytes) -> _Lines:
    """The horizontal lines of a page."""
    columns = np.ascontiguousarray(darkness[:, ::STEP])
    nearby = sliding_down(np.maximum, np.pad(columns, ((DRIFT, DRIFT), (0, 0))), 2 * DRIFT + 1)
    shortest = max(1, round(SHORTEST_LINE * columns.shape[1]))
    # This is a morphological opening along the rows.
    starts = sliding_down(np.logical_and, (nearby >= FAINTEST_LINE).T.copy(), shortest)
    starts = np.pad(starts, ((shortest - 1, shortest - 1), (0, 0)))
    on_line = sliding_down(np.logical_or, starts, shortest).T
    is_middle = on_line & (columns == nearby)
    middles = ~unpack(divided[:, ::STEP][is_middle])[:, :3]
    # A row of dense writing is a long run too, but its darkness does not go on to the next column.
    goes_on = (columns[:, 1:] >= KEPT_DARKNESS * columns[:, :-1])[is_middle[:, :-1]]
    is_even = np.count_nonzero(goes_on) > EVEN_SHARE * len(goes_on)
    return _Lines(
        mask=on_line.repeat(STEP, axis=1)[:, : darkness.shape[1]] & is_even,
        darkness=np.median(middles, axis=0) if is_even else np.zeros(3),
        length=is_even * np.count_nonzero(on_line[1:] > on_line[:-1]) / columns.shape[1],
    )
