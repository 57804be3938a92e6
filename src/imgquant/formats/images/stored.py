"""What every reader gives: facts from the header, then frames as they are stored."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image

from imgquant.errors import InputError, option, too_large
from imgquant.model import Array, Calibration, Mask, Samples
from imgquant.settings import MAX_FRAMES

USUAL_WHITE = {"uint8": 255.0, "uint16": 65535.0}  # Other integers have no such custom.


class Tags(NamedTuple):
    """What a file says about how to show its pixels."""

    profile: bytes | None = None  # an ICC profile for any color space
    chunks: tuple[tuple[bytes, bytes], ...] = ()  # as `Appearance.chunks`
    dpi: tuple[float, float] | None = None
    orientation: int = 1  # This is EXIF's code.


class Stored(NamedTuple):
    """One decoded frame, not yet turned upright or color-managed."""

    content: Image.Image | Samples  # an 8-bit Pillow image, or values in their own units
    tags: Tags = Tags()
    duration: float = 0.0  # in milliseconds
    rounded: bool = False  # If so, the decoder gave only 8 bits of deeper data.


class Reader:
    """An open file of one kind.

    Most readers decode nothing until they are asked for frames. Those of videos and of array files
    have to decode at once, to know what the file holds.
    """

    width: int
    height: int
    count = 1  # This is the number of frames.
    primary: int | None = None  # If set, this frame stands for the file, and the rest are spares.
    way_to_all = f"{option('frame')} chooses another"  # This is the advice to the user then.
    deep = False  # If so, it may hold 16-bit or float data, which has to be scaled to be seen.
    mixed = False  # If so, its frames differ in their color tags.
    is_video = False  # If so, it has itself chosen its frames and limited their rate.
    calibration = Calibration()
    plays: int | None = None  # An animation plays this many times, where 0 is forever.

    def pixels(self, numbers: range) -> int:
        """How many pixels these frames hold."""
        return self.width * self.height * len(numbers)

    def durations(self, numbers: range) -> list[float]:
        """How long these frames of an animation last, in milliseconds."""
        return [frame.duration for frame in self.read(numbers)]

    def read(self, numbers: range) -> Iterator[Stored]:
        """Decode these frames, each when it is asked for."""
        raise NotImplementedError


def check_limits(frames: int, pixels: int, max_pixels: int) -> None:
    """Refuse an input that has too many frames, or too many pixels in all of them."""
    if frames > MAX_FRAMES:
        raise InputError(f"it has more than {MAX_FRAMES:,} frames, which is the limit")
    if pixels > max_pixels:
        raise too_large(f"the total of {frames:,} frames" if frames > 1 else "it", max_pixels)


def as_browsers_play(duration: float) -> float:
    """A frame's duration in milliseconds. Browsers stretch a frame of 10 ms or less to 100 ms."""
    return duration if duration > 10 else 100


def swaps_axes(orientation: int) -> bool:
    """Whether an EXIF orientation turns the width into the height."""
    return 5 <= orientation <= 8


def samples_of(array: Array, *, white: float | None = None, premultiplied: bool = False) -> Samples:
    """An array (height, width), or with 1 to 4 channels of which a second or fourth is alpha.

    `white` is the value that its file declares to be white, if any.
    """
    array = array[..., None] if array.ndim == 2 else array
    if array.ndim != 3 or not 1 <= array.shape[2] <= 4 or array.dtype.kind not in "biuf":
        raise InputError(
            "an image must be real numbers of shape (height, width) or (height, width, 1 to 4), "
            f"not {array.dtype} of shape {array.shape}"
        )
    if array.dtype == bool:
        array = array * np.uint8(255)
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    declared = white is not None or array.dtype == np.uint8
    white = white or (1.0 if array.dtype.kind == "f" else USUAL_WHITE.get(array.dtype.name, 0.0))
    if array.shape[2] % 2:
        return Samples(array, None, white, declared)

    bands = array[..., :-1]
    cover = np.nan_to_num(array[..., -1] / (white or np.iinfo(array.dtype).max)).clip(0, 1)
    if premultiplied:
        straight = (bands / np.where(cover > 0, cover, 1)[..., None]).clip(None, white or np.inf)
        bands = (straight if array.dtype.kind == "f" else np.rint(straight)).astype(array.dtype)
    alpha = np.maximum(np.rint(cover * 255), cover > 0)
    loss = float(np.square(cover * 255 - alpha).sum(dtype=np.float64))
    return Samples(bands, alpha.astype(np.uint8), white, declared, rounding_error=loss)


def bands_of(array: Array, white: float | None = None) -> Samples:
    """An array (height, width, bands) of measurements, of which none is alpha."""
    first = samples_of(array[..., 0], white=white)
    return first._replace(bands=array.astype(first.bands.dtype, copy=False))


def without(samples: Samples, left_out: Array) -> Samples:
    """The samples with some pixels made transparent."""
    alpha = np.uint8(255) if samples.alpha is None else samples.alpha
    return samples._replace(alpha=alpha * ~left_out)


@np.errstate(over="ignore")
def holds_no_data(bands: Array, value: float) -> Mask:
    """Which pixels have a value, in the data's precision, in any band.

    In 8-bit color it must be in all three, or every pure red would be missing.
    """
    matches = bands == value
    picture = bands.dtype == np.uint8 and bands.shape[2] == 3
    return np.asarray(matches.all(axis=2) if picture else matches.any(axis=2))
