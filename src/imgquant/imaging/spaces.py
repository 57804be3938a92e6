"""Where distance is measured: colors to points, and centers back to colors.

Oklab is from Björn Ottosson, "A perceptual color space for image processing", 2020.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from imgquant.model import (
    CLEAR,
    SRGB_TO_LINEAR,
    Array,
    Bytes,
    Floats,
    Ints,
    Pixels,
    is_soft,
    linear_to_srgb,
    pack,
    unpack,
)
from imgquant.settings import grid_levels

LUMA = (19595, 38470, 7471)
RGB_TO_LMS = np.array([
    [0.4122214708, 0.5363325363, 0.0514459929],
    [0.2119034982, 0.6806995451, 0.1073969566],
    [0.0883024619, 0.2817188376, 0.6299787005],
])  # fmt: skip
LMS_TO_LAB = 255 * np.array([  # scaled to the range of RGB
    [0.2104542553, 0.7936177850, -0.0040720468],
    [1.9779984951, -2.4285922050, 0.4505937099],
    [0.0259040371, 0.7827717662, -0.8086757660],
])  # fmt: skip


# Colors are premultiplied around mid-gray, and alpha is scaled, so that squared distance is the
# mean of the squared errors over black and over white. Plain premultiplied RGBA favors black.
ALPHA_AXES = {
    "rgb": (np.array([[127.5], [127.5], [127.5]]), 3**0.5 / 2),
    "oklab": (np.array([[127.5], [0], [0]]), 0.5),
    "premultiplied": (np.zeros((3, 1)), 1.0),
}


class Space(NamedTuple):
    """RGB or Oklab. With `alpha`, the three are premultiplied and alpha is a fourth."""

    name: str
    alpha: bool
    bits: tuple[int, ...] | None = None  # the grid on which colors must lie
    exact: bool = True  # whether near ties must be told apart

    @property
    def precision(self) -> type[np.floating]:
        """What it takes to find the true nearest entry."""
        whole = self.name == "rgb" and not self.alpha
        return np.float64 if self.exact and not whole else np.float32

    @property
    def solid(self) -> float:
        """The fourth coordinate of opaque colors."""
        return 255 * ALPHA_AXES[self.name][1]

    def points(self, colors: Pixels) -> Floats:
        """Colors (n,) as points (n, 3) or (n, 4), stored a channel at a time."""
        channels = unpack(colors).T
        points = np.empty((3 + self.alpha, len(colors)), self.precision)
        points[:] = channels[: len(points)]
        if self.name == "oklab":
            cones = np.cbrt(
                _mix(RGB_TO_LMS, SRGB_TO_LINEAR.astype(points.dtype).take(channels[:3]))
            )
            points[:3] = _mix(LMS_TO_LAB, cones)
        if self.alpha:
            middle, scale = ALPHA_AXES[self.name]
            points[:3] -= middle
            points[:3] *= points[3] / 255
            points[3] *= scale
        return points.T

    def colors(self, centers: Floats) -> Pixels:
        """The storable color nearest each center."""
        straight, alpha = centers.T[:3].astype(np.float64), np.full(len(centers), 255)
        if self.alpha:
            middle, scale = ALPHA_AXES[self.name]
            alpha = np.rint((centers[:, 3] / scale).clip(0, 255))
            straight = straight * (255 / np.maximum(alpha, 1)) + middle
        if self.name == "oklab":
            cones = _mix(np.linalg.inv(LMS_TO_LAB), straight) ** 3
            straight = linear_to_srgb(_mix(np.linalg.inv(RGB_TO_LMS), cones))
        channels = np.empty((len(centers), 4), np.uint8)
        channels[:, :3] = np.rint(straight.clip(0, 255)).T
        channels[:, 3] = alpha
        for channel, depth in enumerate(self.bits or ()):
            channels[:, channel] = _nearest_levels(depth).take(channels[:, channel])
        return np.where(alpha > 0, pack(channels), CLEAR)

    def snap(self, centers: Floats) -> Floats:
        """Move centers onto storable colors."""
        return self.points(self.colors(centers)).astype(np.float64)


PREMULTIPLIED = Space("premultiplied", alpha=True)


def space_for(name: str, *palettes: Pixels, bits: tuple[int, ...] | None = None) -> Space:
    """The space that tells all these colors apart: it has alpha if any of them is soft."""
    return Space(name, any(is_soft(colors).any() for colors in palettes), bits)


def luma(pixels: Pixels) -> Ints:
    """Rec. 601 brightness, in 65,536ths of a level."""
    red, green, blue = LUMA
    total: Ints = (pixels & 255) * red + (pixels >> 8 & 255) * green + (pixels >> 16 & 255) * blue
    return total


def gray_levels(pixels: Pixels) -> Ints:
    """Rec. 601 brightness, rounded to whole levels."""
    return np.asarray((luma(pixels) + 32768) // 65536)


def _mix(matrix: Floats, channels: Floats) -> Array:
    """A matrix product that, unlike BLAS's, sums every column in the same order."""
    return np.asarray(np.einsum("ij,jn->in", matrix.astype(channels.dtype), channels))


@cache
def _nearest_levels(bits: int) -> Bytes:
    levels = np.array(grid_levels(bits), np.uint8)
    return np.asarray(levels[np.abs(np.arange(256)[:, None] - levels).argmin(axis=1)])
