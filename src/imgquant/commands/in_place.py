"""`imgquant compress --in-place`: when a PNG is replaced, and what it keeps."""

import io
from functools import partial

import numpy as np
from PIL import Image

from imgquant.batch.work import Input, Product
from imgquant.commands.compress import product_of
from imgquant.commands.images import image_facts, opened
from imgquant.errors import UnmetTargetError, option
from imgquant.files import Piped, reading
from imgquant.formats import signatures
from imgquant.formats.encoder import Encoding
from imgquant.formats.images.frames import Frames
from imgquant.formats.images.pictures import as_indexed, as_picture
from imgquant.formats.images.png import PngReader
from imgquant.formats.ours import has_our_pixels
from imgquant.formats.png.chunks import Chunk, join_chunks, read_chunks
from imgquant.formats.png.metadata import (
    EXIF_START,
    ORIENTATION,
    Metadata,
    is_metadata,
    metadata_of,
)
from imgquant.imaging.matching import as_seen
from imgquant.model import Indexed, Samples
from imgquant.pipeline.preparing import find_spans
from imgquant.pipeline.quantizing import Quantizer
from imgquant.settings import Compression, Fitting, Reading


def replace_png(
    how: Reading, settings: Compression, plot: bool, strip: bool, source: Input
) -> Product:
    """The file that is to stand in a PNG's place: its result or, if that is no gain, itself."""
    with reading(source.file) as stream:
        if signatures.identify(stream.read(signatures.HEAD_BYTES)) not in ("PNG", None):
            return Product(skip=f"{option('in_place')} replaces only PNG files")
        stream.seek(0)
        data = stream.read()
    source = source._replace(file=Piped(data, str(source.file)))
    with opened(source, how) as frames:
        if reason := _too_deep(frames):
            return Product(skip=reason)
        assert isinstance(frames.reader, PngReader)
        chunks, orientation = read_chunks(io.BytesIO(data)), frames.reader.tags().orientation
        original = _stripped(chunks, orientation) if strip else data
        metadata = Metadata() if strip else metadata_of(chunks, turned=orientation != 1)
        keep = partial(_kept, frames, original, len(data))
        quantizer = Quantizer(frames, settings)
        may_stay = _may_stay(frames, quantizer, len(original))
        if may_stay and (reason := _needs_no_run(frames.reader, quantizer, chunks)):
            return keep(reason)
        try:
            encoder = quantizer.run(Encoding(("png",), metadata))
        except UnmetTargetError as error:
            if not may_stay:
                raise
            return keep(error.template)  # the original meets any floor
        if may_stay and settings.targets and len(encoder["png"]) >= len(original):
            return keep("its result is no smaller")
        first = next(iter(quantizer.scene.pictures)) if plot else None
        return product_of(encoder, settings, source, first)


def _may_stay(frames: Frames, quantizer: Quantizer, size: int) -> bool:
    """Whether the original, of this size, has all that is asked of it but fewer colors."""
    fitting, targets = quantizer.settings.fitting, quantizer.settings.targets
    if targets and targets.max_bytes and size > targets.max_bytes:
        return False
    if _is_altered(frames, quantizer):
        return False
    return not _names_colors(fitting) or _has_its_colors(quantizer)


def _needs_no_run(reader: PngReader, quantizer: Quantizer, chunks: list[Chunk]) -> str | None:
    """Why an original that may stay is not even worth a try."""
    fitting, targets = quantizer.settings.fitting, quantizer.settings.targets
    if reader.header.mode != "P" or len(quantizer.scene.census.colors.values) > fitting.k:
        return None
    if not (targets or _names_colors(fitting)):
        return f"it is indexed and within {fitting.k} colors"
    if targets and has_our_pixels(chunks):
        return "imgquant wrote it, and another run would only degrade it"
    return None


def _names_colors(fitting: Fitting) -> bool:
    """Whether the user has a say in which colors the palette holds."""
    return fitting.given is not None or bool(fitting.keep or fitting.bits)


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
    if not (
        preparing.background or preparing.resize or preparing.alpha_threshold or preparing.ends
    ):
        return False
    pairs = zip(frames.each(as_picture), quantizer.scene.pictures, strict=True)
    return any(not np.array_equal(before.pixels, after.pixels) for before, after in pairs)


def _has_its_colors(quantizer: Quantizer) -> bool:
    """Whether the palette that is asked for holds every color of the picture."""
    palette = quantizer.fit(quantizer.settings.fitting.k, quantizer.style)
    return bool(np.isin(quantizer.scene.census.colors.values, as_seen(palette.entries)).all())


def _stripped(chunks: list[Chunk], orientation: int) -> bytes:
    """The file without its metadata, save for an orientation that its pixels need."""
    kept = [chunk for chunk in chunks if not is_metadata(chunk[0])]
    if orientation != 1:
        exif = Image.Exif()
        exif[ORIENTATION] = orientation
        kept.insert(1, (b"eXIf", exif.tobytes().removeprefix(EXIF_START)))
    return join_chunks(kept)


def _kept(frames: Frames, original: bytes, input_bytes: int, reason: str) -> Product:
    image = next(frames.each(lambda frame: as_indexed(frame) or as_picture(frame)))
    if isinstance(image, Indexed):
        facts = image_facts(image)
    else:
        facts = {"width": image.pixels.shape[1], "height": image.pixels.shape[0]}
    facts |= {"mse": 0.0, "psnr": None, "input_bytes": input_bytes, "reason": reason}
    return Product({"png": original}, facts, [f"kept, since {reason}"])
