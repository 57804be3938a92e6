"""Reading the formats for which Pillow needs little help: JPEG, WebP and BMP."""

import struct
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
from PIL import Image
lazy from imagecodecs import bmp_decode

from imgquant.formats.images import pillow
from imgquant.formats.images.stored import Reader, Stored, Tags, as_browsers_play, samples_of
from imgquant.formats.png.metadata import ORIENTATION
from imgquant.settings import ReadSettings

DEEP_MODES = ("I", "F", "I;16", "I;16B", "I;16L", "I;16N")
# These tags have the same numbers in TIFF and EXIF.
X_RESOLUTION = 0x011A
Y_RESOLUTION = 0x011B
RESOLUTION_UNIT = 0x0128
UNITS_PER_INCH = {2: 1.0, 3: 2.54}  # by TIFF's and EXIF's code for the unit


class PillowReader(Reader):
    """A file that one of Pillow's plugins opens."""

    plugin: str

    def __init__(self, stream: BinaryIO, settings: ReadSettings) -> None:
        self.image = pillow.open_as(self.plugin, stream)
        self.width, self.height = self.image.size
        self.count = getattr(self.image, "n_frames", 1)
        if self.count > 1:
            self.plays = self.image.info.get("loop", 0)
        self.stream = stream

    def read(self, numbers: range) -> Iterator[Stored]:
        # The file is opened again for each pass, so that we keep no pixels the caller is done with.
        image = pillow.open_as(self.plugin, self.stream)
        for number in numbers:
            image.seek(number)
            yield self.decode(image)

    def decode(self, image: Any) -> Stored:
        return stored_of(image)


class JpegReader(PillowReader):
    plugin = "Jpeg"


class WebpReader(PillowReader):
    plugin = "WebP"


class BmpReader(PillowReader):
    plugin = "Bmp"

    def decode(self, image: Any) -> Stored:
        if image.mode not in ("1", "L"):
            return stored_of(image)
        # Pillow drops a palette that is a gray ramp, or black and white, and then assumes the
        # depth that such a file usually has. imagecodecs reads any depth, but not RLE.
        if image.info["compression"]:
            grays = np.asarray(image.convert("L"))
        else:
            self.stream.seek(0)
            grays = np.atleast_3d(bmp_decode(self.stream.read()))[..., 0]
        step = 255 if image.mode == "1" else 1
        indexed = Image.fromarray(grays // step)
        indexed.putpalette(np.arange(0, int(grays.max()) + 1, step).repeat(3).tolist())
        return Stored(indexed, tags_of(image))


def stored_of(image: Image.Image) -> Stored:
    """A Pillow image's current frame."""
    image.load()
    content = samples_of(np.asarray(image)) if image.mode in DEEP_MODES else image
    return Stored(content, tags_of(image), as_browsers_play(image.info.get("duration") or 0))


def tags_of(image: Image.Image) -> Tags:
    """The ICC profile, resolution and orientation of a Pillow image."""
    exif, dpi = _exif(image), image.info.get("dpi")
    if image.format in ("JPEG", "MPO") and not image.info.get("jfif_unit"):
        # Pillow uses EXIF's horizontal resolution for both axes, or makes one up.
        across = exif.get(X_RESOLUTION)
        dpi = dots_per_inch((across, exif.get(Y_RESOLUTION, across)), exif.get(RESOLUTION_UNIT, 2))
    orientation = exif.get(ORIENTATION)
    return Tags(
        profile=image.info.get("icc_profile"),
        dpi=dpi if isinstance(dpi, tuple) else None,
        orientation=orientation if isinstance(orientation, int) else 1,
    )


def dots_per_inch(resolution: Any, unit: Any) -> tuple[float, float] | None:
    """A resolution as TIFF and EXIF give it; None if it is incomplete or has no unit."""
    try:
        across, down = (float(each) * UNITS_PER_INCH[unit] for each in resolution)
    except KeyError, TypeError, ValueError:
        return None
    return across, down


def _exif(image: Image.Image) -> dict[int, Any]:
    try:
        exif = image.getexif()
        wanted = ORIENTATION, X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT
        return {tag: exif[tag] for tag in wanted if tag in exif}
    except SyntaxError, TypeError, ValueError, struct.error:
        return {}  # Viewers also ignore broken EXIF.
