"""Trading error for bytes: a pixel repeats a neighbor's index where that costs little error.

Each pixel minimizes its squared error plus a price for differing from its neighbors. The price
is a fixed stand-in for bits that suits both deflate and the context coder; a model learned from
the image measured no better.
"""

import numpy as np

from imgquant.clustering.cloud import sum_by_label
from imgquant.imaging.fitting import Palette, tidy
from imgquant.imaging.histogram import remap
from imgquant.imaging.spaces import Space
from imgquant.imaging.wavefront import Trail, wavefronts
from imgquant.model import CLEAR, OPAQUE, Array, Bytes, Pixels, strips

FORBIDDEN = np.float32(1e30)


def _prices() -> Array:
    """By which of west, north, northeast and northwest (bits 0 to 3) an index equals.

    Matching the northwest alone means that an edge was broken, so it counts against.
    """
    differs = ~np.arange(16)[:, None] >> np.arange(4) & 1
    return np.asarray(differs @ (1, 1, 0.5, -0.5) + 0.5 * differs[:, :3].all(axis=1), np.float32)


def trade(pixels: Pixels, colors: Pixels, palette: Palette, space: Space, price: float) -> Palette:
    """A palette refitted to cheaper indices, which are its `labels`, one per pixel."""
    indices = remap(pixels, colors, palette.labels)
    locked = remap(pixels, colors, np.isin(colors, palette.guarded) | (colors == CLEAR))
    centers = space.points(palette.entries).T.astype(np.float32)
    see_through = (palette.entries < OPAQUE) * FORBIDDEN
    prices = _prices() * np.float32(price)
    bits = np.array([1, 2, 4, 8], np.uint8)[:, None, None]

    trail = Trail(len(pixels), np.uint8)
    source, result, stays = pixels.ravel(), indices.ravel(), locked.ravel()
    for rows, places in wavefronts(*pixels.shape):
        west, northeast, north, northwest = trail.neighbors(rows)
        own, nearest = source[places].copy(), result[places]
        known = np.array([nearest, west, north, northeast, northwest])
        choices = known[:4]
        gaps = centers.take(choices, axis=1)
        gaps -= space.points(own).T[:, None]
        costs = np.einsum("dcn,dcn->cn", gaps, gaps)
        costs += prices.take(np.add.reduce((choices == known[1:, None]) * bits, dtype=np.uint8))
        if see_through.any():
            costs += see_through.take(choices) * ((own >= OPAQUE) | (not space.alpha))
        costs[0] -= stays[places] * FORBIDDEN
        chosen = (choices * (costs == costs.min(axis=0))).max(axis=0)
        result[places] = chosen
        trail.push(rows, chosen)
    return tidy(palette._replace(entries=_refit(pixels, indices, palette, space), labels=indices))


def _refit(pixels: Pixels, indices: Bytes, palette: Palette, space: Space) -> Pixels:
    """Move each free entry to the mean of the pixels that now take it."""
    k = len(palette.entries)
    sums, counts = np.zeros((3 + space.alpha, k)), np.zeros(k)
    for rows in strips(pixels.shape):
        labels = indices[rows].ravel().astype(np.intp)
        sums += sum_by_label(space.points(pixels[rows].ravel()).T, labels, k)
        counts += np.bincount(labels, minlength=k)
    means = (sums / np.maximum(counts, 1)).T
    means[palette.entries >= OPAQUE, 3:] = space.solid
    return np.where(np.isin(palette.entries, palette.held), palette.entries, space.colors(means))
