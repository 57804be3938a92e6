"""SSIMULACRA 2, Jon Sneyers's perceptual measure of how similar a picture is to its original.

Both pictures are halved four times in linear light. At each scale and in each channel of XYB, three
error maps are made: structural dissimilarity (SSIM), added edges (artifacts) and lost edges (blur).
The mean and the 4-norm of each map go into a weighted sum, which a curve turns into the score.

The reference implementation drops the scales that a small picture lacks, and then applies its
weights to the wrong ones. Here a small picture is scored as if it were tiled to 256 pixels a side,
so that it has every scale. At the finest scales, one tile whose edges wrap around gives the same
result as that tiling.
"""

import math

import numpy as np

from imgquant.model import Floats, Ints
from imgquant.pixels.arrays import strips
from imgquant.pixels.blur import blur_inside
from imgquant.pixels.rgba import SRGB_TO_LINEAR
from imgquant.pixels.spaces import XYB

SCALES = 5  # The sixth scale has no weight.
TILED_BELOW = 256  # A side of at least this length has every scale without tiling.
# This many scales use one wrapped tile. At coarser ones the edges of the whole tiling matter, and
# it is small enough to build.
WRAPPED_SCALES = 2
# Local means and variances are taken over a Gaussian window of this size, in pixels.
SIGMA = 1.5
RADIUS = 5
SSIM_C2 = 0.0009  # This keeps SSIM's ratio stable where the variances are near zero.
# Pictures are processed in strips of this many pixels, but of at least this many rows.
STRIP_PIXELS = 1 << 15
STRIP_ROWS = 32

# These map the cube roots of the cone responses to the metric's own scaling of X, Y and B - Y.
XYB_AXES = np.array([[7, -7, 0], [0.5, 0.5, 0], [-0.5, -0.5, 1]], np.float32)
XYB_OFFSETS = np.array([0.42, 0.01 - XYB.bias ** (1 / 3), 0.55], np.float32)
# A row for each channel and scale: the means of the three maps, then their 4-norms. The published
# weights below 0.005 are left out, which moves no score by 0.1 and saves half of the work.
WEIGHTS = np.array([
    # X
    [0, 0, 0, 0, 0, 0],
    [0, 0, 0, 1.1042, 0, 0],
    [0, 0, 0, 1.8422, 11.4412, 0],
    [0, 0, 0, 1.8788, 10.9491, 0],
    [0, 0.9678, 0, 0, 0.9982, 0],
    [0, 0, 0, 0, 0, 0],
    # Y
    [0, 0, 0, 7.4669, 0, 17.4458],
    [0, 0, 0, 6.6837, 0, 1.0279],
    [225.2052, 0, 0, 19.2132, 0, 0],
    [176.3932, 0, 0, 24.4330, 0.2852, 0],
    [0, 0, 0, 34.7791, 44.8356, 0],
    [0, 0, 0, 0, 0, 0],
    # B - Y
    [0, 0, 0, 0, 0, 0],
    [0, 0, 0, 0, 0, 0],
    [0, 0, 0, 0, 0, 0],
    [0, 0, 0, 8.8270, 23.1924, 0],
    [95.1080, 0.9864, 0.9834, 0, 171.2667, 0.9808],
    [0, 0, 0, 0, 0, 0],
]).reshape(3, 6, 6)  # fmt: skip
CHANNELS = [np.flatnonzero(WEIGHTS[:, scale].any(axis=1)) for scale in range(SCALES)]


def pyramid(colors: Floats, indices: Ints) -> list[Floats]:
    """A picture at each scale: (backgrounds, channels with any weight, height, width) in XYB.

    The picture is a table of sRGB colors (backgrounds, 3, colors) and an index into it for each
    pixel (height, width).
    """
    table, wraps = _cone_responses(colors), _wraps(indices.shape, 0)
    scales = [_xyb(table, CHANNELS[0]).take(indices, axis=2)]
    cones = _halved_lookup(table, indices, wraps)
    for scale in range(1, SCALES):
        if scale == WRAPPED_SCALES:
            for axis, side in zip((-2, -1), indices.shape, strict=True):
                tiled = side * math.ceil(TILED_BELOW / side)
                if tiled > side:
                    cones = cones.take(np.arange(math.ceil(tiled / 2**scale)), axis, mode="wrap")
        scales.append(_xyb(cones, CHANNELS[scale]))
        if scale + 1 < SCALES:
            cones = _halved(cones, _wraps(indices.shape, scale))
    return scales


def ssimulacra2(original: list[Floats], result: list[Floats]) -> float:
    """The score of a result, 100 at best, on the worst background. Each is a `pyramid`."""
    shape = original[0].shape[-2:]
    totals = sum(
        _weighted_errors(one, other, WEIGHTS[CHANNELS[scale], scale], _wraps(shape, scale))
        for scale, (one, other) in enumerate(zip(original, result, strict=True))
    )
    total = 0.95623826 * np.max(totals)
    total = 2.32676564 * total - 0.02088452 * total**2 + 6.2484966e-5 * total**3
    return float(100 - 10 * total**0.62763365)


