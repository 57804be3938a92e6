"""An indexed image as the bytes of any format in the registry."""

import importlib
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from imgquant.errors import InputError, option
from imgquant.formats.png.metadata import Metadata
from imgquant.formats.png.rows import bit_depth, compress_rows
from imgquant.formats.profiles import srgb_entries, usable_code
from imgquant.formats.registry import FORMATS, USUAL_FORMATS, Format
from imgquant.model import OPAQUE, PIXEL, Appearance, Bytes, Indexed, look_up, unpack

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
        if name not in self._files:
            self._check_room(name)
            # Only the encoders that are needed are loaded.
            module, _, function = FORMATS[name].encoder.rpartition(".")
            encode: Callable[[Encoder[Indexed]], bytes]
            encode = getattr(importlib.import_module(f"imgquant.formats.{module}"), function)
            self._files[name] = encode(self._tagged_for(FORMATS[name]))
        return self._files[name]

    def of(self, result: Result) -> "Encoder[Result]":
        """An encoder of a result that is this very image, with the files made so far."""
        other = Encoder(result, self.encoding)
        other._files = self._files
        return other

    def files(self) -> dict[str, bytes]:
        """Every file that the encoding asks for, by format."""
        return {name: self[name] for name in self.encoding.formats}

    @cached_property
    def deflated(self) -> bytes:
        """PNG's pixel stream, which .iqz can hold too."""
        return compress_rows(self.image.indices, bit_depth(self.image.colors), self.image.thorough)

    @cached_property
    def alphas(self) -> set[int]:
        """The levels of alpha that its pixels have, other than opaque."""
        if self.image.opaque:
            return set()
        shown = look_up(self.image.entries[:, 3], self.image.indices)
        return set(np.unique(shown).tolist()) - {255}

    def _check_room(self, name: str) -> None:
        room = FORMATS[name]
        if max(self.image.width, self.image.height) > room.longest_side:
            raise InputError(
                f"{name.upper()} cannot hold an image with a side over {room.longest_side} pixels"
            )
        if room.alpha != "soft" and self.alphas - ({0} if room.alpha == "clear" else set()):
            what = "soft transparency" if room.alpha == "clear" else "transparency"
            raise InputError(
                f"{name.upper()} cannot hold its {what}, as PNG can; "
                f"flatten it with {option('background')}"
            )

    def _tagged_for(self, room: Format) -> "Encoder[Indexed]":
        """An encoder of the image with only such color tags as a format has room for."""
        image, appearance = self.image, self.image.appearance
        carried = room.tags == "profile" and appearance.profile and not usable_code(appearance)
        if room.tags == "all" or carried:
            return self
        entries = srgb_entries(image.entries, appearance)
        untagged = replace(
            image, entries=entries, appearance=Appearance(density=appearance.density)
        )
        return Encoder(untagged, self.encoding)


def encode_levels(levels: Bytes, appearance: Appearance, name: str) -> bytes:
    """Numbers from 0 to 255 as a plain gray image, or behind a gray ramp where there is none."""
    appearance = Appearance(density=appearance.density)  # levels are data, and have no color
    if name == "png":
        from imgquant.formats.png.encode import encode_gray_png

        return encode_gray_png(levels, 8, appearance)
    if name == "tiff":
        from imgquant.formats.writers.tiff import encode_gray_tiff

        return encode_gray_tiff(levels, appearance)
    ramp = unpack(np.arange(256, dtype=PIXEL) * 0x010101 | OPAQUE)
    return Encoder(Indexed(levels, ramp, appearance))[name]
