"""Accents: small areas of a distinct color, which least squares would give away."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from imgquant.model import OPAQUE, Floats, Histogram, Mask, Pixels, unpack
from imgquant.pixels.metrics import squared_errors
from imgquant.quantization.matching import match
from imgquant.settings import USUAL_COLORS

DISTANCE = 50  # in RGB: an entry this far off is another color
RATIO = 8  # an error this many times the RMS error glares
PIXELS = 48  # the least area that is noticed
GRAPHIC_SHARE = 0.1  # an image of which one color covers so much is a graphic


class Damage(NamedTuple):
    """What a palette does to an image's colors."""

    colors: Histogram
    shown: Pixels
    distances: Floats  # squared
    mean: float

    @classmethod
    def of(cls, colors: Histogram, shown: Pixels) -> "Damage":
        distances = squared_errors(colors.values, shown)
        return cls(
            colors, shown, distances, (distances * colors.counts).sum() / colors.counts.sum()
        )

    def lost_accents(self, known: Mask) -> Mask | None:
        """The colors that are glaringly wrong, or `known` and still wrong, if enough to be seen."""
        lost = (self.distances > DISTANCE**2) & (known | (self.distances > RATIO**2 * self.mean))
        seen = self.colors.counts[lost]
        if not is_graphic(self.colors):  # a photograph's stray colors are all different
            seen = seen[seen >= PIXELS / 2]
        return lost if seen.sum() >= PIXELS else None

    def off_hue(self) -> float:
        """How many pixels of vivid fills have changed their hue."""
        fills = vivid_fills(self.colors)
        changed = hue_changes(self.colors.values[fills], self.shown[fills])
        return float(self.colors.counts[fills][changed].sum())


def fewest_for_accents(colors: Histogram, choices: range, fit: Callable[[int], Pixels]) -> int:
    """The first number of colors at which a graphic keeps every hue that a default run keeps."""
    usual = min(choices[-1], USUAL_COLORS)
    if choices[0] >= usual or not is_graphic(colors) or not (fills := vivid_fills(colors)).any():
        return choices[0]

    def off_hue(k: int) -> Mask:
        entries = fit(k)
        nearest = match(colors.values[fills], entries, "rgb")
        return hue_changes(colors.values[fills], entries[nearest])

    return next(
        k for k in choices if not (lost := off_hue(k)).any() or (lost <= off_hue(usual)).all()
    )


def vivid_fills(colors: Histogram) -> Mask:
    """The colors that fill an area and have a hue to lose."""
    fills = (colors.counts >= PIXELS) & (colors.values >= OPAQUE)
    fills[fills] = np.square(_chroma(colors.values[fills])).sum(axis=1) > DISTANCE**2
    return np.asarray(fills)


def hue_changes(colors: Pixels, shown: Pixels) -> Mask:
    """Which colors are shown in another hue, whatever the brightness."""
    return np.asarray(np.square(_chroma(colors) - _chroma(shown)).sum(axis=1) > DISTANCE**2)


def is_graphic(colors: Histogram) -> bool:
    return bool(colors.counts.max() >= GRAPHIC_SHARE * colors.counts.sum())


def _chroma(colors: Pixels) -> Floats:
    rgb = unpack(colors)[:, :3]
    return np.asarray(rgb - rgb.mean(axis=1, keepdims=True))
