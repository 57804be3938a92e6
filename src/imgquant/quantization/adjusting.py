"""Changes that users ask for before a palette is fitted. All but resizing work in place."""

import numpy as np
from PIL import Image

from imgquant.model import Pixels
from imgquant.notation import Color
from imgquant.pixels.arrays import strips
from imgquant.pixels.geometry import scale_factor, scaled_size
from imgquant.pixels.histogram import histogram
from imgquant.pixels.rgba import (
    OPAQUE,
    RGB,
    SRGB_TO_LINEAR,
    TRANSPARENT,
    is_translucent,
    linear_to_srgb,
    pack,
    unpack,
)
from imgquant.settings import MAX_COLORS, ResizeBox, ResizeMode

PIXEL_ART_COLORS = 64  # Sprites have at most this many, and even a gray photograph has more.


def resized(pixels: Pixels, box: ResizeBox, fit: ResizeMode) -> Pixels:
    """A picture scaled to lie within a box (width, height), to cover it, or padded to fill it."""
    height, width = pixels.shape
    size, crop = scaled_size((width, height), box, fit), (0.0, 0.0, float(width), float(height))
    if fit == "cover":
        scale = scale_factor((width, height), box, fit)
        left, top = max(0, width - box[0] / scale) / 2, max(0, height - box[1] / scale) / 2
        size, crop = box, (left, top, width - left, height - top)
    if size == (width, height) and fit != "pad":
        return pixels
    # Pillow weighs RGBA by its alpha, so transparent pixels leave no fringe.
    mode = "RGBX" if pixels.min() >= OPAQUE else "RGBA"
    image = Image.frombuffer(mode, (width, height), pixels, "raw", mode, 0, 1)
    blocky = _is_pixel_art(pixels, crop, size)
    method = Image.Resampling.NEAREST if blocky else Image.Resampling.LANCZOS
    result = pack(np.array(image.resize(size, method, crop)))
    result[result <= RGB] = TRANSPARENT
    if fit != "pad":
        return result
    rooms = box[1] - size[1], box[0] - size[0]
    return np.pad(result, [(room // 2, room - room // 2) for room in rooms])


def _is_pixel_art(pixels: Pixels, crop: tuple[float, ...], size: tuple[int, int]) -> bool:
    """Whether a picture is made of blocks that scaling leaves a whole number of pixels wide."""
    left, top, right, bottom = crop
    scales = size[1] / (bottom - top), size[0] / (right - left)
    if len(histogram(pixels[:: len(pixels) // 256 + 1]).values) > MAX_COLORS:
        return False
    sides = _block_side(pixels), _block_side(pixels.T)
    scaled = np.multiply(sides, scales)
    if not np.allclose(scaled, np.rint(scaled)) or scaled.min() < 0.5:
        return False
    # Any picture has blocks of one pixel, so then the colors must tell it from a photograph.
    return min(sides) > 1 or len(histogram(pixels).values) <= PIXEL_ART_COLORS


def _block_side(pixels: Pixels) -> int:
    """The greatest number such that the rows come in equal runs of that length."""
    changes = 1 + np.flatnonzero((pixels[1:] != pixels[:-1]).any(axis=1))
    return int(np.gcd.reduce([*changes, len(pixels)]))


def threshold_alpha(pixels: Pixels, threshold: int) -> None:
    """Make alpha opaque from a threshold up, and transparent below."""
    for rows in strips(pixels.shape):
        translucent = is_translucent(pixels[rows])
        before = pixels[rows][translucent]
        pixels[rows][translucent] = np.where(
            before >> 24 >= threshold, before | OPAQUE, TRANSPARENT
        )


def flatten(pixels: Pixels, background: Color) -> None:
    """Composite a picture onto an opaque color."""
    for rows in strips(pixels.shape):
        channels = unpack(pixels[rows])
        alpha = channels[..., 3].astype(np.uint16)
        for channel, level in enumerate(background[:3]):
            blend = channels[..., channel] * alpha + level * (255 - alpha)
            channels[..., channel] = (blend + 127) // 255
        channels[..., 3] = 255


def compress_tones(pixels: Pixels, black: Color, white: Color) -> None:
    """Map black and white to these colors, and all else in proportion to its light."""
    for channel in range(3):
        dark, light = SRGB_TO_LINEAR[[black[channel], white[channel]]]
        table = np.rint(linear_to_srgb(dark + (light - dark) * SRGB_TO_LINEAR)).astype(np.uint8)
        for rows in strips(pixels.shape):
            plane = unpack(pixels[rows])[..., channel]
            np.copyto(plane, table.take(plane), where=pixels[rows] != TRANSPARENT)
