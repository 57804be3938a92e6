"""How pictures and labels come out."""

from dataclasses import replace

import numpy as np
from helpers import over, phantom, photo, ramp, rgba, score, sprite
from PIL import Image, ImageDraw

import imgquant
from costs.inputs import CAT, CUP, GRAYS, INKS, colorful
from imgquant.formats.images.arrays import Clip
from imgquant.imaging.evening import smooth
from imgquant.model import Timing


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
    afters = (rgba(imgquant.quantize(CAT, k, dither="auto")).astype(int) for k in (12, 16, 20))
    return sum(np.quantile(np.abs(each - rgba(CAT)).max(axis=2), 0.999) for each in afters)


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
    after = imgquant.quantize(ramp(256), palette="black,white", dither="auto", space="rgb")
    return np.abs(
        rgba(after)[..., 0].reshape(256, 8, 32).mean(axis=(0, 2)) - ramp()[0, 16::32]
    ).max()


def light_taken_for_a_border():
    image = phantom(60, 0)[0]
    image[:, :200] = np.random.default_rng(0).integers(0, 120, (400, 200))
    result = imgquant.segment(image, 4, flat_field=True)
    return (result.labels[:, :200] > 0).mean() + result.means[0] / result.means[1]


def wrong_labels():
    image, truth = phantom(noise=60, fall=0.5)
    return (imgquant.segment(image, flat_field=True).labels != truth).mean()


def squared_error(k=128, **options):
    return sum(imgquant.quantize(path, k, **options).mse for path in (CUP, CAT))


def error_of_a_colorful_image():
    return sum(imgquant.quantize(colorful(seed), 256).mse for seed in range(3))


def error_of_points():
    points = np.random.default_rng(0).normal(size=(3000, 2))
    return imgquant.kmeans(points, 100).sse


def error_of_sampled_points():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(30_000, 6)) + rng.normal(size=(60, 6)).repeat(500, axis=0) * 6
    return imgquant.kmeans(points, 60, effort="fast").sse


def error_of_a_shaded_accent():
    """No two of its pixels are alike, which in a photograph would make them strays."""
    page = np.dstack([ramp(300, 400) // 2, ramp(300, 400) // 2, ramp(300, 400)])
    page[:60] = 250, 240, 230
    page[100:108, 300:308] = np.dstack([np.full((8, 8), 220), *np.indices((8, 8)) + 30])
    return np.abs(rgba(imgquant.quantize(page, 5))[104, 304, :3] - (220, 34, 34)).max()


def error_of_a_fill():
    image = photo()
    image[:30] = 120, 130, 140
    return np.abs(rgba(imgquant.quantize(image, 8))[0, 0, :3] - (120, 130, 140)).sum()


def error_beside_a_gray_accent():
    image = np.dstack([ramp(300, 400) // 3] * 2 + [ramp(300, 400) // 3 + 5])
    image[:60], image[100:107, 300:307] = (0, 0, 5), 250
    return imgquant.quantize(image, 3).mse


def inks_in_a_tinted_gray():
    image = np.dstack([ramp(), ramp(), ramp().clip(0, 251) + 4])
    return (imgquant.quantize(image, palette=INKS, dither="auto").indices > 1).mean()


def flaws_of_a_clip():
    frames = np.array([rgba(CUP), rgba(CUP)[::-1]])
    result = imgquant.quantize(Clip(frames, Timing((40, 40))), 64, dither="auto")
    return 100 - score(frames[0], replace(result, indices=result.frames[0]))


def flaws_in_a_budget():
    return 100 - score(CAT, imgquant.quantize(CAT, max_bytes=28_000, formats="png"))


def error_where_nothing_scores():
    return imgquant.quantize(photo(), max_bytes=700).mse


def error_in_a_tiny_budget():
    image = np.random.default_rng(0).integers(0, 120, (150, 200), np.uint8) + ramp(150, 200) // 2
    return imgquant.quantize(image, max_bytes=400, formats="png").mse


def flaws_at_a_low_psnr():
    return 100 - score(CUP, imgquant.quantize(CUP, min_psnr=24, dither="fs"))


def unused_budget():
    return (
        1
        - len(
            imgquant.quantize(
                photo(900, 1000), max_bytes=90_000, dither="none", space="rgb"
            ).encode("png")
        )
        / 90_000
    )


def bytes_where_a_sample_misleads():
    """It holds next to none of the noisy edge."""
    image = photo(900, 1000) // 4
    image[:, -6:] = np.random.default_rng(0).integers(0, 256, (900, 6, 3))
    return len(imgquant.quantize(image, min_psnr=38, dither="none", formats="png").encode("png"))


def light_left_among_many_classes():
    result = imgquant.segment(phantom(60, 0.5)[0], 32, flat_field=True)
    return 1 - np.corrcoef(result.means[result.labels].ravel(), phantom(60, 0)[0].ravel())[0, 1]


def gap_from_a_gaussian():
    dot = np.zeros((1, 101))
    dot[0, 50] = 1
    bell = np.exp(-np.square(np.arange(-50, 51) / 4) / 2)
    return np.abs(smooth(dot, None, 4)[0] - bell / bell.sum()).max()
