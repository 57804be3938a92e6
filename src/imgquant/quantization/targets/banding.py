"""Banding: the false contours that a palette draws where the original is smooth.

Averages over a picture miss them, since a ring in a shadow has few pixels and little contrast. So
this measure looks only at smooth places, and reports the worst of them.
"""

import numpy as np

from imgquant.model import Array, Floats, Ints, Mask
from imgquant.pixels.arrays import strips
from imgquant.pixels.blur import blur_inside

# From RGB to luma and two opponent colors, which are scaled down as the eye is less keen on them.
OPPONENT = np.array([[0.299, 0.587, 0.114], [0.25, -0.25, 0], [-0.06, -0.12, 0.18]], np.float32)
ROUGH = 1.5  # levels by which a pixel may differ from its neighbors and still be half smooth
MASKING_RADIUS = 3  # an edge hides the contours within so many pixels
SIGMA, RADIUS = 1.2, 4  # of the blur that takes dithering out of the error
STEP_PER_SLOPE = 3  # that blur spreads a step of 1 into a slope of about a third
BLOCK, WINDOW_BLOCKS = 4, 6  # contours are pooled over windows of 24 pixels
STRIP_PIXELS = 1 << 15


def smoothness(colors: Floats, indices: Ints) -> Floats:
    """How smooth a picture is around each pixel, from 0 to 1: (backgrounds, height, width).

    The picture is a table of sRGB colors (backgrounds, 3, colors) and indices (height, width).
    """
    table, reach = OPPONENT @ colors, MASKING_RADIUS + 1
    result = np.empty((len(colors), *indices.shape), np.float32)
    padded = np.pad(indices, reach, "symmetric")
    for rows in _strips(indices):
        planes = table.take(padded[rows.start : rows.stop + 2 * reach], axis=2)
        means = _sliding(np.add, planes, 3) / 9
        roughness = np.abs(planes[..., 1:-1, 1:-1] - means).sum(axis=1)
        roughest = _sliding(np.maximum, roughness, 2 * MASKING_RADIUS + 1)
        result[:, rows] = 1 / (1 + np.square(roughest / ROUGH))
    return result


def flat_fills(indices: Ints) -> Mask:
    """The pixels amid others of their own color only, where no contour can arise."""
    padded, side = np.pad(indices, MASKING_RADIUS, "edge"), 2 * MASKING_RADIUS + 1
    changes = (padded[:-1, :-1] != padded[1:, :-1]) | (padded[:-1, :-1] != padded[:-1, 1:])
    return np.asarray(~_sliding(np.logical_or, changes, side - 1))


def banding(original: tuple[Floats, Ints], result: tuple[Floats, Ints], smooth: Floats) -> float:
    """About the step, in levels, of the contours in the worst window on the worst background.

    The pictures are as for `smoothness`, and `smooth` is that of the original.
    """
    reach = RADIUS + 1
    tables = [OPPONENT @ colors for colors, _ in (original, result)]
    padded = [np.pad(indices, reach, "symmetric") for _, indices in (original, result)]
    height, width = original[1].shape
    steps = np.zeros((len(smooth), -(-height // BLOCK), -(-width // BLOCK)), np.float32)
    for rows in _strips(original[1]):
        wider = slice(rows.start, rows.stop + 2 * reach)
        error: Floats = tables[1].take(padded[1][wider], axis=2)
        error -= tables[0].take(padded[0][wider], axis=2)
        error = blur_inside(error, SIGMA, RADIUS)
        down = error[..., 2:, 1:-1] - error[..., :-2, 1:-1]
        across = error[..., 1:-1, 2:] - error[..., 1:-1, :-2]
        # At an edge of the picture, the difference spans one pixel and not two.
        across[..., [0, -1]] *= 2
        down[..., 0, :] *= 1 + (rows.start == 0)
        down[..., -1, :] *= 1 + (rows.stop == height)
        squares = np.einsum("bcyx,bcyx->byx", down, down)
        squares += np.einsum("bcyx,bcyx->byx", across, across)
        squares *= np.square(smooth[:, rows])
        steps[:, rows.start // BLOCK : -(-rows.stop // BLOCK)] = _block_means(np.square(squares))
    margin = WINDOW_BLOCKS // 2
    steps = np.pad(steps, ((0, 0), (margin, margin - 1), (margin, margin - 1)), "symmetric")
    pooled = _sliding(np.add, steps, WINDOW_BLOCKS).max() / WINDOW_BLOCKS**2
    return float(pooled**0.25 * (STEP_PER_SLOPE / 2))


def _strips(image: Ints) -> list[slice]:
    """Runs of rows, in whole blocks."""
    rows = max(8, STRIP_PIXELS // image.shape[1] // BLOCK) * BLOCK
    return list(strips(image.shape, rows * image.shape[1]))


def _block_means(planes: Floats) -> Floats:
    if any(lacking := [-side % BLOCK for side in planes.shape[1:]]):
        planes = np.pad(planes, ((0, 0), (0, lacking[0]), (0, lacking[1])), "symmetric")
    rows = planes.reshape(len(planes), -1, BLOCK, planes.shape[2]).sum(axis=2)
    means = rows.reshape(-1, BLOCK) @ np.full(BLOCK, 1 / BLOCK**2, np.float32)
    return np.asarray(means.reshape(*rows.shape[:2], -1))


def _sliding(combine: np.ufunc, planes: Array, side: int) -> Array:
    """Combine the values in every square of this side. The last two axes shrink by side - 1."""
    for _ in range(2):
        length = planes.shape[-2] - side + 1
        combined = planes[..., :length, :].copy(order="K")
        for shift in range(1, side):
            combine(combined, planes[..., shift : shift + length, :], out=combined)
        planes = combined.swapaxes(-1, -2)
    return planes
