"""The values that flow from stage to stage.

    file -> frames -> Picture -> Histogram -> palette -> Indexed -> file

An input is a sequence of *frames*, and a still image has one. A *pixel* is one uint32 whose bytes
in memory are red, green, blue and straight alpha, so that a color can be sorted, compared and
counted as one number. By its alpha it is *transparent*, *translucent* or *opaque*. An *entry* is a
color of a palette.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from imgquant.files import File

Array = NDArray[Any]  # This is for data that comes in any type, such as a TIFF's samples.
Bytes = NDArray[np.uint8]
Pixels = NDArray[np.uint32]
Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]
Box = tuple[slice, slice]  # These are its rows and its columns.

MAX_PROFILE_BYTES = 1 << 24


class CompressionLevel(IntEnum):
    """How much time goes into making a file small."""

    DEFAULT = 0
    HIGH = 1  # Under a target, PNG's filters and GIF's bands are tried, and deflate takes longer.
    BEST = 2  # At the best effort, so are every method of .iqz and another order of the palette.


class Timing(NamedTuple):
    """How an animation plays."""

    durations: tuple[float, ...]  # of each frame, in milliseconds
    plays: int = 0  # 0 means forever.


class Calibration(NamedTuple):
    """Where a TIFF's pixels lie and how large they are, in the form in which its labels keep it."""

    shape: tuple[int, ...] = ()  # of the axes that its frames lie along, such as time and depth
    flavor: str | None = None  # 'imagej' or 'ome'
    metadata: tuple[tuple[str, Any], ...] = ()  # of that flavor, as tifffile takes it
    resolution: tuple[Any, Any, Any] | None = None  # across, down, and the unit's code
    tags: tuple[tuple[Any, ...], ...] = ()  # GeoTIFF's tags
    pixel_area: float | None = None
    unit: str | None = None  # of length
    orientation: int = 1  # This is EXIF's code. The fields above describe the pixels as stored.

    def of_one_frame(self) -> Calibration:
        return self._replace(
            shape=(), metadata=tuple(each for each in self.metadata if each[0] != "axes")
        )


class Appearance(NamedTuple):
    """What a viewer needs, beyond the pixels, to show an image as it was meant."""

    profile: bytes | None = None  # an RGB ICC profile
    chunks: tuple[tuple[bytes, bytes], ...] = ()  # PNG's color chunks, such as gAMA: (name, data)
    density: tuple[int, int] | None = None  # pixels per meter, across and down

    @property
    def dpi(self) -> tuple[float, float] | None:
        return self.density and (self.density[0] * 0.0254, self.density[1] * 0.0254)


class Metadata(NamedTuple):
    """What a file that is replaced in place hands on to its successor, such as text and EXIF.

    Each block is a name and its data, and must stay on its side of the pixels.
    """

    before: tuple[tuple[bytes, bytes], ...] = ()
    after: tuple[tuple[bytes, bytes], ...] = ()


class Samples(NamedTuple):
    """An image's stored values, in its own units."""

    bands: Array  # (height, width, bands); there are 1 or 3, unless all were asked for.
    alpha: Bytes | None = None  # (height, width)
    white: float = 255  # This value means white. It is 0 if nothing tells.
    declared: bool = True  # Whether the file says so, and not just the custom for its dtype.
    inverted: bool = False  # Whether zero is white.
    rounding_error: float = 0.0  # This is as for a `Picture`.

    @property
    def valid(self) -> Mask | None:
        """The pixels that are visible and finite, or None if all are."""
        valid = None if self.alpha is None else self.alpha > 0
        if self.bands.dtype.kind == "f":
            finite = np.asarray(np.isfinite(self.bands).all(axis=2))
            valid = finite if valid is None else valid & finite
        return None if valid is None or valid.all() else valid

    @property
    def gray(self) -> bool:
        """Whether every valid pixel's bands are equal."""
        if self.bands.shape[2] != 3:
            return bool(self.bands.shape[2] == 1)
        colorful = (self.bands[..., 1:] != self.bands[..., :1]).any(axis=2)
        valid = self.valid
        return not np.any(colorful if valid is None else colorful & valid)


