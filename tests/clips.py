"""Making small animations, and playing them back."""

import numpy as np
from helpers import photo, write
from PIL import Image, ImageSequence

DURATIONS = [40, 120, 70, 70, 500]


def clip(clear=False):
    """A square that moves over a still ground, and rests for one frame."""
    frames = []
    for left in 0, 9, 18, 18, 40:
        frame = np.dstack([photo(48, 64), np.full((48, 64), 255, np.uint8)])
        frame[:, 8:56] *= not clear
        frame[10:26, left : left + 16] = np.dstack([photo(16, 16, 3), np.full((16, 16), 255)])
        frames.append(frame)
    frames[3][0, 0, :3] ^= 128
    return np.array(frames)


def save_clip(name, frames, **settings):
    first, *others = map(Image.fromarray, frames)
    settings = {"duration": DURATIONS, "loop": 3, "lossless": True} | settings
    return write(name, first, save_all=True, append_images=others, **settings)


def played(path):
    """Each frame as RGBA, and the durations, as Pillow decodes them."""
    frames, durations = [], []
    with Image.open(path) as image:
        for frame in ImageSequence.Iterator(image):
            pixels = np.asarray(frame.convert("RGBA"))
            frames.append(pixels * (pixels[..., 3:] > 0))
            durations.append(frame.info.get("duration"))
    return np.array(frames), durations
