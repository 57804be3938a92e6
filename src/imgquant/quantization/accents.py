"""Accents: small areas of a distinct color, such as a red marker in a gray chart.

Least squares would give them away, since they have few pixels. People notice that at once.
"""

from collections.abc import Callable

import numpy as np

from imgquant.model import Floats, Histogram, Mask, Pixels
from imgquant.pixels.metrics import squared_errors
from imgquant.pixels.rgba import OPAQUE, unpack
from imgquant.quantization.matching import match
from imgquant.settings import DEFAULT_COLORS

OTHER_COLOR = 50  # An entry this far off, in RGB levels, is seen as another color.
GLARING = 8  # An error of this many times the image's RMS error stands out.
LEAST_AREA = 48  # A smaller area, in pixels, goes unnoticed.
GRAPHIC_SHARE = 0.1  # An image of which one color covers this share is a graphic.


class ColorErrors:
    """What a palette does to an image's colors."""

    def __init__(self, colors: Histogram, shown: Pixels) -> None:
        """`shown` (N,) is the entry that takes the place of each color."""
        self._colors, self._shown = colors, shown
        self._squares = squared_errors(colors.values, shown)
        self.mean = float((self._squares * colors.counts).sum() / colors.counts.sum())

    def lost_accents(self, known: Mask) -> Mask | None:
        """The colors that are glaringly wrong, or `known` accents and still wrong.

        None if they cover too few pixels to be noticed.
        """
        glaring = self._squares > GLARING**2 * self.mean
        lost = (self._squares > OTHER_COLOR**2) & (known | glaring)
        areas = self._colors.counts[lost]
        if not _is_graphic(self._colors):  # A photograph has stray colors, but they never repeat.
            areas = areas[areas >= LEAST_AREA / 2]
        return lost if areas.sum() >= LEAST_AREA else None

    def pixels_off_hue(self) -> float:
        """How many pixels of vivid fills have changed their hue."""
        fills = _vivid_fills(self._colors)
        changed = _hue_changes(self._colors.values[fills], self._shown[fills])
        return float(self._colors.counts[fills][changed].sum())


def fewest_for_accents(colors: Histogram, choices: range, fit: Callable[[int], Pixels]) -> int:
    """The first number of colors at which a graphic keeps every hue that a default run keeps.

    `fit` gives the entries for a number of colors.
    """
    default = min(choices[-1], DEFAULT_COLORS)
    if choices[0] >= default or not _is_graphic(colors):
        return choices[0]
    fills = colors.values[_vivid_fills(colors)]

    def off_hue(k: int) -> Mask:
        entries = fit(k)
        return _hue_changes(fills, entries[match(fills, entries, "rgb")])

    def is_enough(k: int) -> bool:
        lost = off_hue(k)
        return not lost.any() or not (lost & ~off_hue(default)).any()

    return next(filter(is_enough, choices)) if len(fills) else choices[0]


def _vivid_fills(colors: Histogram) -> Mask:
    """Which colors fill an area and have a hue to lose."""
    fills = (colors.counts >= LEAST_AREA) & (colors.values >= OPAQUE)
    fills[fills] = np.square(_chroma(colors.values[fills])).sum(axis=1) > OTHER_COLOR**2
    return np.asarray(fills)


def _hue_changes(colors: Pixels, shown: Pixels) -> Mask:
    """Which colors are shown in another hue, whatever the brightness."""
    return np.asarray(np.square(_chroma(colors) - _chroma(shown)).sum(axis=1) > OTHER_COLOR**2)


def _is_graphic(colors: Histogram) -> bool:
    return bool(colors.counts.max() >= GRAPHIC_SHARE * colors.counts.sum())


def _chroma(colors: Pixels) -> Floats:
    """How far each color's channels lie from their mean: (n, 3)."""
    rgb = unpack(colors)[:, :3]
    return np.asarray(rgb - rgb.mean(axis=1, keepdims=True))
