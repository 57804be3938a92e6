"""The Python API. Each function checks its keywords, opens its input, and calls a pipeline.

The keywords mirror the command line's options, and `imgquant.options` declares both. An *image* is
a path, the bytes of a file, an open binary file, a Pillow image, one of our own results, or an
array of shape (height, width) or (height, width, 1 to 4).

Functions that cluster share these keywords:

    effort: how hard the default method searches. Default "balanced".
    seed: for random choices. Default 0.
    init: run textbook Lloyd iterations from this kind of start instead, `restarts` times (1),
        each for at most `max_iter` updates (300) or until the centers move by at most `tol` (0).

Functions that read images share these:

    frame: which frame or page to read, from 0, or a range such as "10:50". Default all.
    variable: which array of a .mat file to read.
    max_pixels: refuse larger images.

Those with a single result take `plot`: a path or an open file, to which they write the PNG that
the command's `--plot` draws.
"""

import inspect
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from types import ModuleType
from typing import Any, BinaryIO, Unpack, cast, get_args

import numpy as np
from numpy.typing import ArrayLike

from imgquant import configuring, options
from imgquant.clustering.cloud import as_points
from imgquant.clustering.kmeans import Clustering, cluster_points, elbow_of_points
from imgquant.errors import InputError, OptionError, OutputError, import_extra, option
from imgquant.files import Piped, as_file, drained, is_file, reading, source_path
from imgquant.formats.images.frames import Frames, MapInputs, open_frames
from imgquant.formats.iqz.container import read_iqz
from imgquant.formats.marks import is_our_plot
from imgquant.formats.registry import DEFAULT_FORMATS, VIDEO_FORMAT
from imgquant.model import Destination, ElbowPoint, Source, Stills, Timing
from imgquant.quantization.pipeline import quantize_frames, sweep_frames
from imgquant.quantization.sharing import SharedPalette, share_palette
from imgquant.results import FittedPalette, IndexedImage, Quantized, Segmentation, SweepPoint
from imgquant.rules import GivenOptions
from imgquant.segmentation.pipeline import elbow_points, segment_frames, share_fit
from imgquant.settings import (
    DEFAULT_ELBOW_K,
    DEFAULT_PALETTE_COLORS,
    MAX_PIXELS,
    QuantizeSettings,
    SegmentSettings,
)
from imgquant.writing import write_files


def _lists_keywords[Function: Callable[..., Any]](function: Function) -> Function:
    """Spell out `**keywords` in a function's signature, for `help` and for notebooks."""
    signature = inspect.signature(function)
    *parameters, keywords = signature.parameters.values()
    for name in options.names_in(*get_args(keywords.annotation)):
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None))
    vars(function)["__signature__"] = signature.replace(parameters=parameters)
    return function


@_lists_keywords
def quantize(
    image: Source | Sequence[Source],
    k: int | None = None,
    **keywords: Unpack[options.QuantizeOptions],
) -> Quantized:
    """Reduce an image to a palette.

    Args:
        image: a path, a Pillow image, or an array (height, width) or (height, width, 1 to 4).
            With `durations` or `fps`, a list of those is the frames of an animation.
        k: the most colors, from 1 to 256. Default 16, or 256 with a target.
        dither: how to mix entries. "auto" looks best. Default "none", or as a target chooses.
        dither_strength: from 0 to 1. Default 1.
        quality: find the smallest result with this SSIMULACRA 2 score, from 0 to 100.
        min_psnr: reach this PSNR, in decibels, in as few bytes as keep the look of a plain run.
        max_bytes: find the best result that fits, as in 40_000 or "40kB".
        formats: the files for which a target holds. Default ("png", "iqz"), or "gif" for a video.
        fps: keep at most this many frames a second. Default all, or 25 for a video.
        durations: of each of a list of frames, or one for all, in milliseconds.
        palette: use these colors, from a file, an image, a fit or a list. With `k`, the best k.
        device_palette: write these colors in the place of those of `palette`.
        keep: colors that get an entry whatever the image holds.
        bits: the depth of red, green and blue, as in (5, 6, 5).
        resize: to this (width, height), "800x480" or "640x", before anything else.
        fit: how. Default "inside", which never enlarges.
        alpha_threshold: make alpha opaque from this level up, and transparent below it.
        background: flatten transparency onto this color.
        paper: first clean a scanned or photographed page to white paper and a few inks.
        space: where distance is measured. Default "rgb", or "xyb" for dithering.
        The rest: see `imgquant.api`.

    Returns:
        `indices`, uint8 (height, width), into `palette`, uint8 (colors, 3 or 4).

    Example:
        >>> result = quantize("sample_images/coffee.png", k=16)
        >>> result.palette[result.indices].shape
        (300, 450, 3)
    """
    given = _given(k, keywords, options.QuantizeOptions)
    settings = configuring.quantize_settings(given, given.get("formats", DEFAULT_FORMATS))
    with open_frames(_as_one_source(image, given), configuring.read_settings(given)) as frames:
        if frames.reader.is_video and "formats" not in given:
            settings = replace(settings, formats=(VIDEO_FORMAT,))
        result = quantize_frames(frames, settings)
        if "plot" in given:
            _write_plot(given["plot"], _plots().plot_quantized(frames, settings, result))
    return replace(result, source=source_path(image))


