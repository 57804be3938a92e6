"""Gaussian blur as matrix products, which BLAS does faster than any sum of shifted arrays."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from imgquant.model import Floats

BLOCK = 16  # Each product gives this many outputs. A larger matrix would be mostly zeros.


def blur(planes: Floats, sigma: float, radius: int) -> Floats:
    """Blur the last two axes, with zeros beyond the edges."""
    margins = [(0, 0)] * (planes.ndim - 2) + [(radius, radius)] * 2
    return blur_inside(np.pad(planes, margins), sigma, radius)


def blur_inside(planes: Floats, sigma: float, radius: int) -> Floats:
    """Blur the last two axes. Their outer `radius` values are a margin, and are dropped."""
    band = _band(sigma, radius, planes.dtype)
    *stack, height, width = planes.shape
    height, width = height - 2 * radius, width - 2 * radius
    down = np.empty((*stack, height, width + 2 * radius), planes.dtype)
    for top in range(0, height, BLOCK):
        rows = min(BLOCK, height - top)
        window = planes[..., top : top + rows + 2 * radius, :]
        np.matmul(band[:rows, : rows + 2 * radius], window, out=down[..., top : top + rows, :])
    lines = down.reshape(-1, width + 2 * radius)
    across = np.empty((len(lines), width), planes.dtype)
    for left in range(0, width, BLOCK):
        columns = min(BLOCK, width - left)
        window = lines[:, left : left + columns + 2 * radius]
        np.matmul(
            window, band[:columns, : columns + 2 * radius].T, out=across[:, left : left + columns]
        )
    return across.reshape(*stack, height, width)


def kernel(sigma: float, radius: int) -> Floats:
    """The Gaussian's weights, which sum to 1."""
    weights = np.exp(-0.5 * np.square(np.arange(-radius, radius + 1) / sigma))
    return np.asarray(weights / weights.sum())


@cache
def _band(sigma: float, radius: int, dtype: np.dtype[np.floating]) -> Floats:
    """The matrix (BLOCK, BLOCK + 2 * radius) whose row i holds the kernel from column i on."""
    padded = np.pad(kernel(sigma, radius), BLOCK - 1)
    return sliding_window_view(padded, BLOCK + 2 * radius)[::-1].astype(dtype)
