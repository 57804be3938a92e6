"""Gamut mapping: moving colors to where a mix of a palette's entries can show them.

Error diffusion can only average to colors inside the convex hull of the entries, in linear light.
For a color outside it, the error never shrinks, and the attempt to match its hue ruins its tone.
So each color keeps its luminance, as far as the entries reach, and takes the nearest chroma that
the hull has at that luminance.
"""

import numpy as np

from imgquant.imaging.histogram import histogram, remap
from imgquant.imaging.spaces import Space
from imgquant.model import OPAQUE, RGB, SRGB_TO_LINEAR, Floats, Pixels, strips, unpack

LIGHT = Space("light", alpha=False, exact=False)  # luminance, then two axes of chroma
SLICES = 256  # of the hull, from its darkest entry to its lightest
SIDES = 32  # of the polygon that stands for each slice
COLORS_AT_ONCE = 1 << 12


class Gamut:
    """The colors that mixes of some opaque entries can show."""

    def __init__(self, entries: Pixels) -> None:
        self._entries, self._peak = entries, _peaks(entries).max()
        points = LIGHT.points(entries)
        # Slices lie closer together in the dark, where the eye tells smaller steps apart.
        darkest, lightest = points[:, 0].min(), points[:, 0].max()
        self._levels = darkest + (lightest - darkest) * np.linspace(0, 1, SLICES) ** 2
        self._corners = _slices(points, self._levels)

    def clip(self, pixels: Pixels) -> Pixels:
        """Pixels (height, width) with their colors moved into the gamut. Alpha stays."""
        colors = histogram(pixels).values
        moved = colors.copy()
        for part in strips((len(colors), 1), COLORS_AT_ONCE):
            moved[part] = self._clip_colors(colors[part])
        stays = (colors <= RGB) | np.isin(colors, self._entries)
        return remap(pixels, colors, np.where(stays, colors, moved & RGB | colors & OPAQUE))

    def _clip_colors(self, colors: Pixels) -> Pixels:
        # A color that outshines every entry is dimmed first, or a bright yellow would turn white.
        dimming = np.minimum(1, self._peak / np.maximum(_peaks(colors), 1e-9))
        points = LIGHT.points(colors) * dimming[:, None].astype(np.float32)
        luminance = points[:, 0].clip(self._levels[0], self._levels[-1])
        slices = np.rint(np.interp(luminance, self._levels, np.arange(SLICES))).astype(np.intp)
        chroma = _nearest_in_polygon(points[:, 1] + 1j * points[:, 2], self._corners[slices])
        return LIGHT.colors(np.column_stack([luminance, chroma.real, chroma.imag]))


def _peaks(colors: Pixels) -> Floats:
    """The linear light of each color's strongest channel."""
    return np.asarray(SRGB_TO_LINEAR[unpack(colors)[:, :3].max(axis=1)])


def _slices(points: Floats, levels: Floats) -> Floats:
    """The hull's cross-section at each luminance: corners (levels, SIDES), counterclockwise.

    A chroma is a complex number. A corner is the farthest that a slice reaches in one direction,
    which is always a mix of two entries, one darker and one lighter.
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


def _nearest_in_polygon(points: Floats, corners: Floats) -> Floats:
    """For each of n complex points, the nearest point of its own polygon (n, corners)."""
    edges = np.roll(corners, -1, axis=1) - corners
    offsets = (points[:, None] - corners) * edges.conj()  # along each edge, and to its left
    along = (offsets.real / np.maximum(np.square(np.abs(edges)), 1e-12)).clip(0, 1)
    on_edges = corners + along * edges
    nearest = on_edges[np.arange(len(points)), np.abs(on_edges - points[:, None]).argmin(axis=1)]
    inside = (offsets.imag >= 0).all(axis=1) & (offsets.imag > 0).any(axis=1)
    return np.where(inside, points, nearest)