@_lists_keywords
def quantize_shared(
    images: Source | Iterable[Source],
    k: int | None = None,
    **keywords: Unpack[options.PaletteOptions],
) -> Iterator[Quantized]:
    """Reduce images to one palette of at most k colors (16). The keywords are `quantize`'s.

    The palette is fitted now, and each result is made as it is taken.

    Example:
        >>> cup, cat = quantize_shared(["sample_images/coffee.png", "sample_images/chelsea.png"])
        >>> bool((cup.palette == cat.palette).all())
        True
    """
    given, sources = _given(k, keywords, options.PaletteOptions), _listed(images)
    shared = _share_palette(sources, given, configuring.quantize_settings(given))

    def apply(source: Source) -> Quantized:
        with open_frames(source, configuring.read_settings(given)) as frames:
            result = quantize_frames(frames, shared.settings, shared.spans)
        return replace(result, source=source_path(source))

    return map(apply, sources)


@_lists_keywords
def fit_palette(
    images: Source | Iterable[Source],
    k: int | None = None,
    **keywords: Unpack[options.PaletteOptions],
) -> FittedPalette:
    """Fit a palette of at most k colors (8) to one or more images. The keywords are `quantize`'s.

    Returns:
        `palette`, uint8 (colors, 3 or 4) in sRGB, and the `shares` (colors,) of the pixels.

    Example:
        >>> fit_palette("sample_images/coffee.png", k=5).palette.shape
        (5, 3)
    """
    given = _given(k, keywords, options.PaletteOptions)
    settings = configuring.quantize_settings(given, default_k=DEFAULT_PALETTE_COLORS)
    return _share_palette(_listed(images), given, settings).fitted


@_lists_keywords
def sweep(image: Source, **keywords: Unpack[options.SweepOptions]) -> list[SweepPoint]:
    """Measure PSNR and file sizes at each power of two. The keywords are `quantize`'s.

    Example:
        >>> [point.colors for point in sweep("sample_images/coffee.png")]
        [2, 4, 8, 16, 32, 64, 128, 256]
    """
    given = _given(None, keywords, options.SweepOptions)
    settings = configuring.quantize_settings(given)
    points, thumbnails = [], []
    with open_frames(image, configuring.read_settings(given)) as frames:
        for point, result in sweep_frames(frames, settings):
            points.append(point)
            if "plot" in given:
                thumbnails.append(_plots().thumbnail(result))
    if "plot" in given:
        _write_plot(given["plot"], _plots().plot_sweep(points, thumbnails))
    return points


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
    with reading(as_file(path)) as stream:
        image = read_iqz(stream, max_pixels).decode()
    return IndexedImage(**vars(image), source=source_path(path))


