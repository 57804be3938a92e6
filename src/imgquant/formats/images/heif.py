"""Reading AVIF and HEIC, which share a container."""

import re
import struct
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, BinaryIO

import numpy as np

from imgquant.errors import InputError, import_extra
from imgquant.formats.images.plain import PillowReader, stored_of
from imgquant.formats.images.stored import Reader, Stored, Tags, samples_of
from imgquant.model import Samples
from imgquant.settings import ReadSettings

UNSPECIFIED, SRGB_PRIMARIES, SRGB_TRANSFER = 2, 1, 13
HIGH_DEPTH, TWELVE_BITS = 0x40, 0x20  # in the third byte of an av1C box


class HeicReader(Reader):
    def __init__(self, stream: BinaryIO, settings: ReadSettings) -> None:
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
    """No decoder tells of the depth, color code, crop or repetition, so we look those boxes up."""

    plugin = "Avif"

    def __init__(self, stream: BinaryIO, settings: ReadSettings) -> None:
        super().__init__(stream, settings)
        stream.seek(0)
        self._data = stream.read()
        if self.count > 1:
            self.plays = self._plays()

    def decode(self, image: Any) -> Stored:
        stored = stored_of(image)
        if not stored.tags.profile and (codes := self._boxes(b"colrnclx", 19)):
            # A gain map has codes of its own, which follow the picture's.
            if len({code[:4] for code in codes}) > 1 and b"tmap" not in self._data[:64]:
                raise InputError("it is an AVIF whose images have different color codes")
            chunks = _color_chunks(*struct.unpack_from(">HH", codes[0]))
            stored = stored._replace(tags=stored.tags._replace(chunks=chunks))
        flags = next((codec[2] for codec in self._boxes(b"av1C")), 0)
        if flags & HIGH_DEPTH:
            stored = self._deep(stored, 12 if flags & TWELVE_BITS else 10)
        if crops := self._boxes(b"clap", 40):
            if len(set(crops)) > 1 or len(set(self._boxes(b"ispe", 20))) > 1:
                raise InputError("it is an AVIF with a crop and images of several sizes")
            stored = _cropped(stored, _aperture(crops[0], *image.size))
        return stored

    def _deep(self, stored: Stored, depth: int) -> Stored:
        """Pillow gives 8 bits. imagecodecs gives all of them, but not frame by frame."""
        if self.count > 1:
            return stored._replace(rounded=True)
        from imagecodecs import avif_decode

        return stored._replace(content=samples_of(avif_decode(self._data), white=(1 << depth) - 1))

    def _plays(self) -> int:
        """How often a sequence plays: its track's duration over its edit's, if that repeats."""
        if not (edits := b"".join(self._boxes(b"elst")[:1])):
            return 0
        if not edits[3] & 1:
            return 1
        track = self._boxes(b"tkhd")[0]
        once = int.from_bytes(edits[8:16] if edits[0] else edits[8:12])
        total = track[28:36] if track[0] else track[20:24]
        return 0 if not once or set(total) == {255} else -(-int.from_bytes(total) // once)

    def _boxes(self, name: bytes, size: int | None = None) -> list[bytes]:
        """The content of each small box of this name. A box starts with its size and its name."""
        start = rb"\0\0\0." if size is None else re.escape(size.to_bytes(4))
        return [
            self._data[box.end() : box.start() + box[0][3]]
            for box in re.finditer(start + name, self._data, re.DOTALL)
        ]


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
