"""Reading AVIF and HEIC, which share a container."""

import contextlib
import struct
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, BinaryIO

import numpy as np

from imgquant.errors import import_extra
from imgquant.formats.images.plain import PillowReader, stored_of
from imgquant.formats.images.stored import Reader, Stored, Tags, samples_of
from imgquant.model import Samples
from imgquant.settings import Reading

UNSPECIFIED, SRGB_PRIMARIES, SRGB_TRANSFER = 2, 1, 13
HIGH_DEPTH, TWELVE_BITS = 0x40, 0x20  # in the third byte of an av1C box


class HeicReader(Reader):
    def __init__(self, stream: BinaryIO, settings: Reading) -> None:
        library = import_extra("pillow_heif", "heif", "reading HEIC")
        stream.seek(0)
        self._file = library.open_heif(stream, convert_hdr_to_8bit=False, hdr_to_16bit=False)
        self.count, self.primary = len(self._file), self._file.primary_index
        self.width, self.height = self._file.size

    def pixels(self, numbers: range) -> int:
        return sum(self._file[n].size[0] * self._file[n].size[1] for n in numbers)

    def read(self, numbers: range) -> Iterator[Stored]:
        for number in numbers:
            image = self._file[number]  # which the library turns upright
            samples = samples_of(
                np.asarray(image),
                white=(1 << image.info["bit_depth"]) - 1,
                premultiplied=image.premultiplied_alpha,
            )
            yield Stored(samples, Tags(image.info.get("icc_profile"), heic_chunks(image.info)))


class AvifReader(PillowReader):
    """Pillow gives 8 bits, and tells of no color code, crop or repetition."""

    plugin = "Avif"

    def __init__(self, stream: BinaryIO, settings: Reading) -> None:
        super().__init__(stream, settings)
        stream.seek(0)
        self._data = stream.read()
        self._properties = _primary_properties(self._data)
        if self.count > 1:
            self.plays = _plays(self._data)

    def decode(self, image: Any) -> Stored:
        stored = stored_of(image)
        if not stored.tags.profile and (code := self._properties.get(b"nclx")):
            chunks = _color_chunks(*struct.unpack_from(">HH", code))
            stored = stored._replace(tags=stored.tags._replace(chunks=chunks))
        flags = self._properties.get(b"av1C", bytes(3))[2]
        if flags & HIGH_DEPTH:
            stored = self._deep(stored, 12 if flags & TWELVE_BITS else 10)
        if crop := self._properties.get(b"clap"):
            stored = _cropped(stored, _aperture(crop, *image.size))
        return stored

    def _deep(self, stored: Stored, depth: int) -> Stored:
        with contextlib.suppress(ImportError):
            from imagecodecs import avif_decode

            if self.count == 1:
                values = avif_decode(self._data)
                return stored._replace(content=samples_of(values, white=(1 << depth) - 1))
        return stored._replace(rounded=True)


def heic_chunks(info: dict[Any, Any]) -> tuple[tuple[bytes, bytes], ...]:
    """The color code that pillow-heif has found, as PNG's chunk."""
    code = info.get("nclx_profile")
    if not code or info.get("icc_profile"):
        return ()
    return _color_chunks(code["color_primaries"], code["transfer_characteristics"])


def _color_chunks(primaries: int, transfer: int) -> tuple[tuple[bytes, bytes], ...]:
    """Encoders write a code whether or not they were given one, so sRGB's is no tag."""
    primaries = SRGB_PRIMARIES if primaries == UNSPECIFIED else primaries
    transfer = SRGB_TRANSFER if transfer == UNSPECIFIED else transfer
    if (primaries, transfer) == (SRGB_PRIMARIES, SRGB_TRANSFER):
        return ()
    return ((b"cICP", bytes([primaries, transfer, 0, 1])),)


def _aperture(crop: bytes, width: int, height: int) -> tuple[int, int, int, int] | None:
    """The box that a clap property leaves; None if it is invalid, which viewers pass over."""
    numbers = struct.unpack(">4IiIiI", crop)
    if not all(numbers[1::2]):
        return None
    wide, tall, across, down = map(Fraction, numbers[::2], numbers[1::2])
    left, top = (width - wide) / 2 + across, (height - tall) / 2 + down
    if not (0 <= left < left + wide <= width and 0 <= top < top + tall <= height):
        return None
    return int(left), int(top), int(left + wide), int(top + tall)


def _cropped(stored: Stored, box: tuple[int, int, int, int] | None) -> Stored:
    content = stored.content
    if box is None:
        return stored
    if not isinstance(content, Samples):
        return stored._replace(content=content.crop(box))
    area = np.s_[box[1] : box[3], box[0] : box[2]]
    alpha = None if content.alpha is None else content.alpha[area]
    return stored._replace(content=content._replace(bands=content.bands[area], alpha=alpha))


def _primary_properties(data: bytes) -> dict[bytes, bytes]:
    """The primary image's properties by name; a color's name is that of its kind."""
    meta = _box(data, b"meta")[4:]
    everything = list(_boxes(_box(meta, b"iprp", b"ipco")))
    links = _box(meta, b"iprp", b"ipma")
    primary = int.from_bytes(_box(meta, b"pitm")[4:])
    # An image made of tiles has no codec settings of its own, but those of its tiles.
    found = {name: content for name, content in reversed(everything) if name == b"av1C"}
    place = 8
    while place < len(links):
        item_bytes, link_bytes = 4 if links[0] else 2, 1 + (links[3] & 1)
        item = int.from_bytes(links[place : place + item_bytes])
        first = place + item_bytes + 1
        place = first + links[first - 1] * link_bytes
        for link in range(first, place, link_bytes) if item == primary else ():
            number = int.from_bytes(links[link : link + link_bytes]) % (1 << 8 * link_bytes - 1)
            name, content = everything[number - 1] if number else (b"", b"")
            found |= {content[:4]: content[4:]} if name == b"colr" else {name: content}
    return found


def _plays(data: bytes) -> int:
    """How often a sequence plays: its track's duration over that of its edit, if that repeats."""
    track = _box(data, b"moov", b"trak")
    edits, header = _box(track, b"edts", b"elst"), _box(track, b"tkhd")
    if not edits:
        return 0
    once = int.from_bytes(edits[8:16] if edits[0] else edits[8:12])
    total = header[28:36] if header[0] else header[20:24]
    if not edits[3] & 1:
        return 1
    return 0 if not once or set(total) == {255} else -(-int.from_bytes(total) // once)


def _box(data: bytes, *path: bytes) -> bytes:
    """The content of the first box at a path of names; empty if there is none."""
    for wanted in path:
        data = next((content for name, content in _boxes(data) if name == wanted), b"")
    return data


def _boxes(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    place = 0
    while place + 8 <= len(data):
        size, name = struct.unpack_from(">I4s", data, place)
        start = place + 8
        if size == 1:  # the size follows, in 64 bits
            size, start = int.from_bytes(data[start : start + 8]), start + 8
        place = max(start, place + size) if size else len(data)
        yield name, data[start:place]
