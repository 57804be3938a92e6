"""Reading AVIF and HEIC, which share a container."""

import re
import struct
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, BinaryIO

import numpy as np
lazy from imagecodecs import avif_decode

from imgquant.errors import InputError, import_extra
from imgquant.formats.images.plain import PillowReader, stored_of
from imgquant.formats.images.stored import Reader, Stored, Tags, samples_of
from imgquant.model import Samples
from imgquant.settings import ReadSettings

# These are CICP code points, as an nclx color box holds them.
UNSPECIFIED = 2
SRGB_PRIMARIES = 1
SRGB_TRANSFER = 13
# These are flags in the third byte of an av1C box.
HIGH_DEPTH = 0x40
TWELVE_BITS = 0x20
# Boxes of these kinds always have these sizes, which tell them from chance matches in the pixels.
NCLX_BYTES = 19
CLAP_BYTES = 40
ISPE_BYTES = 20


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
            image = self._file[number]  # The library has applied its orientation.
            samples = samples_of(
                np.asarray(image),
                white=(1 << image.info["bit_depth"]) - 1,
                premultiplied=image.premultiplied_alpha,
            )
            yield Stored(samples, Tags(image.info.get("icc_profile"), heic_chunks(image.info)))


class AvifReader(PillowReader):
    """Reads AVIF with Pillow.

    No decoder reports the bit depth, CICP color code, crop or loop count, so we read those from the
    container's boxes.
    """

    plugin = "Avif"

    def __init__(self, stream: BinaryIO, settings: ReadSettings) -> None:
        super().__init__(stream, settings)
        stream.seek(0)
        self._data = stream.read()
        if self.count > 1:
            self.plays = self._plays()

    def decode(self, image: Any) -> Stored:
        stored = stored_of(image)
        if not stored.tags.profile and (codes := self._boxes(b"colrnclx", NCLX_BYTES)):
            # A gain map has codes of its own, which follow the picture's.
            if len({code[:4] for code in codes}) > 1 and b"tmap" not in self._data[:64]:
                raise InputError("it is an AVIF whose images have different color codes")
            chunks = _color_chunks(*struct.unpack_from(">HH", codes[0]))
            stored = stored._replace(tags=stored.tags._replace(chunks=chunks))
        flags = next((codec[2] for codec in self._boxes(b"av1C")), 0)
        if flags & HIGH_DEPTH:
            stored = self._with_full_depth(stored, 12 if flags & TWELVE_BITS else 10)
        if crops := self._boxes(b"clap", CLAP_BYTES):
            if len(set(crops)) > 1 or len(set(self._boxes(b"ispe", ISPE_BYTES))) > 1:
                raise InputError("it is an AVIF with a crop and images of several sizes")
            stored = _cropped(stored, _clean_aperture(crops[0], *image.size))
        return stored

    def _with_full_depth(self, stored: Stored, depth: int) -> Stored:
        """Decode a still again with imagecodecs, since Pillow gives only 8 bits.

        imagecodecs cannot decode frame by frame, so a frame of a sequence is only marked as
        rounded.
        """
        if self.count > 1:
            return stored._replace(rounded=True)
        return stored._replace(content=samples_of(avif_decode(self._data), white=(1 << depth) - 1))

    def _plays(self) -> int:
        """How often a sequence plays, or 0 for forever.

        If its edit list repeats, that is the duration of the track divided by that of the edit.
        """
        if not (edits := b"".join(self._boxes(b"elst")[:1])):
            return 0
        if not edits[3] & 1:
            return 1
        track = self._boxes(b"tkhd")[0]
        # A box's first byte is its version. In version 1, times take 8 bytes and not 4.
        once = int.from_bytes(edits[8:16] if edits[0] else edits[8:12])
        total = track[28:36] if track[0] else track[20:24]
        return 0 if not once or set(total) == {255} else -(-int.from_bytes(total) // once)

    def _boxes(self, name: bytes, size: int | None = None) -> list[bytes]:
        """The content of each box of this name that is under 256 bytes long, or of this `size`.

        A box starts with its 4-byte size and its name, so we search the file for that pattern.
        """
        start = rb"\0\0\0." if size is None else re.escape(size.to_bytes(4))
        return [
            self._data[box.end() : box.start() + box[0][3]]
            for box in re.finditer(start + name, self._data, re.DOTALL)
        ]


def heic_chunks(info: dict[Any, Any]) -> tuple[tuple[bytes, bytes], ...]:
    """The nclx color code that pillow-heif has found, as a PNG cICP chunk if it needs one."""
    code = info.get("nclx_profile")
    if not code or info.get("icc_profile"):
        return ()
    return _color_chunks(code["color_primaries"], code["transfer_characteristics"])


def _color_chunks(primaries: int, transfer: int) -> tuple[tuple[bytes, bytes], ...]:
    """A cICP chunk, or none for sRGB, which encoders write even for an untagged image."""
    primaries = SRGB_PRIMARIES if primaries == UNSPECIFIED else primaries
    transfer = SRGB_TRANSFER if transfer == UNSPECIFIED else transfer
    if (primaries, transfer) == (SRGB_PRIMARIES, SRGB_TRANSFER):
        return ()
    return ((b"cICP", bytes([primaries, transfer, 0, 1])),)


def _clean_aperture(crop: bytes, width: int, height: int) -> tuple[int, int, int, int] | None:
    """The crop (left, top, right, bottom) of a clap box. Like viewers, we ignore an invalid one."""
    numbers = struct.unpack(">4IiIiI", crop)
    if not all(numbers[1::2]):
        return None
    wide, tall, across, down = map(Fraction, numbers[::2], numbers[1::2], strict=True)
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
