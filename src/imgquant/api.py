"""The Python API: check the options, read the input, and run the stages.

Keywords mirror the command line's options. An *image* is a path, a Pillow image, a NumPy array
of shape (height, width) or (height, width, channels), or one of our own results.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from imgquant.errors import InputError, OptionError
from imgquant.files import reading
from imgquant.formats.images.pictures import Source, named
from imgquant.imaging.histogram import pool
from imgquant.options import (
    MAX_PIXELS,
    ClusterOptions,
    CompressOptions,
    PaletteOptions,
    SegmentOptions,
)
from imgquant.pipeline.quantizing import Quantizer, count_colors, fit_colors
from imgquant.pipeline.results import (
    FittedPalette,
    IndexedImage,
    Quantized,
    Segmentation,
    SweepPoint,
)

if TYPE_CHECKING:
    from imgquant.clustering.kmeans import Clustering


def quantize(image: Source, k: int | None = None, **options: Any) -> Quantized:
    """Reduce an image to at most k colors (16, or up to 256 with a target).

    Options: `effort`, `space`, `dither`, `dither_strength`, `palette`, `keep`, `bits`,
    `background`, `min_psnr`, `max_bytes`, `formats`, `frame`, `max_pixels`, `seed`, and for
    textbook runs `init`, `restarts`, `max_iter` and `tol`.
    """
    return quantize_checked(image, _with_palette_read(CompressOptions(k=k, **options)))


def quantize_shared(
    images: Iterable[Source], k: int | None = None, **options: Any
) -> Iterator[Quantized]:
    """Quantize images to one palette. It is fitted now; each result is made as it is taken."""
    checked = CompressOptions(k=k, shared_palette=True, **options)
    images = _listed(images)
    shared = checked.using(_fit_palette(images, checked).entries)
    return (quantize_checked(image, shared) for image in images)


def fit_palette(
    images: Source | Iterable[Source], k: int | None = None, **options: Any
) -> FittedPalette:
    """One palette of at most k colors (8) for an image or a list of them, with its shares."""
    return _fit_palette(_listed(images), PaletteOptions(k=k, **options))


def sweep(image: Source, **options: Any) -> list[SweepPoint]:
    """PSNR and file sizes at 2, 4 and so on to 256 colors."""
    checked = CompressOptions(**options)
    checked.refuse(["k", "palette", "keep", "min_psnr", "max_bytes"], "a sweep")
    with named(image):
        return [point for point, _ in Quantizer.of(image, checked).sweep()]


def load(path: str | os.PathLike[str], *, max_pixels: int = MAX_PIXELS) -> IndexedImage:
    """Decode an .iqz file."""
    from imgquant.formats.iqz.container import read_iqz

    with reading(path) as stream:
        image = read_iqz(stream, max_pixels).decode()
    return IndexedImage(image.indices, image.entries, image.appearance, source=_path(path))


def segment(image: Source, k: int | None = None, **options: Any) -> Segmentation:
    """Split an image into at most k classes (3): optimally if it is gray, else by color.

    Options: `gray`, `thresholds`, `frame`, `max_pixels`, and those of the method, as `quantize`.
    """
    from imgquant.pipeline.segmenting import measure, segment_image

    checked = SegmentOptions(k=k, **options)
    with named(image):
        return replace(segment_image(measure(image, checked), checked), source=_path(image))


def segment_shared(
    images: Iterable[Source], k: int | None = None, **options: Any
) -> Iterator[Segmentation]:
    """Segment gray images by one set of thresholds. Each result is made as it is taken."""
    from imgquant.imaging.classes import find_thresholds
    from imgquant.pipeline.segmenting import count_levels, measure, segment_image

    checked = SegmentOptions(k=k, shared_thresholds=True, **options)
    images = _listed(images)
    levels = pool(_each(count_levels, images, checked))
    shared = levels and find_thresholds(levels, checked.classes, checked)
    return (
        replace(segment_image(measure(image, checked), checked, shared), source=_path(image))
        for image in images
    )


def kmeans(
    points: ArrayLike, k: int | None = None, weights: ArrayLike | None = None, **options: Any
) -> "Clustering":
    """Cluster points of shape (n, d), or (n,) on a line, with optional weights (n,).

    Options: `effort`, `seed`, `standardize`, and for textbook runs `init` or `centers`,
    `restarts`, `max_iter` and `tol`.
    """
    from imgquant.clustering.kmeans import cluster_points
    from imgquant.formats.tables.points import as_points

    checked, data = ClusterOptions(k=k, **options), as_points(points)
    if checked.centers is not None:
        checked = replace(checked, centers=as_points(checked.centers))
        count, dimensions = checked.centers.shape
        if dimensions != data.shape[1]:
            raise InputError(
                f"the centers have {dimensions} columns, and the points {data.shape[1]}"
            )
        if k not in (None, count):
            raise OptionError(f"-k is {k}, but there are {count} centers")
    masses = None if weights is None else as_points(weights).ravel()
    if masses is not None and (len(masses) != len(data) or masses.min() < 0 or not masses.any()):
        raise InputError("weights must be one per point, none negative and not all zero")
    return cluster_points(data, masses, checked)


def quantize_checked(image: Source, options: CompressOptions) -> Quantized:
    """`quantize`, for options that are already checked and a palette that is already read."""
    with named(image):
        quantizer = Quantizer.of(image, options)
        if options.targeted:
            from imgquant.pipeline.targets import meet_targets

            result = meet_targets(quantizer)
        else:
            result = quantizer.render(quantizer.fit(options.colors))
    return replace(result, source=_path(image))


def _fit_palette(images: Sequence[Source], options: PaletteOptions) -> FittedPalette:
    if (colors := pool(_each(count_colors, images, options))) is None:
        raise InputError("there are no images to fit a palette to")
    return fit_colors(colors, options)


def _listed(images: Any) -> list[Source]:
    """One image or any collection of them, as a list that can be gone through twice."""
    several = isinstance(images, Iterable) and not isinstance(images, str | np.ndarray)
    return list(images) if several else [images]


def _each(count: Any, images: Iterable[Source], *arguments: Any) -> Iterator[Any]:
    for image in images:
        with named(image):
            counted = count(image, *arguments)
        yield counted


def _with_palette_read(options: CompressOptions) -> CompressOptions:
    if options.palette is None:
        return options
    from imgquant.formats.palettes import read_palette

    palette = options.palette
    return options.using(
        read_palette(palette.entries if isinstance(palette, FittedPalette) else palette)
    )


def _path(image: object) -> str | None:
    return os.path.abspath(image) if isinstance(image, str | os.PathLike) else None
