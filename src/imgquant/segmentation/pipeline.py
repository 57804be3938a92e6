"""Count, pool, fit, apply: from frames to classes and labels."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Protocol

import numpy as np

from imgquant.errors import InputError, option
from imgquant.formats.images.frames import Frames
from imgquant.model import Bytes, Floats, Histogram, Measurements, Step, Timing, frames_of, stacked
from imgquant.pixels.histogram import histogram, pool
from imgquant.quantization.color_stats import Survey
from imgquant.results import ElbowPoint, Segmentation
from imgquant.segmentation.diagnostics import doubts, explained_share
from imgquant.segmentation.measuring import measure
from imgquant.segmentation.thresholds import (
    Classes,
    GrayClasses,
    Thresholds,
    class_means,
    find_thresholds,
    shades,
)
from imgquant.settings import MAX_COLORS, Classing


class Classifier(Protocol):
    @property
    def steps(self) -> tuple[Step, ...]: ...

    @property
    def classes(self) -> Classes:
        """Complete once every frame has been labelled."""

    def label(self, image: Measurements) -> Bytes:
        """Each valid pixel's class."""


class Segmenter:
    """One input, measured, from which any number of segmentations can be made."""

    def __init__(self, frames: Frames, settings: Classing) -> None:
        self._frames, self._settings = frames, settings
        self.images = measure(frames, settings.measuring, settings.k)
        self.first = next(iter(self.images))
        self._durations: list[float] = []
        bands: set[tuple[int, ...]] = set()
        anything = False

        def gray_levels() -> Iterator[Histogram]:
            nonlocal anything
            for image in self.images:
                bands.add(image.values.shape[2:])
                self._durations.append(image.duration)
                anything = anything or image.valid is None or bool(image.valid.any())
                if image.values.ndim == 2:
                    yield histogram(image.values, image.valid)

        self.levels = pool(gray_levels(), exact=True)
        if bands == {(), (3,)}:  # some frames of a film in color happen to be gray
            self.images, self.levels = _InColor(self.images), None
        elif len(bands) > 1:
            raise InputError(f"its pages differ in their bands; choose one with {option('frame')}")
        if not anything:
            self.levels = Histogram(np.empty(0), np.empty(0, np.int64))

    def segment(self, k: int, shared: Thresholds | None = None) -> Segmentation:
        """Classify every pixel, by thresholds that are given, shared, or found for this input."""
        classifier, frames = self._classifier(k, shared), self._frames
        left_out = False
        frame_means: list[Floats] = []

        def labelled() -> Iterator[Bytes]:
            nonlocal left_out
            for image in self.images:
                labels = classifier.label(image)
                if image.valid is not None:
                    left_out, extra = True, len(classifier.classes.counts)
                    if extra == MAX_COLORS:
                        raise InputError(
                            "256 classes leave no label for the pixels that are left out"
                        )
                    labels[~image.valid] = extra
                if len(frames) > 1:
                    frame_means.append(class_means(image.values, labels, classifier.classes.means))
                yield labels

        labels = stacked(labelled(), len(frames))
        classes, each_frame = classifier.classes, frames_of(labels)
        entries = np.full((len(classes.counts) + left_out, 4), 255, np.uint8)
        entries[: len(classes.counts), :3] = shades(classes.means, stretch=not self.first.levels)
        entries[len(classes.counts) :] = 0
        calibration = frames.reader.calibration
        if len(frames) < frames.reader.count:
            calibration = calibration.of_one_frame()
        given = shared or self._settings.thresholds is not None
        gray = classifier if isinstance(classifier, GrayClasses) else None
        return Segmentation(
            labels,
            entries,
            self.first.appearance,
            timing=None if frames.plays is None else Timing(tuple(self._durations), frames.plays),
            calibration=calibration,
            means=classes.means,
            frame_means=np.array(frame_means or [classes.means]),
            counts=classes.counts,
            sse=classes.sse,
            explained=explained_share(classes),
            exact=gray.thresholds.exact if gray else classes.sse == 0,
            thresholds=gray.thresholds.values if gray else None,
            ranges=classes.ranges,
            histogram=self.levels,
            notes=frames.notes
            + self.first.notes
            + (() if given else doubts(classes, each_frame[len(frames) // 2])),
            trace=classifier.steps,
        )

    def elbow(self) -> Iterator[ElbowPoint]:
        """The error for each number of classes, up to the one that is asked for."""
        for k in range(1, self._settings.k + 1):
            classes = self._classifier(k, None).classes if self.levels else None
            if classes is None:
                result = self.segment(k)
                point = ElbowPoint(result.classes, result.sse, result.explained)
            else:
                point = ElbowPoint(len(classes.counts), classes.sse, explained_share(classes))
            if point.k < k:
                return
            yield point

    def _classifier(self, k: int, shared: Thresholds | None) -> Classifier:
        settings = self._settings
        given = shared if settings.thresholds is None else Thresholds(settings.thresholds)
        if self.levels is not None:
            return GrayClasses(
                self.levels, given or find_thresholds(self.levels, k, settings.method)
            )
        if given:
            raise _not_gray()
        from imgquant.segmentation.centers import BandClasses, ColorClasses

        values = self.first.values
        is_color = values.dtype == np.uint8 and values.shape[2:] in ((), (3,))
        if is_color and not settings.standardize:
            return ColorClasses(self.images, k, settings.method)
        return BandClasses(
            self.images, self._frames.pixels, k, settings.method, settings.standardize
        )


class _InColor:
    """Frames, with three bands for the gray ones too."""

    def __init__(self, images: Iterable[Measurements]) -> None:
        self._images = images

    def __iter__(self) -> Iterator[Measurements]:
        for image in self._images:
            bands = np.atleast_3d(image.values)
            yield image._replace(values=np.broadcast_to(bands, (*bands.shape[:2], 3)))


def share_thresholds(survey: Survey, settings: Classing) -> Thresholds | None:
    """One set of thresholds for a set of inputs; None without inputs."""
    levels = pool(survey(partial(_count_levels, settings)))
    return levels and find_thresholds(levels, settings.k, settings.method)


def _count_levels(settings: Classing, frames: Frames) -> Histogram:
    levels = Segmenter(frames, settings).levels
    if levels is None:
        raise _not_gray()
    return levels


def _not_gray() -> InputError:
    return InputError(
        "it has colors or bands, and thresholds are for gray values; "
        f"add {option('gray', True)} or {option('channel')}"
    )