class Picture(NamedTuple):
    """A frame to quantize: upright, with 8 bits a channel."""

    pixels: Pixels  # (height, width)
    appearance: Appearance = Appearance()
    notes: tuple[str, ...] = ()  # These tell the user how it was read.
    rounding_error: float = 0.0  # the summed squared error of bringing deeper data down to 8 bits
    hidden_colors: frozenset[int] = frozenset()  # some of the RGB under its transparent pixels
    duration: float = 0.0  # in milliseconds
    original: Pixels | None = None  # This is set if `pixels` had to change to suit the palette.

    @property
    def reference(self) -> Pixels:
        """The pixels against which error is measured."""
        return self.pixels if self.original is None else self.original


class Illumination(NamedTuple):
    """What flat-field correction has divided out of a frame."""

    gain: Floats  # This is a small grid over the frame, with values around 1.
    removed_sse: Floats  # (bands,) The squared deviations from the mean have fallen by this.


class Measurements(NamedTuple):
    """A frame to segment: upright, in its own units."""

    values: Array  # (height, width) if gray, else (height, width, bands)
    valid: Mask | None  # These pixels take part. None means all.
    appearance: Appearance = Appearance()
    is_8_bit: bool = True  # Whether the units are the levels of an 8-bit picture.
    notes: tuple[str, ...] = ()
    duration: float = 0.0
    illumination: Illumination | None = None


class Histogram(NamedTuple):
    """The distinct colors or gray values of an image, rising, and how often each occurs."""

    values: Array  # (n,)
    counts: Array  # (n,)


class Step(NamedTuple):
    """One iteration of Lloyd's algorithm, for `--trace`."""

    iteration: int
    movement: float  # the centers' summed squared movement
    sse: float  # the sum of squared errors
    centers: Floats


class ElbowPoint(NamedTuple):
    """The error that one number of classes or clusters leaves."""

    k: int
    sse: float
    explained: float | None  # This is the share of the variance, or None if there is no variance.


class ClassFit(NamedTuple):
    """What tells the classes of a segmentation apart: thresholds if it is gray, else centers."""

    thresholds: tuple[float, ...] | None = None  # Each is the highest value of the class below it.
    centers: Floats = np.empty((0, 1))  # (k, bands) Thresholds that a user gave have none.
    scale: Floats = np.ones(1)  # (bands,) Each band is divided by this before distances are taken.
    exact: bool = False  # Whether it is proven to give the least squared error.
    steps: tuple[Step, ...] = ()


@dataclass(frozen=True, eq=False)
class Indexed:
    """An image as a palette, and one index into it for each pixel."""

    # The shape is (height, width), or (frames, height, width). Pages of different sizes are a
    # one-dimensional array of their arrays.
    indices: Bytes = field(repr=False)
    entries: Bytes = field(repr=False)  # (colors, 4) RGBA
    appearance: Appearance = field(default=Appearance(), repr=False)
    compression: CompressionLevel = CompressionLevel.DEFAULT
    timing: Timing | None = None  # Without it, several frames are pages.
    calibration: Calibration | None = field(default=None, repr=False)  # Only labels have one.
    metadata: Metadata | None = field(default=None, repr=False)  # This is set only in place.
    raw_labels: bool = False  # Whether files show each index as its gray level, with no palette.

    @property
    def frames(self) -> list[Bytes]:
        """The indices of each frame."""
        return frames_of(self.indices)

    @property
    def frame_count(self) -> int:
        return 1 if self.indices.ndim == 2 else len(self.indices)

    @property
    def width(self) -> int:
        return int(self.frames[0].shape[1])

    @property
    def height(self) -> int:
        return int(self.frames[0].shape[0])

    @property
    def pixels(self) -> int:
        """How many pixels there are in all frames."""
        return sum(each.size for each in self.frames)

    @property
    def colors(self) -> int:
        return len(self.entries)

    @property
    def opaque(self) -> bool:
        return bool(self.entries[:, 3].min() == 255)

    @property
    def palette(self) -> Bytes:
        """The entries as (colors, 3) RGB, or as (colors, 4) RGBA if any is not opaque."""
        return self.entries[:, :3] if self.opaque else self.entries


def frames_of(indices: Array) -> list[Bytes]:
    """The frames of `Indexed.indices`."""
    return [indices] if indices.ndim == 2 else list(indices)


# The API reads images from a `Source`, and writes files to a `Destination`.
type Source = File | bytes | BinaryIO | Image.Image | Array | Indexed
type Destination = str | os.PathLike[str] | BinaryIO


class Stills(NamedTuple):
    """Images that are to be the frames of one animation."""

    images: Sequence[Source]
    timing: Timing