def _wraps(shape: tuple[int, ...], scale: int) -> list[bool]:
    """Whether the rows, and whether the columns, of a picture wrap around at a scale."""
    return [side < TILED_BELOW and scale < WRAPPED_SCALES for side in shape]


def _cone_responses(colors: Floats) -> Floats:
    light = SRGB_TO_LINEAR.astype(np.float32).take(np.rint(colors).astype(np.intp))
    return np.asarray(XYB.cones.astype(np.float32) @ light + np.float32(XYB.bias))


def _xyb(cones: Floats, channels: Ints) -> Floats:
    """Some channels of the metric's XYB, from cone responses (backgrounds, 3, ...)."""
    roots = np.cbrt(cones).reshape(len(cones), 3, -1)
    planes = XYB_AXES[channels] @ roots + XYB_OFFSETS[channels, None]
    return np.asarray(planes.reshape(len(cones), len(channels), *cones.shape[2:]))


def _weighted_errors(one: Floats, other: Floats, weights: Floats, wraps: list[bool]) -> Floats:
    """One scale's share of the total on each background. `weights` is (channels, 6)."""
    height, width = one.shape[-2:]
    # Where a side does not wrap, we pad as the reference implementation does: rows by mirroring,
    # and columns with zeros.
    rows = np.arange(-RADIUS, height + RADIUS)
    rows = rows % height if wraps[0] else np.minimum(np.maximum(rows, ~rows), 2 * height + ~rows)
    margins = np.r_[-RADIUS:0, width : width + RADIUS]
    sums = np.zeros((*one.shape[:2], 6))
    for strip in strips((height, width), max(STRIP_PIXELS, STRIP_ROWS * width)):
        taken = rows[strip.start : strip.stop + 2 * RADIUS]
        padded = np.empty((2, *one.shape[:2], len(taken), width + 2 * RADIUS), np.float32)
        inside = padded[..., RADIUS:-RADIUS]
        inside[0], inside[1] = one.take(taken, axis=-2), other.take(taken, axis=-2)
        padded[..., margins + RADIUS] = inside[..., margins % width] if wraps[1] else 0
        if np.array_equal(*padded):  # Much of a screenshot has no error to measure.
            continue
        maps = _error_maps(*padded).reshape(3, *sums.shape[:2], -1)
        sums[..., :3] += np.moveaxis(maps.sum(axis=-1), 0, -1)
        np.square(maps, out=maps)
        sums[..., 3:] += np.einsum("mbcn,mbcn->bcm", maps, maps)
    norms = (sums / (height * width)) ** np.repeat([1, 1 / 4], 3)
    return np.asarray((norms * weights).sum(axis=(1, 2)))


def _error_maps(one: Floats, other: Floats) -> Floats:
    """The SSIM, added-edge and lost-edge maps (3, ..., height, width) float32 of two pictures.

    The inputs have a margin of `RADIUS` on every side, which the maps lack.
    """
    # Sums and differences keep their precision in float32, where products of the two would not.
    inputs = np.empty((4, *one.shape), np.float32)
    np.add(one, other, out=inputs[0])
    np.subtract(one, other, out=inputs[1])
    np.square(inputs[:2], out=inputs[2:])
    blurred = blur_inside(inputs, SIGMA, RADIUS)
    squared_means = np.square(blurred[:2])
    sum_variance, difference_variance = blurred[2:] - squared_means
    dissimilarity = difference_variance / ((sum_variance + difference_variance) * 0.5 + SSIM_C2)
    sum_detail, difference_detail = inputs[:2, ..., RADIUS:-RADIUS, RADIUS:-RADIUS] - blurred[:2]
    before, after = np.abs(sum_detail + difference_detail), np.abs(sum_detail - difference_detail)

    maps = blurred[:3]
    np.add(dissimilarity, squared_means[1] * (1 - dissimilarity), out=maps[0])
    np.divide(after - before, 2 + before, out=maps[1])
    np.negative(maps[1], out=maps[2])
    return np.asarray(np.maximum(maps, 0, out=maps))


def _halved_lookup(table: Floats, indices: Ints, wraps: list[bool]) -> Floats:
    """`_halved` of an indexed picture, in strips so as not to expand all of it at full size."""
    if wraps[0]:
        return _halved(table.take(indices, axis=2), wraps)
    rows = 2 * max(STRIP_ROWS, STRIP_PIXELS // indices.shape[1])
    parts = (indices[top : top + rows] for top in range(0, len(indices), rows))
    return np.concatenate([_halved(table.take(part, axis=2), wraps) for part in parts], axis=-2)


def _halved(planes: Floats, wraps: list[bool]) -> Floats:
    """Downsample by averaging 2x2 pixels.

    A side of odd length is first tiled twice if it wraps, and otherwise its last pixel is repeated.
    """
    for axis, wrap in zip((-2, -1), wraps, strict=True):
        if (side := planes.shape[axis]) % 2:
            places = np.arange(2 * side) % side if wrap else np.arange(side + 1).clip(0, side - 1)
            planes = planes.take(places, axis)
    rows = planes[..., ::2, :] + planes[..., 1::2, :]
    return np.asarray((rows[..., ::2] + rows[..., 1::2]) * np.float32(0.25))
