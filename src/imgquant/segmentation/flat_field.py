"""Evening out gray values or bands before they are classified: noise, and uneven light."""

from typing import Any

import numpy as np
from PIL import Image

from imgquant.clustering.exact import optimal_runs, run_means
from imgquant.model import Array, Floats, Mask
from imgquant.pixels.arrays import strips
from imgquant.pixels.blur import blur, blur_inside, kernel

REACH = 3.5  # of the Gaussian, in standard deviations
STRIP_ROWS = 64
LIGHT_SIDE = 256  # the longer side of the copy on which the light is estimated
LIGHT_SIGMA = 1 / 12  # of that side
LIGHT_ROUNDS = 7
LIGHT_CLASSES = 8  # more would fit the light itself
DARK = 0.04  # where the image has less than this share of its usual energy, it tells no light
LIGHT_BINS = 512
DIMMEST = 0.25  # as a share of the usual light. What is darker than that is dark, not shaded.


def smooth(values: Array, valid: Mask | None, sigma: float) -> Array:
    """A Gaussian blur of (height, width) or its bands, to which only valid pixels add."""
    if values.ndim == 3:
        return np.dstack([smooth(band, valid, sigma) for band in np.moveaxis(values, 2, 0)])
    height, width = values.shape
    radius = min(int(REACH * sigma + 1), max(height, width))
    narrow = values.itemsize <= 2 or values.dtype == np.float32
    precision: Any = np.float32 if narrow else np.float64
    result = np.empty(values.shape, _wide_enough(values, valid))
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


@np.errstate(over="ignore", invalid="ignore")
def find_light(values: Array, valid: Mask | None, k: int) -> Floats:
    """The smooth gain, on a small grid and usually 1, under which k classes fit an image best.

    Classes and gain are estimated in turn, each with the other held.
    """
    step = -(-max(values.shape) // LIGHT_SIDE)
    grid = np.s_[min(step, len(values)) // 2 :: step, min(step, values.shape[1]) // 2 :: step]
    seen = np.ones(values[grid].shape[:2], bool) if valid is None else valid[grid]
    small = np.where(seen, values[grid] if values.ndim == 2 else values[grid].mean(axis=2), 0.0)
    if not seen.any() or small.max() <= 0:
        return np.ones(small.shape, np.float32)
    small = (small / small.max()).clip(0, None).astype(np.float32)
    k = min(max(2, k), LIGHT_CLASSES)
    sigma = LIGHT_SIGMA * max(small.shape)

    def corrected(gain: Floats, means: Floats) -> Floats:
        """The gain, times what brings the image that it predicts closest to the real one."""
        model = gain * means * seen
        planes = np.array([small * model, model * model], np.float32)
        found, expected = blur(planes, sigma, int(3 * sigma) + 1) + DARK * planes[1].mean() + 1e-12
        gain = gain * found / expected
        usual = np.average(gain, weights=small + 1e-12)
        return np.asarray(np.maximum(gain / usual, DIMMEST), np.float32)

    even = np.ones_like(small)
    # The first classes are found under the image's own blur, which is no gain to build on.
    gain = corrected(even, _class_means(small / corrected(even, even), seen, k))
    for _ in range(LIGHT_ROUNDS):
        gain = corrected(gain, _class_means(small / gain, seen, k))
    return gain


@np.errstate(over="ignore", invalid="ignore")  # pixels that are left out may hold any value
def remove_light(values: Array, valid: Mask | None, light: Floats) -> Array:
    """The values, divided by a gain that `find_light` found."""
    height, width = values.shape[:2]
    dtype = _wide_enough(values, valid)
    if dtype == np.uint8:
        dtype = np.dtype(np.uint16)
    result = np.empty(values.shape, dtype)
    # Stretch the grid across at once, and down a strip at a time.
    wide = np.asarray(
        Image.fromarray(1 / light).resize((width, len(light)), Image.Resampling.BILINEAR)
    )
    places = ((np.arange(height) + 0.5) * len(light) / height - 0.5).clip(0, len(light) - 1)
    slopes = np.diff(wide, axis=0, append=wide[-1:])
    for rows in strips(values.shape):
        above = places[rows].astype(np.intp)
        factors = wide[above] + slopes[above] * (places[rows] - above).astype(np.float32)[:, None]
        even = values[rows] * (factors if values.ndim == 2 else factors[..., None])
        if dtype.kind != "f":
            even = np.rint(even, out=even).clip(np.iinfo(dtype).min, np.iinfo(dtype).max, out=even)
        result[rows] = even
    return result


def _class_means(values: Floats, seen: Mask, k: int) -> Floats:
    """Each value's class mean, under the best k classes of a coarse histogram."""
    bins = (values * ((LIGHT_BINS - 1) / values.max())).astype(np.intp)
    counts = np.bincount(bins[seen], minlength=LIGHT_BINS)
    filled = np.flatnonzero(counts)
    levels = np.bincount(bins[seen], values[seen])[filled] / counts[filled]
    weights = counts[filled].astype(np.float64)
    starts, _ = optimal_runs(levels, weights, k)
    means, _ = run_means(levels, weights, starts)
    return np.asarray(means[filled[starts[1:]].searchsorted(bins, "right")], np.float32)


def _wide_enough(values: Array, valid: Mask | None) -> np.dtype[Any]:
    """Integers stay integers, which are quick to count, unless rounding to them would show."""
    if values.dtype.kind == "f":
        return np.promote_types(values.dtype, np.float32)
    some = values[:: len(values) // 256 + 1]
    some = some if valid is None else some[valid[:: len(values) // 256 + 1]]
    coarse = not some.size or int(some.max()) - int(some.min()) < 16
    return np.dtype(np.float64) if coarse or values.itemsize > 2 else values.dtype


def _reached(length: int, sigma: float, radius: int) -> Floats:
    """The share of the kernel that lies inside a side, at each place along it."""
    return np.convolve(np.ones(length), kernel(sigma, radius))[radius : radius + length]
