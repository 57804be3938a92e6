"""Indices as PNG's pixel stream: rows that are packed, filtered and deflated."""

import zlib
from typing import NamedTuple

import deflate
import numpy as np
from PIL import Image

from imgquant.errors import InputError
from imgquant.formats.png.filters import FILTERS, NONE, UP, filter_up
from imgquant.model import Bytes, CompressionLevel
from imgquant.pixels.arrays import strips

# Levels of libdeflate. The slowest takes about a second for each four megabytes.
USUAL_LEVEL, SPARSE_LEVEL, HUGE_LEVEL, BEST_LEVEL = LEVELS = 7, 9, 10, 12
HUGE_BYTES = 1 << 23  # from here on, that is too long
TINY_BYTES = 1 << 14  # up to here, any level may win
SPARSE = 0.05  # bytes per pixel, typical of screenshots and charts
SAMPLES, SAMPLE_BYTES = 4, 1 << 13  # the bands by which a filter is chosen. One alone may mislead.
DENSE = 0.15  # bytes per pixel. With fewer, matches count that are too far for a sample to show.


class Rows(NamedTuple):
    """A pixel stream."""

    stream: bytes
    depth: int
    plain: bool = True  # at the depth that was asked for, and under one filter: none, or up


def bit_depth(colors: int) -> int:
    """The fewest bits per index that PNG allows for so many colors."""
    return next(depth for depth in (1, 2, 4, 8) if colors <= 1 << depth)


def pack_rows(indices: Bytes, depth: int, margin: int = 0) -> Bytes:
    """Indices packed from the high bits down, each row in whole bytes after `margin` zeros."""
    height, width = indices.shape
    per_byte = 8 // depth
    lines = np.zeros((height, margin + -(-width // per_byte)), np.uint8)
    for rows in strips(indices.shape):
        for place in range(per_byte):
            column = indices[rows, place::per_byte]
            factor = np.uint8(1 << (8 - depth * (place + 1)))
            lines[rows, margin : margin + column.shape[1]] |= column * factor
    return lines


def compress_rows(
    indices: Bytes, depth: int, compression: CompressionLevel = CompressionLevel.DEFAULT
) -> bytes:
    """The zlib stream of PNG's scanlines: per row a filter byte, then the packed indices."""
    lines = pack_rows(indices, depth, margin=1)
    if depth == 8 and _is_ramp(lines):
        filter_up(lines)
    if compression > CompressionLevel.DEFAULT:
        return deflate_slowly(lines, compression)
    stream = _deflate(lines, USUAL_LEVEL)
    if len(stream) < SPARSE * indices.size:  # long matches: a deeper search is cheap, and pays
        stream = min(stream, _deflate(lines, SPARSE_LEVEL), key=len)
    return stream


def _is_ramp(lines: Bytes) -> bool:
    """Whether differences from the line above pay, as in a gray photograph."""
    count = max(2, SAMPLE_BYTES // lines.shape[1])
    if len(lines) <= SAMPLES * count:
        return False
    tops = 1 + (np.arange(SAMPLES) * 2 + 1) * (len(lines) - count) // (2 * SAMPLES)
    some = (tops[:, None] + np.arange(count)).ravel()
    plain, up = (len(_deflate(each, 3)) for each in (lines[some], lines[some] - lines[some - 1]))
    return up < 0.97 * plain and plain > DENSE * len(some) * lines.shape[1]


def usual_size(lines: Bytes) -> int:
    """How many bytes lines take at the usual level."""
    return len(_deflate(lines, USUAL_LEVEL))


def deflate_slowly(lines: Bytes, compression: CompressionLevel) -> bytes:
    """Lines in as few bytes as there is time for."""
    if lines.size < TINY_BYTES:
        return min((_deflate(lines, level) for level in LEVELS), key=len)
    affordable = compression == CompressionLevel.BEST and lines.size < HUGE_BYTES
    return _deflate(lines, BEST_LEVEL if affordable else HUGE_LEVEL)


def _deflate(data: Bytes | bytes, level: int) -> bytes:
    return bytes(deflate.zlib_compress(data, level))


def expand_rows(stream: bytes, height: int, width: int, depth: int, plain: bool = True) -> Bytes:
    """The indices in a pixel stream. Unless it is `plain`, each row may have any filter."""
    row_bytes = -(-width // (8 // depth))
    size = height * (1 + row_bytes)
    if len(data := inflate(stream, size)) != size:
        raise InputError("its compressed rows end early")
    lines = np.frombuffer(data, np.uint8).reshape(height, -1)
    filters, packed = lines[:, 0], lines[:, 1:]
    if (filters == UP).all():
        packed = np.cumsum(packed, axis=0, dtype=np.uint8)
    elif (filters != NONE).any():
        if plain or filters.max() >= FILTERS:
            raise InputError("its rows have an unknown filter")
        packed = np.asarray(Image.frombytes("L", (row_bytes, height), stream, "zip", "L"))
    return unpack_rows(packed, width, depth)


def unpack_rows(packed: Bytes, width: int, depth: int) -> Bytes:
    """The indices that `pack_rows` packed."""
    per_byte = 8 // depth
    indices = np.empty((len(packed), width), np.uint8)
    for place in range(per_byte):
        column = indices[:, place::per_byte]
        shifted = packed[:, : column.shape[1]] >> (8 - depth * (place + 1))
        column[:] = shifted & ((1 << depth) - 1)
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
