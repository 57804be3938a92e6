"""The values that flow between stages.

    file -> frames -> Picture -> Histogram -> palette -> Indexed -> file

An input is a sequence of *frames*, and a still has one. A *pixel* is one uint32 whose bytes in
memory are red, green, blue and straight alpha. It is *transparent*, *translucent* or *opaque* by its alpha,
and every transparent pixel is `TRANSPARENT`. An *entry* is the same four bytes as a row of a palette.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bytes = NDArray[np.uint8]
Mask = NDArray[np.bool_]
# NumPy's stubs lose track of these through arithmetic, so they are for the reader alone.
Pixels = Array
Floats = Array
Ints = Array
Box = tuple[slice, slice]  # rows, columns

PIXEL = np.dtype("<u4")
TRANSPARENT = 0
RGB = 0x00FFFFFF  # the bits of a pixel that are not alpha
OPAQUE = 0xFF000000  # alpha is the top byte, so a pixel is opaque when it is at least this
MAX_PROFILE_BYTES = 1 << 24
GOLDEN_RATIO = 0.618034
STRIP_PIXELS = 1 << 17  # whole-image temporaries cost memory and miss the cache


def srgb_to_linear(levels: Floats) -> Floats:
    """sRGB levels from 0 to 255 as light from 0 to 1."""
    shares = levels / 255
    return np.where(shares <= 0.04045, shares / 12.92, ((shares + 0.055) / 1.055) ** 2.4)


SRGB_TO_LINEAR = srgb_to_linear(np.arange(256))


def linear_to_srgb(light: Floats) -> Floats:
    """Light from 0 to 1 as unrounded sRGB levels from 0 to 255."""
    light = light.clip(0, 1)
    return 255 * np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def unpack(pixels: Pixels) -> Bytes:
    """Pixels of shape (...) as channels of shape (..., 4)."""
    return pixels[..., None].view(np.uint8)


def pack(channels: Bytes) -> Pixels:
    """Channels of shape (..., 4) as pixels of shape (...)."""
    return np.ascontiguousarray(channels).view(PIXEL)[..., 0]


def is_translucent(pixels: Pixels) -> Mask:
    """Which pixels are neither transparent nor opaque."""
    return (pixels > RGB) & (pixels < OPAQUE)


def is_gray(pixels: Pixels) -> bool:
    """Whether red, green and blue are equal throughout."""
    parts = (pixels[rows] for rows in strips((len(pixels), pixels[:1].size or 1)))
    return not any(((part ^ part >> 8) & 0xFFFF).any() for part in parts)


def strips(shape: tuple[int, ...], pixels: int = STRIP_PIXELS) -> Iterator[slice]:
    """Runs of rows that cover an image, each of about so many pixels."""
    height, width = shape[:2]
    rows = max(1, pixels // width)
    return (slice(top, min(top + rows, height)) for top in range(0, height, rows))


def index_bits(colors: int) -> int:
    """The bits that an index into so many colors takes; at least 1."""
    return max(1, (colors - 1).bit_length())


def scattered(numbers: Ints) -> Floats:
    """A share from 0 to 1 for each number. Those of any run lie evenly, and follow no pattern."""
    return numbers * GOLDEN_RATIO % 1


def look_up(table: Array, indices: Ints) -> Array:
    """`table[indices]` for a whole image, without widening every index at once."""
    result = np.empty(indices.shape + table.shape[1:], table.dtype)
    for rows in strips(indices.shape):
        table.take(indices[rows], axis=0, out=result[rows], mode="wrap")
    return result


def bounds(mask: Mask) -> Box | None:
    """The least rectangle around the true cells of a mask (height, width), if it has any."""
    rows = np.flatnonzero(mask.any(axis=1))
    if not len(rows):
        return None
    top, bottom = int(rows[0]), int(rows[-1]) + 1
    columns = np.flatnonzero(mask[top:bottom].any(axis=0))
    return slice(top, bottom), slice(int(columns[0]), int(columns[-1]) + 1)


def stacked(frames: Iterable[Bytes], count: int) -> Array:
    """So many frames as `Indexed.indices` holds them, without ever holding them twice."""
    stack: Array = np.empty(0)
    for number, frame in enumerate(frames):
        if count == 1:
            return frame
        if number == 0:
            stack = np.empty((count, *frame.shape), np.uint8)
        elif stack.ndim == 3 and frame.shape != stack.shape[1:]:
            pages, stack = stack[:number], np.empty(count, object)
            for earlier, page in enumerate(pages):
                stack[earlier] = page
        stack[number] = frame
    return stack


def frames_of(indices: Array) -> list[Bytes]:
    """The reverse of `stacked`."""
    return [indices] if indices.ndim == 2 else list(indices)


class CompressionLevel(IntEnum):
    """How much time goes into making a file small."""

    DEFAULT = 0
    HIGH = 1  # under a target: deflate's slowest search, and every form of a PNG's rows
    BEST = 2  # at the best effort: every method of .iqz, and another order of the palette, too


class Timing(NamedTuple):
    """How an animation plays."""

    durations: tuple[float, ...]  # of each frame, in milliseconds
    plays: int = 0  # 0 is forever


class Calibration(NamedTuple):
    """Where a TIFF's pixels lie and how large they are, in the form in which labels keep it."""

    shape: tuple[int, ...] = ()  # of the axes that its frames lie along
    flavor: str | None = None  # 'imagej' or 'ome'
    metadata: tuple[tuple[str, Any], ...] = ()  # of that flavor
    resolution: tuple[Any, Any, Any] | None = None  # across, down, and the unit's code
    tags: tuple[tuple[Any, ...], ...] = ()  # the georeferencing
    pixel_area: float | None = None
    unit: str | None = None  # of length
    orientation: int = 1  # as EXIF's. All of the above describes the pixels as they are stored.

    def of_one_frame(self) -> "Calibration":
        return self._replace(
            shape=(), metadata=tuple(each for each in self.metadata if each[0] != "axes")
        )


