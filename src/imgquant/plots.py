"""The pictures behind `--plot`, as PNG bytes. Needs Matplotlib."""

import io
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import NullLocator
from PIL import Image

from imgquant.clustering.kmeans import Clustering
from imgquant.formats.images.frames import Frames
from imgquant.formats.marks import NAME
from imgquant.formats.profiles import srgb_entries, srgb_pixels
from imgquant.model import Array, Bytes, ElbowPoint, Floats, Indexed, Measurements
from imgquant.pixels.arrays import look_up
from imgquant.pixels.histogram import histogram
from imgquant.pixels.metrics import squared_errors
from imgquant.pixels.rgba import pack, unpack
from imgquant.pixels.tints import tints
from imgquant.pixels.tone import Spans
from imgquant.quantization.preparing import prepare
from imgquant.results import Quantized, Segmentation, SweepPoint
from imgquant.segmentation.measuring import measure
from imgquant.settings import QuantizeSettings, SegmentSettings

LONGEST_SIDE = 900  # A picture is shrunk to this before it is drawn.
CROP = (80, 120)  # These are the rows and the columns of the enlarged detail.
MOST_IN_LEGEND = 25
MOST_POINTS = 50_000


def plot_quantized(
    frames: Frames,
    settings: QuantizeSettings,
    result: Quantized,
    spans: Spans | None = None,
    caption: str = "",
) -> bytes:
    """Original and result, the crop where they differ most, and the palette with its shares."""
    original = next(iter(prepare(frames, settings, spans)))
    titles = "original", f"{result.summary()}{caption}"
    result = replace(result, indices=result.frames[0])
    before = unpack(srgb_pixels(original.pixels, original.appearance))
    after = look_up(srgb_entries(result.entries, result.appearance), result.indices)
    rows, columns = _worst_crop(before, after)
    figure = Figure(figsize=(12, 10), layout="constrained")
    axes = figure.subplot_mosaic("ab;cd;pp", height_ratios=(4, 4, 1.2))
    for image, title, whole, detail in zip((before, after), titles, "ab", "cd", strict=True):
        _show(axes[whole], _shrink(image), title, extent=(0, result.width, result.height, 0))
        corner = (columns.start, rows.start)
        size = (columns.stop - columns.start, rows.stop - rows.start)
        axes[whole].add_patch(Rectangle(corner, *size, fill=False, color="magenta"))
        _show(axes[detail], _on_checks(image[rows, columns]), "enlarged", interpolation="nearest")
    used, counts = histogram(result.indices)
    colors = srgb_entries(result.entries, result.appearance)[used] / 255
    axes["p"].bar(used, 100 * counts / counts.sum(), color=colors, edgecolor="gray", linewidth=0.3)
    axes["p"].set(xlabel="palette index", ylabel="% of pixels", xmargin=0.01)
    axes["p"].locator_params(axis="x", integer=True)
    return _png(figure)


