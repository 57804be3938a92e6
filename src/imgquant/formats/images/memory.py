"""Images that are already in memory: Pillow images and our own results."""

import contextlib
import struct
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from PIL import Image

from imgquant.errors import InputError
from imgquant.files import reading
from imgquant.formats.images.plain import DEEP_MODES, stored_of
from imgquant.formats.images.stored import Reader, Stored, Tags, without
from imgquant.model import Bytes, Indexed, Samples
from imgquant.settings import Reading

if TYPE_CHECKING:
    from imgquant.formats.iqz.container import Iqz


class IndexedReader(Reader):
    def __init__(self, image: Indexed) -> None:
        self._image = image
        self.width, self.height = image.width, image.height
        self.count, self.plays = len(image.frames), image.timing and image.timing.plays

    def read(self, numbers: range) -> Iterator[Stored]:
        frames = self._image.frames
        return (stored_indexed(frames[number], self._image, number) for number in numbers)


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


def stored_indexed(indices: Bytes, image: "Indexed | Iqz", number: int) -> Stored:
    """A frame of an indexed image as if a file held it."""
    content = Image.fromarray(indices)
    content.putpalette(image.entries.tobytes(), "RGBA")
    appearance = image.appearance
    tags = Tags(appearance.profile, appearance.chunks, appearance.dpi)
    return Stored(content, tags, image.timing.durations[number] if image.timing else 0.0)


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
        reader = PngReader(stream, Reading())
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
