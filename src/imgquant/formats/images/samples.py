"""Images in their own units (16-bit, signed, float), and their reduction to 8 bits."""

from typing import NamedTuple

import numpy as np

from imgquant.errors import InputError
from imgquant.model import CLEAR, PIXEL, Array, Bytes, Mask, Pixels, strips, unpack

OVERSHOOT = 0.01  # of the range: rounding and resampling leave this much, and it is clipped
NEARLY_BLACK = 1 / 4  # as 14-bit data is in 16 bits


class Samples(NamedTuple):
    """Stored values."""

    channels: Array  # (height, width, 1 or 3)
    alpha: Bytes | None = None  # (height, width)
    white: float | None = None  # the value that means white, where the file declares one
    inverted: bool = False  # zero is white

    @property
    def valid(self) -> Mask | None:
        """The pixels that are visible and finite; None for all."""
        valid = None if self.alpha is None else self.alpha > 0
        if self.channels.dtype.kind == "f":
            finite = np.asarray(np.isfinite(self.channels).all(axis=2))
            valid = finite if valid is None else valid & finite
        return None if valid is None or valid.all() else valid

    @property
    def gray(self) -> bool:
        """Whether every valid pixel's channels are equal."""
        if self.channels.shape[2] == 1:
            return True
        colorful = (self.channels[..., 1:] != self.channels[..., :1]).any(axis=2)
        return not np.any(colorful if (valid := self.valid) is None else colorful & valid)


def samples_of(array: Array, premultiplied: bool = False, white: float | None = None) -> Samples:
    """An array (height, width), or with 1 to 4 channels of which a second or fourth is alpha."""
    array = array[..., None] if array.ndim == 2 else array
    if array.ndim != 3 or not 1 <= array.shape[2] <= 4 or array.dtype.kind not in "biuf":
        raise InputError(
            "an image must be real numbers of shape (height, width) or (height, width, 1 to 4), "
            f"not {array.dtype} of shape {array.shape}"
        )
    if array.dtype == bool:
        array = array * np.uint8(255)
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    if array.shape[2] % 2:
        return Samples(array, white=white)
    channels = array[..., :-1]
    cover = np.nan_to_num(
        array[..., -1] / (white or _usual_white(array) or np.iinfo(array.dtype).max)
    )
    cover = cover.clip(0, 1)
    if premultiplied:
        straight = channels / np.where(cover > 0, cover, 1)[..., None]
        channels = straight.clip(None, _usual_white(array) or np.inf).astype(array.dtype)
    return Samples(channels, np.rint(cover * 255).astype(np.uint8), white)


def to_pixels(samples: Samples) -> tuple[Pixels, tuple[str, ...]]:
    """The image with 8 bits a channel, and a note if it had to be stretched."""
    channels, valid = samples.channels, samples.valid
    low, high = 0.0, samples.white or _usual_white(channels) or 0.0
    notes: tuple[str, ...] = ()
    if channels.dtype != np.uint8 and not samples.white and (valid is None or valid.any()):
        shown = channels if valid is None else channels[valid]
        least, most = float(shown.min()), float(shown.max())
        if max(-least, most - high) > OVERSHOOT * high or (least < most < NEARLY_BLACK * high):
            low, high = least, most
            notes = (f"its values, {least:g} to {most:g}, were stretched to 0 to 255",)
    pixels = np.empty(channels.shape[:2], PIXEL)
    for rows in strips(pixels.shape):
        levels = channels[rows]
        if (low, high) != (0, 255) or levels.dtype != np.uint8:
            shares = (levels.astype(np.float64) / 2 - low / 2) / ((high / 2 - low / 2) or 1)
            levels = np.rint(np.nan_to_num(shares).clip(0, 1) * 255).astype(np.uint8)
        target = unpack(pixels[rows])
        for channel in range(3):
            plane = levels[..., channel % levels.shape[2]]
            target[..., channel] = ~plane if samples.inverted else plane
        target[..., 3] = 255 if samples.alpha is None else samples.alpha[rows]
    if valid is not None:
        pixels[~valid] = CLEAR
    return pixels, notes


def _usual_white(array: Array) -> float | None:
    """What white is by custom; signed and 32-bit integers have no such custom."""
    return 1.0 if array.dtype.kind == "f" else {"B": 255.0, "H": 65535.0}.get(array.dtype.char)
