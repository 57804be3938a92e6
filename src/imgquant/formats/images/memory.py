"""Images that are already in memory: Pillow images and our own results."""

import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image

from imgquant.formats.images.plain import DEEP_MODES, stored_of
from imgquant.formats.images.stored import Reader, Stored, Tags, samples_of, without
from imgquant.formats.images.tiff_pages import NO_DATA, WHITE_IS_ZERO, without_pixels
from imgquant.model import Bytes, Indexed, Samples
lazy from imgquant.formats.images.heif import heic_chunks
lazy from imgquant.formats.iqz.container import Iqz

# These are TIFF tags.
BITS = 258
PHOTOMETRIC = 262


class IndexedReader(Reader):
    def __init__(self, image: Indexed) -> None:
        self._image = image
        self.width, self.height = image.width, image.height
        self.count, self.plays = len(image.frames), image.timing and image.timing.plays

    def read(self, numbers: range) -> Iterator[Stored]:
        frames = self._image.frames
        return (stored_indexed(frames[number], self._image, number) for number in numbers)


class ImageReader(Reader):
    """A caller's Pillow image, which stands for its current frame and is left at it."""

    way_to_all = "pass its file, not a Pillow image, for all of them"

    def __init__(self, image: Image.Image) -> None:
        self._image = image
        self.width, self.height = image.size
        self.count, self.primary = getattr(image, "n_frames", 1), image.tell()
        self.deep = image.mode in DEEP_MODES

    def read(self, numbers: range) -> Iterator[Stored]:
        image, place = self._image, self._image.tell()
        for number in numbers:
            if number == place:
                yield _current_frame(image)
                continue
            image.seek(number)
            try:
                stored = _current_frame(image)
                if stored.content is image:
                    stored = stored._replace(content=image.copy())
            finally:
                image.seek(place)
            yield stored


def stored_indexed(indices: Bytes, image: Indexed | Iqz, number: int) -> Stored:
    """A frame of an indexed image as if a file held it."""
    content = Image.fromarray(indices)
    content.putpalette(image.entries.tobytes(), "RGBA")
    appearance = image.appearance
    tags = Tags(appearance.profile, appearance.chunks, appearance.dpi)
    return Stored(content, tags, image.timing.durations[number] if image.timing else 0.0)


def _current_frame(image: Image.Image) -> Stored:
    """A Pillow image's pixels, with the tags that Pillow has kept of its file."""
    if image.format == "TIFF":
        return _tiff_page(image)
    stored = stored_of(image)
    content, key = stored.content, image.info.get("transparency")
    if isinstance(content, Samples) and key is not None:
        content = without(content, content.bands[..., 0] == key)
    return stored._replace(content=content, tags=stored.tags._replace(chunks=_chunks(image.info)))


def _tiff_page(image: Any) -> Stored:
    """The same for a TIFF, whose pixels Pillow turns upright as it loads them."""
    stored, tags = stored_of(image), image.tag_v2
    content, inverted = stored.content, tags.get(PHOTOMETRIC) == WHITE_IS_ZERO
    if isinstance(content, Samples):
        white = 4095 if tags.get(BITS) == (12,) else None
        content = samples_of(content.bands, white=white)._replace(inverted=inverted)
    elif inverted and image.mode == "L":  # at this depth alone, Pillow has flipped the values
        content = samples_of(~np.asarray(image))._replace(inverted=True)
    return Stored(without_pixels(content, tags.get(NO_DATA)), stored.tags._replace(orientation=1))


def _chunks(info: dict[Any, Any]) -> tuple[tuple[bytes, bytes], ...]:
    chunks = {}
    if "gamma" in info:
        chunks[b"gAMA"] = round(info["gamma"] * 1e5).to_bytes(4)
    if len(corners := info.get("chromaticity", ())) == 8:
        chunks[b"cHRM"] = struct.pack(">8I", *(round(value * 1e5) for value in corners))
    if "srgb" in info:
        chunks[b"sRGB"] = bytes([info["srgb"]])
    if "nclx_profile" in info:
        chunks.update(heic_chunks(info))
    return tuple((chunks | info.get("chunks", {})).items())
