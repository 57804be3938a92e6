"""Segmenting, from frames to classes and labels. The commands and the API both come here."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from imgquant.formats.images.frames import Frames, MapInputs, open_frames
from imgquant.model import ClassFit, ElbowPoint, Source
from imgquant.results import Segmentation
from imgquant.segmentation.finishing import as_result
from imgquant.segmentation.fitting import fit_classes
from imgquant.segmentation.labeling import label_frames
from imgquant.segmentation.measuring import measure
from imgquant.segmentation.value_stats import ValueStats, count_values, pool_values
from imgquant.settings import ReadSettings, SegmentSettings


def segment_frames(frames: Frames, settings: SegmentSettings) -> Segmentation:
    """Split an input's frames into at most `settings.k` classes, or into those that are given."""
    images = measure(frames, settings)  # Choose the bands and the pixels, and even out the light.
    stats = count_values(images, frames, settings)  # Find the distinct values, with their counts.
    fit = fit_classes(stats, settings)  # Run k-means, which on gray values is exact.
    labeled = label_frames(images, stats, fit, settings)  # Take the nearest class, or vote.
    result = as_result(labeled, stats, fit, frames, settings)
    return replace(result, predictor=partial(_predict, frames.settings, _applying(fit, settings)))


def elbow_points(frames: Frames, settings: SegmentSettings) -> Iterator[ElbowPoint]:
    """The error that `segment_frames` leaves with each number of classes, up to `settings.k`."""
    for k in range(1, settings.k + 1):
        with_k = replace(settings, k=k)
        if k == 1 or settings.flat_field:  # The illumination is fitted together with the classes.
            images = measure(frames, with_k)
            stats = count_values(images, frames, with_k)
        classes = label_frames(images, stats, fit_classes(stats, with_k), with_k).classes
        if len(classes.counts) < k:
            return
        yield ElbowPoint(k, classes.sse, classes.explained(stats.removed_sse))


def share_fit(map_inputs: MapInputs, settings: SegmentSettings) -> SegmentSettings:
    """The settings that apply one fit to the values of all inputs together."""
    stats = pool_values(map_inputs(partial(_count_values, settings)))
    if stats is None:
        return settings
    return replace(settings, given_fit=fit_classes(stats, settings), iterates_fit=False)


def _count_values(settings: SegmentSettings, frames: Frames) -> ValueStats:
    return count_values(measure(frames, settings), frames, settings)


def _applying(fit: ClassFit, settings: SegmentSettings) -> SegmentSettings:
    """The settings that label another image by a fit. A mask belongs to its own image."""
    return replace(settings, given_fit=fit, iterates_fit=False, mask=None)


def _predict(reading: ReadSettings, settings: SegmentSettings, image: Source) -> Segmentation:
    with open_frames(image, replace(reading, frame=None)) as frames:
        return segment_frames(frames, settings)