@_lists_keywords
def segment(
    image: Source, k: int | None = None, **keywords: Unpack[options.SegmentOptions]
) -> Segmentation:
    """Split an image into classes from dark to bright: optimally if it is gray, else by color.

    Args:
        image: a path, a Pillow image, or an array (height, width) or (height, width, 1 to 4).
        k: the most classes, from 1 to 256. Default 3.
        smooth: let neighbors vote, weighted by a Gaussian of this standard deviation in pixels.
        flat_field: estimate uneven illumination together with the classes, and divide it out.
        nodata: leave out the pixels of this value.
        mask: leave out the pixels where this image is zero.
        channel: use only this band, from 0.
        gray: use a color image's luma.
        standardize: give every band the same spread first.
        thresholds: apply these. Each is the highest value of the class below it.
        centers: apply a saved fit, or run textbook iterations from centers (k, bands).
        tint: show the classes in distinct colors, in place of their means.
        raw_labels: have `save` and `encode` write the labels as a plain gray image.
        The rest: see `imgquant.api`.

    Returns:
        `labels`, uint8 (height, width), their `masks`, and each class's `means` and `counts`.
        Its `predict` splits another image into the same classes.

    Example:
        >>> segment("sample_images/camera.png", k=3).thresholds
        (88, 176)
    """
    given = _given(k, keywords, options.SegmentOptions)
    return _segment(image, given, configuring.segment_settings(given))


@_lists_keywords
def segment_shared(
    images: Source | Iterable[Source],
    k: int | None = None,
    **keywords: Unpack[options.SharedClassOptions],
) -> Iterator[Segmentation]:
    """Segment images by one fit to them all. The keywords are `segment`'s.

    The fit is made now, and each result as it is taken.

    Example:
        >>> one, other = segment_shared(["sample_images/cell.png", "sample_images/camera.png"])
        >>> one.thresholds == other.thresholds
        True
    """
    given, sources = _given(k, keywords, options.SharedClassOptions), _listed(images)
    settings = configuring.segment_settings(given)
    settings = share_fit(_map_inputs(sources, given, bands=True), settings)
    return (_segment(source, given, settings) for source in sources)


@_lists_keywords
def segment_elbow(
    image: Source, k: int | None = None, **keywords: Unpack[options.ElbowOptions]
) -> list[ElbowPoint]:
    """The error that `segment` leaves with each number of classes up to k (10).

    Example:
        >>> [round(point.explained, 2) for point in segment_elbow("sample_images/camera.png", 3)]
        [0.0, 0.86, 0.96]
    """
    given = _given(k, keywords, options.ElbowOptions)
    settings = configuring.segment_settings(given, DEFAULT_ELBOW_K)
    with open_frames(image, configuring.read_settings(given, bands=True)) as frames:
        return _with_elbow_plot(list(elbow_points(frames, settings)), given)


@_lists_keywords
def kmeans(
    points: ArrayLike,
    k: int | None = None,
    weights: ArrayLike | None = None,
    **keywords: Unpack[options.KMeansOptions],
) -> Clustering:
    """Cluster points.

    Args:
        points: finite numbers (n, d), or (n,) on a line.
        k: the number of clusters. Required, unless `centers` gives it.
        weights: (n,), none negative. Default 1 each.
        centers: (k, d), from which to run textbook iterations.
        standardize: give every column the same spread first.
        The rest: see `imgquant.api`.

    Returns:
        `centers`, float64 (k, d), and each point's nearest in `labels` (n,). Its `predict`
        labels other points.

    Example:
        >>> kmeans([[0, 0], [0, 2], [9, 9]], k=2).centers.tolist()
        [[0.0, 1.0], [9.0, 9.0]]
    """
    given = _given(k, keywords, options.KMeansOptions)
    start = as_points(given["centers"]) if "centers" in given else None
    k = configuring.cluster_count(given, None if start is None else len(start))
    data = as_points(points)
    masses = None if weights is None else as_points(weights).ravel()
    if masses is not None and (len(masses) != len(data) or masses.min() < 0 or not masses.any()):
        raise InputError(
            f"{option('weights')} must be one per point, none negative and not all zero"
        )
    method, standardize = configuring.method(given), "standardize" in given
    result = cluster_points(data, k, method, weights=masses, start=start, standardize=standardize)
    if "plot" in given:
        names = [str(column) for column in range(data.shape[1])]
        _write_plot(given["plot"], _plots().plot_clusters(data, names, result))
    return result


