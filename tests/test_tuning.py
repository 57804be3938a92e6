"""Each tuned constant earns its place: with a neutral value, some picture comes out worse.

A measure is a cost, so less is better.
"""

import numpy as np
import pytest
from helpers import SAMPLES, over, phantom, photo, ramp, rgba, score, sprite
from PIL import Image, ImageDraw

import imgquant

CUP, CAT = SAMPLES / "coffee.png", SAMPLES / "chelsea.png"
GRAYS = [(level,) * 3 for level in range(0, 256, 17)]
INKS = ["#191e21", "#e8e8e8", "#efde44", "#b21318", "#2157ba", "#125f20"]


def flaws(source, k, **options):
    """How far the dithered picture scores below 100."""
    return 100 - score(source, imgquant.quantize(source, k, dither="auto", **options))


def flaws_in_few_colors():
    return flaws(CUP, 16) + flaws(CAT, 16)


def flaws_in_many_colors():
    return flaws(CUP, 128) + flaws(CAT, 128)


def grain():
    return imgquant.quantize(CUP, 16, dither="auto").mse


def worst_speck():
    after = rgba(imgquant.quantize(CUP, 16, dither="auto"))
    return np.quantile(np.abs(after - rgba(CUP).astype(int)).max(axis=2), 0.999)


def tint_of_grays():
    image = photo(128, 192)
    image[:32] = ramp(32, 192)[..., None] // 2 + 80
    return np.ptp(rgba(imgquant.quantize(image, 16, dither="auto"))[:32, :, :3], axis=2).mean()


def inks_in_gray():
    return (imgquant.quantize(ramp(), palette=INKS, dither="auto").indices > 1).mean()


def shadow_error():
    image, distance = sprite(160), np.hypot(*np.indices((160, 160)) - 80)
    image[..., 3] = np.where(distance < 40, 255, 200 * np.exp(-np.square((distance - 40) / 16)))
    image[distance >= 40, :3] = 0
    after = rgba(imgquant.quantize(image, 24, dither="auto"))
    return np.square(over(after, 255) - over(image, 255))[distance > 42].mean()


def specks_in_fills():
    fills = np.repeat([[60, 110, 170]], 50, axis=1).repeat(50, axis=0).astype(np.uint8)
    return np.diff(imgquant.quantize(fills, palette=GRAYS, dither="auto").indices, axis=0).any()


def bytes_at_a_quality():
    return len(imgquant.quantize(CUP, quality=70, formats="iqz").encode("iqz"))


def bytes_at_a_psnr():
    return len(imgquant.quantize(CUP, min_psnr=30, formats="iqz").encode("iqz"))


def streaks():
    """How much more often a pixel differs from the one above than from the one before."""
    indices = imgquant.quantize(CUP, quality=70, formats="iqz").indices
    return (indices[1:] != indices[:-1]).mean() / (indices[:, 1:] != indices[:, :-1]).mean()


