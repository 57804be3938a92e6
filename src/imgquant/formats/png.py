"""Writing indexed PNG, and the checks that Pillow's reader leaves out."""

import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO

import deflate
import numpy as np

from imgquant.errors import InputError
from imgquant.formats.signatures import PNG
from imgquant.model import Appearance, Bytes, Indexed, strips

COLOR_CHUNKS = {b"gAMA": 4, b"cHRM": 32, b"sRGB": 1, b"cICP": 4}  # and their lengths
GRAY, INDEXED = 0, 3  # color types
CHANNELS = {GRAY: 1, 2: 3, INDEXED: 1, 4: 2, 6: 4}
NONE, UP = 0, 2  # row filters
READ_BYTES = 1 << 20
SAMPLE_BYTES = 1 << 14
SPARSE = 0.05  # bytes per pixel, typical of screenshots and charts


def bit_depth(colors: int) -> int:
    """The fewest bits per index that PNG allows for so many colors."""
    return next(depth for depth in (1, 2, 4, 8) if colors <= 1 << depth)


def compress_rows(indices: Bytes, depth: int) -> bytes:
    """The zlib stream of PNG's scanlines: per row a filter byte, then the packed indices."""
    height, width = indices.shape
    per_byte = 8 // depth
    lines = np.zeros((height, 1 + -(-width // per_byte)), np.uint8)
    for rows in strips(indices.shape):
        for place in range(per_byte):
            column = indices[rows, place::per_byte]
            lines[rows, 1 : 1 + column.shape[1]] |= column * np.uint8(1 << 8 - depth * (place + 1))
    # Differences from the row above pay where the palette is a smooth ramp, as for gray photos.
    if depth == 8 and lines.size > SAMPLE_BYTES * 2:
        count = max(2, SAMPLE_BYTES // width)
        sample = lines[(height - count) // 2 :][:count]
        plain, differences = sample[1:], sample[1:] - sample[:-1]
        if len(deflate.zlib_compress(differences, 3)) < 0.95 * len(deflate.zlib_compress(plain, 3)):
            lines[1:] -= lines[:-1]
            lines[:, 0] = UP
    stream = deflate.zlib_compress(lines, 7)
    if len(stream) < SPARSE * indices.size:  # long matches: a deeper search is cheap, and pays
        stream = min(stream, deflate.zlib_compress(lines, 9), key=len)
    return bytes(stream)


def expand_rows(stream: bytes, height: int, width: int, depth: int) -> Bytes:
    """The indices that `compress_rows` compressed."""
    per_byte = 8 // depth
    size = height * (1 + -(-width // per_byte))
    if len(data := inflate(stream, size)) != size:
        raise InputError("its compressed rows end early")
    lines = np.frombuffer(data, np.uint8).reshape(height, -1)
    filters, packed = lines[:, 0], lines[:, 1:]
    if filters[0] not in (NONE, UP) or (filters != filters[0]).any():
        raise InputError("its rows have an unknown filter")
    if filters[0] == UP:
        packed = np.cumsum(packed, axis=0, dtype=np.uint8)
    indices = np.empty((height, width), np.uint8)
    for place in range(per_byte):
        column = indices[:, place::per_byte]
        column[:] = packed[:, : column.shape[1]] >> 8 - depth * (place + 1) & (1 << depth) - 1
    return indices


def inflate(stream: bytes, most: int) -> bytes:
    """The content of a complete zlib stream, which may be no longer than `most`."""
    inflater = zlib.decompressobj()
    try:
        data = inflater.decompress(stream, most + 1)
        if inflater.eof and len(data) <= most and not inflater.unused_data:
            return data
    except zlib.error:
        pass
    raise InputError("its compressed data is invalid")


def palette_chunks(entries: Bytes) -> list[tuple[bytes, bytes]]:
    """PLTE, and tRNS up to the last entry that is not opaque."""
    alphas = entries[:, 3].tobytes().rstrip(b"\xff")
    return [(b"PLTE", entries[:, :3].tobytes())] + [(b"tRNS", alphas)] * bool(alphas)


def encode_png(image: Indexed, stream: bytes) -> bytes:
    """An indexed PNG around the stream that `compress_rows` made of the image."""
    header = _header(image.indices, bit_depth(image.colors), INDEXED)
    return _file([header, *_tags(image.appearance), *palette_chunks(image.entries)], stream)


def encode_gray_png(levels: Bytes, depth: int, appearance: Appearance) -> bytes:
    """A plain gray PNG, for masks and raw labels. Its levels are data, so no color tag applies."""
    tags = _tags(Appearance(density=appearance.density))
    return _file([_header(levels, depth, GRAY), *tags], compress_rows(levels, depth))


def check_chunks(stream: BinaryIO) -> dict[bytes, bytes]:
    """Verify every checksum up to the end marker, and return the color chunks."""
    return {name: data for name, data in _pieces(stream) if COLOR_CHUNKS.get(name) == len(data)}


def check_rows(stream: BinaryIO) -> None:
    """Verify that the compressed data holds every row."""
    inflater, lacking = zlib.decompressobj(), 0
    for name, data in _pieces(stream):
        if name == b"IHDR":
            width, height, depth, kind = struct.unpack_from(">IIBB", data)
            lacking = height * (1 + -(-width * depth * CHANNELS[kind] // 8))
        while name == b"IDAT" and data and lacking > 0:
            lacking -= len(inflater.decompress(data, READ_BYTES))
            data = inflater.unconsumed_tail
    if lacking > 0 and lacking > len(inflater.flush()):
        raise InputError("it is a damaged PNG: its last rows are missing")


def _pieces(stream: BinaryIO) -> Iterator[tuple[bytes, bytes]]:
    """Each chunk's name and data, a long one in several pieces."""
    stream.seek(len(PNG))
    name = b""
    while name != b"IEND":
        length, name = struct.unpack(">I4s", _read(stream, 8))
        checksum = deflate.crc32(name)
        for start in range(0, length, READ_BYTES):
            data = _read(stream, min(READ_BYTES, length - start))
            checksum = deflate.crc32(data, checksum)
            yield name, data
        if int.from_bytes(_read(stream, 4)) != checksum:
            raise InputError("it is a damaged PNG: a checksum is wrong")


def _read(stream: BinaryIO, size: int) -> bytes:
    if len(data := stream.read(size)) < size:
        raise InputError("it is a damaged PNG: the file is cut short")
    return data


def _header(indices: Bytes, depth: int, kind: int) -> tuple[bytes, bytes]:
    return b"IHDR", struct.pack(">IIBB3x", *indices.shape[::-1], depth, kind)


def _tags(appearance: Appearance) -> list[tuple[bytes, bytes]]:
    tags = list(appearance.chunks)
    if appearance.profile:
        tags.append((b"iCCP", b"ICC\0\0" + compress_profile(appearance.profile)))
    if appearance.density:
        tags.append((b"pHYs", struct.pack(">IIB", *appearance.density, 1)))
    return tags


def compress_profile(profile: bytes) -> bytes:
    """An ICC profile as a zlib stream."""
    return bytes(deflate.zlib_compress(profile, 9))


def _file(chunks: list[tuple[bytes, bytes]], stream: bytes) -> bytes:
    parts = [PNG]
    for name, data in [*chunks, (b"IDAT", stream), (b"IEND", b"")]:
        checksum = deflate.crc32(data, deflate.crc32(name))
        parts += [len(data).to_bytes(4), name, data, checksum.to_bytes(4)]
    return b"".join(parts)
