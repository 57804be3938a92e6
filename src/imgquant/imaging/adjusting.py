"""Changes that users ask for before a palette is fitted. All but resizing work in place."""

import numpy as np
from PIL import Image

from imgquant.imaging.metrics import squared_errors
from imgquant.model import (
    CLEAR,
    OPAQUE,
    RGB,
    SRGB_TO_LINEAR,
    Pixels,
    is_soft,
    linear_to_srgb,
    pack,
    strips,
    unpack,
)
from imgquant.notation import Color
from imgquant.settings import Fit


def resized(pixels: Pixels, box: tuple[int, int], fit: Fit) -> Pixels:
    """Within a box (width, height), covering it, or within it and padded to it with clear."""
    height, width = pixels.shape
    scales = box[0] / width, box[1] / height
    scale = {"inside": min(1, *scales), "pad": min(scales), "cover": max(scales)}[fit]
    size, crop = box, (0.0, 0.0, float(width), float(height))
    if fit == "cover":
        left, top = max(0, width - box[0] / scale) / 2, max(0, height - box[1] / scale) / 2
        crop = left, top, width - left, height - top
    else:
        size = max(1, round(width * scale)), max(1, round(height * scale))
    # Pillow weighs RGBA by its alpha, so clear pixels leave no fringe.
    mode = "RGBX" if pixels.min() >= OPAQUE else "RGBA"
    image = Image.frombuffer(mode, (width, height), pixels, "raw", mode, 0, 1)
    result = pack(np.array(image.resize(size, Image.Resampling.LANCZOS, crop)))
    result[result <= RGB] = CLEAR
    if fit != "pad":
        return result
    rooms = box[1] - size[1], box[0] - size[0]
    return np.pad(result, [(room // 2, room - room // 2) for room in rooms])


def harden(pixels: Pixels, threshold: int) -> float:
    """Make alpha opaque from a threshold up, and clear below. Returns the squared error."""
    error = 0.0
    for rows in strips(pixels.shape):
        soft = is_soft(pixels[rows])
        if len(before := pixels[rows][soft]):
            pixels[rows][soft] = after = np.where(before >> 24 >= threshold, before | OPAQUE, CLEAR)
            error += float(squared_errors(before, after).sum())
    return error


def flatten(pixels: Pixels, background: Color) -> None:
    for rows in strips(pixels.shape):
        channels = unpack(pixels[rows])
        alpha = channels[..., 3].astype(np.uint16)
        for channel, level in enumerate(background[:3]):
            blend = channels[..., channel] * alpha + level * (255 - alpha)
            channels[..., channel] = (blend + 127) // 255
        channels[..., 3] = 255


def squeeze(pixels: Pixels, black: Color, white: Color) -> None:
    """Map black and white to these colors, and all else in proportion to its light."""
    for channel in range(3):
        dark, light = SRGB_TO_LINEAR[[black[channel], white[channel]]]
        table = np.rint(linear_to_srgb(dark + (light - dark) * SRGB_TO_LINEAR)).astype(np.uint8)
        for rows in strips(pixels.shape):
            plane = unpack(pixels[rows])[..., channel]
            np.copyto(plane, table.take(plane), where=pixels[rows] != CLEAR)
