"""The last step of segmenting: labels as an image that can be shown and written."""

import numpy as np

from imgquant.formats.images.frames import Frames
from imgquant.model import Bytes, ClassFit, Floats, Timing, frames_of
from imgquant.results import Segmentation
from imgquant.segmentation.diagnostics import doubts
from imgquant.segmentation.labeling import Labeled
from imgquant.segmentation.value_stats import ValueStats
from imgquant.settings import SegmentSettings


def as_result(
    labeled: Labeled, stats: ValueStats, fit: ClassFit, frames: Frames, settings: SegmentSettings
) -> Segmentation:
    """Labels behind a palette of their class means."""
    classes, count = labeled.classes, len(labeled.classes.counts)
    entries = np.zeros((count + labeled.leaves_out, 4), np.uint8)
    entries[:count, :3] = _shades(classes.means, stretch=not stats.is_8_bit)
    entries[:count, 3] = 255
    calibration = frames.reader.calibration
    if len(frames) < frames.reader.count:
        calibration = calibration.of_one_frame()
    # The exact method proves its optimum only for the values that it is given.
    is_optimal = fit.exact or classes.sse == 0
    is_on_stored_values = stats.removed_sse is None and (not settings.smooth or classes.sse == 0)
    middle_frame = frames_of(labeled.labels)[len(frames) // 2]
    notes = () if settings.given_fit else doubts(classes, middle_frame, settings.smooth)
    return Segmentation(
        labeled.labels,
        entries,
        stats.appearance,
        timing=None if frames.plays is None else Timing(stats.durations, frames.plays),
        calibration=calibration,
        means=classes.means,
        frame_means=labeled.frame_means,
        counts=classes.counts,
        sse=classes.sse,
        explained=classes.explained(stats.removed_sse),
        exact=is_optimal and is_on_stored_values,
        fit=fit,
        thresholds=fit.thresholds,
        ranges=classes.ranges,
        histogram=stats.levels,
        notes=stats.notes + notes,
        trace=fit.steps,
    )


def _shades(means: Floats, stretch: bool) -> Bytes:
    """RGB (k, 3) that shows each class mean: as gray, unless there are three bands."""
    if np.isnan(means).all():
        return np.zeros((len(means), 3), np.uint8)
    # Halves cannot overflow when they are subtracted.
    halves = means.reshape(len(means), -1) / 2
    if halves.shape[1] != 3:
        halves = halves.mean(axis=1, keepdims=True)
    # An empty class is shown between its neighbors.
    labels, known = np.arange(len(halves)), np.flatnonzero(~np.isnan(halves[:, 0]))
    halves = np.column_stack([np.interp(labels, known, band[known]) for band in halves.T])
    levels = 2 * halves
    if stretch:
        span = np.ptp(halves)
        levels = (halves - halves.min()) / span * 255 if span else np.full_like(halves, 128)
    return np.broadcast_to(np.rint(levels).clip(0, 255).astype(np.uint8), (len(means), 3))
