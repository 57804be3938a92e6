"""Colors packed into uint32 pixels, whose bytes in memory are red, green, blue and alpha."""

from collections.abc import Iterable

import numpy as np

from imgquant.model import Array, Bytes, Floats, Indexed, Mask, Pixels
from imgquant.notation import Color
from imgquant.pixels.arrays import strips, used_entries

PIXEL = np.dtype("<u4")
RGB = 0x00FFFFFF  # These are the bits that are not alpha.
OPAQUE = 0xFF000000  # Alpha is the top byte, so a pixel is opaque when it is at least this.
TRANSPARENT = 0  # Every pixel whose alpha is 0 gets this value, and so sorts first.
GRAY_STEP = 0x010101  # A level times this is that level in red, green and blue.


def unpack(pixels: Pixels) -> Bytes:
    """A view of pixels (...) as channels (..., 4)."""
    return pixels[..., None].view(np.uint8)


def pack(channels: Bytes) -> Pixels:
    """Channels (..., 4) as pixels (...)."""
    return np.ascontiguousarray(channels).view(PIXEL)[..., 0]


def pack_colors(colors: Iterable[Color]) -> Pixels:
    """Tuples of red, green, blue and alpha as pixels (n,)."""
    return pack(np.array(list(colors), np.uint8).reshape(-1, 4))


def without_hidden_colors(entries: Pixels) -> Pixels:
    """Entries as they compare to pixels: a transparent entry that a user gave may hide any RGB."""
    return np.where(entries >> 24, entries, TRANSPARENT)


def is_translucent(pixels: Pixels) -> Mask:
    """Which pixels are neither transparent nor opaque."""
    return (pixels > RGB) & (pixels < OPAQUE)


def is_gray(pixels: Pixels) -> bool:
    """Whether red, green and blue are equal throughout."""
    parts = (pixels[rows] for rows in strips((len(pixels), pixels[:1].size or 1)))
    return not any(((part ^ part >> 8) & 0xFFFF).any() for part in parts)


def alphas_in_use(image: Indexed) -> set[int]:
    """The levels of alpha that an image's pixels have, other than opaque."""
    if image.opaque:
        return set()
    used = used_entries(image.frames, image.colors)
    return set(image.entries[used, 3].tolist()) - {255}


def srgb_to_linear(levels: Array) -> Floats:
    """sRGB levels from 0 to 255 as linear light from 0 to 1."""
    shares: Floats = levels / 255
    return np.where(shares <= 0.04045, shares / 12.92, ((shares + 0.055) / 1.055) ** 2.4)


def linear_to_srgb(light: Floats) -> Floats:
    """Linear light from 0 to 1 as unrounded sRGB levels from 0 to 255."""
    light = light.clip(0, 1)
    return 255 * np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


SRGB_TO_LINEAR = srgb_to_linear(np.arange(256))
