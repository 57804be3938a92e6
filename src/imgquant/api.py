"""The Python API: check the options, open the input, and run the stages.

Keywords mirror the command line's options. An *image* is a path, the bytes of a file, an open
binary file, a Pillow image, one of our own results, or an array of shape (height, width) or
(height, width, 1 to 4).

Functions that cluster share these keywords:

    effort: how hard the default method searches. Default "balanced".
    seed: for random choices. Default 0.
    init: run textbook Lloyd iterations from this kind of start instead, `restarts` times (1),
        each for at most `max_iter` updates (300) or until the centers move by at most `tol` (0).

Functions that read images share these:

    frame: which frame or page to read, from 0. Default all.
    variable: which array of a .mat file to read.
    max_pixels: refuse larger images.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
from numpy.typing import ArrayLike

from imgquant import options
from imgquant.checks import Options
from imgquant.errors import InputError, option
from imgquant.files import Piped, as_file, drained, is_file, path_of, reading
from imgquant.formats.encoder import Encoding
from imgquant.formats.images.frames import Frames, Source, open_frames
from imgquant.formats.registry import USUAL_FORMATS
from imgquant.quantization.color_stats import Survey
from imgquant.quantization.pipeline import Quantizer, share_palette
from imgquant.results import FittedPalette, IndexedImage, Quantized, Segmentation, SweepPoint
from imgquant.settings import (
    MAX_PIXELS,
    PALETTE_COLORS,
    Classing,
    Compression,
    Dither,
    Effort,
    Fit,
    Init,
    Reading,
    SpaceName,
)

if TYPE_CHECKING:
    from imgquant.clustering.kmeans import Clustering
    from imgquant.segmentation.thresholds import Thresholds

ColorLike = str | Sequence[int]  # a hex code, a CSS name, or three or four integers
Colors = ColorLike | Iterable[ColorLike]


def quantize(
    image: Source,
    k: int | None = None,
    *,
    dither: Dither | None = None,
    dither_strength: float | None = None,
    quality: float | None = None,
    min_psnr: float | None = None,
    max_bytes: int | str | None = None,
    formats: str | Iterable[str] = USUAL_FORMATS,
    palette: Source | FittedPalette | Iterable[ColorLike] | None = None,
    device_palette: Source | Iterable[ColorLike] | None = None,
    keep: Colors = (),
    bits: str | Sequence[int] | None = None,
    resize: str | tuple[int, int] | None = None,
    fit: Fit | None = None,
    alpha_threshold: int | None = None,
    background: ColorLike | None = None,
    space: SpaceName | None = None,
    frame: int | None = None,
    variable: str | None = None,
    max_pixels: int = MAX_PIXELS,
    effort: Effort | None = None,
    seed: int | None = None,
    init: Init | None = None,
    restarts: int | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
) -> Quantized:
    """Reduce an image to a palette.

    Args:
        image: a path, a Pillow image, or an array (height, width) or (height, width, 1 to 4).
        k: the most colors, from 1 to 256. Default 16, or 256 with a target.
        dither: how to mix entries. "auto" looks best. Default "none", or as a target chooses.
        dither_strength: from 0 to 1. Default 1.
        quality: find the smallest result with this SSIMULACRA 2 score, from 0 to 100.
        min_psnr: reach this PSNR, in decibels, in as few bytes as keep the look of a plain run.
        max_bytes: find the best result that fits, as in 40_000 or "40kB".
        formats: the files that are to be written. A target holds for them.
        palette: use these colors, from a file, an image, a fit or a list. With `k`, the best k.
        device_palette: write these colors in the place of those of `palette`.
        keep: colors that get an entry whatever the image holds.
        bits: the depth of red, green and blue, as in (5, 6, 5).
        resize: to this (width, height), or "800x480", before anything else.
        fit: how. Default "inside", which never enlarges.
        alpha_threshold: make alpha opaque from this level up, and transparent below it.
        background: flatten transparency onto this color.
        space: where distance is measured. Default "rgb", or "xyb" when the look counts.
        The rest: see `imgquant.api`.

    Returns:
        `indices`, uint8 (height, width), into `palette`, uint8 (colors, 3 or 4).

    Example:
        >>> result = quantize("sample_images/coffee.png", k=16)
        >>> result.palette[result.indices].shape
        (300, 450, 3)
    """
    given = Options(locals())
    encoding = Encoding(given.get("formats", USUAL_FORMATS))
    settings = options.compression(given, formats=encoding.formats)
    return _quantize(image, options.reading(given), settings, encoding)


def quantize_shared(
    images: Source | Iterable[Source],
    k: int | None = None,
    *,
    dither: Dither | None = None,
    dither_strength: float | None = None,
    keep: Colors = (),
    bits: str | Sequence[int] | None = None,
    resize: str | tuple[int, int] | None = None,
    fit: Fit | None = None,
    alpha_threshold: int | None = None,
    background: ColorLike | None = None,
    space: SpaceName | None = None,
    frame: int | None = None,
    variable: str | None = None,
    max_pixels: int = MAX_PIXELS,
    effort: Effort | None = None,
    seed: int | None = None,
    init: Init | None = None,
    restarts: int | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
) -> Iterator[Quantized]:
    """Reduce images to one palette of at most k colors (16). The keywords are `quantize`'s.

    The palette is fitted now, and each result is made as it is taken.

    Example:
        >>> cup, cat = quantize_shared(["sample_images/coffee.png", "sample_images/chelsea.png"])
        >>> bool((cup.palette == cat.palette).all())
        True
    """
    given = Options(locals())
    sources, how = _listed(images), options.reading(given)
    _, settings = _share_palette(sources, how, options.compression(given))
    return (_quantize(source, how, settings, Encoding()) for source in sources)


def fit_palette(
    images: Source | Iterable[Source],
    k: int | None = None,
    *,
    dither: Dither | None = None,
    dither_strength: float | None = None,
    keep: Colors = (),
    bits: str | Sequence[int] | None = None,
    resize: str | tuple[int, int] | None = None,
    fit: Fit | None = None,
    alpha_threshold: int | None = None,
    background: ColorLike | None = None,
    space: SpaceName | None = None,
    frame: int | None = None,
    variable: str | None = None,
    max_pixels: int = MAX_PIXELS,
    effort: Effort | None = None,
    seed: int | None = None,
    init: Init | None = None,
    restarts: int | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
) -> FittedPalette:
    """Fit a palette of at most k colors (8) to one or more images. The keywords are `quantize`'s.

    Returns:
        `palette`, uint8 (colors, 3 or 4) in sRGB, and the `shares` (colors,) of the pixels.

    Example:
        >>> fit_palette("sample_images/coffee.png", k=5).palette.shape
        (5, 3)
    """
    given = Options(locals())
    settings = options.compression(given, PALETTE_COLORS)
    return _share_palette(_listed(images), options.reading(given), settings)[0]


def sweep(
    image: Source,
    *,
    dither: Dither | None = None,
    dither_strength: float | None = None,
    bits: str | Sequence[int] | None = None,
    background: ColorLike | None = None,
    space: SpaceName | None = None,
    frame: int | None = None,
    variable: str | None = None,
    max_pixels: int = MAX_PIXELS,
    effort: Effort | None = None,
    seed: int | None = None,
    init: Init | None = None,
    restarts: int | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
) -> list[SweepPoint]:
    """Measure PSNR and file sizes at each power of two. The keywords are `quantize`'s.

    Example:
        >>> [point.colors for point in sweep("sample_images/coffee.png")]
        [2, 4, 8, 16, 32, 64, 128, 256]
    """
    given = Options(locals())
    settings = options.compression(given)
    with open_frames(image, options.reading(given)) as frames:
        return [point for point, _ in Quantizer(frames, settings).sweep()]


def load(
    path: str | os.PathLike[str] | bytes | BinaryIO, *, max_pixels: int = MAX_PIXELS
) -> IndexedImage:
    """Decode an .iqz file.

    Returns:
        `indices`, uint8 (height, width), into `palette`, uint8 (colors, 3 or 4).

    Example:
        >>> size = quantize("sample_images/coffee.png").save("cup.iqz")
        >>> load("cup.iqz")
        <IndexedImage 450x300, 16 colors>
    """
    from imgquant.formats.iqz.container import read_iqz

    with reading(as_file(path)) as stream:
        image = read_iqz(stream, max_pixels).decode()
    return IndexedImage(**vars(image), source=_path(path))


def segment(
    image: Source,
    k: int | None = None,
    *,
    smooth: float | None = None,
    flat_field: bool = False,
    nodata: float | None = None,
    mask: Source | None = None,
    channel: int | None = None,
    gray: bool = False,
    standardize: bool = False,
    thresholds: str | Iterable[float] | None = None,
    tint: bool = False,
    frame: int | None = None,
    variable: str | None = None,
    max_pixels: int = MAX_PIXELS,
    effort: Effort | None = None,
    seed: int | None = None,
    init: Init | None = None,
    restarts: int | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
) -> Segmentation:
    """Split an image into classes from dark to bright: optimally if it is gray, else by color.

    Args:
        image: a path, a Pillow image, or an array (height, width) or (height, width, 1 to 4).
        k: the most classes, from 1 to 256. Default 3.
        smooth: blur first, with a Gaussian of this standard deviation in pixels.
        flat_field: estimate uneven light together with the classes, and divide it out.
        nodata: leave out the pixels of this value.
        mask: leave out the pixels where this image is zero.
        channel: use only this band, from 0.
        gray: use a color image's luma.
        standardize: give every band the same spread first.
        thresholds: apply these. Each is the highest value of the class below it.
        tint: show the classes in distinct colors, in place of their means.
        The rest: see `imgquant.api`.

    Returns:
        `labels`, uint8 (height, width), their `masks`, and each class's `means` and `counts`.

    Example:
        >>> segment("sample_images/camera.png", k=3).thresholds
        (88, 176)
    """
    given = Options(locals())
    return _segment(image, options.reading(given, bands=True), options.classing(given), None, tint)


def segment_shared(
    images: Source | Iterable[Source],
    k: int | None = None,
    *,
    smooth: float | None = None,
    flat_field: bool = False,
    nodata: float | None = None,
    mask: Source | None = None,
    channel: int | None = None,
    gray: bool = False,
    tint: bool = False,
    frame: int | None = None,
    variable: str | None = None,
    max_pixels: int = MAX_PIXELS,
    effort: Effort | None = None,
    seed: int | None = None,
    init: Init | None = None,
    restarts: int | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
) -> Iterator[Segmentation]:
    """Segment gray images by one set of thresholds. The keywords are `segment`'s.

    The thresholds are found now, and each result is made as it is taken.

    Example:
        >>> one, other = segment_shared(["sample_images/cell.png", "sample_images/camera.png"])
        >>> one.thresholds == other.thresholds
        True
    """
    given = Options(locals())
    from imgquant.segmentation.pipeline import share_thresholds

    sources = _listed(images)
    how = options.reading(given, bands=True)
    settings = options.classing(given)
    shared = share_thresholds(_survey(sources, how), settings)
    return (_segment(source, how, settings, shared, tint) for source in sources)


def kmeans(
    points: ArrayLike,
    k: int | None = None,
    weights: ArrayLike | None = None,
    *,
    centers: ArrayLike | None = None,
    standardize: bool = False,
    effort: Effort | None = None,
    seed: int | None = None,
    init: Init | None = None,
    restarts: int | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
) -> "Clustering":
    """Cluster points.

    Args:
        points: finite numbers (n, d), or (n,) on a line.
        k: the number of clusters. Required, unless `centers` gives it.
        weights: (n,), none negative. Default 1 each.
        centers: (k, d), from which to run textbook iterations.
        standardize: give every column the same spread first.
        effort, seed, init, restarts, max_iter, tol: see `imgquant.api`.

    Returns:
        `centers`, float64 (k, d), and each point's nearest in `labels` (n,). Its `predict`
        labels other points.

    Example:
        >>> kmeans([[0, 0], [0, 2], [9, 9]], k=2).centers.tolist()
        [[0.0, 1.0], [9.0, 9.0]]
    """
    given = Options(locals())
    from imgquant.clustering.cloud import as_points
    from imgquant.clustering.kmeans import cluster_points

    start = None if centers is None else as_points(centers)
    k = options.clusters(given, None if start is None else len(start))
    data = as_points(points)
    masses = None if weights is None else as_points(weights).ravel()
    if masses is not None and (len(masses) != len(data) or masses.min() < 0 or not masses.any()):
        raise InputError(
            f"{option('weights')} must be one per point, none negative and not all zero"
        )
    method = options.method(given)
    return cluster_points(data, k, method, weights=masses, start=start, standardize=standardize)


def _quantize(image: Source, how: Reading, settings: Compression, encoding: Encoding) -> Quantized:
    with open_frames(image, how) as frames:
        result = Quantizer(frames, settings).run(encoding).image
    return replace(result, source=_path(image))


def _segment(
    image: Source, how: Reading, settings: Classing, shared: "Thresholds | None", tint: bool
) -> Segmentation:
    from imgquant.segmentation.pipeline import Segmenter

    with open_frames(image, how) as frames:
        result = Segmenter(frames, settings).segment(settings.k, shared)
    return replace(result.tinted() if tint else result, source=_path(image))


def _share_palette(
    sources: list[Source], how: Reading, settings: Compression
) -> tuple[FittedPalette, Compression]:
    shared = share_palette(_survey(sources, how), settings)
    if shared is None:
        raise InputError("there are no images to fit a palette to")
    return shared


def _survey(sources: list[Source], how: Reading) -> Survey:
    def survey(function: Callable[[Frames], Any]) -> Iterator[Any]:
        for source in sources:
            with open_frames(source, how) as frames:
                found = function(frames)
            yield found

    return survey


def _listed(images: Any) -> list[Source]:
    """One image or any collection of them, as a list that can be gone through again."""
    images = as_file(images)
    several = isinstance(images, Iterable) and not isinstance(images, str | Piped | np.ndarray)
    sources = map(as_file, images if several else [images])
    return [drained(each) if is_file(each) else each for each in sources]


def _path(image: object) -> str | None:
    path = image.name if isinstance(image, Piped) else path_of(image)
    return os.path.abspath(path) if path and os.path.exists(path) else None
