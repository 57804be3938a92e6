"""Trading error for bytes: a pixel repeats a neighbor's index where that costs little error.

Each pixel minimizes its squared error plus a price for differing from its neighbors. The price
is a fixed stand-in for bits that suits both deflate and the context coder; a model learned from
the image measured no better.
"""

import numpy as np

from imgquant.clustering.cloud import sum_by_label
from imgquant.imaging.histogram import remap
from imgquant.imaging.palette import Palette, tidy
from imgquant.imaging.spaces import LUMA, Space
from imgquant.imaging.wavefront import Trail, wavefronts
from imgquant.model import CLEAR, OPAQUE, Array, Bytes, Pixels, strips

# Both make the result look better at the same PSNR. Without the first, regions run on past their
# edges until the error forces a step; the second spends the error on hue, where it shows less.
LOOKAHEAD = 0.09
LUMA_BOOST = 0.7
FORBIDDEN = np.float32(1e30)


def _prices() -> Array:
    """By which of west, north, northeast and northwest (bits 0 to 3) an index equals.

    Matching the northwest alone means that an edge was broken, so it counts against.
    """
    differs = ~np.arange(16)[:, None] >> np.arange(4) & 1
    return np.asarray(differs @ (1, 0.6, 0.2, -0.3) + 0.2 * differs[:, :3].all(axis=1), np.float32)


def trade(
    pixels: Pixels, colors: Pixels, palette: Palette, space: Space, mse: float, rate: float
) -> Palette:
    """A palette refitted to cheaper indices, which are its `labels`, one per pixel.

    The price is `rate` times `mse`, the error of the nearest entries.
    """
    indices = remap(pixels, colors, palette.labels)
    locked = remap(pixels, colors, np.isin(colors, palette.guarded) | (colors == CLEAR))
    price = rate * max(mse, 0.1)
    prices, reach = _prices() * np.float32(price), 2 * price**0.5
    space = space._replace(exact=False)
    metric = np.eye(3 + space.alpha, dtype=np.float32)
    if space.name == "rgb":
        luma = np.array(LUMA) / np.linalg.norm(LUMA)
        metric[:3, :3] += LUMA_BOOST * min(1, rate / 3) * np.outer(luma, luma)
    centers = metric @ space.points(palette.entries).T
    see_through = (palette.entries < OPAQUE) * FORBIDDEN
    bits = np.array([1, 2, 4, 8], np.uint8)[:, None, None]
    ahead = np.array([[0], [1], [pixels.shape[1]]])  # a pixel, and those to its east and south

    trail, restricted = Trail(len(pixels), np.uint8), see_through.any()
    source, result, stays = pixels.ravel(), indices.ravel(), locked.ravel()
    for rows, places in wavefronts(*pixels.shape):
        seen = source.take(np.arange(places.start, places.stop, places.step) + ahead, mode="clip")
        points = space.points(seen.ravel()).T.reshape(len(metric), 3, -1)
        pulls = (points[:, 1:] - points[:, :1]).clip(-reach, reach)
        wanted = metric @ (points[:, 0] + LOOKAHEAD * (pulls[:, 0] + pulls[:, 1]))

        west, northeast, north, northwest = trail.neighbors(rows)
        known = np.array([result[places], west, north, northeast, northwest])
        choices = known[:4]
        gaps = centers.take(choices, axis=1)
        gaps -= wanted[:, None]
        costs = np.einsum("dcn,dcn->cn", gaps, gaps)
        costs += prices.take(np.add.reduce((choices == known[1:, None]) * bits, dtype=np.uint8))
        if restricted:
            costs += see_through.take(choices) * ((seen[0] >= OPAQUE) | (not space.alpha))
        np.putmask(costs[0], stays[places], -np.inf)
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
