"""The file around the coded indices: a header, named sections, and a checksum."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, NamedTuple

import numpy as np

from imgquant.errors import InputError, check_size, too_large
from imgquant.formats.iqz import frames
from imgquant.formats.iqz.methods import METHODS, decode_indices, smallest
from imgquant.formats.png.chunks import COLOR_CHUNKS
from imgquant.formats.png.encode import compress_profile, palette_chunks
from imgquant.formats.png.rows import inflate
from imgquant.formats.png.streams import PngStreams
from imgquant.formats.signatures import IQZ
from imgquant.model import MAX_PROFILE_BYTES, Appearance, Bytes, CompressionLevel, Indexed, Timing
from imgquant.pixels.arrays import stack_frames

VERSION = 1
HEADER = struct.Struct(">4sBBII")  # magic, version, method, width, height
SECTION = struct.Struct(">4sI")  # name, length
DENSITY = struct.Struct(">II")
FIXED_LENGTHS = COLOR_CHUNKS | {b"pHYs": DENSITY.size}
# These empty sections record the compression level, so that `decompress` can write the same PNG,
# byte for byte, as `compress` did.
LEVEL_SECTIONS = {CompressionLevel.HIGH: b"slow", CompressionLevel.BEST: b"best"}


class Header(NamedTuple):
    version: int
    method: int
    width: int
    height: int


class Iqz(NamedTuple):
    """A verified file whose indices are still coded."""

    version: int
    method: int
    width: int
    height: int
    entries: Bytes
    appearance: Appearance
    compression: CompressionLevel
    data: bytes
    more: list[frames.Patch]  # the frames after the first
    timing: Timing | None

    @property
    def frame_count(self) -> int:
        return 1 + len(self.more)

    @property
    def sizes(self) -> list[int]:
        """The number of pixels in each frame."""
        whole = self.width * self.height
        return [whole, *(whole if self.timing else each.width * each.height for each in self.more)]

    def decode(self) -> Indexed:
        indices = stack_frames(self.each_frame(), self.frame_count)
        return Indexed(indices, self.entries, self.appearance, self.compression, self.timing)

    def each_frame(self) -> Iterator[Bytes]:
        """The indices of each frame in turn."""
        colors = len(self.entries)
        with _as_damage():
            first = decode_indices(
                self.method, self.data, self.height, self.width, colors, bool(self.more)
            )
            yield first
            yield from frames.decode_more(first, self.more, colors, self.timing is not None)


def encode_iqz(image: Indexed, streams: PngStreams) -> bytes:
    """The bytes of an .iqz file, coded by whichever method makes it smallest."""
    method, data = smallest(
        image.frames[0], image.colors, lambda: streams.first, image.compression, image.pixels
    )
    appearance = image.appearance
    sections = [*palette_chunks(image.entries), *appearance.chunks]
    if appearance.profile:
        sections.append((b"iCCP", compress_profile(appearance.profile)))
    if appearance.density:
        sections.append((b"pHYs", DENSITY.pack(*appearance.density)))
    if image.compression:
        sections.append((LEVEL_SECTIONS[image.compression], b""))
    sections.append((b"DATA", data))
    if len(image.frames) > 1:
        sections.append((b"MORE", frames.encode_more(image, streams)))
        if image.timing:
            sections.append((b"TIME", frames.encode_time(image.timing)))
    header = HEADER.pack(IQZ, VERSION, method, image.width, image.height)
    body = header + b"".join(SECTION.pack(name, len(data)) + data for name, data in sections)
    return body + zlib.crc32(body).to_bytes(4)


def read_header(stream: BinaryIO) -> Header:
    """Parse the header. The file's checksum is not verified yet."""
    stream.seek(0)
    header = stream.read(HEADER.size)
    if not header.startswith(IQZ):
        raise InputError("it is not an .iqz file")
    if len(header) < HEADER.size:
        raise _damaged("it is cut short")
    _, version, method, width, height = HEADER.unpack(header)
    if version > VERSION:
        raise _too_new(f"format version {version}")
    return Header(version, method, width, height)


def read_iqz(stream: BinaryIO, max_pixels: int) -> Iqz:
    """Verify a file's size and checksum, and parse everything but the coded indices."""
    version, method, width, height = fields = read_header(stream)
    check_size(width, height, max_pixels)
    header, rest = HEADER.pack(IQZ, *fields), stream.read()
    if not version or zlib.crc32(rest[:-4], zlib.crc32(header)).to_bytes(4) != rest[-4:]:
        raise _damaged("its checksum is wrong, so it was changed or cut short")
    sections = _sections(rest[:-4])
    with _as_damage():
        more = frames.parse_more(sections.get(b"MORE", b""))
        timing = (
            frames.parse_time(sections[b"TIME"], 1 + len(more)) if b"TIME" in sections else None
        )
    for each in (method, *(patch.method for patch in more)):
        if each not in METHODS:
            raise _too_new(f"coding method {each}")
    entries = _entries(sections.get(b"PLTE", b""), sections.get(b"tRNS", b""))
    compression = next(
        (compression for compression, name in LEVEL_SECTIONS.items() if name in sections),
        CompressionLevel.DEFAULT,
    )
    file = Iqz(
        *fields, entries, _appearance(sections), compression, sections[b"DATA"], more, timing
    )
    if sum(file.sizes) > max_pixels:
        raise too_large(f"the total of its {len(file.sizes):,} frames", max_pixels)
    return file


def _sections(body: bytes) -> dict[bytes, bytes]:
    sections: dict[bytes, bytes] = {}
    end = 0
    while end + SECTION.size <= len(body):
        name, length = SECTION.unpack_from(body, end)
        end += SECTION.size + length
        if name in sections or FIXED_LENGTHS.get(name, length) != length:
            raise _damaged("a section is repeated or has the wrong length")
        if not name[:1].islower() and name not in (b"PLTE", b"DATA", b"MORE", b"TIME"):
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
    with _as_damage():
        profile = inflate(sections[b"iCCP"], MAX_PROFILE_BYTES) if b"iCCP" in sections else None
    chunks = tuple((name, sections[name]) for name in COLOR_CHUNKS if name in sections)
    return Appearance(
        profile, chunks, DENSITY.unpack(sections[b"pHYs"]) if b"pHYs" in sections else None
    )


@contextmanager
def _as_damage() -> Iterator[None]:
    """Report any `InputError` raised inside as a damaged file."""
    try:
        yield
    except InputError as error:
        raise _damaged(str(error)) from None


def _damaged(cause: str) -> InputError:
    return InputError(f"it is a damaged .iqz file: {cause}")


def _too_new(what: str) -> InputError:
    return InputError(f"it has {what}, which needs a newer imgquant than this one")
