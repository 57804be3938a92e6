"""Reading GIF. Pillow decodes the pixels; it would transparent to a color where browsers do not."""

import math
import struct
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import BinaryIO, NamedTuple

from PIL import Image

from imgquant.errors import InputError
from imgquant.formats.images.canvas import ERASE, KEEP, RESTORE, Patch, composite
from imgquant.formats.images.stored import Reader, Stored, as_browsers_play
from imgquant.settings import MAX_FRAMES, ReadSettings

IMAGE, EXTENSION, END = b",", b"!", b";"
CONTROL, APPLICATION = b"\xf9", b"\xff"
LOOPING = (b"NETSCAPE2.0", b"ANIMEXTS1.0")
DISPOSALS = {2: ERASE, 3: RESTORE, 4: RESTORE}
LARGEST_STRAY = 1 << 20  # pixels: browsers crop a frame that sticks out, and so do we up to here


class _Pixels(NamedTuple):
    """Where a patch's pixels are, and how to read them."""

    start: int
    end: int
    size: tuple[int, int]
    palette: bytes
    interlaced: bool
    transparent: int | None


class GifReader(Reader):
    def __init__(self, stream: BinaryIO, settings: ReadSettings) -> None:
        self._stream = stream
        self._repeats: int | None = None
        stream.seek(6)
        width, height, flags = struct.unpack("<HHB2x", self._read(7))
        self._palette = self._read_palette(flags)
        self._patches = list(islice(self._scan(), MAX_FRAMES + 1))
        if not self._patches:
            raise InputError("it is a damaged GIF: it has no picture")
        self.count = len(self._patches)
        _, _, right, bottom = self._patches[0].box  # the canvas grows to hold the first patch
        self.width, self.height = max(width, right), max(height, bottom)
        if self.count > 1:  # a GIF counts the plays after the first
            self.plays = 1 if self._repeats is None else self._repeats and self._repeats + 1

    def read(self, numbers: range) -> Iterator[Stored]:
        return composite(self._patches, (self.width, self.height), numbers)

    def _scan(self) -> Iterator[Patch]:
        control = bytes(4)
        while (mark := self._stream.read(1)) not in (END, b""):
            if mark == EXTENSION:
                label, blocks = self._read(1), [*self._blocks(), b"", b""]
                if label == CONTROL:
                    control = blocks[0]
                elif label == APPLICATION and blocks[0] in LOOPING and blocks[1][:1] == b"\1":
                    self._repeats = int.from_bytes(blocks[1][1:3], "little")
            elif mark == IMAGE:
                yield self._patch(control)
                control = bytes(4)
            elif mark != b"\0":  # some writers leave a stray zero between blocks
                raise InputError("it is a damaged GIF: a block is of no known kind")

    def _patch(self, control: bytes) -> Patch:
        settings, delay, transparent = struct.unpack_from("<BHB", control)
        left, top, width, height, flags = struct.unpack("<4HB", self._read(9))
        palette = self._read_palette(flags) or self._palette
        start = self._stream.tell()
        self._read(1)
        for _ in self._blocks():
            pass
        pixels = _Pixels(
            start,
            self._stream.tell(),
            (width, height),
            palette,
            interlaced=bool(flags & 0x40),
            transparent=transparent if settings & 1 else None,
        )
        return Patch(
            (left, top, left + width, top + height),
            partial(self._decode, pixels),
            duration=as_browsers_play(10 * delay),
            blended=True,
            disposal=DISPOSALS.get(settings >> 2 & 7, KEEP),
        )

    def _decode(self, pixels: _Pixels) -> Stored:
        if math.prod(pixels.size) > max(self.width * self.height, LARGEST_STRAY):
            raise InputError("it is a damaged GIF: a frame is larger than the picture")
        self._stream.seek(pixels.start)
        data = self._read(pixels.end - pixels.start)
        image = Image.frombytes("P", pixels.size, data[1:], "gif", data[0], pixels.interlaced, -1)
        image.putpalette(pixels.palette or bytes(level // 3 for level in range(768)))
        if pixels.transparent is not None:
            image.info["transparency"] = pixels.transparent
        return Stored(image)

    def _read_palette(self, flags: int) -> bytes:
        return self._read(6 << (flags & 7)) if flags & 0x80 else b""

    def _blocks(self) -> Iterator[bytes]:
        while size := self._read(1)[0]:
            yield self._read(size)

    def _read(self, size: int) -> bytes:
        if len(data := self._stream.read(size)) < size:
            raise InputError("it is a damaged GIF: the file is cut short")
        return data
