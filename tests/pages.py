"""Drawn pages, with what is on them known."""

import numpy as np
from helpers import SAMPLES
from PIL import Image, ImageDraw, ImageFilter

PENS = {"black": (35, 35, 40), "red": (205, 40, 50), "blue": (40, 60, 175), "green": (25, 135, 75)}
PENCIL = (150, 150, 152)
BOX, PICTURE, HIGHLIGHT = (420, 60, 640, 200), (420, 250, 660, 410), (30, 335, 330, 375)


def page(paper=(242, 240, 236), ruling=(175, 200, 232), shadow=None, seed=0):
    """A ruled page with four pens, pencil, a highlighter, a box, a picture and bleed-through."""
    sheet = Image.new("RGB", (700, 560), "white")
    draw = ImageDraw.Draw(sheet)
    for y in range(40, 560, 40):
        draw.line((0, y, 700, y + 6), ruling, 2)
    draw.text((40, 470), "shows through from the back", (222, 222, 226), font_size=40)
    draw.rectangle(HIGHLIGHT, (255, 245, 120))
    draw.rectangle(BOX, (120, 120, 120))
    sheet.paste(Image.open(SAMPLES / "coffee.png").resize((240, 160)), PICTURE[:2])
    sheet = Image.fromarray((np.asarray(sheet) * np.divide(paper, 255)).astype(np.uint8))
    draw = ImageDraw.Draw(sheet)  # Pens cover the paper, whose color does not show through them.
    for row, (name, color) in enumerate(
        [*PENS.items(), ("pencil", PENCIL), ("marked", PENS["black"])]
    ):
        draw.text((40, 35 + 60 * row), f"written in {name}", color, font_size=32)
    pixels = np.asarray(sheet.filter(ImageFilter.GaussianBlur(0.6)), float)
    if shadow is not None:  # It halves the light, with an edge that is so many pixels wide.
        y, x = np.indices(pixels.shape[:2])
        pixels *= 0.75 + 0.25 * np.tanh((np.hypot(x, y - 300) - 220) / shadow)[..., None]
    return np.random.default_rng(seed).normal(pixels, 2).clip(0, 255).astype(np.uint8)
