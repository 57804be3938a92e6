import numpy as np
import pytest
from helpers import SAMPLES, light, over, photo, ramp, rgba, score, sprite

import imgquant
from imgquant.pixels.histogram import histogram
from imgquant.pixels.rgba import pack, unpack
from imgquant.quantization.dithering import diffusion
from imgquant.quantization.dithering.grid import mixed_from_grid
from imgquant.quantization.dithering.wavefront import wavefront_blocks

METHODS = ["fs", "auto", "ordered"]


def blurred(image, side=8):
    height, width = image.shape[:2]
    return image.reshape(height // side, side, width // side, side, -1).mean(axis=(1, 3))


@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (7, 1), (5, 2), (4, 3), (90, 130)])
def test_runs_visit_each_pixel_once_after_its_neighbors(shape):
    times, first = np.full((3, *shape), -1), 0
    for run in wavefront_blocks(3, *shape):
        for t, (places, inside) in enumerate(zip(run.places, run.inside, strict=True), first):
            assert (times.ravel()[places[inside]] == -1).all()
            times.ravel()[places[inside]] = t
        first += len(run.places)
    y, x = np.indices(shape)
    assert (times == x + 2 * y).all()


@pytest.mark.parametrize("shape", [(1, 30), (30, 1), (12, 2), (41, 87)])
def test_floyd_steinberg_equals_the_textbook_loop(shape):
    image = np.random.default_rng(0).integers(1, 255, shape, np.uint8)
    wanted, expected = np.pad(image.astype(float), 1), np.zeros(shape, int)
    for y, x in np.ndindex(shape):
        expected[y, x] = wanted[y + 1, x + 1] >= 127.5
        error = (wanted[y + 1, x + 1] - 255 * expected[y, x]) / 16
        wanted[y + 1, x + 2] += 7 * error
        wanted[y + 2, x : x + 3] += np.array([3, 5, 1]) * error
    assert np.array_equal(
        imgquant.quantize(image, palette=["black", "white"], dither="fs", space="rgb").indices,
        expected,
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("space", ["rgb", "oklab", "xyb"])
@pytest.mark.parametrize("levels", [(0, 255), (0, 40, 60, 255), tuple(range(0, 256, 17))])
def test_a_gray_ramp_keeps_its_tone(method, space, levels):
    image = ramp(128, 1024)
    result = imgquant.quantize(
        image, palette=[(v, v, v) for v in levels], dither=method, space=space
    )
    tone = (lambda levels: levels / 255) if space == "rgb" else light
    gaps = blurred(tone(rgba(result)[..., 0]) - tone(image), 64)
    assert np.abs(gaps).max() < 0.02


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("image", [photo(), sprite(), ramp()[..., None].repeat(3, 2)])
def test_dithering_brings_local_means_closer_by_its_strength(method, image):
    def error(**options):
        after = rgba(imgquant.quantize(image, 8, space="rgb", **options)).astype(float)
        before = image * (image[..., 3:] / 255 if image.shape[2] == 4 else 1.0)
        return np.square(blurred((after * after[..., 3:] / 255)[..., :3] - before[..., :3])).mean()

    errors = [error(dither=method, dither_strength=strength) for strength in (0, 0.5, 1)]
    assert error() == errors[0] > errors[1] > errors[2]


@pytest.mark.parametrize("method", METHODS)
def test_flat_areas_that_the_palette_holds_stay_flat(method):
    image = photo()
    image[30:60, 40:90] = 10, 120, 200
    result = imgquant.quantize(image, 6, keep=(10, 120, 200), dither=method)
    assert not result.indices[30:60, 40:90].any()


@pytest.mark.parametrize("method", METHODS)
def test_gray_gets_no_colored_specks(method):
    palette = ["black", "white", "red", "lime", "blue", "yellow"]
    assert imgquant.quantize(ramp(), palette=palette, dither=method).indices.max() == 1


def test_auto_dithers_gradients_and_leaves_text_and_fills():
    page = np.full((256, 256), 200, np.uint8)
    page[:64] = ramp() // 8 + 100
    page[100:110, 10:240:6], page[100:110, 11:240:6] = 20, 150
    palette = [(v, v, v) for v in range(0, 256, 15)]
    plain, auto = (
        imgquant.quantize(page, palette=palette, dither=d, space="xyb").indices
        for d in ("none", "auto")
    )
    changed = plain != auto
    assert changed[:60].mean() > 0.15
    assert not changed[72:].any()


@pytest.mark.parametrize("method", METHODS)
def test_an_image_with_no_opaque_pixel(method):
    shadow = np.dstack([photo(64, 256), ramp() // 2])
    assert 100 < rgba(imgquant.quantize(shadow, 8, dither=method))[..., 3].max() < 140


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("space", ["rgb", "oklab"])
def test_a_coarse_palette_keeps_the_mean_color(method, space):
    result = imgquant.quantize(
        ramp(), palette=["black", "white", "red"], dither=method, space=space
    )
    tone = (lambda levels: levels / 255) if space == "rgb" else light
    assert np.allclose(
        tone(rgba(result)[..., :3]).mean(axis=(0, 1)), tone(ramp()).mean(), atol=0.01
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("space", [None, "oklab"])
@pytest.mark.parametrize("inks", [
    ["black", "white", "red", "yellow", "blue", "lime", "#ff8000"],
    ["#191e21", "#e8e8e8", "#efde44", "#b21318", "#2157ba", "#125f20"],
])  # fmt: skip
def test_gray_fills_stay_neutral_on_a_panels_inks(method, space, inks):
    fills = np.repeat([[64, 100, 128, 160, 200]], 40, axis=1).repeat(40, axis=0).astype(np.uint8)
    indices = imgquant.quantize(fills, palette=inks, dither=method, space=space).indices
    assert (indices > 1).mean() < 0.01
    assert (np.diff(indices.reshape(40, 5, 40).mean(axis=(0, 2))) > 0.03).all()


@pytest.mark.parametrize(("name", "options"), [
    ("coffee.png", {}), ("coffee.png", {"bits": "5,6,5"}),
    ("chelsea.png", {}), ("chelsea.png", {"bits": "5,6,5"}),
    ("chelsea.png", {"keep": "#402010"}), ("chelsea.png", {"space": "oklab"}),
])  # fmt: skip
def test_a_palette_that_is_fitted_for_dithering_looks_better(name, options):
    path = SAMPLES / name
    plain, refined = (imgquant.fit_palette(path, 16, dither=d, **options) for d in (None, "auto"))
    before, after = (
        score(
            path, imgquant.quantize(path, palette=each, dither="auto", space=options.get("space"))
        )
        for each in (plain, refined)
    )
    assert after > before + 2.5
    assert np.array_equal(
        imgquant.quantize(path, dither="auto", **options).entries, refined.entries
    )


@pytest.mark.parametrize("method", METHODS)
def test_fills_accents_gray_and_few_colors_survive(method):
    chart = np.dstack([ramp(300, 400) // 2, ramp(300, 400) // 2, ramp(300, 400)])
    chart[:60], chart[100:109, 300:309] = (250, 240, 230), (220, 30, 30)
    after = rgba(imgquant.quantize(chart, 12, dither=method))[..., :3]
    assert (after[:60] == chart[:60]).all()
    assert np.abs(after[100:109, 300:309].mean(axis=(0, 1)) - (220, 30, 30)).max() < 25
    assert not np.ptp(imgquant.quantize(photo()[..., 1], 7, dither=method).palette, axis=1).any()
    assert imgquant.quantize(photo() // 128 * 200, 8, dither=method).psnr is None


@pytest.mark.parametrize(("color", "page"), [((0, 0, 0), 255), ((255, 200, 60), 0)])
def test_a_shadow_or_a_glow_has_no_speckle(color, page):
    image = sprite(160)
    distance = np.hypot(*np.indices((160, 160)) - 80)
    image[..., 3] = np.where(distance < 40, 255, 200 * np.exp(-np.square((distance - 40) / 16)))
    image[distance >= 40, :3] = color

    def errors(dither):
        after = rgba(imgquant.quantize(image, 24, dither=dither))
        return np.abs(over(after, page) - over(image, page)).max(axis=2)[distance > 42]

    # Specks would show as more error than the nearest entries have.
    assert errors("auto").max() < 20
    assert errors("auto").mean() <= errors("none").mean()


@pytest.mark.parametrize("shape", [(1, 50_000), (50_000, 1), (3, 9000)])
def test_a_thin_picture_takes_few_steps(shape, monkeypatch):
    steps = []
    monkeypatch.setattr(
        diffusion,
        "wavefront_blocks",
        lambda *size, lag: steps.append(size[2] + 2 * size[1]) or wavefront_blocks(*size),
    )
    image = photo(*shape)
    assert imgquant.quantize(image, 64, dither="fs").psnr > 22
    assert max(steps) < 1100


@pytest.mark.parametrize("palette", [
    "black,#ffb000", "#9bbc0f,#8bac0f,#306230,#0f380f", "#001a4d,#2a6fdb,#bfe0ff", "black,red",
    "black,#282828,#ffb000", "#400000,#0000ff,#00c000",
])  # fmt: skip
@pytest.mark.parametrize("options", [{}, {"dither": "ordered"}, {"space": "rgb"}])
@pytest.mark.parametrize("tint", [(1, 1, 1), (1, 0.7, 1)])
def test_tones_stay_in_order_on_a_palette_that_lacks_the_hues(palette, options, tint):
    steps = np.linspace(0, 255, 9).repeat(48)[None, :, None].repeat(48, axis=0)
    result = imgquant.quantize(
        (steps * tint).astype(np.uint8), palette=palette, **{"dither": "auto"} | options
    )
    mixed = result.palette / 255 if "space" in options else light(result.palette)
    inks = mixed @ [0.2126, 0.7152, 0.0722]
    tones = inks[result.indices].reshape(48, 9, 48).mean(axis=(0, 2))
    assert np.diff(tones).min() > -0.004
    assert (tones[0], tones[-1]) == pytest.approx((inks.min(), min(inks.max(), tones.max())), 0.02)
    assert len(np.unique(tones.round(2))) >= 4


def test_a_bright_color_keeps_its_hue_among_dim_inks():
    inks = "#1e1e28,#c8c8c3,#cdbe3c,#962d28,#324b8c,#3c6446"
    result = imgquant.quantize(np.full((40, 40, 3), (255, 220, 0)), palette=inks, dither="auto")
    assert (result.indices == 2).mean() > 0.7


@pytest.mark.parametrize("method", ["fs", "ordered", "auto"])
@pytest.mark.parametrize(("bits", "levels"), [("1,1,1", {0, 255}), ("2,2,2", {85, 170})])
def test_a_color_between_grid_levels_is_mixed_from_both(method, bits, levels):
    shown = rgba(imgquant.quantize(np.full((48, 48), 128, np.uint8), bits=bits, dither=method))
    assert set(shown[..., :3].ravel()) == levels
    assert np.ptp(shown[..., :3], axis=2).max() == 0
    assert light(shown[..., 0]).mean() == pytest.approx(light(128), abs=0.04)


def test_a_grid_shares_out_every_pixel_and_keeps_the_mean_color():
    colors = histogram(pack(sprite(40)))
    mixed = mixed_from_grid(colors, (1, 2, 3))
    assert (np.diff(mixed.values.astype(int)) > 0).all()
    assert set(unpack(mixed.values)[:, 1]) <= {0, 85, 170, 255}
    sums = [each.counts @ unpack(each.values) for each in (colors, mixed)]
    assert sums[1] == pytest.approx(sums[0])
