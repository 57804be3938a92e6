"""Flat-field correction without a reference image: the illumination is estimated from the image.

The model is value = gain x class mean, where the logarithm of the gain is a polynomial in x and y.
A freer gain, such as a blur of the image, would absorb large regions. The classes and the gain are
fitted in turn, each with the other held, on a small grid of the pixels.

Some gain always lessens the error, even in an evenly lit image. So a gain is used only if it makes
the image's description shorter, and a faint one only if it does so by much.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander
from PIL import Image

from imgquant.clustering.exact import optimal_runs, run_means
from imgquant.clustering.kmeans import cluster_points
from imgquant.model import Array, Floats, Illumination, Mask, Measurements
from imgquant.pixels.arrays import strips
from imgquant.pixels.blur import blur
from imgquant.segmentation.blurring import blur_valid, result_dtype
from imgquant.settings import Method, SegmentSettings

GRID_SIDE = 160  # The grid has at most this many pixels a side.
DEGREE = 4  # This follows a vignette or a lamp, and cannot follow a region's outline.
ROUNDS = 6  # The classes and the gain are each fitted this many times.
MOST_CLASSES = 8  # More would fit the illumination itself.
CLASS_BINS = 256  # The corrected values are clustered as a histogram of this many bins.
RIDGE = 1e-4  # This pulls the gain toward even where there are no bright pixels to tell.
GAIN_RANGE = (0.25, 4)  # The gain is clamped to this, or a dark region would pass for a shadow.

# A gain is *faint* if the standard deviation of its logarithm is below this.
FAINT_GAIN = 0.12
# A faint gain must save more nats a pixel than this, which a subject's own shading can save.
FAINT_GAIN_SAVING = 0.3
# The description length is of brightness alone. So the gain must also leave at most this share of
# the error of the k-means that will be run, on all bands.
MAX_ERROR_SHARE = 0.97
ERROR_LEVELS = 2048  # That error is measured on rounded values, which are quicker to cluster.

DARK = 0.05  # Pixels below this share of the brightest are too noisy for the fit to the slopes.
SLOPE_SIGMA = 1.2  # Slopes are taken after this blur, or noise would hide the edges among them.
SLOPE_RADIUS = 3
SLOPE_ROUNDS = 4  # The edges are found anew this many times.
EDGE_SLOPE = 2.5  # An edge is this many times steeper than the median slope.
LEAST_EDGE_SLOPE = 0.01  # It also changes the value by at least this share in one grid step.


class _Grid(NamedTuple):
    brightness: Floats  # (height, width), from 0 to 1
    valid: Mask  # (height, width)
    basis: Floats  # (height, width, terms) These are the terms of the polynomial.


@np.errstate(over="ignore", invalid="ignore")  # Invalid pixels may hold any value.
def correct_illumination(image: Measurements, settings: SegmentSettings) -> Measurements:
    """The image with its illumination divided out, or as it is if that is even."""
    values = image.values
    if settings.smooth:  # Noise would blur the classes, and so the gain.
        values = blur_valid(values, image.valid, settings.smooth)
    step = -(-max(values.shape[:2]) // GRID_SIDE)
    places = tuple(slice(min(step, side) // 2, None, step) for side in values.shape[:2])
    small = np.atleast_3d(values[places]).astype(np.float64)
    valid = np.ones(small.shape[:2], bool) if image.valid is None else image.valid[places]
    brightness = np.where(valid, small.mean(axis=2), 0).clip(0, None)
    if not 0 < (peak := brightness.max()) < np.inf:
        return image
    grid = _Grid(brightness / peak, valid, _polynomial_basis(*valid.shape))
    if (gain := _best_gain(grid, min(max(2, settings.k), MOST_CLASSES))) is None:
        return image

    before, after = small[valid] / peak, (small / gain[..., None])[valid] / peak
    if not _error(after, settings) < MAX_ERROR_SHARE * _error(before, settings):
        return image
    pixels = values[..., 0].size if values.ndim == 3 else values.size
    removed = (before.var(axis=0) - after.var(axis=0)) * peak**2 * pixels * valid.mean()
    corrected = _divided(image.values, image.valid, gain.astype(np.float32))
    return image._replace(values=corrected, illumination=Illumination(gain, removed))


def _error(points: Floats, settings: SegmentSettings) -> float:
    """The squared error that k classes leave of points (n, bands)."""
    points = np.round(points * ERROR_LEVELS)
    return cluster_points(points, settings.k, Method(effort="fast"), at_most=True).sse


def _best_gain(grid: _Grid, k: int) -> Floats | None:
    """The gain (height, width) that suits k classes best, or None if even light does."""
    even = np.zeros(grid.valid.shape)
    one_class = _gain_step(grid, even, np.full(even.shape, grid.brightness[grid.valid].mean()))
    by_slopes = _fit_slopes(grid)
    fitted = [_fit_with_classes(grid, start, k) for start in (even, one_class, by_slopes)]
    # Where noise makes the classes overlap, the slopes alone are right more often.
    gains = [_gain(grid, log_gain) for log_gain in (*fitted, by_slopes)]
    lengths = [_description_length(grid, gain, k) for gain in gains]
    best = gains[int(np.argmin(lengths))]
    saving = _description_length(grid, np.exp(even), k) - min(lengths)
    spread = np.sqrt(np.cov(np.log(best).ravel(), aweights=grid.brightness.ravel(), ddof=0))
    return best if saving > (FAINT_GAIN_SAVING if spread < FAINT_GAIN else 0) else None


def _fit_with_classes(grid: _Grid, log_gain: Floats, k: int) -> Floats:
    """The log gain after fitting the classes and the gain in turn."""
    for _ in range(ROUNDS):
        log_gain = _gain_step(grid, log_gain, _class_means(grid, _gain(grid, log_gain), k))
    return log_gain


def _description_length(grid: _Grid, gain: Floats, k: int) -> float:
    """The nats for each pixel's residual, and for its class given that of its neighbor.

    The residual alone would favor a gain that absorbs the regions and leaves the classes to noise.
    """
    means = _class_means(grid, gain, k)
    variance = np.square(grid.brightness - gain * means)[grid.valid].mean()
    labels = np.unique(means, return_inverse=True)[1].reshape(means.shape)
    pairs = (labels[:, 1:] * k + labels[:, :-1])[grid.valid[:, 1:] & grid.valid[:, :-1]]
    counts = np.bincount(pairs, minlength=k * k).reshape(k, k) + 1e-9
    entropy = -(counts * np.log(counts / counts.sum(axis=0))).sum() / counts.sum()
    return float(0.5 * np.log(variance + 1e-12) + entropy)


def _gain(grid: _Grid, log_gain: Floats) -> Floats:
    """The gain, scaled so that dividing by it keeps the image's mean."""
    centered = log_gain - np.average(log_gain, weights=grid.brightness)
    gain = np.exp(centered.clip(*np.log(GAIN_RANGE)))
    return np.asarray(gain * (grid.brightness / gain).sum() / grid.brightness.sum())


