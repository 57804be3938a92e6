"""How large files come out."""

from dataclasses import replace

import numpy as np
from helpers import photo, ramp, rgba, sprite

import imgquant
from costs.inputs import CAMERA, CAT, CUP, chart, clip, screenshot
from imgquant.formats.images.arrays import Clip
from imgquant.formats.iqz import context
from imgquant.model import Care, Timing


def size(kind, *arguments, care=None, **options):
    result = imgquant.quantize(*arguments, **options)
    return len(replace(result, care=care or result.care).encode(kind))


def png_of_a_photograph():
    return size("png", CUP, 64)


def png_of_a_gray_photograph():
    return size("png", CAMERA, 256)


def png_of_a_gray_photograph_with_a_band():
    gray = rgba(CAMERA)[..., 0]
    image = np.hstack([gray, gray.T])
    image[115:141] = 0
    return size("png", image, 256)


def png_of_a_chart():
    return size("png", chart().repeat(3, axis=0).repeat(3, axis=1), 64)


def png_of_slopes():
    """Neighboring rows are alike, and distant ones the same."""
    rng = np.random.default_rng(0)
    rows = rng.integers(0, 256, 1000, np.uint8) + (rng.random((12, 1000)) < 0.02).cumsum(0)
    return size("png", np.uint8(rows)[rng.integers(0, 12, 50).repeat(4)], 256)


def careful_png_of_a_screenshot():
    return size("png", screenshot(), 256, care=Care.MORE)


def careful_png_of_a_pattern():
    return size("png", np.tile(photo(12, 16), (8, 8, 1)), 5, care=Care.MORE)


def careful_pngs_of_few_colors():
    return sum(size("png", each, 16, care=Care.MORE) for each in (chart(), sprite(200), CAMERA))


def iqz_of_a_smooth_image():
    return len(context.encode(np.tile(ramp(300, 250) // 32, 4), 8, 10**9))


def iqz_of_two_colors():
    return size("iqz", CAT, 2)


def iqz_of_gray_at_the_best_effort():
    return size("iqz", rgba(CAMERA)[:128, :128], 256, effort="best")


def gif_of_a_clip_in_few_colors():
    return size("gif", clip(), 8, dither="auto")


def gif_of_small_changes():
    """A pattern grows, so its new pixels lie among old ones that are just like them."""
    frames = np.array([np.tile(np.uint8([0, 90, 180, 250]), (60, 15))] * 3)
    frames[1][np.random.default_rng(0).random((60, 60)) < 0.1] = 7
    return size("gif", Clip(frames[..., None].repeat(3, axis=3), Timing((40,) * 3)), 8)
