"""The sections of an .iqz file that hold its frames after the first, and their timing."""

import struct
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from imgquant.errors import InputError
from imgquant.formats.deltas import Delta
from imgquant.formats.iqz.methods import decode_indices, smallest
from imgquant.formats.png.rows import Rows, compress_rows
from imgquant.formats.png.streams import PngStreams
from imgquant.model import Bytes, Indexed, Timing
from imgquant.settings import MAX_FRAMES

PATCH = struct.Struct(">4IBHI")  # left, top, width, height, method, keep, length
NO_KEEP = 0xFFFF
MICROSECOND = 1 / 1000  # in milliseconds, the unit of durations


class Patch(NamedTuple):
    """A coded rectangle of a frame. The index `keep` leaves the previous frame's pixel as it is."""

    left: int
    top: int
    width: int
    height: int
    method: int
    keep: int
    data: bytes


def encode_more(image: Indexed, streams: PngStreams) -> bytes:
    """The MORE section: an animation's changed rectangles, as in its APNG, or whole pages."""
    pixels, parts = image.pixels, []
    for delta, deflated in streams.later if image.timing else _pages(image):
        keep = NO_KEEP if delta.keep is None else delta.keep
        symbols, rows = _symbols(image.colors, keep), partial(Rows, deflated, 8)
        method, data = smallest(delta.indices, symbols, rows, image.compression, pixels)
        place = delta.box[1].start, delta.box[0].start, *delta.indices.shape[::-1]
        parts += [PATCH.pack(*place, method, keep, len(data)), data]
    return b"".join(parts)


def encode_time(timing: Timing) -> bytes:
    """The TIME section: the number of plays, then each frame's duration in microseconds."""
    # Rounding the end times, and not each duration, keeps the total from drifting.
    ends = np.rint(np.cumsum(timing.durations) / MICROSECOND)
    numbers = [timing.plays, *map(int, np.diff(ends, prepend=0))]
    return b"".join(min(number, 0xFFFFFFFF).to_bytes(4) for number in numbers)


def parse_more(section: bytes) -> list[Patch]:
    patches: list[Patch] = []
    end = 0
    while end + PATCH.size <= len(section) and len(patches) + 1 < MAX_FRAMES:
        left, top, width, height, method, keep, length = PATCH.unpack_from(section, end)
        end += PATCH.size + length
        patches.append(Patch(left, top, width, height, method, keep, section[end - length : end]))
    if end != len(section) or not all(patch.width and patch.height for patch in patches):
        raise InputError(f"its frames do not add up, or are more than {MAX_FRAMES:,}")
    return patches


def parse_time(section: bytes, count: int) -> Timing:
    if len(section) != 4 * (count + 1):
        raise InputError("it has not one duration for each frame")
    plays, *durations = struct.unpack(f">{count + 1}I", section)
    return Timing(tuple(each / 1000 for each in durations), plays)


def decode_more(first: Bytes, patches: list[Patch], colors: int, animated: bool) -> Iterator[Bytes]:
    """The indices (height, width) of each frame after the first."""
    frame = first
    for patch in patches:
        left, top, width, height, method, keep, data = patch
        inside = left + width <= first.shape[1] and top + height <= first.shape[0]
        fits = inside and keep in (NO_KEEP, *range(min(256, colors + 1)))
        if not (fits if animated else (left, top, keep) == (0, 0, NO_KEEP)):
            raise InputError("a frame does not fit the picture")
        indices = decode_indices(method, data, height, width, _symbols(colors, keep), True)
        if animated:
            frame = frame.copy()
            np.copyto(
                frame[top : top + height, left : left + width], indices, where=indices != keep
            )
        yield frame if animated else indices


def _symbols(colors: int, keep: int) -> int:
    """The size of the alphabet, which grows by one if `keep` lies just past the palette."""
    return colors + (keep == colors)


def _pages(image: Indexed) -> Iterator[tuple[Delta, bytes]]:
    for indices in image.frames[1:]:
        yield Delta.whole(indices), compress_rows(indices, 8, image.compression)
