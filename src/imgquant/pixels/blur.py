"""Gaussian blur as matrix products, which BLAS does faster than any sum of shifted arrays."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from imgquant.model import Floats

BLOCK = 16  # Each product gives this many outputs. A larger matrix would be mostly zeros.


def blur(planes: Floats, sigma: float, radius: int) -> Floats:
    """Blur the last two axes, with zeros beyond the edges."""
    return _blur(planes, sigma, radius, margin=0)


def blur_inside(planes: Floats, sigma: float, radius: int) -> Floats:
    """Blur the last two axes. Their outer `radius` values are a margin, and are dropped."""
    return _blur(planes, sigma, radius, margin=radius)


def _blur(planes: Floats, sigma: float, radius: int, margin: int) -> Floats:
    band = _band(sigma, radius, planes.dtype)
    *stack, height, width = planes.shape
    down = np.empty((*stack, height - 2 * margin, width), planes.dtype)
    for outputs, inputs, weights in _blocks(band, height, margin):
        np.matmul(weights, planes[..., inputs, :], out=down[..., outputs, :])
    lines = down.reshape(-1, width)
    across = np.empty((len(lines), width - 2 * margin), planes.dtype)
    for outputs, inputs, weights in _blocks(band, width, margin):
        np.matmul(lines[:, inputs], weights.T, out=across[:, outputs])
    return across.reshape(*down.shape[:-1], width - 2 * margin)


def _blocks(band: Floats, length: int, margin: int) -> Iterator[tuple[slice, slice, Floats]]:
    """Along one axis: each block of outputs, the inputs within its reach, and their weights."""
    radius = (band.shape[1] - BLOCK) // 2
    for start in range(0, length - 2 * margin, BLOCK):
        size, first = min(BLOCK, length - 2 * margin - start), start + margin - radius
        low, high = max(0, first), min(length, first + size + 2 * radius)
        yield slice(start, start + size), slice(low, high), band[:size, low - first : high - first]


def kernel(sigma: float, radius: int) -> Floats:
    """The Gaussian's weights, which sum to 1."""
    weights = np.exp(-0.5 * np.square(np.arange(-radius, radius + 1) / sigma))
    return np.asarray(weights / weights.sum())


@cache
def _band(sigma: float, radius: int, dtype: np.dtype[np.floating]) -> Floats:
    """The matrix (BLOCK, BLOCK + 2 * radius) whose row i holds the kernel from column i on."""
    padded = np.pad(kernel(sigma, radius), BLOCK - 1)
    return sliding_window_view(padded, BLOCK + 2 * radius)[::-1].astype(dtype)
