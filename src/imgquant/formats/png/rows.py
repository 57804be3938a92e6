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

# These are compression levels of libdeflate.
USUAL_LEVEL = 7
SPARSE_LEVEL = 9
HIGH_LEVEL = 10
BEST_LEVEL = 12  # This takes about a second for every four megabytes.
LEVELS = (USUAL_LEVEL, SPARSE_LEVEL, HIGH_LEVEL, BEST_LEVEL)
HUGE_BYTES = 1 << 23  # From this size up, the best level takes too long.
TINY_BYTES = 1 << 14  # Below this size any level may win, so all are tried.
SPARSE_BYTES_PER_PIXEL = 0.05  # Screenshots and charts typically compress to less than this.
# The filter is chosen by compressing several bands of rows, since one alone may mislead.
SAMPLE_BANDS = 4
SAMPLE_BYTES = 1 << 13  # Each band has about this many.
SAMPLE_LEVEL = 3  # A quick level of deflate is enough to compare them.
MAX_UP_RATIO = 0.97  # The Up filter must win clearly on the sample, which is only an estimate.
# An image that compresses to less than this relies on matches too distant for a sample to show.
DENSE_BYTES_PER_PIXEL = 0.15


class Rows(NamedTuple):
    """The zlib stream of a PNG's scanlines, and their bit depth."""

    stream: bytes
    depth: int
    # A plain stream has the depth that was asked for, and one filter for all rows: None or Up.
    plain: bool = True


def bit_depth(colors: int) -> int:
    """The fewest bits per index that PNG allows for this many colors."""
    return next(depth for depth in (1, 2, 4, 8) if colors <= 1 << depth)


def pack_rows(indices: Bytes, depth: int, margin: int = 0) -> Bytes:
    """Pack indices (height, width) at `depth` bits into rows (height, margin + bytes) uint8.

    Each row starts with `margin` zero bytes, fills its bytes from the high bits down, and is padded
    to a whole byte.
    """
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
    if depth == 8 and _up_filter_helps(lines):
        filter_up(lines)
    if compression > CompressionLevel.DEFAULT:
        return deflate_slowly(lines, compression)
    stream = _deflate(lines, USUAL_LEVEL)
    # Sparse data has long matches, for which a deeper search is cheap and pays off.
    if len(stream) < SPARSE_BYTES_PER_PIXEL * indices.size:
        stream = min(stream, _deflate(lines, SPARSE_LEVEL), key=len)
    return stream


def _up_filter_helps(lines: Bytes) -> bool:
    """Whether the Up filter makes a sample of the scanlines smaller, as in a gray photograph."""
    count = max(2, SAMPLE_BYTES // lines.shape[1])
    if len(lines) <= SAMPLE_BANDS * count:
        return False
    tops = 1 + (np.arange(SAMPLE_BANDS) * 2 + 1) * (len(lines) - count) // (2 * SAMPLE_BANDS)
    some = (tops[:, None] + np.arange(count)).ravel()
    plain = len(_deflate(lines[some], SAMPLE_LEVEL))
    up = len(_deflate(lines[some] - lines[some - 1], SAMPLE_LEVEL))
    return up < MAX_UP_RATIO * plain and plain > DENSE_BYTES_PER_PIXEL * len(some) * lines.shape[1]


def usual_size(lines: Bytes) -> int:
    """The size of scanlines in bytes when deflated at the usual level."""
    return len(_deflate(lines, USUAL_LEVEL))


def deflate_slowly(lines: Bytes, compression: CompressionLevel) -> bytes:
    """Deflate scanlines at the highest level that their size and `compression` allow."""
    if lines.size < TINY_BYTES:
        return min((_deflate(lines, level) for level in LEVELS), key=len)
    affordable = compression == CompressionLevel.BEST and lines.size < HUGE_BYTES
    return _deflate(lines, BEST_LEVEL if affordable else HIGH_LEVEL)


def _deflate(data: Bytes | bytes, level: int) -> bytes:
    return bytes(deflate.zlib_compress(data, level))


def expand_rows(stream: bytes, height: int, width: int, depth: int, plain: bool = True) -> Bytes:
    """Decode a stream of scanlines to indices (height, width) uint8.

    In a `plain` stream all rows have the filter None, or all have Up. Otherwise each may have any.
    """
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
    """The content of a complete zlib stream. More than `most` bytes of it are an error."""
    inflater = zlib.decompressobj()
    try:
        data = inflater.decompress(stream, most + 1)
        if inflater.eof and len(data) <= most and not inflater.unused_data:
            return data
    except zlib.error:
        pass
    raise InputError("its compressed data is invalid")
