"""What the costs are measured on."""

import numpy as np
from helpers import SAMPLES, photo, ramp, rgba
from PIL import Image, ImageDraw

from imgquant.formats.images.arrays import Clip
from imgquant.model import Timing

CUP, CAT, CAMERA = (SAMPLES / name for name in ("coffee.png", "chelsea.png", "camera.png"))
GRAYS = [(level,) * 3 for level in range(0, 256, 17)]
INKS = ["#191e21", "#e8e8e8", "#efde44", "#b21318", "#2157ba", "#125f20"]


def colorful(seed=0):
    """Over 100,000 colors, which fill a volume."""
    grain = np.random.default_rng(seed).normal(0, 15, (300, 400, 3))
    return np.uint8((photo(300, 400, seed) + grain).clip(0, 255))


def chart():
    """Smoothed lines and text on a flat ground."""
    page = Image.new("RGB", (480, 360), "white")
    pen, x = ImageDraw.Draw(page), np.arange(0, 480, 8)
    for n, color in enumerate(["red", "teal", "navy", "orange"]):
        pen.line([*zip(x, 200 + 30 * n * np.sin(x / (30 + 9 * n)), strict=True)], color, 5)
        pen.text((20, 20 + 24 * n), f"series {7**n}", color, font_size=22)
    return np.asarray(page.reduce(2))


def screenshot():
    """Lines of text, a few of which repeat again and again, beside a shaded bar."""
    page = Image.fromarray(np.uint8(200 + ramp(900, 600).T // 16).clip(0, 212))
    for line in range(40):
        words = " ".join(str(7 ** (line % 9 + n))[:5] for n in range(25))
        ImageDraw.Draw(page).text((8, 15 * line), words, 0)
    return np.asarray(page)


def framed():
    """Two small pictures far apart on a wide canvas."""
    canvas = np.full((900, 900, 3), 255, np.uint8)
    canvas[20:148, 20:148], canvas[700:828, 700:828] = rgba(CAT)[:128, 99:227, :3], photo(128, 128)
    return canvas


def clip(count=6, height=64, width=96):
    """A still scene with noise that changes from frame to frame."""
    scene = photo(height, width, 1) // 2 + 40
    frames = [scene + photo(height, width, n) // 16 for n in range(count)]
    return Clip(np.array(frames), Timing((40,) * count))
