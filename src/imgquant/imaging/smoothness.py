"""Where `--dither auto` dithers: in gradients, but not on text, fills or busy texture."""

import numpy as np

from imgquant.model import STRIP_PIXELS, Array, Bytes, Mask, Pixels, strips, unpack

BLOCK = 4
BUSY = 0.8  # texture whose steps average this share of the palette's spacing hides banding itself
EDGE = 2.0  # a step of this many spacings is an outline
GENTLE = 6  # the greatest step, summed over channels, in a drawn gradient
REACH = 12  # blocks: how far apart the steps of a drawn gradient may be


def smoothness(pixels: Pixels, spacing: float) -> Bytes:
    """From 0 to 255, how much each pixel should be dithered with entries this far apart."""
    height, width = pixels.shape
    steps = np.zeros((-(-height // BLOCK) * BLOCK, -(-width // BLOCK) * BLOCK), np.uint8)
    for rows in strips(pixels.shape):
        strip = pixels[rows.start : rows.stop + 1]
        own = steps[rows, :width]
        own[:, :-1] = _distance(strip[: len(own), 1:], strip[: len(own), :-1])
        upper = own[: len(strip) - 1]
        np.maximum(upper, _distance(strip[1:], strip[:-1]), out=upper)

    cells = [steps[y::BLOCK, x::BLOCK] for y in range(BLOCK) for x in range(BLOCK)]
    total, highest = np.zeros(cells[0].shape, np.uint16), np.zeros_like(cells[0])
    for cell in cells:
        total += cell
        np.maximum(highest, cell, out=highest)
    spacing = max(spacing, GENTLE) * np.sqrt(3)  # as a sum over channels
    calm = (2 - total / np.float32(len(cells) * BUSY * spacing)).clip(0, 1)
    calm = (calm * 255).astype(np.uint8)

    # Equal neighbors are a fill, unless gentle steps can be reached without crossing an edge.
    quiet = highest <= GENTLE
    gradient = (highest > 0) & ~_spread(~quiet)
    for _ in range(REACH):
        gradient = _spread(gradient) & quiet
    gradient = _spread(gradient) & (highest <= EDGE * spacing)

    for rows in strips((len(calm), steps.shape[1]), STRIP_PIXELS // BLOCK):
        own = steps[rows.start * BLOCK : rows.stop * BLOCK]
        wanted = ((own > 0) | _enlarge(gradient[rows])) & (own <= EDGE * spacing)
        np.multiply(_enlarge(calm[rows]), wanted, out=own)
    return steps[:height, :width]


def _distance(one: Pixels, other: Pixels) -> Bytes:
    """The channels' absolute differences, summed, up to 255."""
    a, b = unpack(one), unpack(other)
    gaps = np.maximum(a, b) - np.minimum(a, b)
    total = gaps[..., 0].astype(np.uint16) + gaps[..., 1] + gaps[..., 2] + gaps[..., 3]
    return np.asarray(np.minimum(total, 255).astype(np.uint8))


def _spread(mask: Mask) -> Mask:
    padded = np.pad(mask, 1)
    return mask | padded[2:, 1:-1] | padded[:-2, 1:-1] | padded[1:-1, 2:] | padded[1:-1, :-2]


def _enlarge(blocks: Array) -> Array:
    return blocks.repeat(BLOCK, axis=1).repeat(BLOCK, axis=0)
