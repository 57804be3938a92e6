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
XMP, HEX_EXIF = b"XML:com.adobe.xmp", b"Raw profile type exif"  # keywords of text chunks
XMP_ORIENTATION = re.compile(rb"(tiff:Orientation(?:=[\"']|>))[2-8]")
EXIF_START = b"Exif\0\0"
ORIENTATION = 0x0112  # the tag's number, in EXIF and in TIFF
GEOMETRY = (b"sCAL", b"sTER")  # these depend on the picture's size, and not on its colors
SHORT = 3  # the type of its value
MAX_TEXT_BYTES = 1 << 26  # of the text that we look into


def is_metadata(name: bytes) -> bool:
    """Whether a chunk is optional, and safe to copy when the pixels change. Its name tells."""
    return name[:1].islower() and (name[3:].islower() or name in GEOMETRY) and name != b"pHYs"


def metadata_of(chunks: Sequence[Chunk], turned: bool) -> Metadata:
    """The chunks that stay true of a file's picture, which is upright now if it was `turned`."""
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
    """Only the one value changes, since makers' notes break when anything moves."""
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
        pass  # it is broken from here on, and nobody finds an orientation there
    return bytes(changed)


def _text(name: bytes, data: bytes, wanted: bytes) -> bytes:
    """A text chunk's text if it has the wanted keyword; otherwise nothing."""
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
    """ImageMagick's form: an empty line, a name, a length, and lines of hex digits."""
    try:
        return bytes.fromhex(text.split(b"\n", 3)[-1].decode())
    except ValueError:
        return b""
