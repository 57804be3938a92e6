"""An indexed image as the bytes of any format in the registry."""

import importlib
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

import numpy as np

from imgquant.errors import InputError, option
from imgquant.formats.png.metadata import Metadata
from imgquant.formats.png.rows import Rows, bit_depth, compress_rows
from imgquant.formats.profiles import srgb_entries, usable_code
from imgquant.formats.registry import FORMATS, USUAL_FORMATS, Format, format_named
from imgquant.model import (
    OPAQUE,
    PIXEL,
    Appearance,
    CompressionLevel,
    Indexed,
    Timing,
    stacked,
    unpack,
)
from imgquant.quantization.palette import used_entries

if TYPE_CHECKING:
    from imgquant.formats.deltas import Delta

Image = TypeVar("Image", bound=Indexed, covariant=True)
Result = TypeVar("Result", bound=Indexed)


class Encoding(NamedTuple):
    """Which files to make of an image, and how."""

    formats: tuple[str, ...] = USUAL_FORMATS
    metadata: Metadata = Metadata()  # for PNG


class Encoder(Generic[Image]):
    """Encodes one image, each format at most once."""

    def __init__(self, image: Image, encoding: Encoding | None = None) -> None:
        self.image, self.encoding = image, encoding or Encoding()
        self._files: dict[str, bytes] = {}

    def __getitem__(self, name: str) -> bytes:
        name = format_named(name)
        if name not in self._files:
            self._check_room(name)
            # Only the encoders that are needed are loaded.
            module, _, function = FORMATS[name].encoder.rpartition(".")
            encode: Callable[[Encoder[Indexed]], bytes]
            encode = getattr(importlib.import_module(f"imgquant.formats.{module}"), function)
            image = self.as_written(name)
            self._files[name] = encode(self if image is self.image else Encoder(image))
        return self._files[name]

    def as_written(self, name: str) -> Indexed:
        """The image with only such color tags and frames as a format has room for."""
        room = FORMATS[format_named(name)]
        return _timed_for(_tagged_for(self.image, room), room)

    def of(self, result: Result) -> "Encoder[Result]":
        """An encoder of a result that is this very image, with the files made so far."""
        other = Encoder(result, self.encoding)
        other._files = self._files
        return other

    def files(self) -> dict[str, bytes]:
        """Every file that the encoding asks for, by format."""
        if "iqz" in self.encoding.formats:
            self["iqz"]  # which makes the PNG's stream on a second core meanwhile
        return {name: self[name] for name in self.encoding.formats}

    def largest_size(self) -> int:
        """The bytes of the largest of those files. An .iqz is never larger than its PNG."""
        names = set(map(format_named, self.encoding.formats))
        return max(len(self[name]) for name in (names - {"iqz"} if "png" in names else names))

    @cached_property
    def rows(self) -> Rows:
        """PNG's pixel stream for the first frame, which .iqz can hold too."""
        image = self.image
        if image.frame_count > 1:  # FFmpeg misplaces frames that have fewer than 8 bits
            return Rows(compress_rows(image.frames[0], 8, image.compression), 8)
        depth = bit_depth(image.colors)
        if image.compression > CompressionLevel.DEFAULT:
            from imgquant.formats.png.tightest import tightest_rows

            return tightest_rows(image.frames[0], depth, image.compression)
        return Rows(compress_rows(image.frames[0], depth), depth)

    @cached_property
    def deltas(self) -> "list[tuple[Delta, bytes]]":
        """The same for each later frame of an animation."""
        from imgquant.formats.png.animation import deflate_deltas

        return deflate_deltas(self.image)

    @cached_property
    def alphas(self) -> set[int]:
        """The levels of alpha that its pixels have, other than opaque."""
        if self.image.opaque:
            return set()
        used = used_entries(self.image.frames, self.image.colors)
        return set(self.image.entries[used, 3].tolist()) - {255}

    def _check_room(self, name: str) -> None:
        room = FORMATS[name]
        if max(self.image.width, self.image.height) > room.longest_side:
            raise InputError(
                f"{name.upper()} cannot hold an image with a side over {room.longest_side} pixels"
            )
        uneven = self.image.indices.dtype == object
        several = self.image.indices.ndim != 2
        if several and (room.frames == "one" or (uneven and room.frames == "alike")):
            what = "pages of different sizes" if uneven else "several frames"
            raise InputError(
                f"{name.upper()} cannot hold its {what}, as TIFF can; "
                f"or choose one with {option('frame')}"
            )
        if room.alpha == "transparent" and self.alphas - {0}:
            raise InputError(
                f"{name.upper()} cannot hold its translucent pixels, as PNG can; make it on or off "
                f"with {option('alpha_threshold', 128)}, or flatten it with {option('background')}"
            )
        # A TIFF of labels marks those that were left out as having no data.
        if room.alpha == "none" and self.alphas and not (name == "tiff" and self.image.calibration):
            raise InputError(
                f"{name.upper()} cannot hold its transparency, as PNG can; "
                f"flatten it with {option('background')}"
            )


def _tagged_for(image: Indexed, room: Format) -> Indexed:
    appearance = image.appearance
    carried = room.tags == "profile" and appearance.profile and not usable_code(appearance)
    if room.tags == "all" or carried:
        return image
    entries = srgb_entries(image.entries, appearance)
    return replace(image, entries=entries, appearance=Appearance(density=appearance.density))


def _timed_for(image: Indexed, room: Format) -> Indexed:
    if not room.tick or image.frame_count == 1:
        return image
    from imgquant.formats.deltas import schedule, timing_of

    timing = timing_of(image)
    shown = schedule(timing.durations, room.tick, room.shortest)
    indices = image.indices if len(shown) == image.frame_count else image.indices[list(shown)]
    return replace(image, indices=indices, timing=Timing(tuple(shown.values()), timing.plays))


def encode_levels(image: Indexed, name: str) -> bytes:
    """The indices as a plain gray image, or behind a gray ramp where the format has none."""
    name = format_named(name)
    appearance = Appearance(density=image.appearance.density)  # levels are data, with no color
    if name == "tiff":
        from imgquant.formats.writers.tiff import encode_gray_tiff

        return encode_gray_tiff(image)
    if name == "png" and image.indices.ndim == 2:
        from imgquant.formats.png.encode import encode_gray_png

        return encode_gray_png(image.indices, 8, appearance)
    return Encoder(as_gray_levels(image))[name]


def as_gray_levels(image: Indexed) -> Indexed:
    """The same indices behind a palette in which each is its own gray level."""
    ramp = unpack(np.arange(256, dtype=PIXEL) * 0x010101 | OPAQUE)
    appearance = Appearance(density=image.appearance.density)
    return Indexed(image.indices, ramp, appearance, timing=image.timing)


def encode_mask(image: Indexed, label: int) -> bytes:
    """A black-and-white PNG of the pixels with one index. For frames it is an APNG."""
    from imgquant.formats.png.encode import encode_gray_png

    inside = stacked(((each == label).view(np.uint8) for each in image.frames), image.frame_count)
    if inside.ndim == 2:
        return encode_gray_png(inside, 1, image.appearance)
    black_and_white = unpack(np.array([OPAQUE, 0xFFFFFFFF], PIXEL))
    return Encoder(Indexed(inside, black_and_white, timing=image.timing))["png"]
