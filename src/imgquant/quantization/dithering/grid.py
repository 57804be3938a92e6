"""The colors of a coarse grid, as of `--bits 2,2,2`, from which dithering mixes the others."""

import numpy as np

from imgquant.model import Histogram
from imgquant.pixels.histogram import merge
from imgquant.pixels.rgba import pack, unpack
from imgquant.settings import grid_levels


def mixed_from_grid(colors: Histogram, bits: tuple[int, ...]) -> Histogram:
    """The histogram of an image once it is dithered to a whole grid.

    Each color's count is shared among four corners of its cell, by tetrahedral interpolation. A
    gray so goes to the two gray corners alone.
    """
    channels = unpack(colors.values)
    below, above, shares = channels.copy(), channels.copy(), np.zeros((len(channels), 4))
    for channel, depth in enumerate(bits):
        levels = np.array(grid_levels(depth))
        place = np.interp(channels[:, channel], levels, np.arange(len(levels)))
        below[:, channel] = levels[np.floor(place).astype(int)]
        above[:, channel] = levels[np.ceil(place).astype(int)]
        shares[:, channel] = place % 1
    # From one corner to the next, the channel with the next smaller share steps up.
    bounds = np.sort(np.column_stack([shares, np.ones(len(shares))]), axis=1)
    corners = [pack(np.where(shares >= bound[:, None], above, below)) for bound in bounds.T[1:]]
    weights = np.diff(bounds, axis=1).T * colors.counts
    return merge([Histogram(c[w > 0], w[w > 0]) for c, w in zip(corners, weights, strict=True)])