def plot_segmentation(frames: Frames, settings: SegmentSettings, result: Segmentation) -> bytes:
    """A frame, its labels, the histogram or the shares, and any illumination."""
    # The most telling frame is the one whose labels have the most entropy.
    shares = result.frame_counts / np.maximum(1, result.frame_counts.sum(axis=1, keepdims=True))
    number = int((shares * np.log(np.maximum(shares, 1e-12))).sum(axis=1).argmin())
    image = measure(frames, settings)[number]
    first = frames.settings.frame.start if frames.settings.frame else 0
    title = "image" if len(frames) == 1 else f"frame {first + number}, of {len(frames)} frames"
    panels = 3 + (image.illumination is not None)
    figure = Figure(figsize=(5 * panels, 5), layout="constrained")
    left, middle, right, *last = figure.subplots(1, panels)
    colors = result.tinted().entries
    _show(middle, thumbnail(Indexed(result.frames[number], colors)), f"{result.classes} classes")
    if image.illumination is not None:
        _show(last[0], image.illumination.gain, "the illumination that was found", cmap="inferno")
        figure.colorbar(last[0].images[0], shrink=0.7)
    _show(left, _shown(image), title, cmap="gray")
    if result.histogram is None:
        shades, outlines = (each[: result.classes] / 255 for each in (result.entries, colors))
        right.bar(
            range(result.classes),
            100 * result.shares,
            color=shades,
            edgecolor=outlines,
            linewidth=3,
        )
        right.set(xlabel="label", ylabel="% of pixels")
        right.locator_params(axis="x", integer=True)
        return _png(figure)

    levels, counts = result.histogram
    if len(levels):
        values, cuts = levels.astype(np.float64), result.thresholds or ()
        span = values[-1] - values[0]
        if levels.dtype.kind == "f":
            edges = np.histogram_bin_edges(values, 256)
        else:  # a whole number of levels per bin, or the bars would comb
            width = span // 256 + 1
            edges = values[0] - 0.5 + width * np.arange(span // width + 2)
        labels = np.searchsorted(cuts, values)
        for label in np.unique(labels):
            heights, _ = np.histogram(
                values[labels == label], edges, weights=counts[labels == label]
            )
            right.stairs(heights, edges, fill=True, color=colors[label] / 255)
        for cut in cuts:
            right.axvline(cut, color="black", linewidth=0.8, linestyle="--")
        shown = ", ".join(f"{cut:.6g}" for cut in cuts) if len(cuts) <= 6 else len(cuts)
        right.set(xlabel="value", ylabel="pixels", yscale="log", title=f"thresholds: {shown}")
    return _png(figure)


def _shown(image: Measurements) -> Array:
    """Values as `imshow` takes them: three bands as color, and any other number as their mean."""
    step = max(1, max(image.values.shape[:2]) // LONGEST_SIDE)
    values = np.atleast_3d(image.values[::step, ::step])
    hidden = (
        np.zeros(values.shape[:2], bool) if image.valid is None else ~image.valid[::step, ::step]
    )
    if values.shape[2] != 3 or hidden.all():
        return np.ma.masked_array(values.mean(axis=2), hidden)
    ends = (0, 255) if image.is_8_bit else (values[~hidden].min(), values[~hidden].max())
    return np.dstack([np.interp(np.nan_to_num(values), ends, (0, 1)), ~hidden])


def plot_elbow(points: Sequence[ElbowPoint]) -> bytes:
    """The squared error against the number of clusters, with the share of variance explained."""
    figure = Figure(figsize=(8, 5), layout="constrained")
    axes = figure.subplots()
    axes.plot([point.k for point in points], [point.sse for point in points], "o-")
    for k, sse, explained in points:
        axes.annotate(f"{explained or 0:.0%}", (k, sse), (4, 6), textcoords="offset points")
    axes.set(xlabel="K", ylabel="squared error", title="Error, and variance explained", ymargin=0.1)
    axes.locator_params(axis="x", integer=True)
    axes.grid(alpha=0.3)
    return _png(figure)


def plot_clusters(points: Floats, names: Sequence[str], result: Clustering) -> bytes:
    """Points by cluster with their centers; beyond two dimensions, on principal components.

    In two dimensions, the centers of a textbook run have their paths drawn.
    """
    step = len(points) // MOST_POINTS + 1
    points, labels, centers = points[::step], result.labels[::step], result.centers
    names = [f"column {name}" if name.isdigit() else name for name in names]
    if points.shape[1] == 1:
        points = np.column_stack([points, labels])
        centers = np.column_stack([centers, range(len(centers))])
        names.append("cluster")
    elif points.shape[1] > 2:
        middle, scale = points.mean(axis=0), result.scale
        points, centers = (points - middle) / scale, (centers - middle) / scale
        components = _principal_axes(points)
        points, centers = points @ components, centers @ components
        names = ["first principal component", "second principal component"]
    figure = Figure(figsize=(9.5, 7), layout="constrained")
    axes = figure.subplots()
    size = float(np.clip(20_000 / len(points), 1, 20))
    axes.scatter(
        points[:, 0], points[:, 1], s=size, c=tints(len(centers))[labels] / 255, linewidths=0
    )
    axes.scatter(
        centers[:, 0],
        centers[:, 1],
        s=120 if len(centers) <= 20 else 40,
        c="black",
        marker="X",
        edgecolors="white",
    )
    if result.start is not None and result.centers.shape[1] == 2:
        path = np.array([result.start, *(step.centers for step in result.trace)])
        axes.plot(path[..., 0], path[..., 1], "x-", color="black", linewidth=1, markersize=5)
    if len(centers) <= MOST_IN_LEGEND:
        marks = [Patch(color=color / 255) for color in tints(len(centers))]
        texts = [f"{label}: {size:,}" for label, size in enumerate(result.sizes)]
        figure.legend(marks, texts, title="cluster: points", loc="outside right upper")
    axes.set_xlabel(names[0], parse_math=False)
    axes.set_ylabel(names[1], parse_math=False)
    axes.set_title(f"{len(centers)} clusters, squared error {result.sse:.6g}")
    return _png(figure)


def _principal_axes(points: Array) -> Array:
    """The two directions (d, 2) of most spread, by power iteration: its time is linear."""
    axes = np.random.default_rng(0).normal(size=(points.shape[1], min(12, points.shape[1])))
    for _ in range(6):
        axes = np.linalg.qr(points.T @ np.linalg.qr(points @ axes)[0])[0]
    along = points @ axes
    leading = axes @ np.linalg.eigh(along.T @ along)[1][:, ::-1]
    return np.pad(leading, ((0, 0), (0, 1)))[:, :2]  # a single point has one axis


def plot_sweep(points: Sequence[SweepPoint], pictures: Sequence[Array]) -> bytes:
    """Quality against size, above a contact sheet."""
    figure = Figure(figsize=(13, 10), layout="constrained")
    axes = figure.subplot_mosaic("cccc;0123;4567", height_ratios=(1.4, 1, 1))
    curve = axes["c"]
    lossy = [point for point in points if point.psnr is not None]
    qualities = [point.psnr or 0 for point in lossy]
    curve.plot([point.png_bytes / 1000 for point in lossy], qualities, "o-", label="PNG")
    curve.plot([point.iqz_bytes / 1000 for point in lossy], qualities, "o-", label=".iqz")
    for point, quality in zip(lossy, qualities, strict=True):
        curve.annotate(
            str(point.colors),
            (point.iqz_bytes / 1000, quality),
            (-6, 8),
            textcoords="offset points",
        )
    curve.set(xlabel="kB", ylabel="PSNR, dB", ymargin=0.1)
    curve.legend(loc="lower right")
    curve.grid(alpha=0.3)
    for n, (point, picture) in enumerate(zip(points, pictures, strict=True)):
        label = "no error" if point.psnr is None else f"{point.psnr:.1f} dB"
        _show(axes[str(n)], picture, f"{point.colors} colors, {label}")
    return _png(figure)


def thumbnail(image: Indexed) -> Array:
    """The image as sRGB, small enough to draw."""
    return _shrink(look_up(srgb_entries(image.entries, image.appearance), image.frames[0]))


def _shrink(rgba: Bytes) -> Array:
    factor = -(-max(rgba.shape[:2]) // LONGEST_SIDE)
    return _on_checks(np.asarray(Image.fromarray(rgba).reduce(factor)))


def _on_checks(rgba: Bytes) -> Array:
    rows, columns = np.indices(rgba.shape[:2]) // 8
    checks = np.where((rows + columns) % 2, 0.8, 1.0)[..., None]
    alpha = rgba[..., 3:] / 255
    return np.asarray((rgba[..., :3] / 255 * alpha + checks * (1 - alpha)).clip(0, 1))


def _worst_crop(before: Bytes, after: Bytes) -> tuple[slice, slice]:
    tall, wide = (min(pair) for pair in zip(CROP, before.shape, strict=False))
    tops, lefts = (
        np.unique(np.linspace(0, room, 12).astype(int)).tolist()
        for room in (len(before) - tall, before.shape[1] - wide)
    )
    crops = [(slice(y, y + tall), slice(x, x + wide)) for y in tops for x in lefts]
    return max(
        crops,
        key=lambda crop: squared_errors(
            pack(before[crop]).ravel(), pack(after[crop]).ravel()
        ).sum(),
    )


def _show(axes: Axes, image: Array, title: str, **settings: Any) -> None:
    axes.imshow(image, **settings)
    axes.set_title(title)
    axes.xaxis.set_major_locator(NullLocator())
    axes.yaxis.set_major_locator(NullLocator())


def _png(figure: Figure) -> bytes:
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # such as a column's name outside the font
        figure.savefig(file, format="png", dpi=100, metadata={"Software": NAME.decode()})
    return file.getvalue()
