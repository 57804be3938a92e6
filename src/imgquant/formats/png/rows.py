"""Indices as PNG's pixel stream: rows that are packed, filtered and deflated."""

import zlib

import deflate
import numpy as np

from imgquant.errors import InputError
from imgquant.model import Bytes, Care, strips

NONE, UP = 0, 2  # row filters
SAMPLE_BYTES = 1 << 14
SPARSE = 0.05  # bytes per pixel, typical of screenshots and charts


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


def compress_rows(indices: Bytes, depth: int, care: Care = Care.USUAL) -> bytes:
    """The zlib stream of PNG's scanlines: per row a filter byte, then the packed indices."""
    height, width = indices.shape
    lines = pack_rows(indices, depth, margin=1)
    # Differences from the row above pay where the palette is a smooth ramp, as for gray photos.
    if depth == 8 and lines.size > SAMPLE_BYTES * 2:
        count = max(2, SAMPLE_BYTES // width)
        sample = lines[(height - count) // 2 :][:count]
        plain, differences = sample[1:], sample[1:] - sample[:-1]
        if len(deflate.zlib_compress(differences, 3)) < 0.95 * len(deflate.zlib_compress(plain, 3)):
            lines[1:] -= lines[:-1]
            lines[:, 0] = UP
    if care > Care.USUAL:
        return bytes(deflate.zlib_compress(lines, 12 if lines.size < 1 << 20 else 10))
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
