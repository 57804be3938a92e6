"""The frames of an APNG after the first, which .iqz holds in the same form."""

import struct
from collections.abc import Iterator
from functools import partial
from itertools import count, pairwise
lazy from fractions import Fraction

import numpy as np

from imgquant.formats.deltas import Delta, box_of, cheapest, timing_of
from imgquant.formats.png.chunks import Chunk
from imgquant.formats.png.rows import compress_rows
from imgquant.model import Bytes, Indexed
from imgquant.pixels.arrays import look_up
from imgquant.threads import run_all

MAX_UINT16 = 65535  # A frame's delay is a fraction of two 16-bit numbers.


def keep_index(image: Indexed) -> int | None:
    """A transparent index, which leaves the previous frame's pixel as it is.

    If the palette has none, it is the index just past its end, or None if the palette is full.
    """
    transparent = np.flatnonzero(image.entries[:, 3] == 0)
    if len(transparent):
        return int(transparent[0])
    return image.colors if image.colors < 256 else None


def deflate_deltas(image: Indexed) -> list[tuple[Delta, bytes]]:
    """The changed rectangle of each frame after the first, with its zlib stream."""
    keep, not_opaque = keep_index(image), image.entries[:, 3] < 255

    def deflate(before: Bytes, indices: Bytes) -> tuple[Delta, bytes]:
        changed = before != indices
        box = box_of(changed)
        # Alpha blending onto the previous frame gives the right color only for opaque pixels.
        blends = not image.opaque and (look_up(not_opaque, indices[box]) & changed[box]).any()
        delta, stream = cheapest(
            box, indices, changed, None if blends else keep, lambda d: compress_rows(d.indices, 8)
        )
        return delta, compress_rows(
            delta.indices, 8, image.compression
        ) if image.compression else stream

    return run_all((partial(deflate, *pair) for pair in pairwise(image.frames)), image.pixels)


def animation_chunks(
    image: Indexed, first: bytes, deltas: list[tuple[Delta, bytes]]
) -> Iterator[Chunk]:
    """The chunks that take the place of a still's IDAT."""
    timing, sequence = timing_of(image), count()
    yield b"acTL", struct.pack(">II", len(image.frames), timing.plays)
    whole = Delta.whole(image.frames[0])
    for (delta, stream), duration in zip([(whole, first), *deltas], timing.durations, strict=True):
        rows, columns = delta.box
        place = *delta.indices.shape[::-1], columns.start, rows.start
        blended = delta.keep is not None
        yield (
            b"fcTL",
            struct.pack(">5I2H2B", next(sequence), *place, *_seconds(duration), 0, blended),
        )
        yield (
            (b"IDAT", stream) if delta is whole else (b"fdAT", next(sequence).to_bytes(4) + stream)
        )


def with_keep_entry(entries: Bytes, deltas: list[tuple[Delta, bytes]]) -> Bytes:
    """The palette, with a transparent entry added if the deltas need one."""
    needed = any(delta.keep == len(entries) for delta, _ in deltas)
    return np.pad(entries, ((0, int(needed)), (0, 0)))


def _seconds(milliseconds: float) -> tuple[int, int]:
    """A duration as APNG stores it: the numerator and denominator of a number of seconds."""
    seconds = min(Fraction(milliseconds) / 1000, Fraction(MAX_UINT16))
    return seconds.limit_denominator(int(MAX_UINT16 / max(Fraction(1), seconds))).as_integer_ratio()
