"""What a PNG holds that a new file in its place would lack.

The rule is that what we cannot carry over, we do not replace.
"""

from collections.abc import Sequence

from PIL import Image

from imgquant.formats.marks import PNG_IN_PLACE, PNG_OUTPUT
from imgquant.formats.png.chunks import COLOR_CHUNKS, Chunk, join_chunks
from imgquant.formats.png.metadata import EXIF_START, ORIENTATION, is_metadata

# The chunks that make up the picture, which a new file gets anew.
PICTURE = {b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND", b"acTL", b"fcTL", b"fdAT", b"iCCP", b"pHYs"}
PICTURE |= {*COLOR_CHUNKS, PNG_OUTPUT, PNG_IN_PLACE}
# Hints about the old pixels and the old file, which no longer hold. iDOT is Apple's index.
HINTS = {b"bKGD", b"hIST", b"sBIT", b"sPLT", b"tIME", b"iDOT"}
NINE_PATCH_SUFFIX, NINE_PATCH_CHUNK = ".9.png", b"npTc"


def why_untouchable(name: str, chunks: Sequence[Chunk]) -> str | None:
    """Why not even the metadata of a file may be changed."""
    names = [name for name, _ in chunks]
    if name.lower().endswith(NINE_PATCH_SUFFIX) or NINE_PATCH_CHUNK in names:
        return "it is an Android nine-patch, whose border marks must stay exact"
    for each in names:
        if not each[:1].islower() and each not in PICTURE:
            return f"it has a critical chunk that we do not know, {each.decode('latin-1')!a}"
    return None


def hidden_picture(chunks: Sequence[Chunk]) -> str | None:
    """The picture that a file holds besides the one that we read, if any."""
    names = [name for name, _ in chunks]
    if b"acTL" in names and b"fcTL" in names and names.index(b"IDAT") < names.index(b"fcTL"):
        return "a default image apart from its animation"
    return None


def bound_metadata(chunks: Sequence[Chunk], trailing_bytes: int) -> str | None:
    """Metadata that cannot go with new pixels, such as a signature or an editor's layers."""
    for name, _ in chunks:
        if not (name in PICTURE or name in HINTS or is_metadata(name)):
            return f"a chunk {name.decode('latin-1')!a} that is bound to its pixels"
    return f"{trailing_bytes:,} bytes of data after its end" if trailing_bytes else None


def stripped(chunks: Sequence[Chunk], orientation: int) -> bytes:
    """The file with nothing but its picture, and an orientation if its pixels need one."""
    kept = [chunk for chunk in chunks if chunk[0] in PICTURE]
    if orientation != 1:
        exif = Image.Exif()
        exif[ORIENTATION] = orientation
        kept.insert(1, (b"eXIf", exif.tobytes().removeprefix(EXIF_START)))
    return join_chunks(kept)
