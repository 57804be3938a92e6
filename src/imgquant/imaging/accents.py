"""Accents: small areas of a distinct color, which least squares would give away."""

import numpy as np

from imgquant.imaging.metrics import squared_errors
from imgquant.model import OPAQUE, Floats, Histogram, Mask, Pixels, unpack

DISTANCE = 50  # in RGB: an entry this far off is another color
RATIO = 8  # an error this many times the RMS error glares
FILL_RATIO = 5  # and so does this, where a fill changes its hue
PIXELS = 48  # the least area that is noticed
GRAPHIC_SHARE = 0.1  # an image of which one color covers so much is a graphic


def lost_accents(colors: Histogram, shown: Pixels, known: Mask) -> Mask | None:
    """The colors `shown` glaringly wrong, and `known` accents still wrong, if enough to be seen."""
    distances = squared_errors(colors.values, shown)
    typical = (distances * colors.counts).sum() / colors.counts.sum()
    glaring = distances > RATIO**2 * typical
    if len(fills := (vivid_fills(colors) & (distances > FILL_RATIO**2 * typical)).nonzero()[0]):
        glaring[fills] |= hue_changes(colors.values[fills], shown[fills])
    lost = (distances > DISTANCE**2) & (known | glaring)
    seen = colors.counts[lost]
    if not _is_graphic(colors):  # a photograph's stray colors are all different
        seen = seen[seen >= PIXELS / 2]
    return lost if seen.sum() >= PIXELS else None


def vivid_fills(colors: Histogram) -> Mask:
    """The colors of a graphic that fill an area and have a hue to lose."""
    fills = (colors.counts >= PIXELS) & (colors.values >= OPAQUE) & _is_graphic(colors)
    fills[fills] = np.square(_chroma(colors.values[fills])).sum(axis=1) > DISTANCE**2
    return np.asarray(fills)


def hue_changes(colors: Pixels, shown: Pixels) -> Mask:
    """Which colors are shown in another hue, whatever the brightness."""
    return np.asarray(np.square(_chroma(colors) - _chroma(shown)).sum(axis=1) > DISTANCE**2)


def _is_graphic(colors: Histogram) -> bool:
    return bool(colors.counts.max() >= GRAPHIC_SHARE * colors.counts.sum())


def _chroma(colors: Pixels) -> Floats:
    rgb = unpack(colors)[:, :3]
    return np.asarray(rgb - rgb.mean(axis=1, keepdims=True))
