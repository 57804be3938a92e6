"""Gray values or colors to classes to labels."""

import numpy as np

from imgquant.errors import InputError
from imgquant.formats.images.pictures import Source, read_values
from imgquant.imaging.classes import (
    Classes,
    Thresholds,
    color_classes,
    find_thresholds,
    gray_classes,
    gray_shades,
    label_values,
)
from imgquant.imaging.histogram import histogram, remap
from imgquant.imaging.spaces import luma
from imgquant.model import OPAQUE, Histogram, Measurements, Picture, strips
from imgquant.options import MAX_COLORS, SegmentOptions
from imgquant.pipeline.results import Segmentation


def measure(source: Source, options: SegmentOptions) -> Measurements | Picture:
    """Read an image for segmenting: as gray values unless it is to be segmented by color."""
    image = read_values(source, options)
    if isinstance(image, Measurements):
        return image
    if options.gray:
        levels = np.empty(image.pixels.shape, np.uint8)
        for rows in strips(levels.shape):
            levels[rows] = luma(image.pixels[rows]) + 32768 >> 16
        return Measurements(levels, image.visible, image.appearance)
    if options.thresholds is not None or options.shared_thresholds:
        raise InputError("it is in color, and thresholds are for gray values; add --gray")
    return image


def count_levels(source: Source, options: SegmentOptions) -> Histogram:
    """The first pass of shared thresholds."""
    image = measure(source, options)
    assert isinstance(image, Measurements)
    return histogram(image.values, image.valid)


def segment_image(
    image: Measurements | Picture, options: SegmentOptions, shared: Thresholds | None = None
) -> Segmentation:
    """Classify every pixel, by thresholds that are given, shared, or found for this image."""
    cuts: tuple[float, ...] | None
    if isinstance(image, Picture):
        valid, opaque = image.visible, image.pixels | OPAQUE
        counted = histogram(opaque, valid)
        by_color, classes, steps = color_classes(counted, options.classes, options)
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
            given = shared if options.thresholds is None else Thresholds(options.thresholds)
            cuts, exact, steps = given or find_thresholds(counted, options.classes, options)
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
