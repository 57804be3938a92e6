"""Segmenting, from frames to classes and labels. The commands and the API both come here."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from imgquant.formats.images.frames import Frames, MapInputs
from imgquant.model import ClassFit, ElbowPoint
from imgquant.results import Segmentation
from imgquant.segmentation.finishing import as_result
from imgquant.segmentation.fitting import fit_classes
from imgquant.segmentation.labeling import label_frames
from imgquant.segmentation.measuring import measure
from imgquant.segmentation.value_stats import ValueStats, count_values, pool_values
from imgquant.settings import SegmentSettings


def segment_frames(
    frames: Frames, settings: SegmentSettings, fit: ClassFit | None = None
) -> Segmentation:
    """Split an input's frames into at most `settings.k` classes, or into those of a given fit."""
    images = measure(frames, settings)  # Choose the bands and the pixels, and even them out.
    stats = count_values(images, frames, settings)  # Find the distinct values, with their counts.
    own_fit = fit or fit_classes(stats, settings)  # Run k-means, which on gray values is exact.
    labeled = label_frames(images, stats, own_fit)  # Give each pixel its nearest class.
    is_given = fit is not None or settings.thresholds is not None
    return as_result(labeled, stats, own_fit, frames, is_given)


def elbow_points(frames: Frames, settings: SegmentSettings) -> Iterator[ElbowPoint]:
    """The error that is left by each number of classes, up to `settings.k`."""
    images = measure(frames, settings)
    stats = count_values(images, frames, settings)
    for k in range(1, settings.k + 1):
        classes = label_frames(images, stats, fit_classes(stats, replace(settings, k=k))).classes
        if len(classes.counts) < k:
            return
        yield ElbowPoint(k, classes.sse, classes.explained)


def share_fit(map_inputs: MapInputs, settings: SegmentSettings) -> ClassFit | None:
    """One fit to the values of all inputs together. None if there are no inputs."""
    stats = pool_values(map_inputs(partial(_count_values, settings)))
    return None if stats is None else fit_classes(stats, settings)


def _count_values(settings: SegmentSettings, frames: Frames) -> ValueStats:
    stats = count_values(measure(frames, settings), frames, settings)
    stats.require_gray()
    return stats
