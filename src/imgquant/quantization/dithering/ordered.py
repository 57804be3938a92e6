"""Ordered dithering to any palette, by Thomas Knoll's pattern method."""

import numpy as np

from imgquant.model import Bytes, Ints, Pixels
from imgquant.pixels.arrays import strips
from imgquant.pixels.histogram import ColorTable, histogram
from imgquant.pixels.spaces import luma
from imgquant.quantization.dithering.diffusion import FROM_WEST, ErrorDiffusion

PATTERN_SIDE = 4
COARSE_PATTERN_SIDE = 8  # Wide steps between the entries need more shades in between.
COLORS_AT_ONCE = 2048


def ordered_dither(
    pixels: Pixels, diffusion: ErrorDiffusion, strength: float, coarse: bool
) -> Bytes:
    """The indices (height, width) of a picture.

    Each distinct color is diffused along a row of its own, which gives a mix of entries whose
    mean is that color. A Bayer matrix says which of those, from dark to bright, each place shows.
    """
    bayer = _bayer_matrix(COARSE_PATTERN_SIDE if coarse else PATTERN_SIDE)
    by_luma = np.argsort(luma(diffusion.entries), kind="stable").astype(np.uint8)
    ranks = np.argsort(by_luma).astype(np.uint8)
    colors = histogram(pixels).values
    mixes = np.empty((len(colors), 1, bayer.size), np.uint8)
    for part in strips((len(colors), 1), COLORS_AT_ONCE):
        rows = colors[part, None, None].repeat(bayer.size, axis=2)
        # In a single row, the pixel to the east has to take on all of the error.
        diffusion.run(rows, mixes[part], np.ones(rows.shape, bool), strength / FROM_WEST)
        mixes[part] = by_luma.take(np.sort(ranks.take(mixes[part]), kind="stable"))

    pattern = bayer[:, np.arange(pixels.shape[1]) % len(bayer)]
    numbers = ColorTable(colors, np.arange(len(colors), dtype=np.int32), pixels.size)
    indices = np.empty(pixels.shape, np.uint8)
    for strip in strips(pixels.shape):
        places = pattern[np.arange(strip.start, strip.stop) % len(bayer)]
        indices[strip] = mixes.take(numbers[pixels[strip]] * np.intp(bayer.size) + places)
    return indices


def _bayer_matrix(side: int) -> Ints:
    matrix = np.zeros((1, 1), np.intp)
    while len(matrix) < side:
        matrix = np.block([[4 * matrix, 4 * matrix + 2], [4 * matrix + 3, 4 * matrix + 1]])
    return matrix
