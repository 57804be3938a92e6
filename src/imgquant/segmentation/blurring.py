"""A Gaussian blur of measurements, from which `--smooth` takes its first classes."""

from typing import Any

import numpy as np

from imgquant.model import Array, Floats, Mask
from imgquant.pixels.arrays import strips
from imgquant.pixels.blur import blur_inside, kernel

REACH = 3.5  # The blur ends after this many standard deviations.
STRIP_ROWS = 64
FINE_LEVELS = 16  # Among at least this many levels, rounding to whole ones does not show.


def blur_valid(values: Array, valid: Mask | None, sigma: float) -> Array:
    """A Gaussian blur of (height, width) or its bands, to which only valid pixels add."""
    if values.ndim == 3:
        return np.dstack([blur_valid(band, valid, sigma) for band in np.moveaxis(values, 2, 0)])
    height, width = values.shape
    radius = min(int(REACH * sigma + 1), max(height, width))
    narrow = values.itemsize <= 2 or values.dtype == np.float32
    precision: Any = np.float32 if narrow else np.float64
    result = np.empty(values.shape, result_dtype(values, valid))
    # Beyond the edges lie zeros, so each pixel is divided by the weight that did reach it.
    down, across = (_reached(side, sigma, radius).astype(precision) for side in values.shape)
    for rows in strips(values.shape, max(STRIP_ROWS, 4 * radius) * width):
        top, bottom = max(0, rows.start - radius), min(height, rows.stop + radius)
        planes = np.zeros(
            (1 + (valid is not None), rows.stop - rows.start + 2 * radius, width + 2 * radius),
            precision,
        )
        first = top - rows.start + radius
        inner = planes[:, first : first + bottom - top, radius:-radius]
        np.copyto(inner[0], values[top:bottom], where=True if valid is None else valid[top:bottom])
        if valid is not None:
            inner[1] = valid[top:bottom]
        blurred = blur_inside(planes, sigma, radius)
        blurred[0] /= down[rows, None] * across if valid is None else np.maximum(blurred[1], 1e-20)
        result[rows] = blurred[0] if result.dtype.kind == "f" else np.rint(blurred[0])
    return result


def result_dtype(values: Array, valid: Mask | None) -> np.dtype[Any]:
    """The dtype for corrected values. Integers are quick to count, unless rounding would show."""
    if values.dtype.kind == "f":
        return np.promote_types(values.dtype, np.float32)
    some = values[:: len(values) // 256 + 1]
    some = some if valid is None else some[valid[:: len(values) // 256 + 1]]
    coarse = not some.size or int(some.max()) - int(some.min()) < FINE_LEVELS
    return np.dtype(np.float64) if coarse or values.itemsize > 2 else values.dtype


def _reached(length: int, sigma: float, radius: int) -> Floats:
    """The share of the kernel that lies inside a side, at each place along it."""
    return np.convolve(np.ones(length), kernel(sigma, radius))[radius : radius + length]