class Appearance(NamedTuple):
    """What a viewer needs, beyond the pixels, to show an image as it was meant."""

    profile: bytes | None = None  # an RGB ICC profile
    chunks: tuple[tuple[bytes, bytes], ...] = ()  # PNG's gAMA, cHRM, sRGB and cICP: (name, data)
    density: tuple[int, int] | None = None  # pixels per meter, across and down

    @property
    def dpi(self) -> tuple[float, float] | None:
        return self.density and (self.density[0] * 0.0254, self.density[1] * 0.0254)


class Samples(NamedTuple):
    """An image's stored values, in its own units."""

    bands: Array  # (height, width, bands): 1 or 3, unless all bands were asked for
    alpha: Bytes | None = None  # (height, width)
    white: float = 255  # the value that means white; 0 if nothing says
    declared: bool = True  # whether the file says so, or only the custom for its type of number
    inverted: bool = False  # zero is white
    loss: float = 0.0  # as `Picture.loss`

    @property
    def valid(self) -> Mask | None:
        """The pixels that are visible and finite; None for all."""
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
    """An upright image with 8 bits a channel."""

    pixels: Pixels  # (height, width)
    appearance: Appearance = Appearance()
    notes: tuple[str, ...] = ()  # what the user should know about how it was read
    loss: float = 0.0  # the summed squared error of bringing deeper data down to 8 bits
    hidden: frozenset[int] = (
        frozenset()
    )  # the RGB of its transparent pixels; if they differ, only a few
    duration: float = 0.0  # in milliseconds
    original: Pixels | None = None  # if `pixels` had to be changed to suit the palette

    @property
    def reference(self) -> Pixels:
        """The pixels against which error is measured."""
        return self.pixels if self.original is None else self.original


class Measurements(NamedTuple):
    """An upright image in its own units."""

    values: Array  # (height, width) if gray, else (height, width, bands); integers or floats
    valid: Mask | None  # the pixels that take part; None for all
    appearance: Appearance = Appearance()
    levels: bool = True  # whether the units are those of an 8-bit picture
    notes: tuple[str, ...] = ()
    duration: float = 0.0
    light: Floats | None = None  # the uneven light that was divided out, on a small grid


class Histogram(NamedTuple):
    """The distinct pixels or gray values of an image, rising, and how often each occurs."""

    values: Array
    counts: Array


class Step(NamedTuple):
    """One Lloyd update, for `--trace`."""

    iteration: int
    movement: float  # the centers' summed squared movement
    sse: float
    centers: Floats


@dataclass(frozen=True, eq=False)
class Indexed:
    """An image as a palette and one index into it per pixel.

    Pages of different sizes are a one-dimensional array of their arrays.
    """

    indices: Bytes = field(repr=False)  # (height, width), or (frames, height, width)
    entries: Bytes = field(repr=False)  # (colors, 4)
    appearance: Appearance = field(default=Appearance(), repr=False)
    compression: CompressionLevel = CompressionLevel.DEFAULT
    timing: Timing | None = None  # without it, several frames are pages
    calibration: Calibration | None = field(default=None, repr=False)  # labels only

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
        """How many there are in all frames."""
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
