"""The few true inks behind the many shades of a page's strokes."""

import numpy as np

from imgquant.clustering.cloud import Cloud
from imgquant.model import Bytes, Floats

BIN_LEVELS = 8  # Shades are counted in bins of this many levels.
INK_RADIUS = 64  # Shades within this distance of an ink are that ink.
LIGHTNESS_WEIGHT = 0.6  # Pressure changes a stroke's lightness more than its hue.
LEAST_PIXELS = 40  # Fewer pixels of a shade are fringes, and no ink of their own.
MOST_INKS = 24
SHIFT_STEPS = 3
DEEPENING = 1.2  # Even a stroke's core is mixed with paper, so the ink is this much darker.
GRAY_CHROMA = 22  # An ink whose channels lie closer than this is black or gray.
# A cast may come from the light, which tints the ink too, or from the paper, which an ink covers.
# For an ink that is not gray we cannot tell, and multiply it by the cast to this power.
CAST_EXPONENT = 0.4


def as_inks(shades: Floats, paper: Floats) -> Bytes:
    """The ink (n, 3) of each shade (n, 3). The shades were divided by a `paper` color (3,)."""
    bins = (shades // BIN_LEVELS).astype(np.intp) @ [1 << 16, 1 << 8, 1]
    _, firsts, bin_of_shade, counts = np.unique(
        bins, return_index=True, return_inverse=True, return_counts=True
    )
    colors = shades[firsts].astype(np.float64)
    inks = _modes(colors, counts.astype(np.float64))
    labels = Cloud(_weighted(colors)).nearest(_weighted(inks))[0]
    true_inks = np.array([_without_cast(ink, paper / paper.max()) for ink in inks])
    true_inks = np.maximum(0, 255 - DEEPENING * (255 - true_inks))
    return np.asarray(np.rint(true_inks).astype(np.uint8)[labels][bin_of_shade])


def _modes(colors: Floats, counts: Floats) -> Floats:
    """The peaks (inks, 3) among counted colors, by mean shift from the most frequent one left."""
    points, counts = _weighted(colors), counts.copy()
    modes: list[Floats] = []
    while len(modes) < MOST_INKS and counts.any():
        mode = colors[counts.argmax()]
        for _ in range(SHIFT_STEPS):
            near = np.square(points - _weighted(mode)).sum(axis=1) <= INK_RADIUS**2
            mode = np.average(colors[near], axis=0, weights=counts[near])
        if counts[near].sum() >= LEAST_PIXELS or not modes:
            modes.append(mode)
        counts[near] = 0
    return np.array(modes)


def _weighted(colors: Floats) -> Floats:
    """Colors (..., 3) as points between which lightness counts for less."""
    return np.asarray(colors - (1 - LIGHTNESS_WEIGHT) * colors.mean(axis=-1, keepdims=True))


def _without_cast(ink: Floats, cast: Floats) -> Floats:
    """An ink without the opposite of the paper's cast, which dividing has given it."""
    candidates = ink * cast ** np.linspace(0, 1, 11)[:, None]
    grayest = candidates[np.ptp(candidates, axis=1).argmin()]
    return (
        np.full(3, grayest.mean()) if np.ptp(grayest) < GRAY_CHROMA else ink * cast**CAST_EXPONENT
    )
