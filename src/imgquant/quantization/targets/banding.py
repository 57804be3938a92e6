"""Banding: the false contours that a palette draws where the original is smooth.

Averages over a picture miss them, since a ring in a shadow has few pixels and little contrast. So
this measure looks only at smooth places, and reports the worst of them.
"""

import numpy as np

from imgquant.model import Floats, Ints, Mask
from imgquant.pixels.arrays import strips
from imgquant.pixels.blur import blur_inside
from imgquant.pixels.morphology import sliding

# This maps RGB to luma and two opponent color channels, which are scaled down because the eye is
# less sensitive to them.
OPPONENT = np.array([[0.299, 0.587, 0.114], [0.25, -0.25, 0], [-0.06, -0.12, 0.18]], np.float32)
# Where pixels differ from their local mean by this many levels, the smoothness is one half.
HALF_SMOOTH_ROUGHNESS = 1.5
MASKING_RADIUS = 3  # An edge hides the contours within this many pixels (visual masking).
# A Gaussian blur of this size, in pixels, removes the dithering from the error.
BLUR_SIGMA = 1.2
BLUR_RADIUS = 4
STEP_PER_SLOPE = 3  # That blur spreads a step of 1 into a slope of about a third.
# Contours are averaged in square blocks, and then pooled over sliding windows of 24 pixels a side.
BLOCK_SIDE = 4
WINDOW_BLOCKS = 6
STRIP_PIXELS = 1 << 15


def smoothness(colors: Floats, indices: Ints) -> Floats:
    """How smooth a picture is around each pixel, from 0 to 1: (backgrounds, height, width).

    The picture is a table of sRGB colors (backgrounds, 3, colors) and indices (height, width).
    """
    table, padding = OPPONENT @ colors, MASKING_RADIUS + 1
    result = np.empty((len(colors), *indices.shape), np.float32)
    padded = np.pad(indices, padding, "symmetric")
    for rows in _strips(indices):
        planes = table.take(padded[rows.start : rows.stop + 2 * padding], axis=2)
        means = _box_sums(planes, 3) / 9
        roughness = np.abs(planes[..., 1:-1, 1:-1] - means).sum(axis=1)
        roughest = sliding(np.maximum, roughness, 2 * MASKING_RADIUS + 1)
        result[:, rows] = 1 / (1 + np.square(roughest / HALF_SMOOTH_ROUGHNESS))
    return result


def flat_fills(indices: Ints) -> Mask:
    """A mask (height, width) of the pixels inside areas of one color, which cannot band."""
    padded, side = np.pad(indices, MASKING_RADIUS, "edge"), 2 * MASKING_RADIUS + 1
    changes = (padded[:-1, :-1] != padded[1:, :-1]) | (padded[:-1, :-1] != padded[:-1, 1:])
    return np.asarray(~sliding(np.logical_or, changes, side - 1))


def banding(original: tuple[Floats, Ints], result: tuple[Floats, Ints], smooth: Floats) -> float:
    """The approximate height, in levels, of the contours in the worst window and background.

    Each picture is a color table and indices, as for `smoothness`, and `smooth` is the original's
    smoothness. The measure is the 4-norm of the blurred error's gradient, weighted by smoothness.
    """
    padding = BLUR_RADIUS + 1
    tables = [OPPONENT @ colors for colors, _ in (original, result)]
    padded = [np.pad(indices, padding, "symmetric") for _, indices in (original, result)]
    height, width = original[1].shape
    steps = np.zeros((len(smooth), -(-height // BLOCK_SIDE), -(-width // BLOCK_SIDE)), np.float32)
    for rows in _strips(original[1]):
        wider = slice(rows.start, rows.stop + 2 * padding)
        error: Floats = tables[1].take(padded[1][wider], axis=2)
        error -= tables[0].take(padded[0][wider], axis=2)
        error = blur_inside(error, BLUR_SIGMA, BLUR_RADIUS)
        down = error[..., 2:, 1:-1] - error[..., :-2, 1:-1]
        across = error[..., 1:-1, 2:] - error[..., 1:-1, :-2]
        # At an edge of the picture, the difference spans one pixel and not two.
        across[..., [0, -1]] *= 2
        down[..., 0, :] *= 1 + (rows.start == 0)
        down[..., -1, :] *= 1 + (rows.stop == height)
        squares = np.einsum("bcyx,bcyx->byx", down, down)
        squares += np.einsum("bcyx,bcyx->byx", across, across)
        squares *= np.square(smooth[:, rows])
        steps[:, rows.start // BLOCK_SIDE : -(-rows.stop // BLOCK_SIDE)] = _block_means(
            np.square(squares)
        )
    margin = WINDOW_BLOCKS // 2
    steps = np.pad(steps, ((0, 0), (margin, margin - 1), (margin, margin - 1)), "symmetric")
    pooled = _box_sums(steps, WINDOW_BLOCKS).max() / WINDOW_BLOCKS**2
    return float(pooled**0.25 * (STEP_PER_SLOPE / 2))


def _box_sums(planes: Floats, side: int) -> Floats:
    """The sum of every square of this side. The last two axes shrink by side - 1."""
    for _ in range(2):
        length = planes.shape[-2] - side + 1
        sums = planes[..., :length, :].copy(order="K")
        for shift in range(1, side):
            sums += planes[..., shift : shift + length, :]
        planes = sums.swapaxes(-1, -2)
    return planes


def _strips(image: Ints) -> list[slice]:
    """Slices of rows to process at a time, each a whole number of blocks high."""
    rows = max(8, STRIP_PIXELS // image.shape[1] // BLOCK_SIDE) * BLOCK_SIDE
    return list(strips(image.shape, rows * image.shape[1]))


def _block_means(planes: Floats) -> Floats:
    if any(lacking := [-side % BLOCK_SIDE for side in planes.shape[1:]]):
        planes = np.pad(planes, ((0, 0), (0, lacking[0]), (0, lacking[1])), "symmetric")
    rows = planes.reshape(len(planes), -1, BLOCK_SIDE, planes.shape[2]).sum(axis=2)
    means = rows.reshape(-1, BLOCK_SIDE) @ np.full(BLOCK_SIDE, 1 / BLOCK_SIDE**2, np.float32)
    return np.asarray(means.reshape(*rows.shape[:2], -1))
