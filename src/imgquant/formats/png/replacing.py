"""Checks for what would be lost by replacing a PNG in place.

A file that holds something we cannot carry over is not replaced.
"""

import io
from collections.abc import Sequence

from PIL import Image

from imgquant.formats.images.png import PngReader, parse_header
from imgquant.formats.marks import PNG_IN_PLACE, PNG_OUTPUT
from imgquant.formats.png.chunks import COLOR_CHUNKS, Chunk, join_chunks, read_chunks
from imgquant.formats.png.metadata import EXIF_START, ORIENTATION, is_metadata, metadata_of
from imgquant.formats.replacing import Original, trailing_data
from imgquant.model import Metadata
from imgquant.settings import ReadSettings

# These chunks make up the picture, and are written afresh for a new file.
PICTURE_CHUNKS = {
    b"IHDR",
    b"PLTE",
    b"tRNS",
    b"IDAT",
    b"IEND",
    b"acTL",
    b"fcTL",
    b"fdAT",
    b"iCCP",
    b"pHYs",
}
PICTURE_CHUNKS |= {*COLOR_CHUNKS, PNG_OUTPUT, PNG_IN_PLACE}
# These ancillary chunks describe the old pixels or the old file, and can be dropped. iDOT is
# Apple's index into the pixel data.
HINT_CHUNKS = {b"bKGD", b"hIST", b"sBIT", b"sPLT", b"tIME", b"iDOT"}
NINE_PATCH_SUFFIX = ".9.png"
NINE_PATCH_CHUNK = b"npTc"


def inspect_png(data: bytes, name: str) -> Original:
    """Text, XMP, EXIF and the private chunks that are safe to copy are carried over."""
    orientation = PngReader(io.BytesIO(data), ReadSettings()).tags().orientation
    chunks = read_chunks(stream := io.BytesIO(data))
    return Original(
        untouchable=_why_untouchable(name, chunks),
        hidden_picture=_hidden_picture(chunks),
        bound_metadata=_bound_metadata(chunks) or trailing_data(len(stream.read())),
        stripped=_stripped(chunks, orientation),
        metadata=metadata_of(chunks, turned=orientation != 1),
        stripped_metadata=Metadata(),
        is_ours=any(kind in (PNG_OUTPUT, PNG_IN_PLACE) for kind, _ in chunks),
        is_optimized=parse_header(dict(chunks)[b"IHDR"]).mode == "P",
    )


def _why_untouchable(name: str, chunks: Sequence[Chunk]) -> str | None:
    """The reason why not even a file's metadata may be changed, or None if it may."""
    names = [name for name, _ in chunks]
    if name.lower().endswith(NINE_PATCH_SUFFIX) or NINE_PATCH_CHUNK in names:
        return "it is an Android nine-patch, whose border marks must stay exact"
    for each in names:
        if not each[:1].islower() and each not in PICTURE_CHUNKS:
            return f"it has a critical chunk that we do not know, {each.decode('latin-1')!a}"
    return None


def _hidden_picture(chunks: Sequence[Chunk]) -> str | None:
    """Describe any picture that a file holds besides the one that we read."""
    names = [name for name, _ in chunks]
    if b"acTL" in names and b"fcTL" in names and names.index(b"IDAT") < names.index(b"fcTL"):
        return "a default image apart from its animation"
    return None


def _bound_metadata(chunks: Sequence[Chunk]) -> str | None:
    """Describe any data that is unsafe to copy, such as a signature or an editor's layers."""
    for name, _ in chunks:
        if not (name in PICTURE_CHUNKS or name in HINT_CHUNKS or is_metadata(name)):
            return f"a chunk {name.decode('latin-1')!a} that is bound to its pixels"
    return None


def _stripped(chunks: Sequence[Chunk], orientation: int) -> bytes:
    """The file with nothing but its picture, and an orientation if its pixels need one."""
    kept = [chunk for chunk in chunks if chunk[0] in PICTURE_CHUNKS]
    if orientation != 1:
        exif = Image.Exif()
        exif[ORIENTATION] = orientation
        kept.insert(1, (b"eXIf", exif.tobytes().removeprefix(EXIF_START)))
    return join_chunks(kept)
