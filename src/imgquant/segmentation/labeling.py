"""Giving each pixel the label of its class."""

from collections.abc import Callable, Iterable, Iterator
from types import EllipsisType
from typing import NamedTuple

import numpy as np

from imgquant.clustering.cloud import Cloud
from imgquant.errors import InputError
from imgquant.model import Array, Bytes, ClassFit, Floats, Histogram, Ints, Mask, Measurements
from imgquant.pixels.arrays import look_up, stack_frames, strips
from imgquant.pixels.histogram import map_colors
from imgquant.pixels.rgba import unpack
from imgquant.segmentation.classes import Classes, ClassSums, frame_means, gray_classes
from imgquant.segmentation.patches import Patches
from imgquant.segmentation.value_stats import ValueStats, pack_rgb
from imgquant.settings import MAX_COLORS, SegmentSettings
lazy from imgquant.segmentation.voting import estimate_classes, vote


class Labeled(NamedTuple):
    """Labels, and the size, mean and error of each class."""

    labels: Bytes  # (height, width), or (frames, height, width)
    classes: Classes
    frame_means: Floats  # (frames, *classes.means.shape)
    # Pixels that are masked, transparent or without data are not *valid*, and are left out. If
    # there are any, they have the label after the last class.
    leaves_out: bool


class _Labeler(NamedTuple):
    label: Callable[[Measurements], Bytes]  # Its labels for invalid pixels are arbitrary.
    classes: Callable[[], Classes]  # This is complete once every frame has been labeled.


def label_frames(
    images: Iterable[Measurements], stats: ValueStats, fit: ClassFit, settings: SegmentSettings
) -> Labeled:
    """Label every frame by the thresholds or the nearest centers of a fit, or by a vote."""
    if stats.is_empty:
        labeler = _for_no_pixels(fit)
    elif stats.patches is not None:
        labeler = _by_voting(stats, stats.patches, fit, settings.smooth)
    elif stats.levels is not None:
        labeler = _by_thresholds(stats.levels, fit.thresholds or ())
    else:
        labeler = _by_bands(fit) if stats.colors is None else _by_colors(stats.colors, fit)
    frame_count, leaves_out, means = len(stats.durations), False, []

    def each_frame() -> Iterator[Bytes]:
        nonlocal leaves_out
        for image in images:
            labels = labeler.label(image)
            overall = labeler.classes().means
            if image.valid is not None:
                if len(overall) == MAX_COLORS:
                    raise InputError("256 classes leave no label for the pixels that are left out")
                labels[~image.valid], leaves_out = len(overall), True
            if frame_count > 1:
                means.append(frame_means(image.values, labels, overall))
            yield labels

    labels = stack_frames(each_frame(), frame_count)
    classes = labeler.classes()
    return Labeled(labels, classes, np.array(means or [classes.means]), leaves_out)


def apply_thresholds(values: Array, thresholds: tuple[float, ...]) -> Bytes:
    """The label of each gray value (height, width): how many thresholds lie below it."""
    cuts = np.array(thresholds, np.float64)
    if values.dtype.kind in "iu" and values.itemsize <= 2:  # A table of all codes is quicker.
        codes = np.arange(256**values.itemsize, dtype=f"u{values.itemsize}")
        table = cuts.searchsorted(codes.view(values.dtype)).astype(np.uint8)
        return look_up(table, values.view(codes.dtype))
    labels = np.empty(values.shape, np.uint8)
    for rows in strips(values.shape):
        labels[rows] = cuts.searchsorted(values[rows])
    return labels


def nearest_centers(points: Floats, fit: ClassFit) -> Ints:
    """The label (n,) of each point (n, bands). Gray points (n, 1) are broadcast to all bands."""
    return Cloud(points / fit.scale).nearest(fit.centers / fit.scale)[0]


def _for_no_pixels(fit: ClassFit) -> _Labeler:
    """An image that is wholly left out still has a given fit's classes, all of them empty."""
    k = len(fit.thresholds) + 1 if fit.thresholds else len(fit.centers)
    if fit.thresholds is None:
        classes = Classes(np.full(fit.centers.shape, np.nan), np.zeros(k, np.int64), 0.0)
    else:
        classes = Classes(np.full(k, np.nan), np.zeros(k, np.int64), 0.0, (None,) * k)
    return _Labeler(lambda image: np.empty(image.values.shape[:2], np.uint8), lambda: classes)


def _by_thresholds(levels: Histogram, thresholds: tuple[float, ...]) -> _Labeler:
    classes = gray_classes(levels, thresholds)
    return _Labeler(lambda image: apply_thresholds(image.values, thresholds), lambda: classes)


def _by_colors(colors: Histogram, fit: ClassFit) -> _Labeler:
    """Label each distinct color once, and look the pixels up."""
    sums, color_labels = ClassSums(fit), np.empty(len(colors.values), np.uint8)
    for part in strips((len(color_labels), 1)):
        points = unpack(colors.values[part])[:, :3].astype(np.float64)
        color_labels[part] = found = nearest_centers(points, fit)
        sums.add(points, found, colors.counts[part])

    def label(image: Measurements) -> Bytes:
        pixels = pack_rgb(image.values)
        if image.valid is not None:
            pixels[~image.valid] = colors.values[0]
        return map_colors(pixels, colors.values, color_labels)

    return _Labeler(label, sums.classes)


def _by_bands(fit: ClassFit) -> _Labeler:
    sums = ClassSums(fit)

    def label(image: Measurements) -> Bytes:
        labels = np.zeros(image.values.shape[:2], np.uint8)
        for rows, valid, points in _valid_points(image):
            found = nearest_centers(points, fit)
            labels[rows][valid] = found.reshape(labels[rows][valid].shape)
            sums.add(points, found)
        return labels

    return _Labeler(label, sums.classes)


def _by_voting(stats: ValueStats, patches: Patches, fit: ClassFit, sigma: float) -> _Labeler:
    if stats.levels is not None and not len(fit.centers):  # A user gave thresholds alone.
        cuts = fit.thresholds or ()
        means = gray_classes(stats.levels, cuts).means
        fit = fit._replace(
            centers=np.where(np.isnan(means), [*cuts, *cuts[-1:]] or 0, means)[:, None]
        )
    _, variance = estimate_classes(patches, fit, sigma, move_means=False)
    sums = ClassSums(fit)

    def label(image: Measurements) -> Bytes:
        labels = vote(image, fit, variance, sigma)
        for rows, valid, points in _valid_points(image):
            sums.add(points, labels[rows][valid].ravel().astype(np.intp))
        return labels

    def classes() -> Classes:
        found = sums.classes()
        return found._replace(means=found.means[:, 0]) if stats.levels else found

    return _Labeler(label, classes)


def _valid_points(image: Measurements) -> Iterator[tuple[slice, Mask | EllipsisType, Floats]]:
    """Strip by strip: the rows, the valid pixels in those, and their values (n, bands)."""
    values = np.atleast_3d(image.values)
    for rows in strips(values.shape):
        valid = ... if image.valid is None else image.valid[rows]
        if len(points := values[rows][valid].reshape(-1, values.shape[2])):
            yield rows, valid, points.astype(np.float64)
