"""A PNG file as a sequence of named, checksummed chunks."""

import os
import struct
from collections.abc import Iterable
from typing import BinaryIO, NamedTuple

import deflate

from imgquant.errors import InputError
from imgquant.formats.signatures import PNG

# The chunks that say what the stored colors mean, and their lengths.
COLOR_CHUNKS = {b"gAMA": 4, b"cHRM": 32, b"sRGB": 1, b"cICP": 4, b"mDCV": 24, b"cLLI": 8}
APPLE_VARIANT = "it is Apple's CgBI variant of PNG, which only Apple's tools can convert back"
# At the usual chunk size this allows 8 GB of pixels. A file with more would only waste our time.
MAX_CHUNKS = 1_000_000

Chunk = tuple[bytes, bytes]  # name, data


class Place(NamedTuple):
    """Where a chunk's data lies in its file."""

    name: bytes
    start: int
    length: int


def places(stream: BinaryIO) -> list[Place]:
    """The location of every chunk up to IEND. Their data is not read."""
    stream.seek(0)
    if is_apple_variant(stream.read(16)):
        raise InputError(APPLE_VARIANT)
    size = stream.seek(0, os.SEEK_END)
    found: list[Place] = []
    start = len(PNG) + 8
    while not found or found[-1].name != b"IEND":
        if start + 4 > size:
            raise damaged("the file is cut short")
        if len(found) == MAX_CHUNKS:
            raise InputError(f"it has more than {MAX_CHUNKS:,} chunks, which is the limit")
        stream.seek(start - 8)
        length, name = struct.unpack(">I4s", stream.read(8))
        found.append(Place(name, start, length))
        start += length + 12
    if found[0].name != b"IHDR" or not any(place.name == b"IDAT" for place in found):
        raise damaged("its header or its pixels are missing")
    return found


def is_apple_variant(head: bytes) -> bool:
    """Whether a file's first 16 bytes show Xcode's CgBI variant, which is not a valid PNG."""
    return head[12:16] == b"CgBI"


def read_chunk(stream: BinaryIO, place: Place) -> bytes:
    """A chunk's data, after checking its CRC."""
    stream.seek(place.start)
    data = stream.read(place.length)
    if stream.read(4) != _checksum(place.name, data):
        raise damaged("a checksum is wrong")
    return data


def read_chunks(stream: BinaryIO) -> list[Chunk]:
    """Every chunk of a file, after checking its CRC."""
    return [(place.name, read_chunk(stream, place)) for place in places(stream)]


def join_chunks(chunks: Iterable[Chunk]) -> bytes:
    """The file that holds these chunks."""
    parts = [PNG]
    for name, data in chunks:
        parts += [len(data).to_bytes(4), name, data, _checksum(name, data)]
    return b"".join(parts)


def damaged(cause: str) -> InputError:
    return InputError(f"it is a damaged PNG: {cause}")


def _checksum(name: bytes, data: bytes) -> bytes:
    return int(deflate.crc32(data, deflate.crc32(name))).to_bytes(4)
