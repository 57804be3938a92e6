"""Gray values or colors to classes to labels."""

from functools import partial

import numpy as np

from imgquant.errors import InputError, option
from imgquant.formats.images.frames import Frames
from imgquant.formats.images.pictures import as_values
from imgquant.imaging.classes import (
    Classes,
    Thresholds,
    color_classes,
    find_thresholds,
    gray_classes,
    gray_shades,
    label_values,
)
from imgquant.imaging.histogram import histogram, pool, remap
from imgquant.imaging.spaces import gray_levels
from imgquant.model import OPAQUE, Histogram, Measurements, Picture, strips
from imgquant.pipeline.counting import Survey
from imgquant.pipeline.results import Segmentation
from imgquant.settings import MAX_COLORS, Classing


def measure(frames: Frames, settings: Classing) -> Measurements | Picture:
    """Read an image for segmenting: as gray values unless it is to be segmented by color."""
    (image,) = frames.each(as_values)
    if isinstance(image, Measurements):
        return image
    if settings.gray:
        levels = np.empty(image.pixels.shape, np.uint8)
        for rows in strips(levels.shape):
            levels[rows] = gray_levels(image.pixels[rows])
        return Measurements(levels, image.visible, image.appearance)
    return image


def share_thresholds(survey: Survey, settings: Classing) -> Thresholds | None:
    """One set of thresholds for a set of inputs; None without inputs."""
    levels = pool(survey(partial(_count_levels, settings)))
    return levels and find_thresholds(levels, settings.k, settings.method)


def _count_levels(settings: Classing, frames: Frames) -> Histogram:
    image = measure(frames, settings)
    if isinstance(image, Picture):
        raise _in_color()
    return histogram(image.values, image.valid)


def _in_color() -> InputError:
    return InputError(
        f"it is in color, and thresholds are for gray values; add {option('gray', True)}"
    )


def segment_image(
    image: Measurements | Picture, settings: Classing, shared: Thresholds | None = None
) -> Segmentation:
    """Classify every pixel, by thresholds that are given, shared, or found for this image."""
    cuts: tuple[float, ...] | None
    if isinstance(image, Picture):
        if settings.thresholds is not None:
            raise _in_color()
        valid, opaque = image.visible, image.pixels | OPAQUE
        counted = histogram(opaque, valid)
        by_color, classes, steps = color_classes(counted, settings.k, settings.method)
        if valid is not None:
            opaque[~valid] = counted.values[0]
        labels, shades = remap(opaque, counted.values, by_color), np.rint(classes.means)
        cuts, exact, notes = None, classes.sse == 0, image.notes
    else:
        valid, notes = image.valid, ()
        counted = histogram(image.values, valid)
        if not len(counted.values):
            cuts, exact, steps = (), True, ()
            classes, shades = Classes(np.empty(0), np.empty(0, np.int64), 0.0), np.empty((0, 3))
        else:
            given = shared if settings.thresholds is None else Thresholds(settings.thresholds)
            cuts, exact, steps = given or find_thresholds(counted, settings.k, settings.method)
            classes = gray_classes(counted, cuts)
            shades = gray_shades(classes.means, stretch=image.values.dtype != np.uint8)
        labels = label_values(image.values, cuts)

    entries = np.column_stack([shades, np.full(len(shades), 255)]).astype(np.uint8)
    if valid is not None:
        if len(entries) == MAX_COLORS:
            raise InputError("256 classes leave no label for its transparent or non-finite pixels")
        labels[~valid] = len(entries)
        entries = np.vstack([entries, np.zeros(4, np.uint8)])
    return Segmentation(
        labels, entries, image.appearance, means=classes.means, counts=classes.counts,
        sse=classes.sse, exact=exact, thresholds=cuts, ranges=classes.ranges, histogram=counted,
        notes=notes, trace=steps,
    )  # fmt: skip