def bytes_of_a_noisy_clip():
    frames = [
        Image.fromarray(photo(64, 96, 1) // 8 + photo(64, 96, n) // 64 + 90) for n in range(6)
    ]
    frames[0].save("in.png", save_all=True, append_images=frames[1:], duration=40)
    return len(imgquant.quantize("in.png", 128, dither="auto").encode("gif"))


def bytes_of_scrolling_text():
    page = Image.new("L", (300, 400), "white")
    lines = (" ".join(str(7 ** (line + n))[:n] for n in range(line % 7)) for line in range(30))
    ImageDraw.Draw(page).rectangle((2, 0, 297, 400), 230, 150)
    ImageDraw.Draw(page).text((15, 0), "\n".join(lines), spacing=10)
    frames = [page.crop((0, 12 * n, 300, 12 * n + 300)) for n in range(6)]
    frames[0].save("in.png", save_all=True, append_images=frames[1:], duration=40)
    return len(imgquant.quantize("in.png", 200).encode("gif"))


def accent_error():
    chart = np.dstack([ramp(300, 400) // 2, ramp(300, 400) // 2, ramp(300, 400)])
    chart[:60], chart[100:107, 300:307] = (250, 240, 230), (220, 30, 30)
    return np.abs(rgba(imgquant.quantize(chart, 5))[104, 304, :3] - (220, 30, 30)).max()


def bands_in_a_gradient():
    page = np.full((128, 512), 200, np.uint8)
    page[:64] = ramp(64, 512) // 16 + 100
    after = rgba(imgquant.quantize(page, palette=GRAYS, dither="auto"))[..., 0]
    return np.abs(after[:56].mean(axis=0) - page[0]).mean()


def specks_in_text():
    page = np.full((128, 256), 200, np.uint8)
    page[50:60, 10:240:6], page[50:60, 11:240:6] = 26, 144
    return (
        np.diff(imgquant.quantize(page, palette=GRAYS, dither="auto").indices[50:60].T).any(1).sum()
    )


def tone_error_in_two_inks():
    after = imgquant.quantize(ramp(), palette="black,white", dither="auto", space="rgb")
    return np.abs(
        rgba(after)[..., 0].reshape(64, 8, 32).mean(axis=(0, 2)) - ramp()[0, 16::32]
    ).max()


def light_taken_for_a_border():
    image = phantom(60, 0)[0]
    image[:, :200] = np.random.default_rng(0).integers(0, 120, (400, 200))
    result = imgquant.segment(image, 4, flat_field=True)
    return (result.labels[:, :200] > 0).mean() + result.means[0] / result.means[1]


def wrong_labels():
    image, truth = phantom(noise=60, fall=0.5)
    return (imgquant.segment(image, flat_field=True).labels != truth).mean()


@pytest.mark.parametrize(("constant", "neutral", "cost"), [
    ("imaging.dithering.CARRIES", (1, 1, 1), flaws_in_many_colors),
    ("imaging.dithering.LIMIT", 1000, worst_speck),
    ("imaging.dithering.NEAR", 0, specks_in_fills),
    ("imaging.dithering.LOYALTY", 0, bytes_of_a_noisy_clip),
    ("imaging.dithering.ANIMATION_PRICE", 0, bytes_of_a_noisy_clip),
    ("imaging.refining.STRIDES", (1, 1, 1, 1), flaws_in_many_colors),
    ("imaging.refining.SIGMA", 0.1, flaws_in_few_colors),
    ("imaging.refining.GRAIN", np.zeros(4, np.float32), grain),
    ("imaging.refining.UNMIXED_GRAIN", 0, shadow_error),
    ("imaging.refining.STRESS", 0, flaws_in_few_colors),
    ("imaging.refining.SOLVER_STEPS", 1, flaws_in_few_colors),
    ("imaging.proxy.TILES", 4, flaws_in_many_colors),
    ("imaging.spaces.HUE_WEIGHTS", (1, 1), tint_of_grays),
    ("imaging.spaces.ALPHA_WEIGHT", 1, shadow_error),
    ("imaging.mapper.NORTH_PRICE", 0, streaks),
    ("imaging.mapper.SOFT_LIMIT", 1000, shadow_error),
    ("imaging.mapper.GRAY_INK", 255, inks_in_gray),
    ("imaging.fitting.ACCENT_BOOST", 1, accent_error),
    ("imaging.fitting.ACCENT_ROUNDS", 1, accent_error),
    ("imaging.evening.LIGHT_ROUNDS", 1, wrong_labels),
    ("imaging.evening.LIGHT_SIGMA", 1, wrong_labels),
    ("imaging.crispness.GENTLE", 0, bands_in_a_gradient),
    ("imaging.crispness.REACH", 0, bands_in_a_gradient),
    ("imaging.crispness.EDGE", 255, specks_in_text),
    ("imaging.crispness.FILL_SHARE", 1, specks_in_text),
    ("imaging.dithering.COARSE", 1000, tone_error_in_two_inks),
    ("imaging.dithering.COARSE_LIMIT", 45, tone_error_in_two_inks),
    ("imaging.accents.DISTANCE", 1000, accent_error),
    ("imaging.accents.RATIO", 1000, accent_error),
    ("imaging.accents.PIXELS", 1000, accent_error),
    ("imaging.evening.DARK", 0, light_taken_for_a_border),
    ("imaging.evening.DIMMEST", 1e-06, light_taken_for_a_border),
    ("formats.deltas.BREAKS", 1, bytes_of_scrolling_text),
    ("pipeline.targets.LOOK_RATE", 0, bytes_at_a_quality),
    ("pipeline.targets.PSNR_RATE", 0, bytes_at_a_psnr),
    ("pipeline.targets.PSNR_CARRY", 0.001, bytes_at_a_psnr),
])  # fmt: skip
def test_a_constant_beats_its_neutral_value(constant, neutral, cost, monkeypatch):
    tuned = cost()
    monkeypatch.setattr(f"imgquant.{constant}", neutral)
    assert tuned < 0.995 * cost()
