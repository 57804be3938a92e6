"""What each command does with one input, in a worker: a file in, bytes and facts out."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from imgquant import api
from imgquant.batch.runner import Product
from imgquant.errors import InputError
from imgquant.files import File, reading
from imgquant.formats import png, signatures
from imgquant.formats.export import Encoder, encode_levels
from imgquant.formats.images.pictures import read_indexed
from imgquant.formats.profiles import hex_codes
from imgquant.model import Appearance, Indexed
from imgquant.options import ClusterOptions, CompressOptions, Reading, SegmentOptions
from imgquant.pipeline.quantizing import Quantizer, prepare
from imgquant.pipeline.results import Quantized, Segmentation

if TYPE_CHECKING:
    from imgquant.formats.iqz.container import Iqz
    from imgquant.imaging.classes import Thresholds


def compress(file: File, options: CompressOptions, *, plot: bool, in_place: bool) -> Product:
    with reading(file) as stream:
        kind = signatures.identify(stream.read(signatures.HEAD_BYTES))
        input_bytes = stream.seek(0, os.SEEK_END)
    if in_place and kind not in ("PNG", None):
        return Product({}, {}, skip="--in-place replaces only PNG files")
    result = _in_place(file, options) if in_place else api.quantize_checked(file, options)
    encoder = Encoder(result)
    files = {kind: encoder[kind] for kind in options.formats}
    if plot:
        from imgquant.plots import plot_compression

        sizes = {kind: len(data) for kind, data in files.items()}
        original = prepare(file, options, srgb=options.palette is not None)
        files["plot"] = plot_compression(original, result, input_bytes, sizes)
    facts = _image_facts(result) | {
        "mse": result.mse,
        "psnr": result.psnr,
        "input_bytes": input_bytes,
    }
    summary = f"{counted(result.colors, 'color')}, {_quality(result.psnr)}"
    return Product(files, facts, [summary], result.notes, result.trace)


def _in_place(file: File, options: CompressOptions) -> Quantized:
    if kept := _own_output(file, options):
        return kept
    result = api.quantize_checked(file, options)
    if result.notes:
        raise InputError("its values would be stretched for good; write a copy, not --in-place")
    return result


def _own_output(file: File, options: CompressOptions) -> Quantized | None:
    """A PNG that we wrote and that meets the target, which trading again would only degrade."""
    image = read_indexed(file, options) if options.targeted else None
    if image is None or image.colors > options.colors:
        return None
    with reading(file) as stream:
        data = stream.read()
    if len(data) > (options.max_bytes or math.inf) or Encoder(image)["png"] != data:
        return None
    quantizer = Quantizer.of(file, options)
    if quantizer.render(quantizer.fit(options.colors)).mse or (
        options.background and not image.opaque
    ):
        return None  # it lacks the colors that are asked for now
    note = "imgquant wrote it, so it is not degraded again"
    return Quantized(image.indices, image.entries, image.appearance, mse=0.0, notes=(note,))


def decompress(file: File, options: Reading, *, formats: Sequence[str]) -> Product:
    """With no formats, this is `info`, which verifies the checksum but decodes nothing."""
    from imgquant.formats.iqz.container import METHODS, read_iqz

    with reading(file) as stream:
        header = read_iqz(stream, options.max_pixels)
        encoder = Encoder(header.decode()) if formats else None
    facts = _image_facts(header)
    facts.update(version=header.version, method=METHODS[header.method])
    lines = [f"{header.width}x{header.height}, {counted(len(header.entries), 'color')}"]
    if encoder:
        return Product({kind: encoder[kind] for kind in formats}, facts, lines)
    appearance = header.appearance
    tags = [name.decode() for name, _ in appearance.chunks] + ["an ICC profile"] * bool(
        appearance.profile
    )
    tags += [f"{appearance.dpi[0]:.0f} DPI"] if appearance.dpi else []
    lines[0] += "".join(
        f", {each}" for each in [f"version {header.version}", f"{facts['method']} coding", *tags]
    )
    lines += [" ".join(facts["palette"][n : n + 8]) for n in range(0, len(header.entries), 8)]
    return Product({}, facts, lines)


def sweep(file: File, options: CompressOptions, *, plot: bool) -> Product:
    points, pictures = [], []
    for point, result in Quantizer.of(file, options).sweep():
        points.append(point)
        if plot:
            from imgquant.plots import thumbnail

            pictures.append(thumbnail(result))
    files = {}
    if plot:
        from imgquant.plots import plot_sweep

        files["png"] = plot_sweep(points, pictures)
    lines = [
        f"{result.width}x{result.height}",
        f"{'colors':>6} {'PSNR':>9} {'PNG':>11} {'.iqz':>11}",
    ]
    lines += [
        f"{p.colors:6} {_quality(p.psnr):>9} {p.png_bytes:11,} {p.iqz_bytes:11,}" for p in points
    ]
    return Product(files, {"points": [point._asdict() for point in points]}, lines, result.notes)


def segment(
    file: File, options: SegmentOptions, *, formats: Sequence[str], shared: "Thresholds | None",
    masks: bool, tint: bool, raw_labels: bool, plot: bool,
) -> Product:  # fmt: skip
    from imgquant.imaging.classes import tints
    from imgquant.pipeline.segmenting import measure, segment_image

    image = measure(file, options)
    result = segment_image(image, options, shared)
    if tint:
        result.entries[: result.classes, :3] = tints(result.classes)
        result = replace(result, appearance=Appearance(density=result.appearance.density))
    encoder = Encoder(result)
    files = {
        kind: encode_levels(result.labels, result.appearance, kind) if raw_labels else encoder[kind]
        for kind in formats
    }
    for label in range(result.classes if masks else 0):
        inside = (result.labels == label).view(np.uint8)
        files[f"mask{label}"] = png.encode_gray_png(inside, 1, result.appearance)
    if plot:
        from imgquant.plots import plot_segmentation

        files["plot"] = plot_segmentation(image, result)
    facts = {
        "classes": result.classes,
        "means": [
            mean.tolist() if count else None
            for mean, count in zip(result.means, result.counts, strict=True)
        ],
        "counts": result.counts.tolist(),
        "shares": result.shares.tolist(),
        "sse": result.sse,
        "exact": result.exact,
    }
    if result.thresholds is not None:
        facts["thresholds"] = [
            int(cut) if float(cut).is_integer() and abs(cut) < 2**63 else cut
            for cut in result.thresholds
        ]
    return Product(files, facts, _class_lines(result), result.notes, result.trace)


def _class_lines(result: Segmentation) -> list[str]:
    lines = [counted(result.classes, "class", "classes") + (", optimal" if result.exact else "")]
    if result.thresholds and len(result.thresholds) < 8:
        lines[0] += f", split at {', '.join(f'{cut:.7g}' for cut in result.thresholds)}"
    for label, (mean, share) in enumerate(zip(result.means, result.shares, strict=True)):
        span = ""
        if result.ranges and (ends := result.ranges[label]):
            span = f"{ends[0]:.7g} to {ends[1]:.7g}, "
        lines.append(
            f"{label}: {span}mean {_numbers(mean)}, {share:.1%}" if share else f"{label}: empty"
        )
    if result.colors > result.classes:
        left_out = result.labels.size - int(result.counts.sum())
        lines.append(
            f"{result.classes}: {counted(left_out, 'pixel')} left out as transparent or not finite"
        )
    return lines


def cluster(
    file: File, options: ClusterOptions, *, formats: Sequence[str],
    columns: Sequence[str] | None, variable: str | None, plot: bool,
) -> Product:  # fmt: skip
    from imgquant.formats.tables.points import encode_labels, read_points

    table = read_points(file, columns, variable)
    result = api.kmeans(table.points, **vars(options))
    files = {kind: encode_labels(result.labels, kind) for kind in formats}
    if plot:
        from imgquant.plots import plot_clusters

        files["plot"] = plot_clusters(table, result, options.standardize)
    facts = {
        "centers": result.centers.tolist(),
        "sizes": result.sizes.tolist(),
        "sse": result.sse,
        "iterations": result.iterations,
        "columns": table.used,
        "left_out": table.left_out,
    }
    lines = [
        f"{counted(len(table.points), 'point')}, {counted(len(result.sizes), 'cluster')}, "
        f"squared error {result.sse:.9g}",
        f"columns used: {', '.join(table.used)}",
    ]
    lines += [f"left out as text: {', '.join(table.left_out)}"] * bool(table.left_out)
    for label, (center, size) in enumerate(zip(result.centers, result.sizes, strict=True)):
        lines.append(f"{label}: {counted(size, 'point')} around {_numbers(center, 9)}")
    return Product(files, facts, lines, trace=result.trace)


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def _image_facts(image: "Indexed | Iqz") -> dict[str, Any]:
    codes = hex_codes(image.entries, image.appearance)
    return {"width": image.width, "height": image.height, "colors": len(codes), "palette": codes}


def _quality(psnr: float | None) -> str:
    return "lossless" if psnr is None else f"{psnr:.2f} dB"


def _numbers(values: Any, digits: int = 6) -> str:
    text = ", ".join(f"{value:.{digits}g}" for value in np.atleast_1d(values))
    return f"({text})" if np.ndim(values) else text
