"""What a PNG holds besides its picture: text, XMP, EXIF, and other programs' chunks."""

import re
import struct
from collections.abc import Iterator, Sequence
from typing import BinaryIO

from imgquant.errors import InputError
from imgquant.formats.png.chunks import Chunk, Place, read_chunk
from imgquant.formats.png.rows import inflate
from imgquant.model import Metadata

TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")
# Text chunks with these keywords can hold an orientation.
XMP = b"XML:com.adobe.xmp"
HEX_EXIF = b"Raw profile type exif"
XMP_ORIENTATION = re.compile(rb"(tiff:Orientation(?:=[\"']|>))[2-8]")
EXIF_START = b"Exif\0\0"
ORIENTATION = 0x0112  # the tag's number, in EXIF and in TIFF
# These chunks are marked unsafe to copy, but depend only on the picture's size and not its colors.
GEOMETRY_CHUNKS = (b"sCAL", b"sTER")
SHORT = 3  # TIFF's 16-bit field type, which the orientation has
MAX_TEXT_BYTES = 1 << 26  # A compressed text that inflates to more than this is not searched.


def is_metadata(name: bytes) -> bool:
    """Whether a chunk is ancillary and safe to copy, as the case of its name's letters tells."""
    return (
        name[:1].islower() and (name[3:].islower() or name in GEOMETRY_CHUNKS) and name != b"pHYs"
    )


def metadata_of(chunks: Sequence[Chunk], turned: bool) -> Metadata:
    """The ancillary chunks to carry over, from before and after the pixels.

    `turned` says that the file's orientation was applied to its pixels. The orientation is then
    reset to upright, and pHYs is dropped, since its axes may have swapped.
    """
    pixels = [name for name, _ in chunks].index(b"IDAT")

    def kept(some: Sequence[Chunk]) -> Iterator[Chunk]:
        for name, data in some:
            if is_metadata(name) or (name == b"pHYs" and not turned):
                yield _upright(name, data) if turned else (name, data)

    return Metadata(tuple(kept(chunks[:pixels])), tuple(kept(chunks[pixels:])))


def orientation_info(stream: BinaryIO, places: Sequence[Place]) -> dict[str, bytes]:
    """The EXIF and XMP, which can give an orientation, as a Pillow image's `info` holds them."""
    info = {}
    for place in places:
        if place.name in (b"eXIf", *TEXT_CHUNKS):
            data = read_chunk(stream, place)
            if place.name == b"eXIf":
                info["exif"] = data
            elif text := _text(place.name, data, XMP):
                info["xmp"] = text
            elif text := _text(place.name, data, HEX_EXIF):
                info.setdefault("exif", _from_hex(text))
    return info


def _upright(name: bytes, data: bytes) -> Chunk:
    """The chunk, with any orientation that it gives set to upright."""
    if name == b"eXIf":
        return name, _upright_exif(data)
    if text := _text(name, data, XMP):
        return b"iTXt", XMP + bytes(5) + XMP_ORIENTATION.sub(rb"\g<1>1", text)
    if exif := _from_hex(_text(name, data, HEX_EXIF)):
        lines = f"\nexif\n{len(exif):8}\n{_upright_exif(exif).hex()}\n"
        return b"tEXt", HEX_EXIF + b"\0" + lines.encode()
    return name, data


def _upright_exif(exif: bytes) -> bytes:
    """Set the orientation to 1 and move nothing, since maker notes break if offsets change."""
    start = len(EXIF_START) if exif.startswith(EXIF_START) else 0
    order = "<" if exif[start : start + 2] == b"II" else ">"
    changed = bytearray(exif)
    try:
        directory = start + struct.unpack_from(f"{order}I", exif, start + 4)[0]
        for field in range(struct.unpack_from(f"{order}H", exif, directory)[0]):
            place = directory + 2 + 12 * field
            if struct.unpack_from(f"{order}H", exif, place)[0] == ORIENTATION:
                struct.pack_into(f"{order}HIHH", changed, place + 2, SHORT, 1, 1, 0)
    except struct.error:
        pass  # The rest of the EXIF is damaged, so no reader will find an orientation in it.
    return bytes(changed)


def _text(name: bytes, data: bytes, wanted: bytes) -> bytes:
    """A text chunk's text if it has the wanted keyword, and otherwise empty bytes."""
    keyword, _, rest = data.partition(b"\0")
    if name not in TEXT_CHUNKS or keyword != wanted:
        return b""
    compressed = name == b"zTXt" or (name == b"iTXt" and rest[:1] == b"\1")
    if name != b"tEXt":
        rest = rest[1:] if name == b"zTXt" else rest[2:].split(b"\0", 2)[-1]
    try:
        return inflate(rest, MAX_TEXT_BYTES) if compressed else rest
    except InputError:
        return b""


def _from_hex(text: bytes) -> bytes:
    """Decode ImageMagick's raw profile: an empty line, a name, a length, and lines of hex."""
    try:
        return bytes.fromhex(text.split(b"\n", 3)[-1].decode())
    except ValueError:
        return b""
