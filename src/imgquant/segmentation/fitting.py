"""Fitting classes to values: their centers and, for gray, the thresholds between those."""

from dataclasses import replace

import numpy as np

from imgquant.clustering.cloud import LARGEST, Cloud
from imgquant.clustering.exact import optimal_runs, run_means
from imgquant.clustering.kmeans import cluster_points
from imgquant.clustering.textbook import textbook
from imgquant.errors import InputError, option
from imgquant.model import Array, ClassFit, Floats, Histogram, Step
from imgquant.notation import counted
from imgquant.pixels.rgba import PIXEL, unpack
from imgquant.pixels.spaces import LUMA
from imgquant.segmentation.classes import TOO_LARGE
from imgquant.segmentation.value_stats import ValueStats
from imgquant.settings import QuantizeSettings, SegmentSettings
lazy from imgquant.quantization.kmeans import ColorKMeans
lazy from imgquant.segmentation.voting import estimate_classes


def fit_classes(stats: ValueStats, settings: SegmentSettings) -> ClassFit:
    """Up to k classes of least squared error, from dark to bright, unless they are given."""
    if settings.given_fit is not None:
        _check_bands(stats, settings.given_fit)
        if not settings.iterates_fit or stats.is_empty:
            return settings.given_fit._replace(exact=False, steps=())
        fit = _iterated(stats, settings.given_fit, settings)
    elif stats.levels is not None:
        fit = _fit_levels(stats.levels, settings)
    elif stats.colors is not None:
        fit = _fit_colors(stats.colors, settings)
    else:
        fit = _fit_bands(stats, settings)
    if stats.patches is None or len(fit.centers) < 2:
        return fit
    # The fit so far is to blurred values, among which edges pass for a class in between.
    means, _ = estimate_classes(stats.patches, fit, settings.smooth, move_means=True)
    return _with_centers(fit._replace(exact=False), means, stats)


def midpoints(means: Floats, whole: bool = False) -> tuple[float, ...]:
    """The thresholds midway between rising means (k,), where k-means puts the boundaries.

    For `whole` values they are rounded down, which gives the same labels.
    """
    middles = means[:-1] / 2 + means[1:] / 2
    return tuple(map(int, np.floor(middles))) if whole else tuple(middles.tolist())


def _check_bands(stats: ValueStats, fit: ClassFit) -> None:
    wanted = fit.centers.shape[1]
    if stats.bands == wanted or stats.is_empty:
        return
    if wanted == 1:
        raise InputError(
            f"it has {stats.bands} bands, and the thresholds are for gray values; "
            f"add {option('gray', True)} or {option('channel')}"
        )
    raise InputError(f"it has {counted(stats.bands, 'band')}, and the fit is for {wanted}")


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
    means = run_means(values, weights, starts)[0]
    if not np.isfinite(means).all():
        raise InputError(TOO_LARGE)
    middles = midpoints(means, whole=levels.values.dtype.kind != "f")
    thresholds = _within_gaps(middles, levels.values[starts[1:] - 1], levels.values[starts[1:]])
    return ClassFit(thresholds, means[:, None], exact=exact, steps=tuple(steps))


def _within_gaps(middles: tuple[float, ...], lasts: Array, firsts: Array) -> tuple[float, ...]:
    """Each midpoint or, if that would change a label, the nearest threshold that does not.

    That can happen only where the search stopped short of the optimum, or at a tie.
    """
    is_whole = lasts.dtype.kind != "f"
    highest = firsts - 1 if is_whole else np.nextafter(firsts, -np.inf)
    gaps = zip(middles, lasts.tolist(), highest.tolist(), strict=True)
    return tuple(min(max(middle, low), high) for middle, low, high in gaps)


def _fit_colors(colors: Histogram, settings: SegmentSettings) -> ClassFit:
    """The k-means of a palette, with no special treatment for flat colors or accents."""
    entries, steps = colors.values, tuple[Step, ...]()
    if len(entries) > settings.k:
        as_palette = QuantizeSettings(k=settings.k, method=settings.method)
        kmeans = ColorKMeans(colors, np.empty(0, PIXEL), as_palette)
        entries, _, _, steps = kmeans.run(protect=False)
    centers = unpack(np.unique(entries))[:, :3].astype(np.float64)
    return ClassFit(None, _by_brightness(centers, np.ones(3)), np.ones(3), steps=steps)


def _fit_bands(stats: ValueStats, settings: SegmentSettings) -> ClassFit:
    points, weights = _points(stats)
    clusters = cluster_points(
        points,
        settings.k,
        settings.method,
        weights=weights,
        standardize=settings.standardize,
        at_most=True,
    )
    centers = _by_brightness(clusters.centers, clusters.scale)
    return ClassFit(None, centers, clusters.scale, steps=clusters.trace)


def _iterated(stats: ValueStats, start: ClassFit, settings: SegmentSettings) -> ClassFit:
    """Textbook iterations from given centers."""
    points, weights = _points(stats)
    clusters = cluster_points(
        points,
        len(start.centers),
        replace(settings.method, init=None),
        weights=weights,
        start=start.centers,
        standardize=settings.standardize,
        scale=None if settings.standardize else start.scale,
    )
    fit = ClassFit(scale=clusters.scale, steps=clusters.trace)
    return _with_centers(fit, clusters.centers, stats)


def _points(stats: ValueStats) -> tuple[Floats, Floats]:
    points, weights = stats.weighted_points()
    if np.abs(points).max() > LARGEST:
        raise InputError(TOO_LARGE)
    return points, weights


def _with_centers(fit: ClassFit, centers: Floats, stats: ValueStats) -> ClassFit:
    if stats.levels is None:
        return fit._replace(centers=centers)
    centers = np.sort(centers, axis=0)
    whole = stats.levels.values.dtype.kind != "f"
    return fit._replace(thresholds=midpoints(centers[:, 0], whole), centers=centers)


def _by_brightness(centers: Floats, scale: Floats) -> Floats:
    brightness = centers @ LUMA if centers.shape[1] == 3 else (centers / scale).sum(axis=1)
    return centers[np.argsort(brightness, kind="stable")]
