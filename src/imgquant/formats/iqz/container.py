"""The file around the coded indices: a header, named sections, and a checksum."""

import struct
import zlib
from typing import BinaryIO, NamedTuple

import numpy as np

from imgquant.errors import InputError, check_size
from imgquant.formats import png
from imgquant.formats.iqz import context
from imgquant.formats.signatures import IQZ
from imgquant.model import MAX_PROFILE_BYTES, Appearance, Bytes, Indexed

VERSION = 1
DEFLATE, CONTEXT = 0, 1
METHODS = {DEFLATE: "deflate", CONTEXT: "context"}
HEADER = struct.Struct(">4sBBII")  # magic, version, method, width, height
SECTION = struct.Struct(">4sI")  # name, length
DENSITY = struct.Struct(">II")
FIXED_LENGTHS = png.COLOR_CHUNKS | {b"pHYs": DENSITY.size}


class Iqz(NamedTuple):
    """A verified file whose indices are still coded."""

    version: int
    method: int
    width: int
    height: int
    entries: Bytes
    appearance: Appearance
    data: bytes

    def decode(self) -> Indexed:
        colors = len(self.entries)
        try:
            if self.method == CONTEXT:
                indices = context.decode(self.data, self.height, self.width, colors)
            else:
                indices = png.expand_rows(self.data, self.height, self.width, png.bit_depth(colors))
            if indices.max() >= colors:
                raise InputError("an index lies outside the palette")
        except InputError as error:
            raise _damaged(str(error)) from None
        return Indexed(indices, self.entries, self.appearance)


def encode_iqz(image: Indexed, deflated: bytes) -> bytes:
    """The file, by the method that makes it smaller. `deflated` is the PNG's pixel stream."""
    modelled = context.encode(image.indices, image.colors, to_beat=len(deflated))
    appearance = image.appearance
    sections = [*png.palette_chunks(image.entries), *appearance.chunks]
    if appearance.profile:
        sections.append((b"iCCP", png.compress_profile(appearance.profile)))
    if appearance.density:
        sections.append((b"pHYs", DENSITY.pack(*appearance.density)))
    sections.append((b"DATA", modelled or deflated))
    header = HEADER.pack(IQZ, VERSION, CONTEXT if modelled else DEFLATE, image.width, image.height)
    body = header + b"".join(SECTION.pack(name, len(data)) + data for name, data in sections)
    return body + zlib.crc32(body).to_bytes(4)


def read_iqz(stream: BinaryIO, max_pixels: int) -> Iqz:
    """Check a file from its header on, and parse all but the indices."""
    stream.seek(0)
    header = stream.read(HEADER.size)
    if not header.startswith(IQZ):
        raise InputError("it is not an .iqz file")
    if len(header) < HEADER.size:
        raise _damaged("it is cut short")
    _, version, method, width, height = HEADER.unpack(header)
    if version > VERSION:
        raise _too_new(f"format version {version}")
    check_size(width, height, max_pixels)
    rest = stream.read()
    if not version or zlib.crc32(rest[:-4], zlib.crc32(header)).to_bytes(4) != rest[-4:]:
        raise _damaged("its checksum is wrong, so it was changed or cut short")
    if method not in METHODS:
        raise _too_new(f"coding method {method}")
    sections = _sections(rest[:-4])
    entries = _entries(sections.get(b"PLTE", b""), sections.get(b"tRNS", b""))
    return Iqz(version, method, width, height, entries, _appearance(sections), sections[b"DATA"])


def _sections(body: bytes) -> dict[bytes, bytes]:
    sections: dict[bytes, bytes] = {}
    end = 0
    while end + SECTION.size <= len(body):
        name, length = SECTION.unpack_from(body, end)
        end += SECTION.size + length
        if name in sections or FIXED_LENGTHS.get(name, length) != length:
            raise _damaged("a section is repeated or has the wrong length")
        if not name[:1].islower() and name not in (b"PLTE", b"DATA"):
            raise _too_new(f"a section {name.decode('latin-1')!a}")
        sections[name] = body[end - length : end]
    if end != len(body) or b"DATA" not in sections:
        raise _damaged("its sections do not add up")
    return sections


def _entries(colors: bytes, alphas: bytes) -> Bytes:
    count = len(colors) // 3
    if len(colors) % 3 or not 1 <= count <= 256 or len(alphas) > count:
        raise _damaged("its palette has the wrong length")
    rgb = np.frombuffer(colors, np.uint8).reshape(count, 3)
    return np.column_stack([rgb, np.frombuffer(alphas.ljust(count, b"\xff"), np.uint8)])


def _appearance(sections: dict[bytes, bytes]) -> Appearance:
    try:
        profile = png.inflate(sections[b"iCCP"], MAX_PROFILE_BYTES) if b"iCCP" in sections else None
    except InputError as error:
        raise _damaged(str(error)) from None
    chunks = tuple((name, sections[name]) for name in png.COLOR_CHUNKS if name in sections)
    return Appearance(
        profile, chunks, DENSITY.unpack(sections[b"pHYs"]) if b"pHYs" in sections else None
    )


def _damaged(cause: str) -> InputError:
    return InputError(f"it is a damaged .iqz file: {cause}")


def _too_new(what: str) -> InputError:
    return InputError(f"it has {what}, which needs a newer imgquant than this one")