@_lists_keywords
def kmeans_elbow(
    points: ArrayLike, k: int | None = None, **keywords: Unpack[options.PointOptions]
) -> list[ElbowPoint]:
    """The error that `kmeans` leaves with each number of clusters up to k (10).

    Example:
        >>> [point.sse for point in kmeans_elbow([0, 2, 10])]
        [56.0, 2.0, 0.0]
    """
    given = _given(k, keywords, options.PointOptions)
    most, method = given.get("k", DEFAULT_ELBOW_K), configuring.method(given)
    elbow = elbow_of_points(as_points(points), most, method, "standardize" in given)
    return _with_elbow_plot(elbow, given)


def _given(k: int | None, keywords: Mapping[str, Any], group: type) -> GivenOptions:
    given = GivenOptions({"k": k, **keywords}, ["k", *options.names_in(group)])
    if "plot" in given:
        _plots()  # A missing extra is named before any work is done.
        if not (is_file(given["plot"]) or hasattr(given["plot"], "write")):
            raise OptionError(f"{option('plot')} must be a path or an open binary file")
    return given


def _as_one_source(image: Any, given: GivenOptions) -> Source | Stills:
    """A list of frames with its timing, or any other source as it is."""
    is_list = isinstance(image, list | tuple) and not isinstance(image, Piped | Stills)
    if "durations" not in given and not (is_list and "fps" in given):
        return cast(Source, image)
    if not (is_list or np.ndim(image) == 4) or not len(image):
        raise OptionError(f"an animation needs a list of frames, to go with {option('durations')}")
    durations = given.get("durations") or (1000 / given["fps"],)
    if len(durations) not in (1, len(image)):
        raise OptionError(
            f"there are {len(image)} frames, and {len(durations)} {option('durations')}"
        )
    return Stills(_listed(list(image)), Timing(durations * (len(image) // len(durations))))


def _segment(image: Source, given: GivenOptions, settings: SegmentSettings) -> Segmentation:
    with open_frames(image, configuring.read_settings(given, bands=True)) as frames:
        result = segment_frames(frames, settings)
        if "plot" in given:
            _write_plot(given["plot"], _plots().plot_segmentation(frames, settings, result))
    result = result.tinted() if "tint" in given else result
    return replace(result, raw_labels="raw_labels" in given, source=source_path(image))


def _share_palette(
    sources: list[Source], given: GivenOptions, settings: QuantizeSettings
) -> SharedPalette:
    shared = share_palette(_map_inputs(sources, given), settings)
    if shared is None:
        raise InputError("there are no images to fit a palette to")
    return shared


def _map_inputs(sources: list[Source], given: GivenOptions, bands: bool = False) -> MapInputs:
    def map_inputs(function: Callable[[Frames], Any]) -> Iterator[Any]:
        for source in sources:
            with open_frames(source, configuring.read_settings(given, bands)) as frames:
                found = function(frames)
            yield found

    return map_inputs


def _listed(images: Any) -> list[Source]:
    """One image or any collection of them, as a list that can be gone through again."""
    images = as_file(images)
    several = isinstance(images, Iterable) and not isinstance(images, str | Piped | np.ndarray)
    sources: list[Any] = list(map(as_file, images if several else [images]))
    return [drained(each) if is_file(each) else each for each in sources]


def _plots() -> ModuleType:
    return import_extra("imgquant.plots", "plot", option("plot"))


def _with_elbow_plot(points: list[ElbowPoint], given: GivenOptions) -> list[ElbowPoint]:
    if "plot" in given:
        _write_plot(given["plot"], _plots().plot_elbow(points))
    return points


def _write_plot(destination: Destination, png: bytes) -> None:
    """Write a plot. It may replace an earlier plot, but no other file."""
    if isinstance(destination, str | os.PathLike):
        path = os.fspath(destination)
        exists = os.path.lexists(path)
        if exists and not is_our_plot(path):
            raise OutputError(f"{path} already exists and is not a plot of ours")
        write_files({path: png}, replace=[path] if exists else [])
    else:
        destination.write(png)
