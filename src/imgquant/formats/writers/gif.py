"""Writing GIF. Pillow compresses the pixels."""

import struct
from collections.abc import Callable, Iterator

import numpy as np

from imgquant.formats import lzw
from imgquant.formats.deltas import Delta, box_of, cheapest, timing_of
from imgquant.formats.gif_blocks import NETSCAPE_LOOP
from imgquant.formats.marks import GIF_IN_PLACE, GIF_OUTPUT
from imgquant.model import Bytes, CompressionLevel, Indexed, Mask, Metadata
from imgquant.pixels.arrays import index_bits, look_up
from imgquant.pixels.rgba import alphas_in_use

# These are GIF's disposal methods, which say what becomes of a frame once it has been shown.
DO_NOT_DISPOSE = 1
TO_BACKGROUND = 2
MOST_REPEATS = 65535


def encode_gif(image: Indexed) -> bytes:
    alphas, frames = image.entries[:, 3], image.frames
    transparent = int(alphas.argmin()) if alphas_in_use(image) else None
    if transparent is not None and np.count_nonzero(alphas == 0) > 1:  # GIF allows only one.
        merged = np.where(alphas, np.arange(len(alphas)), transparent).astype(np.uint8)
        frames = [look_up(merged, indices) for indices in frames]

    # An animation needs a spare index for "as in the frame before".
    bits = min(8, index_bits(image.colors + (len(frames) > 1 and transparent is None)))
    palette = image.entries[:, :3].tobytes().ljust(3 << bits, b"\0")
    screen = struct.pack("<HHBBB", image.width, image.height, 0xF0 | bits - 1, transparent or 0, 0)
    parts = [b"GIF89a", screen, palette]
    carried = [block for _, block in (image.metadata or Metadata()).before]
    ending = [GIF_OUTPUT if image.metadata is None else GIF_IN_PLACE, b";"]
    if len(frames) == 1:
        parts += carried
        parts += [] if transparent is None else [_control(0, 0, transparent)]
        return b"".join([*parts, _picture(Delta.whole(frames[0])), *ending])

    timing = timing_of(image)
    if timing.plays != 1:  # A GIF counts the plays after the first.
        repeats = min(MOST_REPEATS, max(0, timing.plays - 1))
        parts.append(NETSCAPE_LOOP + b"\3\1" + struct.pack("<HB", repeats, 0))
    parts += carried
    delays = [round(duration / 10) for duration in timing.durations]
    patches = _patches(frames, transparent, 1 << bits, image.compression)
    for (disposal, keep, picture), delay in zip(patches, delays, strict=True):
        parts += [_control(disposal, delay, keep), picture]
    return b"".join([*parts, *ending])


def _patches(
    frames: list[Bytes], transparent: int | None, table_size: int, level: CompressionLevel
) -> Iterator[tuple[int, int | None, bytes]]:
    """Each frame's disposal method, transparent index and image block."""
    canvas: Bytes | None = None
    for indices, following in zip(frames, [*frames[1:], frames[0]], strict=True):
        changed = np.ones(indices.shape, bool) if canvas is None else canvas != indices
        # A frame cannot draw transparency. So where the next frame turns transparent, this one's
        # rectangle has to cover the place, and is then disposed of.
        vanishing = transparent is not None and (following == transparent) & (
            indices != transparent
        )
        box = box_of(changed | vanishing)
        keep = _spare_index(indices, changed, table_size) if transparent is None else transparent
        delta, picture = cheapest(box, indices, changed, keep, _picture)
        if level > CompressionLevel.DEFAULT and transparent is None and keep is not None:
            # Under a target, the frame may have been dithered to suit bands.
            bands = lzw.whole_bands(box, indices.shape[1])
            banded = Delta(bands, np.where(changed[bands], indices[bands], np.uint8(keep)), keep)
            if len(other := _picture(banded, lzw.compress_in_bands)) < len(picture):
                delta, picture = banded, other
        canvas, disposal = indices, DO_NOT_DISPOSE
        if transparent is not None and np.any(vanishing):
            canvas, disposal = indices.copy(), TO_BACKGROUND
            canvas[box] = transparent
        yield disposal, delta.keep if transparent is None else transparent, picture


def _spare_index(indices: Bytes, changed: Mask, table_size: int) -> int | None:
    """The lowest index that no changed pixel takes. Each frame can make its own transparent."""
    unused = np.flatnonzero(np.bincount(indices[changed], minlength=table_size) == 0)
    return int(unused[0]) if len(unused) else None


def _control(disposal: int, delay: int, transparent: int | None) -> bytes:
    flags = disposal << 2 | (transparent is not None)
    return b"!\xf9\4" + struct.pack("<BHBB", flags, delay, transparent or 0, 0)


def _picture(delta: Delta, compress: Callable[[Bytes, int], bytes] = lzw.compress) -> bytes:
    rows, columns = delta.box
    height, width = delta.indices.shape
    bits = max(2, int(delta.indices.max()).bit_length())
    blocks = compress(delta.indices, bits)
    place = struct.pack("<4HBB", columns.start, rows.start, width, height, 0, bits)
    return b"," + place + blocks + b"\0"
