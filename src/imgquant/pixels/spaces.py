"""Where distance is measured: colors to points, and centers back to colors.

Both perceptual spaces mix linear light into three cone responses, take their cube roots, and
mix those into a lightness and two hues. Oklab is from Björn Ottosson, "A perceptual color space
for image processing", 2020. XYB is JPEG XL's; its bias keeps shadows from taking too many entries.
All are scaled so that black to white is about 255.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from imgquant.model import Array, Bytes, Floats, Ints, Pixels
from imgquant.pixels.rgba import (
    OPAQUE,
    SRGB_TO_LINEAR,
    TRANSPARENT,
    is_translucent,
    linear_to_srgb,
    pack,
    srgb_to_linear,
    unpack,
)
from imgquant.settings import grid_levels

# With few colors, a wrong hue shows most: gray clouds turn brown. With many, banding does. So
# XYB's chroma is stretched by a weight that falls as the number of colors rises.
CHROMA_WEIGHT_COLORS = (16, 256)
CHROMA_WEIGHTS = (1.4, 1.0)
ALPHA_WEIGHT = 1.5  # Shadows and glows are smooth, so they need more entries than their error says.
MID_GRAY = 127.5
LUMA = (19595, 38470, 7471)  # These are the weights of Rec. 601, in 65,536ths.


class ColorTransform(NamedTuple):
    """From linear light to a space's three axes: lightness, and two of chroma."""

    cones: Floats  # (3, 3) This mixes red, green and blue into cone responses.
    axes: Floats  # (3, 3) This mixes their cube roots, less those of black, into the axes.
    bias: float = 0.0  # The cones see this much light even in black.
    cube_roots: bool = True  # Without them, points mix as light does.


OKLAB = ColorTransform(
    np.array([
        [0.4122214708, 0.5363325363, 0.0514459929],
        [0.2119034982, 0.6806995451, 0.1073969566],
        [0.0883024619, 0.2817188376, 0.6299787005],
    ]),
    255 * np.array([
        [0.2104542553, 0.7936177850, -0.0040720468],
        [1.9779984951, -2.4285922050, 0.4505937099],
        [0.0259040371, 0.7827717662, -0.8086757660],
    ]),
)  # fmt: skip
XYB = ColorTransform(
    np.array([[0.30, 0.622, 0.078], [0.23, 0.692, 0.078], [0.24342269, 0.20476744, 0.55180987]]),
    301.7 * np.array([[0.5, 0.5, 0], [2.4, -2.4, 0], [-0.35, -0.35, 0.7]]),  # Y, 4.8 X, 0.7 (B - Y)
    bias=0.00379307,
)
# This is for palettes as coarse as a panel's inks, whose dots mix over the whole range of light.
# Chroma weighs so much that gray is mixed of black and white.
LINEAR = ColorTransform(
    np.eye(3),
    255 * np.array([[0.2126, 0.7152, 0.0722], [1.0, -1.0, 0], [-0.4, -0.4, 0.8]]),
    cube_roots=False,
)
TRANSFORMS = {"oklab": OKLAB, "xyb": XYB, "linear": LINEAR}


