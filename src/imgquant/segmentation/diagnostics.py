"""The signs that a split into classes means little."""

import numpy as np

from imgquant.model import Bytes
from imgquant.segmentation.classes import Classes

# The best 2, 3 ... classes explain these shares of the variance of Gaussian noise (Max, 1960).
EXPLAINED_OF_NOISE = {2: 0.6366, 3: 0.8098, 4: 0.8825, 5: 0.9201, 6: 0.9420}
LIKE_NOISE = 0.06  # A histogram is like noise if its unexplained share is this close, relatively.
# Many real images have such a histogram too, but their labels hold together over some pixels.
FAR_APART = 4
FAR_COHERENCE = 0.35  # This many pixels apart, the labels of noise agree less than this.
NEXT_COHERENCE = 0.1  # If next neighbors agree less than this, it is noise whatever its histogram.
TINY_SHARE = 0.001  # A class with at most this share of the pixels may be hot or dead pixels.
USUAL_CLASSES = 4  # Among more classes each is smaller, so that share shrinks in proportion.


def doubts(classes: Classes, labels: Bytes, smooth: float) -> tuple[str, ...]:
    """Notes on a split that may not mean what it seems to. `labels` are one frame's."""
    counts, explained = classes.counts, classes.explained()
    if explained is None:
        return ("it has a single value, so there is nothing to split",) if counts.any() else ()
    tiny = np.flatnonzero(
        (counts > 0) & (counts <= TINY_SHARE * counts.sum() / max(1, len(counts) / USUAL_CLASSES))
    )
    if len(tiny):
        return (
            f"class {tiny[0]} has only {counts[tiny[0]]:,} of {counts.sum():,} pixels; "
            "if those are hot or dead pixels, the split means little",
        )
    usual = EXPLAINED_OF_NOISE.get(len(counts)) if classes.means.ndim == 1 else None
    like_noise = usual and abs((1 - explained) / (1 - usual) - 1) < LIKE_NOISE
    apart, least = (FAR_APART, FAR_COHERENCE) if like_noise else (1, NEXT_COHERENCE)
    # Smoothing makes shapes even of pure noise. A Gaussian blur divides the variance of noise by
    # about 1 + 4 pi sigma², so such shapes can explain no greater share than that.
    is_smoothed_noise = smooth and explained < 1 / (1 + 4 * np.pi * smooth**2)
    if is_smoothed_noise or _coherence(labels, len(counts), apart) < least:
        return ("its classes separate no better than those of noise, so the split means little",)
    return ()


def _coherence(labels: Bytes, classes: int, apart: int) -> float:
    """From 0, where labels so far apart agree only by chance, to 1, where they always do."""
    rows = labels[:: len(labels) // 256 + 1]
    inside = (rows[:, apart:] < classes) & (rows[:, :-apart] < classes)
    west, east = rows[:, :-apart][inside], rows[:, apart:][inside]
    chance = np.square(np.bincount(west) / max(1, len(west))).sum()
    if len(west) < 1000 or chance == 1:
        return 1.0
    return float((np.mean(west == east) - chance) / (1 - chance))
