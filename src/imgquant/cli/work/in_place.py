"""`imgquant compress --in-place`: when a file is replaced, and what it keeps."""

import os
from dataclasses import replace

import numpy as np

from imgquant.cli.batch.task import Input, Product
from imgquant.cli.work.common import image_facts, opened
from imgquant.cli.work.compressing import Compressing, product_of
from imgquant.errors import UnmetTargetError, option
from imgquant.files import Piped, reading
from imgquant.formats import signatures
from imgquant.formats.images.frames import Frames
from imgquant.formats.images.pictures import as_indexed, as_picture
from imgquant.formats.png.chunks import APPLE_VARIANT, is_apple_variant
from imgquant.formats.registry import IN_PLACE_FORMATS, format_of, load
from imgquant.formats.replacing import Original
from imgquant.model import Indexed, Samples
from imgquant.pixels.rgba import without_hidden_colors
from imgquant.quantization.color_stats import ColorStats, count_colors
from imgquant.quantization.palette_fitting import fit_palette
from imgquant.quantization.pipeline import quantize_frames
from imgquant.quantization.preparing import find_spans, prepare


def replace_input(work: Compressing, strip: bool, source: Input) -> Product:
    """The file that is to stand in an input's place: its result or, if that is no gain, itself.

    An input that must not be quantized is *skipped*. One that need not be is *kept*, which still
    strips its metadata if that was asked for.
    """
    (format,) = source.formats
    with reading(source.file) as stream:
        head = stream.read(signatures.HEAD_BYTES)
        if (signatures.identify(head) or format).lower() != format:
            kinds = " and ".join(map(str.upper, IN_PLACE_FORMATS))
            return Product(skip=f"{option('in_place')} replaces only {kinds} files")
        if is_apple_variant(head):
            return Product(skip=APPLE_VARIANT)
        data = head + stream.read()
    name = str(source.file)
    source = source._replace(file=Piped(data, name))
    work = work._replace(settings=replace(work.settings, formats=source.formats))
    with opened(source, work.reading) as frames:
        original: Original = load(str(format_of(format).inspector))(data, os.path.realpath(name))
        if original.untouchable:
            return Product(skip=original.untouchable)
        kept = original.stripped if strip else data

        def keep(reason: str) -> Product:
            return _kept(frames, {format: kept}, len(data), reason)

        if reason := _would_lose(original, strip) or _too_deep(frames):
            return Product(skip=reason) if kept == data else keep(reason)
        may_stay = _may_stay(frames, work, len(kept))
        if may_stay and (reason := _needs_no_run(frames, work, original)):
            return keep(reason)
        metadata = original.stripped_metadata if strip else original.metadata
        try:
            result = quantize_frames(frames, work.settings, work.spans, metadata)
        except UnmetTargetError as error:
            if not may_stay:
                raise
            return keep(error.template)  # The original meets any quality or PSNR.
        product = product_of(result, frames, work, source)
        # A given palette is applied whatever the size, since the user wants those very colors.
        may_grow = work.settings.palette is not None and not work.settings.has_target
        if may_stay and not may_grow and len(product.files[format]) >= len(kept):
            return keep("its result is no smaller")
        return product


def _would_lose(original: Original, strip: bool) -> str | None:
    """Why new pixels would cost the file something that is more than its look."""
    if original.hidden_picture:
        return f"it has {original.hidden_picture}, which would be lost"
    if original.bound_metadata and not strip:
        way_out = f"{option('strip', True)} allows that"
        return f"it has {original.bound_metadata}, which would be lost; {way_out}"
    return None


def _too_deep(frames: Frames) -> str | None:
    """Why 8 bits would destroy data that is more than a picture."""
    if not frames.reader.deep:
        return None
    if any(frames.each(lambda frame: isinstance(frame.content, Samples) and frame.content.gray)):
        return "it is gray and deeper than 8 bits, so its values may be measurements"
    if any(span.stretched for span in find_spans(frames).values()):
        return "its values would be stretched for good"
    return None


def _may_stay(frames: Frames, work: Compressing, size: int) -> bool:
    """Whether the original, of this size, meets every option except the number of colors."""
    settings = work.settings
    if (settings.max_bytes and size > settings.max_bytes) or _is_altered(frames, work):
        return False
    if not _restricts_colors(work):
        return True
    stats = _color_stats(frames, work)
    entries = without_hidden_colors(fit_palette(stats, settings).entries)
    return bool(np.isin(stats.histogram.values, entries).all())


def _needs_no_run(frames: Frames, work: Compressing, original: Original) -> str | None:
    """Why an original that may stay is not even worth a try."""
    settings = work.settings
    if settings.has_target and original.is_ours:
        reason = "imgquant wrote it, and another run would only degrade it"
    elif original.is_optimized and not (settings.has_target or _restricts_colors(work)):
        reason = f"it is indexed and within {settings.k} colors"
    else:
        return None
    return reason if len(_color_stats(frames, work).histogram.values) <= settings.k else None


def _restricts_colors(work: Compressing) -> bool:
    """Whether the user has said which colors the picture may have."""
    return work.settings.palette is not None or work.settings.bits is not None


def _is_altered(frames: Frames, work: Compressing) -> bool:
    """Whether options such as a background, a size or a frame rate change the picture."""
    settings = work.settings
    if len(frames) < frames.reader.count:
        return True
    if not (settings.background or settings.resize or settings.alpha_threshold):
        return False
    pairs = zip(frames.each(as_picture), prepare(frames, settings, work.spans), strict=True)
    return any(not np.array_equal(before.pixels, after.pixels) for before, after in pairs)


def _color_stats(frames: Frames, work: Compressing) -> ColorStats:
    return count_colors(prepare(frames, work.settings, work.spans), frames, work.settings)


def _kept(frames: Frames, files: dict[str, bytes], input_bytes: int, reason: str) -> Product:
    image = next(frames.each(lambda frame: as_indexed(frame) or as_picture(frame)))
    if isinstance(image, Indexed):
        facts = image_facts(image)
    else:
        facts = {"width": image.pixels.shape[1], "height": image.pixels.shape[0]}
    facts |= {"mse": 0.0, "psnr": None, "lossless": True, "input_bytes": input_bytes}
    return Product(files=files, facts=facts | {"reason": reason}, lines=[f"kept, since {reason}"])