class Space(NamedTuple):
    """A space in which squared distance is error. Its name is 'rgb', or one of `TRANSFORMS`.

    With `alpha`, colors are composited onto mid-gray, and alpha is a fourth axis. That axis is
    scaled so that, in RGB, squared distance is the mean of the squared errors over black and over
    white. Plain premultiplied alpha would favor black.
    """

    name: str
    alpha: bool
    bits: tuple[int, ...] | None = None  # Colors must lie on the grid of these depths.
    exact: bool = True  # Whether near ties between two entries must be told apart.
    chroma_weight: float = 1.0

    @property
    def precision(self) -> type[np.floating]:
        """The dtype that finds the true nearest entry. For whole numbers, float32 is exact."""
        whole = self.name == "rgb" and not self.alpha
        return np.float64 if self.exact and not whole else np.float32

    @property
    def full_alpha(self) -> float:
        """The fourth coordinate of opaque colors: about the distance from mid-gray to white."""
        return MID_GRAY * (3**0.5 if self.name == "rgb" else ALPHA_WEIGHT)

    def points(self, colors: Pixels) -> Floats:
        """Colors (n,) as a matrix of points (n, 3), or (n, 4) with alpha, in column-major order."""
        channels = unpack(colors).T
        points = np.empty((3 + self.alpha, len(colors)), self.precision)
        transform = TRANSFORMS.get(self.name)
        if transform:
            SRGB_TO_LINEAR.astype(points.dtype).take(channels[:3], out=points[:3], mode="wrap")
        else:
            points[:3] = channels[:3]
        if self.alpha:
            points[3] = channels[3] / 255 * self.full_alpha
            some = (colors < OPAQUE).nonzero()[0]
            seen = channels.take(some, axis=1).astype(points.dtype)
            levels = MID_GRAY + (seen[:3] - MID_GRAY) * (seen[3] / 255)
            points[:3, some] = srgb_to_linear(levels) if transform else levels
        if transform:
            cones = _mix(transform.cones, points[:3])
            if transform.cube_roots:
                cones += transform.bias
                np.cbrt(cones, out=cones)
                cones -= transform.bias ** (1 / 3)
            _mix(self._axes(transform), cones, out=points[:3])
        return points.T

    def colors(self, centers: Floats) -> Pixels:
        """The nearest 8-bit color (k,) to each center (k, 3 or 4), on the grid if there is one."""
        straight: Floats = centers.T[:3].astype(np.float64)
        alpha = np.full(len(centers), 255)
        if transform := TRANSFORMS.get(self.name):
            cones = _mix(np.linalg.inv(self._axes(transform)), straight)
            if transform.cube_roots:
                cones = (cones + transform.bias ** (1 / 3)) ** 3 - transform.bias
            straight = linear_to_srgb(_mix(np.linalg.inv(transform.cones), cones))
        if self.alpha:
            alpha = np.rint((centers[:, 3] / self.full_alpha).clip(0, 1) * 255)
            straight = MID_GRAY + (straight - MID_GRAY) * (255 / np.maximum(alpha, 1))
        channels = np.empty((len(centers), 4), np.uint8)
        channels[:, :3] = np.rint(straight.clip(0, 255)).T
        channels[:, 3] = alpha
        for channel, depth in enumerate(self.bits or ()):
            channels[:, channel] = _nearest_levels(depth).take(channels[:, channel])
        return np.where(alpha > 0, pack(channels), TRANSPARENT)

    def snap(self, centers: Floats) -> Floats:
        """Move centers onto the points of their 8-bit colors."""
        return self.points(self.colors(centers)).astype(np.float64)

    def _axes(self, transform: ColorTransform) -> Floats:
        return transform.axes * [[1], [self.chroma_weight], [self.chroma_weight]]


def space_for(name: str, k: int, *palettes: Pixels, bits: tuple[int, ...] | None = None) -> Space:
    """The space for k entries. It has alpha if any color of the `palettes` is translucent."""
    weight = np.interp(np.log2(k), np.log2(CHROMA_WEIGHT_COLORS), CHROMA_WEIGHTS)
    alpha = any(is_translucent(colors).any() for colors in palettes)
    return Space(name, alpha, bits, chroma_weight=float(weight) if name == "xyb" else 1.0)


def luma(pixels: Pixels) -> Ints:
    """Rec. 601 brightness, in 65,536ths of a level."""
    red, green, blue = LUMA
    total: Ints = (pixels & 255) * red + (pixels >> 8 & 255) * green + (pixels >> 16 & 255) * blue
    return total


def gray_levels(pixels: Pixels) -> Ints:
    """Rec. 601 brightness, rounded to whole levels."""
    return np.asarray((luma(pixels) + 32768) // 65536)


def _mix(matrix: Floats, channels: Floats, out: Floats | None = None) -> Array:
    """`matrix @ channels`. BLAS could round one color in two ways, depending on its place."""
    return np.asarray(np.einsum("ij,jn->in", matrix.astype(channels.dtype), channels, out=out))


@cache
def _nearest_levels(bits: int) -> Bytes:
    levels = np.array(grid_levels(bits), np.uint8)
    return np.asarray(levels[np.abs(np.arange(256)[:, None] - levels).argmin(axis=1)])
