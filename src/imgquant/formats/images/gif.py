"""Reading GIF.

Pillow decodes the pixels, but we composite the frames: it would erase to a color where browsers
erase to transparent.
"""

import math
import struct
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import BinaryIO

from PIL import Image

from imgquant.errors import InputError
from imgquant.formats import gif_blocks
from imgquant.formats.gif_blocks import DESCRIPTOR_BYTES, Block, palette_bytes, read_exactly
from imgquant.formats.images.canvas import ERASE, KEEP, RESTORE, Patch, composite
from imgquant.formats.images.stored import Reader, Stored, as_browsers_play
from imgquant.settings import MAX_FRAMES, ReadSettings

DISPOSALS = {2: ERASE, 3: RESTORE, 4: RESTORE}
LARGEST_OVERHANG = 1 << 20  # Browsers crop a frame that sticks out. So do we, up to these pixels.
INTERLACED = 0x40  # This is a flag of an image descriptor.
GRAY_RAMP = bytes(level // 3 for level in range(768))  # It serves a file without any color table.


class GifReader(Reader):
    def __init__(self, stream: BinaryIO, settings: ReadSettings) -> None:
        self._stream = stream
        self._repeats: int | None = None
        stream.seek(0)
        width, height, flags = struct.unpack(
            "<6xHHB2x", read_exactly(stream, gif_blocks.SCREEN_BYTES)
        )
        self._palette = read_exactly(stream, palette_bytes(flags))
        self._patches = list(islice(self._scan(), MAX_FRAMES + 1))
        if not self._patches:
            raise InputError("it is a damaged GIF: it has no picture")
        self.count = len(self._patches)
        _, _, right, bottom = self._patches[0].box  # The canvas grows to hold the first patch.
        self.width, self.height = max(width, right), max(height, bottom)
        if self.count > 1:  # A GIF counts the plays after the first.
            self.plays = 1 if self._repeats is None else self._repeats and self._repeats + 1

    def read(self, numbers: range) -> Iterator[Stored]:
        return composite(self._patches, (self.width, self.height), numbers)

    def _scan(self) -> Iterator[Patch]:
        flags = delay = transparent = 0  # A control extension sets these for the next image.
        for block in gif_blocks.blocks(self._stream):
            self._stream.seek(block.start)
            head = self._stream.read(min(block.end - block.start, 18))
            if block.kind == gif_blocks.CONTROL:
                flags, delay, transparent = struct.unpack_from("<3xBHB", head)
            elif head.startswith(gif_blocks.LOOPING) and head[15:16] == b"\1":
                self._repeats = int.from_bytes(head[16:], "little")
            elif block.kind == gif_blocks.IMAGE:
                left, top, width, height = struct.unpack_from("<x4H", head)
                yield Patch(
                    (left, top, left + width, top + height),
                    partial(
                        self._decode, block, (width, height), transparent if flags & 1 else None
                    ),
                    duration=as_browsers_play(10 * delay),
                    blended=True,
                    disposal=DISPOSALS.get(flags >> 2 & 7, KEEP),
                )
                flags = delay = transparent = 0

    def _decode(self, block: Block, size: tuple[int, int], transparent: int | None) -> Stored:
        if math.prod(size) > max(self.width * self.height, LARGEST_OVERHANG):
            raise InputError("it is a damaged GIF: a frame is larger than the picture")
        self._stream.seek(block.start + DESCRIPTOR_BYTES)
        (flags,) = read_exactly(self._stream, 1)
        palette = read_exactly(self._stream, palette_bytes(flags))
        data = read_exactly(self._stream, block.end - self._stream.tell())
        image = Image.frombytes("P", size, data[1:], "gif", data[0], bool(flags & INTERLACED), -1)
        image.putpalette(palette or self._palette or GRAY_RAMP)
        if transparent is not None:
            image.info["transparency"] = transparent
        return Stored(image)
