"""Fitting classes to values: thresholds for gray, and centers for colors and bands."""

import numpy as np

from imgquant.clustering.cloud import LARGEST, Cloud
from imgquant.clustering.exact import optimal_runs
from imgquant.clustering.textbook import textbook
from imgquant.errors import InputError
from imgquant.model import ClassFit, Floats, Histogram, Step
from imgquant.pixels.rgba import PIXEL, unpack
from imgquant.pixels.spaces import LUMA
from imgquant.segmentation.value_stats import ValueStats
from imgquant.settings import QuantizeSettings, SegmentSettings

TOO_LARGE = "its values are too large to square"


def fit_classes(stats: ValueStats, settings: SegmentSettings) -> ClassFit:
    """Up to k classes of least squared error, from dark to bright, unless they are given."""
    if settings.thresholds is not None:
        return ClassFit(thresholds=settings.thresholds)
    if stats.levels is not None:
        return _fit_levels(stats.levels, settings)
    if stats.colors is not None:
        return _fit_colors(stats.colors, settings)
    assert stats.sample is not None
    return _fit_bands(stats.sample, settings)


@np.errstate(over="ignore", invalid="ignore")
def _fit_levels(levels: Histogram, settings: SegmentSettings) -> ClassFit:
    values, weights = levels.values.astype(np.float64), levels.counts.astype(np.float64)
    if not len(values):
        return ClassFit(thresholds=(), exact=True)
    steps: list[Step] = []
    if settings.method.init and len(values) > settings.k:
        if np.abs(values).max() > LARGEST:
            raise InputError(TOO_LARGE)
        cloud, none = Cloud(values[:, None], weights), np.empty((0, 1))
        run = textbook(cloud, settings.k, settings.method, none, pinned=False, trace=steps)
        starts, exact = np.append(0, 1 + np.diff(run.labels).nonzero()[0]), False
    else:
        starts, exact = optimal_runs(values, weights, settings.k)
    thresholds = tuple(levels.values[starts[1:] - 1].tolist())
    return ClassFit(thresholds=thresholds, exact=exact, steps=tuple(steps))


def _fit_colors(colors: Histogram, settings: SegmentSettings) -> ClassFit:
    """The k-means of a palette, without its care for flat colors and accents."""
    from imgquant.quantization.kmeans import ColorKMeans  # A gray image is spared this import.

    entries, steps = colors.values, tuple[Step, ...]()
    if len(entries) > settings.k:
        as_palette = QuantizeSettings(k=settings.k, method=settings.method)
        entries, _, _, steps = ColorKMeans(colors, np.empty(0, PIXEL), as_palette).run(
            protect=False
        )
    centers = unpack(np.unique(entries))[:, :3].astype(np.float64)
    return _by_brightness(centers, np.ones(3), steps)


def _fit_bands(sample: Floats, settings: SegmentSettings) -> ClassFit:
    from imgquant.clustering.kmeans import cluster_points  # A gray image is spared this import.

    if np.abs(sample).max() > LARGEST:
        raise InputError(TOO_LARGE)
    clusters = cluster_points(
        sample, settings.k, settings.method, standardize=settings.standardize, at_most=True
    )
    return _by_brightness(clusters.centers, clusters.scale, clusters.trace)


def _by_brightness(centers: Floats, scale: Floats, steps: tuple[Step, ...]) -> ClassFit:
    brightness = centers @ LUMA if centers.shape[1] == 3 else (centers / scale).sum(axis=1)
    return ClassFit(
        centers=centers[np.argsort(brightness, kind="stable")], scale=scale, steps=steps
    )
