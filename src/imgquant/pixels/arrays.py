"""Working on large arrays without large temporaries."""

from collections.abc import Iterable, Iterator

import numpy as np

from imgquant.model import Array, Box, Bytes, Floats, Ints, Mask

STRIP_PIXELS = 1 << 17  # The temporaries of a strip of this size stay in the cache.
GOLDEN_RATIO = 0.618034


def strips(shape: tuple[int, ...], pixels: int = STRIP_PIXELS) -> Iterator[slice]:
    """Runs of rows that cover an image, each of about this many pixels."""
    height, width = shape[:2]
    rows = max(1, pixels // width)
    return (slice(top, min(top + rows, height)) for top in range(0, height, rows))


def look_up(table: Array, indices: Ints) -> Array:
    """`table[indices]` for a whole image, without widening every index to 64 bits at once."""
    result = np.empty(indices.shape + table.shape[1:], table.dtype)
    for rows in strips(indices.shape):
        table.take(indices[rows], axis=0, out=result[rows], mode="wrap")
    return result


def used_entries(frames: Iterable[Bytes], count: int) -> Mask:
    """Which of a palette's `count` entries some pixel takes."""
    used = np.zeros(count, bool)
    for indices in frames:
        for rows in strips(indices.shape):
            used[indices[rows].astype(np.intp)] = True
            if used.all():
                return used
    return used


def bounding_box(mask: Mask) -> Box | None:
    """The least rectangle around the true cells of a mask (height, width), if it has any."""
    rows = np.flatnonzero(mask.any(axis=1))
    if not len(rows):
        return None
    top, bottom = int(rows[0]), int(rows[-1]) + 1
    columns = np.flatnonzero(mask[top:bottom].any(axis=0))
    return slice(top, bottom), slice(int(columns[0]), int(columns[-1]) + 1)


def stack_frames(frames: Iterable[Bytes], count: int) -> Array:
    """`count` frames as `Indexed.indices` holds them. They are never in memory twice."""
    stack: Array = np.empty(0)
    for number, frame in enumerate(frames):
        if count == 1:
            return frame
        if number == 0:
            stack = np.empty((count, *frame.shape), np.uint8)
        elif stack.ndim == 3 and frame.shape != stack.shape[1:]:
            pages, stack = stack[:number], np.empty(count, object)
            for earlier, page in enumerate(pages):
                stack[earlier] = page
        stack[number] = frame
    return stack


def index_bits(colors: int) -> int:
    """The bits that an index into this many colors takes, which is at least 1."""
    return max(1, (colors - 1).bit_length())


def jitter(numbers: Ints) -> Floats:
    """A fraction for each number, from the golden-ratio sequence.

    Those of any run of numbers lie evenly from 0 to 1. Added to the places of a regular sample,
    they keep it from falling in step with a pattern in the image.
    """
    return np.asarray(numbers * GOLDEN_RATIO % 1)
