"""Reading PNG and APNG. We read the chunks, and Pillow decodes the pixels."""

import struct
import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from typing import BinaryIO, NamedTuple

import numpy as np
from PIL import Image

from imgquant.errors import InputError
from imgquant.formats.images.canvas import Patch, composite
from imgquant.formats.images.plain import tags_of
from imgquant.formats.images.stored import (
    Reader,
    Stored,
    Tags,
    as_browsers_play,
    samples_of,
    without,
)
from imgquant.formats.png.chunks import COLOR_CHUNKS, Place, damaged, places, read_chunk
from imgquant.formats.png.metadata import orientation_info
from imgquant.formats.png.rows import inflate
from imgquant.model import MAX_PROFILE_BYTES, Samples
from imgquant.settings import ReadSettings

MODES = {0: "L", 2: "RGB", 3: "P", 4: "LA", 6: "RGBA"}  # by color type
DEPTHS = {"L": (1, 2, 4, 8, 16), "P": (1, 2, 4, 8)}  # The other modes have 8 or 16 bits.
# The passes of an interlaced image: left, top, and the steps across and down.
ADAM7 = [
    (0, 0, 8, 8),
    (4, 0, 8, 8),
    (0, 4, 4, 8),
    (2, 0, 4, 4),
    (0, 2, 2, 4),
    (1, 0, 2, 2),
    (0, 1, 1, 2),
]
SENTINEL = 173  # This pixel value reveals rows that were not decoded. Any value will do.
PIECE_BYTES = 1 << 13  # A piece of this size inflates to at most about 8 MB.


class Header(NamedTuple):
    width: int
    height: int
    depth: int
    mode: str
    interlaced: bool


class PngReader(Reader):
    def __init__(self, stream: BinaryIO, settings: ReadSettings) -> None:
        self._stream = stream
        self._places = places(stream)
        self._first: dict[bytes, Place] = {}
        for place in self._places:
            self._first.setdefault(place.name, place)
        self.header = parse_header(self._chunk(b"IHDR"))
        self.width, self.height = self.header[:2]
        self.deep = self.header.depth == 16
        self._patches = list(self._find_patches())
        self.count = len(self._patches)
        if self.count > 1:
            self.plays = int.from_bytes(self._chunk(b"acTL")[4:8])

    def read(self, numbers: range) -> Iterator[Stored]:
        for place in self._places:  # Decoding checks only the CRCs of the pixel chunks.
            if place.name not in (b"IDAT", b"fdAT"):
                read_chunk(self._stream, place)
        tags = self.tags()
        for frame in composite(self._patches, (self.width, self.height), numbers):
            yield frame._replace(tags=tags)

    def tags(self) -> Tags:
        holder = Image.Image()
        holder.info.update(orientation_info(self._stream, self._places))
        found = [(name, self._chunk(name)) for name in COLOR_CHUNKS]
        chunks = tuple((name, data) for name, data in found if len(data) == COLOR_CHUNKS[name])
        dpi = None
        if len(density := self._chunk(b"pHYs")) == 9 and density[8] == 1:
            across, down = struct.unpack_from(">II", density)
            dpi = across * 0.0254, down * 0.0254
        return Tags(self._profile(), chunks, dpi, tags_of(holder).orientation)

    def _chunk(self, name: bytes) -> bytes:
        return read_chunk(self._stream, self._first[name]) if name in self._first else b""

    def _profile(self) -> bytes | None:
        try:
            return inflate(self._chunk(b"iCCP").partition(b"\0")[2][1:], MAX_PROFILE_BYTES)
        except InputError:
            return None  # Viewers also ignore a broken profile.

    def _find_patches(self) -> Iterator[Patch]:
        """One patch for each frame. In an APNG, IDAT is a frame only if an fcTL precedes it."""
        controls: list[tuple[Place, list[Place]]] = []
        for place in self._places if b"acTL" in self._first else ():
            if place.name == b"fcTL":
                controls.append((place, []))
            elif place.name in (b"IDAT", b"fdAT") and controls:
                controls[-1][1].append(place)
        if not controls:
            data = [place for place in self._places if place.name == b"IDAT"]
            yield Patch((0, 0, self.width, self.height), partial(self._decode, self.header, data))
        for control, data in controls:
            fields = struct.unpack(">4x4I2H2B", read_chunk(self._stream, control))
            width, height, left, top, ticks, per_second, disposal, blended = fields
            if left + width > self.width or top + height > self.height:
                raise damaged("a frame lies outside the picture")
            yield Patch(
                (left, top, left + width, top + height),
                partial(self._decode, self.header._replace(width=width, height=height), data),
                duration=as_browsers_play(1000 * ticks / (per_second or 100)),
                blended=bool(blended),
                disposal=disposal,
            )

    def _decode(self, header: Header, parts: Sequence[Place]) -> Stored:
        data = bytearray()
        for place in parts:
            data += memoryview(read_chunk(self._stream, place))[4 * (place.name == b"fdAT") :]
        if header.depth == 16:
            return Stored(_samples_16_bit(header, data, self._chunk(b"tRNS")))
        raw_mode = header.mode if header.depth == 8 else f"{header.mode};{header.depth}"
        if raw_mode == "L;1":
            image = _pixels(header, data, "1", "1").convert("L")
        else:
            image = _pixels(header, data, header.mode, raw_mode)
        if header.mode == "P":
            image.putpalette(palette := self._chunk(b"PLTE"))
            if image.getextrema()[1] >= len(palette) // 3:  # type: ignore[operator]
                raise damaged("an index lies outside its palette")
        self._set_transparency(image)
        return Stored(image)

    def _set_transparency(self, image: Image.Image) -> None:
        """Apply the file's tRNS chunk to a decoded 8-bit image."""
        key = self._chunk(b"tRNS")
        top = (1 << self.header.depth) - 1
        if image.mode == "P" and key:
            image.info["transparency"] = key[:256]
        elif image.mode == "L" and len(key) >= 2:  # Its levels were scaled to 8 bits.
            image.info["transparency"] = (key[1] & top) * 255 // top
        elif image.mode == "RGB" and len(key) >= 6:
            image.info["transparency"] = tuple(key[1:6:2])


