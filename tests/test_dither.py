import numpy as np
import pytest
from helpers import photo, ramp, rgba, sprite

import imgquant
from imgquant.imaging.wavefront import wavefronts

METHODS = ["fs", "auto", "ordered"]


def blurred(image, side=8):
    height, width = image.shape[:2]
    return image.reshape(height // side, side, width // side, side, -1).mean(axis=(1, 3))


@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (7, 1), (5, 2), (4, 3), (9, 13)])
def test_wavefronts_visit_each_pixel_once_on_its_diagonal(shape):
    y, x = (each.ravel() for each in np.indices(shape))
    visits = np.zeros(y.size, int)
    for t, (rows, places) in enumerate(wavefronts(*shape)):
        visits[places] += 1
        assert y[places].tolist() == list(range(rows.start, rows.stop))
        assert (x[places] + 2 * y[places] == t).all()
    assert (visits == 1).all()


@pytest.mark.parametrize("shape", [(1, 30), (30, 1), (12, 2), (11, 17)])
def test_floyd_steinberg_equals_the_textbook_loop(shape):
    image = np.random.default_rng(0).integers(1, 255, shape, np.uint8)
    wanted, expected = np.pad(image.astype(float), 1), np.zeros(shape, int)
    for y, x in np.ndindex(shape):
        expected[y, x] = wanted[y + 1, x + 1] >= 127.5
        error = (wanted[y + 1, x + 1] - 255 * expected[y, x]) / 16
        wanted[y + 1, x + 2] += 7 * error
        wanted[y + 2, x : x + 3] += np.array([3, 5, 1]) * error
    assert np.array_equal(
        imgquant.quantize(image, palette=["black", "white"], dither="fs").indices, expected
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("space", ["rgb", "oklab"])
@pytest.mark.parametrize("levels", [(0, 255), (0, 40, 60, 255), tuple(range(0, 256, 17))])
def test_a_gray_ramp_keeps_its_tone(method, space, levels):
    image = ramp(128, 1024)
    result = imgquant.quantize(
        image, palette=[(v, v, v) for v in levels], dither=method, space=space
    )
    gaps = blurred(rgba(result)[..., 0] - image.astype(float), 64)
    assert np.abs(gaps).max() < 4


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("image", [photo(), sprite(), ramp()[..., None].repeat(3, 2)])
def test_dithering_brings_local_means_closer_by_its_strength(method, image):
    def error(**options):
        after = rgba(imgquant.quantize(image, 8, **options)).astype(float)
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


def test_auto_dithers_gradients_and_leaves_text_fills_and_texture():
    page = np.full((256, 256), 200, np.uint8)
    page[:64] = ramp() // 8 + 100
    page[100:110, 10:240:6], page[100:110, 11:240:6] = 20, 150
    page[192:] = np.random.default_rng(0).integers(0, 256, (64, 256))
    palette = [(v, v, v) for v in range(0, 256, 15)]
    plain, auto = (
        imgquant.quantize(page, palette=palette, dither=d).indices for d in ("none", "auto")
    )
    changed = plain != auto
    assert changed[:60].mean() > 0.15
    assert not changed[72:188].any()
    assert changed[196:].mean() < 0.01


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
    assert np.allclose(rgba(result)[..., :3].mean(axis=(0, 1)), 127.5, atol=2)
