"""What `--dither auto` leaves alone: flat fills, and the text and outlines on them."""

import numpy as np

from imgquant.model import STRIP_PIXELS, TRANSPARENT, Array, Bytes, Mask, Pixels, strips, unpack

BLOCK = 4
GENTLE = 6  # the greatest step, summed over channels, in a drawn gradient
REACH = 12  # blocks: how far apart the steps of a drawn gradient may be
EDGE = 24  # a greater step beside a fill is an outline, and not the grain of a photograph
DRAWN_SHARE = 0.3  # of pixels that equal the one before; photographs have fewer
FILL_SHARE = 0.002  # of places where a block's corners are equal; with fewer, there are no fills


def is_drawn(pixels: Pixels) -> bool:
    """Whether a picture is mostly fills and smooth gradients, and so may do without dithering."""
    some = pixels[:: len(pixels) // 64 + 1]
    repeats = (some[:, 1:] == some[:, :-1]) & (some[:, 1:] != TRANSPARENT)
    return bool(np.count_nonzero(repeats) >= DRAWN_SHARE * np.count_nonzero(some))


def edge_mask(pixels: Pixels) -> Mask | None:
    """The pixels of fills and of outlines on fills; None if there are next to none."""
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
    quiet = highest <= GENTLE
    gradient = (highest > 0) & ~_spread(~quiet)
    for _ in range(REACH):
        gradient = _spread(gradient) & quiet
    by_fill = _spread(_spread((highest == 0) & ~gradient)) & ~gradient

    crisp = steps.view(bool)
    for rows in strips((len(by_fill), steps.shape[1]), STRIP_PIXELS // BLOCK):
        own = slice(rows.start * BLOCK, rows.stop * BLOCK)
        crisp[own] = ((steps[own] == 0) | (steps[own] > EDGE)) & _enlarge(by_fill[rows])
    return crisp[: pixels.shape[0], : pixels.shape[1]]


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
    return np.asarray((gaps * 0x01010101 >> 24).astype(np.uint8))  # adds the four in the top byte


def _spread(mask: Mask) -> Mask:
    grown = mask.copy()
    grown[1:] |= mask[:-1]
    grown[:-1] |= mask[1:]
    grown[:, 1:] |= mask[:, :-1]
    grown[:, :-1] |= mask[:, 1:]
    return grown


def _enlarge(blocks: Array) -> Array:
    return blocks.repeat(BLOCK, axis=1).repeat(BLOCK, axis=0)
