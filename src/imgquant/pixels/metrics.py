"""Error as we report it: per channel from 0 to 255, over the pixels that can be seen.

The error of a translucent pixel is the mean of its errors over black and over white.
"""

import math

import numpy as np

from imgquant.model import Bytes, Floats, Histogram, Ints, Pixels
from imgquant.pixels.arrays import strips
from imgquant.pixels.rgba import OPAQUE, TRANSPARENT, unpack
from imgquant.pixels.spaces import Space

WITH_ALPHA = Space("rgb", alpha=True)  # Squared distance in this space is that very mean.


def squared_errors(source: Pixels, result: Pixels) -> Floats:
    """The squared distance between each pair of colors, both of shape (n,)."""
    if min(source.min(), result.min()) < OPAQUE:
        gaps = WITH_ALPHA.points(source).T - WITH_ALPHA.points(result).T
        return np.asarray(np.einsum("dn,dn->n", gaps, gaps))
    one, other = unpack(source), unpack(result)
    squares = np.square(np.maximum(one, other) - np.minimum(one, other), dtype=np.uint16)
    return np.asarray(squares[:, 0].astype(np.int32) + squares[:, 1] + squares[:, 2])


def visible_samples(colors: Histogram) -> int:
    """How many channel values the error is averaged over."""
    return 3 * max(1, int(colors.counts[colors.values != TRANSPARENT].sum()))


def histogram_sse(colors: Histogram, entries: Pixels, nearest: Ints) -> float:
    """The summed squared error when every pixel of a color takes the same entry."""
    total = sum(
        (
            squared_errors(colors.values[part], entries.take(nearest[part])) * colors.counts[part]
        ).sum()
        for part in strips((len(nearest), 1))
    )
    return float(total)


def image_sse(pixels: Pixels, entries: Pixels, indices: Bytes) -> float:
    """The summed squared error of any indexed image."""
    return float(
        sum(
            squared_errors(pixels[rows].ravel(), entries.take(indices[rows].ravel())).sum()
            for rows in strips(pixels.shape)
        )
    )


def mse_at(decibels: float) -> float:
    """The greatest mean squared error that has this PSNR, with a margin for rounding."""
    return max(255**2 * 10 ** (-decibels / 10) * (1 - 1e-9), 1e-30)


def psnr(mse: float) -> float | None:
    """Peak signal-to-noise ratio in decibels; None when lossless."""
    return 10 * math.log10(255**2 / mse) if mse else None
