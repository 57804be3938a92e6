"""Gamut mapping: moving colors to where a mix of a palette's entries can show them.

Error diffusion can only average to colors inside the convex hull of the entries.
For a color outside it, the error never shrinks, and the attempt to match its hue ruins its tone.
So each color keeps its luminance, as far as the entries reach, and takes the nearest chroma that
the hull has at that luminance.
"""

import numpy as np
from numpy.typing import NDArray

from imgquant.model import Floats, Pixels
from imgquant.pixels.arrays import strips
from imgquant.pixels.histogram import histogram, map_colors
from imgquant.pixels.rgba import OPAQUE, RGB, SRGB_TO_LINEAR, pack, unpack
from imgquant.pixels.spaces import LINEAR

SLICES = 256  # The hull is cut into this many, from its darkest entry to its lightest.
SIDES = 32  # Each slice is taken for a polygon of this many sides.
TINTED = 30  # If the channels of the lightest entry differ by more, it does not pass for white.
TRUE_TONES = (0.15, 0.5)  # A tinted palette keeps this part of its range, and compresses the rest.
COLORS_AT_ONCE = 1 << 12

Chromas = NDArray[np.complex64]  # The two axes of chroma are the parts of one complex number.


class Gamut:
    """The colors that mixes of some opaque entries can show."""

    def __init__(self, entries: Pixels, colors: Pixels, linear: bool) -> None:
        """For pictures of these colors. Entries mix in `linear` light, or else as stored."""
        self._entries = entries
        self._amounts = SRGB_TO_LINEAR if linear else np.linspace(0, 1, 256)  # of each level
        channels = self._amounts[unpack(entries)[:, :3]]
        self._peak = channels.max()
        points = channels @ LINEAR.axes.T  # luminance, then two axes of chroma
        # Slices lie closer together in the dark, where the eye tells smaller steps apart.
        darkest, lightest = points[:, 0].min(), points[:, 0].max()
        self._levels = darkest + (lightest - darkest) * np.linspace(0, 1, SLICES) ** 2
        self._corners = _slices(points, self._levels)

        # Without a white, such as on an amber screen, clipping would blank half of the tones.
        self._tone_curve = None
        if np.ptp(unpack(entries)[points[:, 0].argmax(), :3]) > TINTED:
            tones = self._amounts[unpack(colors[colors > RGB])[:, :3]] @ LINEAR.axes[0]
            toe, knee = darkest + (lightest - darkest) * np.array(TRUE_TONES)
            low, high = tones.min(initial=darkest), tones.max(initial=lightest)
            self._tone_curve = [low, toe, knee, high], [darkest, toe, knee, lightest]

    def clip(self, pixels: Pixels) -> Pixels:
        """Pixels (height, width) with their colors moved into the gamut. Alpha stays."""
        colors = histogram(pixels).values
        moved = colors.copy()
        for part in strips((len(colors), 1), COLORS_AT_ONCE):
            moved[part] = self._clip_colors(colors[part])
        stays = (colors <= RGB) | np.isin(colors, self._entries)
        return map_colors(pixels, colors, np.where(stays, colors, moved | colors & OPAQUE))

    def _clip_colors(self, colors: Pixels) -> Pixels:
        channels = self._amounts[unpack(colors)[:, :3]]
        if self._tone_curve is None:
            # A color that outshines every entry is dimmed, or a bright yellow would turn white.
            channels *= np.minimum(1, self._peak / channels.max(axis=1, keepdims=True).clip(1e-9))
        luminance, *hue = LINEAR.axes @ channels.T
        ends = self._levels[[0, -1]]
        luminance = np.interp(luminance, *(self._tone_curve or (ends, ends)))
        slices = np.rint(np.interp(luminance, self._levels, np.arange(SLICES))).astype(np.intp)
        chroma = (hue[0] + 1j * hue[1]).astype(np.complex64)
        chroma = _nearest_in_polygon(chroma, self._corners[slices])
        channels = np.linalg.solve(LINEAR.axes, [luminance, chroma.real, chroma.imag]).T
        levels = np.rint(np.interp(channels, self._amounts, np.arange(256))).astype(np.uint8)
        return pack(np.pad(levels, ((0, 0), (0, 1))))


def _slices(points: Floats, levels: Floats) -> Chromas:
    """The hull's cross-section at each luminance: corners (levels, SIDES), counterclockwise.

    A corner is the farthest that a slice reaches in one direction. That is always
    a mix of two entries, one darker and one lighter.
    """
    points = points[np.argsort(points[:, 0], kind="stable")]
    luminance, chroma = points[:, 0].astype(float), points[:, 1] + 1j * points[:, 2]
    corners = np.empty((len(levels), SIDES), np.complex64)
    for side, direction in enumerate(np.exp(-2j * np.pi * np.arange(SIDES) / SIDES)):
        outline = _upper_hull(luminance.tolist(), (chroma * direction).real.tolist())
        corners[:, side] = np.interp(levels, luminance[outline], chroma[outline])
    return corners


def _upper_hull(x: list[float], y: list[float]) -> list[int]:
    """The points, given by rising x, that bound them all from above (Andrew's monotone chain)."""
    hull: list[int] = []
    for new in range(len(x)):
        while len(hull) >= 2:
            a, b = hull[-2:]
            if (x[b] - x[a]) * (y[new] - y[a]) < (y[b] - y[a]) * (x[new] - x[a]):
                break
            hull.pop()
        hull.append(new)
    return hull


def _nearest_in_polygon(points: Chromas, corners: Chromas) -> Chromas:
    """For each of n complex points, the nearest point of its own polygon (n, corners)."""
    edges = np.roll(corners, -1, axis=1) - corners
    offsets = (points[:, None] - corners) * edges.conj()  # along each edge, and to its left
    along = (offsets.real / np.maximum(np.square(np.abs(edges)), 1e-12)).clip(0, 1)
    on_edges = corners + along * edges
    nearest = on_edges[np.arange(len(points)), np.abs(on_edges - points[:, None]).argmin(axis=1)]
    inside = (offsets.imag >= 0).all(axis=1) & (offsets.imag > 0).any(axis=1)
    return np.where(inside, points, nearest)
