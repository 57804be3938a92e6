"""The edge mask: the pixels of flat fills, and of the text and outlines on them.

`--dither auto` leaves these alone, since specks would show on them and gain nothing.
"""

import numpy as np

from imgquant.model import Array, Bytes, Mask, Pixels
from imgquant.pixels.arrays import STRIP_PIXELS, strips
from imgquant.pixels.rgba import TRANSPARENT, unpack

BLOCK = 4  # Regions are told apart in blocks of this side.
# A *step* is the difference from a pixel to its neighbor, summed over the channels.
GRADIENT_STEP = 6  # A drawn gradient has no greater steps.
GRADIENT_BLOCKS = 12  # Its steps lie at most this many blocks apart.
OUTLINE_STEP = 24  # A greater step beside a fill is an outline, and not the grain of a photograph.
DRAWN_SHARE = 0.3  # In a photograph, a smaller share of the pixels equal the one before.
DRAWN_FRAME_SHARE = 0.6  # Video codecs flatten so much that a film's frame may have more.
FILL_SHARE = 0.002  # If fewer blocks than this have four equal corners, there are no fills.


def is_drawn(pixels: Pixels, animated: bool = False) -> bool:
    """Whether a picture is mostly fills and smooth gradients, and so may do without dithering."""
    some = pixels[:: len(pixels) // 64 + 1]
    repeats = (some[:, 1:] == some[:, :-1]) & (some[:, 1:] != TRANSPARENT)
    least_share = DRAWN_FRAME_SHARE if animated else DRAWN_SHARE
    return bool(np.count_nonzero(repeats) >= least_share * np.count_nonzero(some))


def edge_mask(pixels: Pixels) -> Mask | None:
    """The mask (height, width) of a picture, or None if it has next to no fills."""
    corners = [
        pixels[y : -BLOCK + y : BLOCK, x : -BLOCK + x : BLOCK] for y in (0, 3) for x in (0, 3)
    ]
    flat = (corners[0] == corners[1]) & (corners[0] == corners[2]) & (corners[0] == corners[3])
    if np.count_nonzero(flat) <= FILL_SHARE * flat.size:
        return None

    steps = _steps(pixels)
    highest = np.zeros_like(steps[::BLOCK, ::BLOCK])
    for y, x in np.ndindex(BLOCK, BLOCK):
        np.maximum(highest, steps[y::BLOCK, x::BLOCK], out=highest)
    # Equal neighbors are a fill, unless gentle steps can be reached without crossing an edge.
    quiet = highest <= GRADIENT_STEP
    gradient = (highest > 0) & ~_dilate(~quiet)
    for _ in range(GRADIENT_BLOCKS):
        gradient = _dilate(gradient) & quiet
    by_fill = _dilate(_dilate((highest == 0) & ~gradient)) & ~gradient

    mask = steps.view(bool)  # It takes the place of the steps, strip by strip, to save memory.
    for rows in strips((len(by_fill), steps.shape[1]), STRIP_PIXELS // BLOCK):
        own = slice(rows.start * BLOCK, rows.stop * BLOCK)
        mask[own] = ((steps[own] == 0) | (steps[own] > OUTLINE_STEP)) & _enlarge(by_fill[rows])
    return mask[: pixels.shape[0], : pixels.shape[1]]


def _steps(pixels: Pixels) -> Bytes:
    """Each pixel's greater distance to the east and the south, padded to whole blocks."""
    height, width = pixels.shape
    steps = np.zeros((-(-height // BLOCK) * BLOCK, -(-width // BLOCK) * BLOCK), np.uint8)
    for rows in strips(pixels.shape):
        strip = pixels[rows.start : rows.stop + 1]
        own = steps[rows, :width]
        own[:, :-1] = _distance(strip[: len(own), 1:], strip[: len(own), :-1])
        upper = own[: len(strip) - 1]
        np.maximum(upper, _distance(strip[1:], strip[:-1]), out=upper)
    return steps


def _distance(one: Pixels, other: Pixels) -> Bytes:
    """The channels' absolute differences, each up to 63, summed."""
    a, b = unpack(one), unpack(other)
    gaps = np.minimum(np.maximum(a, b) - np.minimum(a, b), 63).view(one.dtype)[..., 0]
    return np.asarray((gaps * 0x01010101 >> 24).astype(np.uint8))  # The top byte gets the sum.


def _dilate(mask: Mask) -> Mask:
    grown = mask.copy()
    grown[1:] |= mask[:-1]
    grown[:-1] |= mask[1:]
    grown[:, 1:] |= mask[:, :-1]
    grown[:, :-1] |= mask[:, 1:]
    return grown


def _enlarge(blocks: Array) -> Array:
    return blocks.repeat(BLOCK, axis=1).repeat(BLOCK, axis=0)