def parse_header(data: bytes) -> Header:
    """Parse and validate the data of an IHDR chunk."""
    width, height, depth, kind, compression, filtering, interlaced = struct.unpack(">II5B", data)
    if kind not in MODES or depth not in DEPTHS.get(MODES[kind], (8, 16)):
        raise damaged("its color type and depth do not exist")
    if compression or filtering or interlaced > 1:
        raise damaged("its compression, filter or interlace method does not exist")
    return Header(width, height, depth, MODES[kind], bool(interlaced))


def _samples_16_bit(header: Header, data: bytearray, key: bytes) -> Samples:
    """Decode a 16-bit image at its full depth. `key` is the color key of its tRNS chunk."""
    if header.mode == "L":
        values = np.asarray(_pixels(header, data, "I;16", "I;16B"))
    elif header.mode == "LA":  # Read as 8-bit RGBA, the four bytes of a pixel stay intact.
        values = np.asarray(_pixels(header, data, "RGBA", "RGBA")).view(">u2")
    else:  # Pillow keeps only the high bytes, or the low ones if told the opposite byte order.
        high, low = (_pixels(header, data, header.mode, f"{header.mode};16{end}") for end in "BL")
        values = np.asarray(high).astype(np.uint16) << 8 | np.asarray(low)
    samples = samples_of(values)
    if samples.alpha is None and len(key) == 2 * samples.bands.shape[2]:
        return without(samples, (samples.bands == np.frombuffer(key, ">u2")).all(axis=2))
    return samples


def _pixels(header: Header, data: bytearray, mode: str, raw_mode: str) -> Image.Image:
    image = Image.new(mode, (header.width, header.height), None)
    # Pillow silently stops if the rows end early. We put a sentinel in the last pixel, and check
    # the length of the data if it is still there after decoding.
    corner = header.width - 1, header.height - 1
    image.putpixel(corner, SENTINEL)
    sentinel = image.getpixel(corner)
    image.frombytes(data, "zip", raw_mode, header.interlaced)
    if header.interlaced or image.getpixel(corner) == sentinel:
        _check_length(header, data)
    return image


def _check_length(header: Header, data: bytearray) -> None:
    """Verify that the compressed data holds every row."""
    missing_bytes = 0
    for left, top, across, down in ADAM7 if header.interlaced else [(0, 0, 1, 1)]:
        if bits := len(range(left, header.width, across)) * header.depth * len(header.mode):
            missing_bytes += len(range(top, header.height, down)) * (1 + -(-bits // 8))
    inflater = zlib.decompressobj()
    for start in range(0, len(data), PIECE_BYTES):
        missing_bytes -= len(inflater.decompress(data[start : start + PIECE_BYTES]))
        if missing_bytes <= 0:
            return
    raise damaged("its last rows are missing")
