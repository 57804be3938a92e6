"""`imgquant compress --in-place`: when a PNG is replaced, and what it keeps."""

import io
import os
from functools import partial

import numpy as np

from imgquant.cli.batch.work import Input, Product
from imgquant.cli.commands.compress import product_of
from imgquant.cli.images import image_facts, opened
from imgquant.errors import UnmetTargetError, option
from imgquant.files import Piped, reading
from imgquant.formats import signatures
from imgquant.formats.encoder import Encoding
from imgquant.formats.images.frames import Frames
from imgquant.formats.images.pictures import as_indexed, as_picture
from imgquant.formats.images.png import PngReader
from imgquant.formats.marks import PNG_IN_PLACE, PNG_OUTPUT
from imgquant.formats.png import replacing
from imgquant.formats.png.chunks import APPLE_VARIANT, Chunk, is_apple_variant, read_chunks
from imgquant.formats.png.metadata import Metadata, metadata_of
from imgquant.model import Indexed, Samples
from imgquant.quantization.matching import as_seen
from imgquant.quantization.pipeline import Quantizer
from imgquant.quantization.preparing import find_spans
from imgquant.settings import Compression, Fitting, Reading


def replace_png(
    how: Reading, settings: Compression, plot: bool, strip: bool, source: Input
) -> Product:
    """The file that is to stand in a PNG's place: its result or, if that is no gain, itself."""
    with reading(source.file) as stream:
        head = stream.read(signatures.HEAD_BYTES)
        if signatures.identify(head) not in ("PNG", None):
            return Product(skip=f"{option('in_place')} replaces only PNG files")
        if is_apple_variant(head):
            return Product(skip=APPLE_VARIANT)
        data = head + stream.read()
    name = str(source.file)
    source = source._replace(file=Piped(data, name))
    with opened(source, how) as frames:
        assert isinstance(frames.reader, PngReader)
        chunks, orientation = (
            read_chunks(file := io.BytesIO(data)),
            frames.reader.tags().orientation,
        )
        if reason := replacing.why_untouchable(os.path.realpath(name), chunks):
            return Product(skip=reason)
        original = replacing.stripped(chunks, orientation) if strip else data
        keep = partial(_kept, frames, original, len(data))
        if reason := _would_lose(frames, chunks, len(file.read()), strip):
            return Product(skip=reason) if original == data else keep(reason)

        quantizer = Quantizer(frames, settings)
        may_stay = _may_stay(frames, quantizer, len(original))
        if may_stay and (reason := _needs_no_run(frames.reader, quantizer, chunks)):
            return keep(reason)
        metadata = Metadata(mark=PNG_IN_PLACE) if strip else metadata_of(chunks, orientation != 1)
        try:
            encoder = quantizer.run(Encoding(("png",), metadata))
        except UnmetTargetError as error:
            if not may_stay:
                raise
            return keep(error.template)  # the original meets any floor
        may_grow = settings.fitting.given is not None and not settings.targets
        if may_stay and not may_grow and len(encoder["png"]) >= len(original):
            return keep("its result is no smaller")
        first = next(iter(quantizer.scene.pictures)) if plot else None
        return product_of(encoder, settings, source, first)


def _would_lose(
    frames: Frames, chunks: list[Chunk], trailing_bytes: int, strip: bool
) -> str | None:
    """Why new pixels would cost the file something that is more than its look."""
    if picture := replacing.hidden_picture(chunks):
        return f"it has {picture}, which would be lost"
    if not strip and (metadata := replacing.bound_metadata(chunks, trailing_bytes)):
        return f"it has {metadata}, which would be lost; {option('strip', True)} allows that"
    return _too_deep(frames)


def _may_stay(frames: Frames, quantizer: Quantizer, size: int) -> bool:
    """Whether the original, of this size, has all that is asked of it but fewer colors."""
    fitting, targets = quantizer.settings.fitting, quantizer.settings.targets
    if targets and targets.max_bytes and size > targets.max_bytes:
        return False
    if _is_altered(frames, quantizer):
        return False
    return not _limits_colors(fitting) or _has_its_colors(quantizer)


def _needs_no_run(reader: PngReader, quantizer: Quantizer, chunks: list[Chunk]) -> str | None:
    """Why an original that may stay is not even worth a try."""
    fitting, targets = quantizer.settings.fitting, quantizer.settings.targets
    if reader.header.mode != "P" or len(quantizer.scene.census.colors.values) > fitting.k:
        return None
    if not (targets or _limits_colors(fitting)):
        return f"it is indexed and within {fitting.k} colors"
    if targets and any(name in (PNG_OUTPUT, PNG_IN_PLACE) for name, _ in chunks):
        return "imgquant wrote it, and another run would only degrade it"
    return None


def _limits_colors(fitting: Fitting) -> bool:
    """Whether the user has said which colors the picture may have."""
    return fitting.given is not None or fitting.bits is not None


def _too_deep(frames: Frames) -> str | None:
    """Why 8 bits would destroy data that is more than a picture."""
    if not frames.reader.deep:
        return None
    if any(frames.each(lambda frame: isinstance(frame.content, Samples) and frame.content.gray)):
        return "it is gray and deeper than 8 bits, so its values may be measurements"
    if any(span.stretched for span in find_spans(frames).values()):
        return "its values would be stretched for good"
    return None


def _is_altered(frames: Frames, quantizer: Quantizer) -> bool:
    """Whether options such as a background or a new size have changed the picture."""
    preparing = quantizer.settings.preparing
    if not (preparing.background or preparing.resize or preparing.alpha_threshold):
        return False
    pairs = zip(frames.each(as_picture), quantizer.scene.pictures, strict=True)
    return any(not np.array_equal(before.pixels, after.pixels) for before, after in pairs)


def _has_its_colors(quantizer: Quantizer) -> bool:
    """Whether the palette that is asked for holds every color of the picture."""
    palette = quantizer.fit(quantizer.settings.fitting.k, quantizer.style)
    return bool(np.isin(quantizer.scene.census.colors.values, as_seen(palette.entries)).all())


def _kept(frames: Frames, original: bytes, input_bytes: int, reason: str) -> Product:
    image = next(frames.each(lambda frame: as_indexed(frame) or as_picture(frame)))
    if isinstance(image, Indexed):
        facts = image_facts(image)
    else:
        facts = {"width": image.pixels.shape[1], "height": image.pixels.shape[0]}
    facts |= {
        "mse": 0.0,
        "psnr": None,
        "lossless": True,
        "input_bytes": input_bytes,
        "reason": reason,
    }
    return Product({"png": original}, facts, [f"kept, since {reason}"])
