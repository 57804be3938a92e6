"""Images that are already in memory: arrays, Pillow images and our own results."""

import contextlib
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image

from imgquant.errors import InputError
from imgquant.files import reading
from imgquant.formats.images.plain import DEEP_MODES, stored_of
from imgquant.formats.images.stored import Reader, Stored, Tags, samples_of, without
from imgquant.model import Indexed, Samples


class ArrayReader(Reader):
    def __init__(self, source: Any) -> None:
        try:
            array = np.asarray(source)
        except ValueError:
            raise InputError("an image must be a rectangular array") from None
        mask = np.broadcast_to(getattr(source, "mask", False), array.shape)
        holes = mask if hasattr(source, "mask") and mask.any() else None
        if _holds_levels(array if holes is None else array[~holes]):
            samples = samples_of(array, white=255)._replace(declared=array.dtype == np.uint8)
        else:
            samples = samples_of(array)
        self.height, self.width = array.shape[:2]
        if holes is not None:
            samples = without(samples, np.asarray(np.atleast_3d(holes).any(axis=2)))
        self._samples, self.deep = samples, not samples.declared

    def read(self, numbers: range) -> Iterator[Stored]:
        yield Stored(self._samples)


class IndexedReader(Reader):
    def __init__(self, image: Indexed) -> None:
        self._image = image
        self.width, self.height = image.width, image.height

    def read(self, numbers: range) -> Iterator[Stored]:
        yield stored_indexed(self._image)


class ImageReader(Reader):
    """A caller's Pillow image, which is left at the frame where it was."""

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


def stored_indexed(image: Indexed) -> Stored:
    """An indexed image as if a file held it."""
    content = Image.fromarray(image.indices)
    content.putpalette(image.entries.tobytes(), "RGBA")
    appearance = image.appearance
    return Stored(content, Tags(appearance.profile, appearance.chunks, appearance.dpi))


def _holds_levels(values: Any) -> bool:
    """Arithmetic widens an 8-bit image to any type, without changing what its values mean."""
    if values.dtype.kind not in "iuf" or values.itemsize == 1 or not values.size:
        return False
    least_top = 2 if values.dtype.kind == "f" else 0  # floats that stay near 1 are shares of white
    return bool(
        np.fmin.reduce(values, None) >= 0 and least_top <= np.fmax.reduce(values, None) <= 255
    )


def _current_frame(image: Image.Image) -> Stored:
    """A Pillow image's pixels, with what Pillow leaves out of the tags of each kind of file."""
    if image.format == "TIFF":
        from imgquant.formats.images import tiff

        return tiff.stored_page(image)
    if image.format == "PNG":
        image = _with_png_tags(image)
    stored = stored_of(image)
    content, key = stored.content, image.info.get("transparency")
    if isinstance(content, Samples) and key is not None:
        content = without(content, content.bands[..., 0] == key)
    return stored._replace(content=content, tags=stored.tags._replace(chunks=_chunks(image.info)))


def _with_png_tags(image: Image.Image) -> Image.Image:
    """Pillow drops cICP, and scales the pixels of a shallow gray file but not their key."""
    from imgquant.formats.images.png import PngReader

    with (
        contextlib.suppress(InputError, struct.error),
        reading(getattr(image, "filename", "")) as stream,
    ):
        reader = PngReader(stream)
        chunks = {name: data for name, data in reader.tags().chunks if name == b"cICP"}
        shallow = reader.header.depth < 8 and image.mode == "L" and "transparency" in image.info
        if chunks or shallow:
            image = image.copy()
            image.info["chunks"] = chunks
        if shallow:
            reader.set_transparency(image)
    return image


def _chunks(info: dict[Any, Any]) -> tuple[tuple[bytes, bytes], ...]:
    chunks = {}
    if "gamma" in info:
        chunks[b"gAMA"] = round(info["gamma"] * 1e5).to_bytes(4)
    if len(corners := info.get("chromaticity", ())) == 8:
        chunks[b"cHRM"] = struct.pack(">8I", *(round(value * 1e5) for value in corners))
    if "srgb" in info:
        chunks[b"sRGB"] = bytes([info["srgb"]])
    if "nclx_profile" in info:
        from imgquant.formats.images.heif import heic_chunks

        chunks.update(heic_chunks(info))
    return tuple((chunks | info.get("chunks", {})).items())
