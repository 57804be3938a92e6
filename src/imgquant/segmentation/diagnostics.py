"""How well classes separate, and the signs that a split means little."""

import numpy as np

from imgquant.model import Bytes
from imgquant.segmentation.thresholds import Classes

# The share of its variance that the best 2, 3 ... classes explain of Gaussian noise (Max, 1960).
OF_NOISE = {2: 0.6366, 3: 0.8098, 4: 0.8825, 5: 0.9201, 6: 0.9420}
LIKE_NOISE = 0.06  # how near the unexplained share must come to that, as a share of it
# Many real images have such a histogram too, but their labels hold together over some pixels.
APART, PATCHY = 4, 0.35  # so many pixels apart, and the coherence that noise stays below there
SCATTERED = 0.1  # a coherence of next neighbors that is noise, whatever the histogram
FEW = 0.001  # of the pixels


def explained_share(classes: Classes) -> float | None:
    """The share of the variance that lies between the classes; None if there is no variance."""
    filled = classes.counts > 0
    if not filled.any():
        return None
    means = classes.means[filled].reshape(filled.sum(), -1) / classes.scale
    counts = classes.counts[filled]
    with np.errstate(over="ignore", invalid="ignore"):
        between = float(counts @ np.square(means - np.average(means, 0, counts)).sum(axis=1))
    return 1 - classes.sse / (between + classes.sse) if between + classes.sse > 0 else None


def doubts(classes: Classes, labels: Bytes) -> tuple[str, ...]:
    """Notes on a split that may not mean what it seems to. `labels` are one frame's."""
    counts, explained = classes.counts, explained_share(classes)
    if explained is None:
        return ("it has a single value, so there is nothing to split",) if counts.any() else ()
    tiny = np.flatnonzero((counts > 0) & (counts <= FEW * counts.sum() / max(1, len(counts) / 4)))
    if len(tiny):
        return (
            f"class {tiny[0]} has only {counts[tiny[0]]:,} of {counts.sum():,} pixels; "
            "if those are hot or dead pixels, the split means little",
        )
    usual = OF_NOISE.get(len(counts)) if classes.means.ndim == 1 else None
    like_noise = usual and abs((1 - explained) / (1 - usual) - 1) < LIKE_NOISE
    apart, least = (APART, PATCHY) if like_noise else (1, SCATTERED)
    if _coherence(labels, len(counts), apart) < least:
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