def _gain_step(grid: _Grid, log_gain: Floats, means: Floats) -> Floats:
    """A Gauss-Newton step on the log gain, with each pixel's class mean held."""
    gain = _gain(grid, log_gain)
    predicted = gain * means * grid.valid
    wanted = np.log(gain) + grid.brightness / np.maximum(predicted, 1e-9) - 1
    return np.asarray(grid.basis @ _least_squares(grid.basis, wanted, np.square(predicted)))


def _fit_slopes(grid: _Grid) -> Floats:
    """The log gain that fits the slopes of the log image away from edges. It needs no classes."""
    bright = grid.brightness > DARK * np.quantile(grid.brightness[grid.valid], 0.99)
    planes = np.array([np.log(np.maximum(grid.brightness, 1e-9)) * bright, bright])
    sums, coverage = blur(planes, SLOPE_SIGMA, SLOPE_RADIUS)
    slopes, terms = _gradient(sums / np.maximum(coverage, 1e-9)), _gradient(grid.basis)
    usable = coverage > 0.99  # The blur must not have reached dark pixels or the border.
    log_gain: Floats = np.zeros(bright.shape)
    for _ in range(SLOPE_ROUNDS if usable.any() else 0):
        steepness = np.hypot(*(slopes - _gradient(log_gain)))
        edges = steepness > max(EDGE_SLOPE * np.median(steepness[usable]), LEAST_EDGE_SLOPE)
        away_from_edges = usable & (blur(edges * 1.0, SLOPE_SIGMA, SLOPE_RADIUS) < 0.1)
        weights = np.array([away_from_edges] * 2, np.float64)
        log_gain = grid.basis @ _least_squares(terms, slopes, weights)
    return log_gain


