"""How often a rule of thumb gets an input wrong."""

from pathlib import Path

import numpy as np
from click.testing import CliRunner
from helpers import phantom, photo, ramp

import imgquant
from imgquant.commands.main import main


def is_doubted(image, k=2):
    return any("means little" in note for note in imgquant.segment(image, k).notes)


def noise(seed=0, grain=1):
    values = np.random.default_rng(seed).normal(1000, 100, (300 // grain, 300 // grain))
    return values.repeat(grain, axis=0).repeat(grain, axis=1).astype(np.uint16)


def coarse_noise_passes():
    return not is_doubted(noise(grain=3))


def flat_noise_passes():
    return not is_doubted(np.random.default_rng(0).integers(0, 256, (200, 200), np.uint8))


def hot_pixels_pass():
    image = phantom(60, 0)[0]
    image[:9, :9] = 60_000
    return not is_doubted(image, 3)


def is_stretched(values):
    return any("stretched" in note for note in imgquant.quantize(values).notes)


def ringing_is_stretched():
    return is_stretched(ramp() / 255 * 1.004)


def twelve_bits_stay_dark():
    return not is_stretched(ramp().astype(np.uint16) * 16)


def a_hot_pixel_decides_the_range():
    image = ramp().astype(np.uint16) * 16
    image[0, 0] = 65535
    return not is_stretched(image)


def whole_levels_as_floats_are_lossy():
    return imgquant.quantize((ramp() / 255).astype(np.float32), 256).psnr is not None


def a_fourth_band_passes_for_alpha():
    image = np.dstack([photo(), photo(seed=1)[..., 0]])
    return not any("alpha" in note for note in imgquant.segment(image).notes)


def a_dominant_column_passes():
    Path("a.csv").write_text("x,y\n0,0\n100,1\n200,0\n300,1\n")
    result = CliRunner().invoke(main, ["cluster", "a.csv", "-k", "2", "-o", "-"])
    return "--standardize" not in result.stderr