def _gradient(planes: Floats) -> Floats:
    """The differences down and across (2, height, width, ...). The last ones are 0."""
    return np.array([np.diff(planes, axis=a, append=planes.take([-1], axis=a)) for a in (0, 1)])


def _least_squares(terms: Floats, wanted: Floats, weights: Floats) -> Floats:
    """The coefficients of `terms` (..., n) that fit `wanted` (...) best, with a small ridge."""
    rows = terms.reshape(-1, terms.shape[-1])
    weighted = rows.T * weights.ravel()
    normal = weighted @ rows
    normal += np.eye(len(normal)) * (RIDGE * normal.diagonal().mean() + 1e-30)
    return np.asarray(np.linalg.solve(normal, weighted @ wanted.ravel()))


def _polynomial_basis(height: int, width: int) -> Floats:
    """Products of Legendre polynomials (height, width, terms)."""
    down, across = (legvander(np.linspace(-1, 1, side), DEGREE) for side in (height, width))
    powers = [(i, degree - i) for degree in range(DEGREE + 1) for i in range(degree + 1)]
    return np.stack([np.outer(down[:, i], across[:, j]) for i, j in powers], axis=2)


def _class_means(grid: _Grid, gain: Floats, k: int) -> Floats:
    """Each pixel's class mean, under the best k classes of the corrected values."""
    values, weights = grid.brightness / gain, np.square(gain) * grid.valid
    bins = (values * ((CLASS_BINS - 1) / values.max())).astype(np.intp)
    masses = np.bincount(bins.ravel(), weights.ravel()).astype(np.float64)
    filled = np.flatnonzero(masses)
    levels = np.bincount(bins.ravel(), (values * weights).ravel())[filled] / masses[filled]
    starts, _ = optimal_runs(levels, masses[filled], k)
    means, _ = run_means(levels, masses[filled], starts)
    return np.asarray(means[filled[starts[1:]].searchsorted(bins, "right")])


def _divided(values: Array, valid: Mask | None, gain: Floats) -> Array:
    """The values, divided by a gain on a small grid."""
    height, width = values.shape[:2]
    dtype = result_dtype(values, valid)
    if dtype == np.uint8:  # A bright pixel in the shade ends above 255.
        dtype = np.dtype(np.uint16)
    result = np.empty(values.shape, dtype)
    # We stretch the grid across at once, and down a strip at a time.
    wide = np.asarray(
        Image.fromarray(1 / gain).resize((width, len(gain)), Image.Resampling.BILINEAR)
    )
    places = ((np.arange(height) + 0.5) * len(gain) / height - 0.5).clip(0, len(gain) - 1)
    slopes = np.diff(wide, axis=0, append=wide[-1:])
    for rows in strips(values.shape):
        above = places[rows].astype(np.intp)
        factors = wide[above] + slopes[above] * (places[rows] - above).astype(np.float32)[:, None]
        even = values[rows] * (factors if values.ndim == 2 else factors[..., None])
        if dtype.kind != "f":
            even = np.rint(even, out=even).clip(np.iinfo(dtype).min, np.iinfo(dtype).max, out=even)
        result[rows] = even
    return result
