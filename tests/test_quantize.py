import os
import subprocess
import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    is_nearest,
    over,
    photo,
    png_chunks,
    ramp,
    rgba,
    sprite,
    squared_distances,
    write,
)
from PIL import Image

import imgquant
from imgquant.pixels import histogram
from imgquant.pixels.rgba import pack
from imgquant.pixels.spaces import Space


def distinct(pixels):
    return len(np.unique(pixels.reshape(-1, pixels.shape[-1]), axis=0))


@pytest.mark.parametrize("seed", range(40))
def test_a_plain_run_uses_exactly_its_colors_and_the_nearest(seed):
    rng = np.random.default_rng(seed)
    shape = (*rng.integers(1, 150, 2), 3)
    image = (
        photo(*shape[:2], seed)
        if seed % 2
        else rng.integers(0, rng.choice([2, 4, 7, 256]), shape, np.uint8)
    )
    k = int(rng.choice([1, 2, 3, 16, 60, 256]))
    method = [{}, {"effort": "fast"}, {"init": "random", "max_iter": 3}, {"init": "kmeans++"}][
        seed // 2 % 4
    ]
    result = imgquant.quantize(image, k, **method)
    assert result.colors == distinct(result.palette) == len(np.unique(result.indices))
    assert result.colors == min(k, distinct(image))
    assert is_nearest(image, result.palette, result.indices)
    assert result.mse == pytest.approx(
        np.square(result.palette[result.indices] - image.astype(float)).mean()
    )


@pytest.mark.parametrize("image", [photo(), sprite(), ramp(), photo(1, 1), photo(1, 2)])
@pytest.mark.parametrize("space", ["rgb", "oklab"])
def test_a_second_run_is_lossless(image, space):
    first = imgquant.quantize(image, 9, space=space)
    second = imgquant.quantize(first.to_pil(), 9, space=space)
    assert second.psnr is None
    assert np.array_equal(rgba(first), rgba(second))


def test_more_effort_gives_less_error():
    errors = [imgquant.quantize(photo(), effort=e).mse for e in ("fast", "balanced", "best")]
    assert errors[0] > errors[1] > errors[2]


@pytest.mark.parametrize("seed", range(10))
def test_gray_gets_the_best_of_all_palettes(seed):
    image = np.random.default_rng(seed).integers(0, 14, (30, 30), np.uint8)
    least = min(
        squared_distances(image[..., None], np.array(levels)[:, None]).min(axis=-1).mean()
        for levels in combinations(range(14), 3)
    )
    assert imgquant.quantize(image, 3).mse == pytest.approx(least)


def test_every_kind_of_source_gives_the_same(photo_png):
    image = photo()
    opaque = np.dstack([image, np.full(image.shape[:2], 255, np.uint8)])
    sources = [
        photo_png,
        "photo.png",
        Image.fromarray(image),
        image,
        opaque,
        image / 255,
        image.astype(int),
        image * np.uint16(257),
    ]
    assert len({imgquant.quantize(source).encode("png") for source in sources}) == 1
    assert np.array_equal(image, photo())


@pytest.mark.parametrize("fill", [(255, 255, 255), (29, 161, 242)])
@pytest.mark.parametrize("space", ["rgb", "oklab"])
def test_a_flat_color_stays_exact(fill, space):
    image = photo(120, 160)
    image[:20] = (fill + np.random.default_rng(0).normal(-9, 3, (20, 160, 3))).clip(0, 255)
    image[20:50] = fill
    assert (rgba(imgquant.quantize(image, 6, space=space))[20:50, :, :3] == fill).all()
    assert not (rgba(imgquant.quantize(image, 6, init="kmeans++"))[20:50, :, :3] == fill).all()


def test_a_white_page_stays_white_in_gray():
    page = np.vstack([ramp(), np.full((64, 256), 255, np.uint8)])
    assert imgquant.quantize(page, 4).palette[-1].tolist() == [255] * 3


@pytest.mark.parametrize("options", [{}, {"space": "oklab"}, {"k": 12, "min_psnr": 30}])
def test_a_small_accent_keeps_its_hue(options):
    chart = np.dstack([ramp(400, 600) // 2, ramp(400, 600) // 2, ramp(400, 600)])
    chart[100:109, 300:309] = 220, 30, 30
    red, green, blue, _ = rgba(imgquant.quantize(chart, **{"k": 12} | options))[104, 304]
    assert red > 180 > 80 > max(green, blue)


@pytest.mark.parametrize("k", [2, 3, 16, 256])
@pytest.mark.parametrize("options", [
    {}, {"space": "oklab"}, {"init": "random"}, {"bits": "4,4,4"}, {"min_psnr": 10},
    {"dither": "fs"}, {"dither": "auto"}, {"dither": "ordered"},
])  # fmt: skip
def test_clear_stays_clear_and_opaque_stays_opaque(k, options):
    image = sprite()
    result = imgquant.quantize(image, k, **options)
    alpha = rgba(result)[..., 3]
    assert result.entries[0].tolist() == [0, 0, 0, 0]
    assert not result.indices[image[..., 3] == 0].any()
    assert (alpha[image[..., 3] == 255] == 255).all()


def test_soft_pixels_take_the_entry_of_least_error_over_black_and_white():
    image = sprite()
    result = imgquant.quantize(image, 40)
    assert result.colors == 40 == distinct(result.entries) == len(np.unique(result.indices))
    shown, entries = (
        np.concatenate([over(each, 0), over(each, 255)], -1) for each in (image, result.entries)
    )
    soft = (image[..., 3] > 0) & (image[..., 3] < 255)
    assert is_nearest(shown[soft], entries, result.indices[soft])
    errors = [np.square(over(image, page) - over(rgba(result), page)) for page in (0, 255)]
    assert result.mse == pytest.approx(np.mean(errors, axis=0)[image[..., 3] > 0].mean())


def test_soft_edges_get_no_dark_fringe():
    image = sprite()
    image[..., :3] = np.where(image[..., 3:] > 0, 255, 0)
    assert over(rgba(imgquant.quantize(image, 4)), 255).min() > 253


def test_black_is_not_mistaken_for_clear():
    image = np.dstack([photo() // 8, np.full((96, 128), 255, np.uint8)])
    image[:10], image[10:20, :, :3] = 0, 0
    assert np.array_equal(rgba(imgquant.quantize(image, 3))[..., 3], image[..., 3])


def test_the_clear_entry_needs_room():
    with pytest.raises(imgquant.InputError, match="no room"):
        imgquant.quantize(sprite(), 1)
    assert imgquant.quantize(np.zeros((4, 4, 4), np.uint8), 1).entries.tolist() == [[0, 0, 0, 0]]


def test_oklab_has_its_published_values_and_maps_by_them():
    space = Space("oklab", alpha=False)
    red = space.points(pack(np.array([[255, 0, 0, 255]], np.uint8)))
    assert np.allclose(red / 255, [0.62796, 0.22486, 0.12585], atol=1e-4)
    result = imgquant.quantize(photo(), 70, space="oklab")
    pixels = pack(np.dstack([photo(), np.full((96, 128), 255, np.uint8)])).ravel()
    assert np.array_equal(space.colors(space.points(pixels)), pixels)
    assert is_nearest(
        space.points(pixels), space.points(pack(result.entries)), result.indices.ravel()
    )


@pytest.mark.parametrize(("k", "depth"), [(1, 1), (2, 1), (3, 2), (4, 2), (5, 4), (16, 4), (17, 8)])
def test_the_png_has_the_least_depth(k, depth):
    result = imgquant.quantize(photo(33, 37), k)
    result.save("out.png")
    assert png_chunks(Path("out.png").read_bytes())[b"IHDR"][8:10] == bytes([depth, 3])
    assert np.array_equal(rgba("out.png"), rgba(result))


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
@pytest.mark.parametrize("span", [200, 60_000, 10**7, 10**9])
@pytest.mark.parametrize("large_pixels", [100, 10**6])
def test_a_histogram_counts_as_unique_does(dtype, span, large_pixels, monkeypatch):
    monkeypatch.setattr(histogram, "LARGE_PIXELS", large_pixels)
    rng, limits = np.random.default_rng(0), np.iinfo(dtype)
    for low in limits.min, max(limits.min, limits.max - span):
        image = rng.integers(low, min(low + span, limits.max), (30, 40), dtype, endpoint=True)
        valid = rng.random(image.shape) < 0.7
        found = histogram.histogram(image, valid)
        expected = np.unique(image[valid], return_counts=True)
        assert [each.tolist() for each in found] == [each.tolist() for each in expected]


def test_histograms_in_pieces_equal_the_whole(monkeypatch):
    image = 1000 * np.random.default_rng(0).integers(0, 5000, (90, 70), np.uint32)
    monkeypatch.setattr(histogram, "SORT_PIXELS", 300)
    monkeypatch.setattr(histogram, "PENDING_VALUES", 1000)
    assert np.array_equal(histogram.histogram(image), np.unique(image, return_counts=True))
    monkeypatch.setattr(histogram, "BOUNDED_VALUES", 500)
    pool = histogram.HistogramPool(bounded=True)
    for row in image:
        pool.add(histogram.histogram(row[None]))
    values, counts = pool.total()
    assert len(values) <= 500
    assert counts.sum() == image.size
    assert np.average(values, weights=counts) == pytest.approx(image.mean(), rel=0.05)


def test_save_replaces_nothing_unasked_and_never_the_input(photo_png):
    result = imgquant.quantize(photo_png)
    assert result.save("a.iqz") == result.save("a.iqz") == Path("a.iqz").stat().st_size
    with pytest.raises(imgquant.OutputError, match="exists"):
        imgquant.quantize(photo_png, 4).save("a.iqz")
    imgquant.quantize(photo_png, 4).save("a.iqz", force=True)
    assert imgquant.load("a.iqz").colors == 4
    with pytest.raises(imgquant.OutputError, match="is the input"):
        result.save(photo_png, force=True)


def test_the_same_bytes_at_any_thread_count(program):
    write("big.png", photo(400, 500))
    write("soft.png", sprite(300))
    for threads in "1", "4":
        environment = os.environ | {"OPENBLAS_NUM_THREADS": threads}
        run = program(
            "compress", "big.png", "soft.png", "-k", 200, "--space", "oklab", env=environment
        )
    assert run.stdout.count(b"[unchanged]") == 2


def test_the_library_is_silent_and_leaves_the_process_alone(photo_png):
    script = (
        "import os, imgquant, PIL.Image as I; before = dict(os.environ), I.MAX_IMAGE_PIXELS;"
        "imgquant.quantize('photo.png').save('x.iqz'); imgquant.segment('photo.png');"
        "assert callable(imgquant.segment) and before == (dict(os.environ), I.MAX_IMAGE_PIXELS)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def test_floats_that_overshoot_a_little_are_clipped():
    image = photo() / 255
    image[0, 0, 0], image[0, 1, 0] = 1.0000001, -1e-9
    assert np.abs(rgba(imgquant.quantize(image, 256))[..., :3] - image * 255).mean() < 6


def test_masked_values_are_left_out():
    result = imgquant.segment(np.ma.masked_less([[-9999, 1.5, 7]], 0), 2)
    assert (result.labels.tolist(), result.means.tolist()) == ([[2, 0, 1]], [1.5, 7])


@pytest.mark.parametrize(
    "options", [{"dither": "floyd"}, {"space": False}, {"keep": 7}, {"max_pixels": 0}, {"k": 2.5}]
)
def test_odd_options_are_refused(options):
    with pytest.raises(imgquant.OptionError):
        imgquant.quantize(photo(4, 4), **options)


def test_shared_fits_take_one_image_or_any_collection():
    assert len(list(imgquant.quantize_shared(photo(9, 9), keep={"red"}))) == 1
    assert len(list(imgquant.segment_shared(ramp() for _ in range(3)))) == 3


def test_erasing_hidden_colors_is_not_called_lossless():
    image = np.dstack([photo() // 128 * 255, np.full((96, 128), 255, np.uint8)])
    image[:40, :, 3] = 0
    result = imgquant.quantize(image)
    assert (result.mse, result.lossless, "lossless" in repr(result)) == (0, False, False)
    image[:40, :, :3] = 1, 2, 3
    assert imgquant.quantize(image).lossless


@pytest.mark.parametrize("options", [{}, {"dither": "fs"}, {"min_psnr": 3}])
def test_the_error_includes_what_a_palette_does_to_alpha(options):
    image = sprite()
    result = imgquant.quantize(image, palette="black,white", **options)
    errors = sum(np.square(over(image, page) - over(rgba(result), page)).sum() for page in (0, 255))
    assert result.mse == pytest.approx(errors / 6 / np.count_nonzero(image[..., 3]))


@pytest.mark.parametrize(("drawn", "scaled"), [(4, 1), (4, 2), (4, 3), (1, 3), (2, 6)])
def test_pixel_art_keeps_its_colors_at_a_whole_factor(drawn, scaled):
    art = photo(16, 16) // 128 * 255
    source, expected = (art.repeat(side, 0).repeat(side, 1) for side in (drawn, scaled))
    result = imgquant.quantize(source, 64, resize=expected.shape[:2], fit="cover")
    assert np.array_equal(rgba(result)[..., :3], expected)


def test_a_gray_photograph_is_not_enlarged_as_pixel_art():
    result = imgquant.quantize(photo()[..., 0], 256, resize=(256, 192), fit="cover")
    assert (result.indices[::2] != result.indices[1::2]).mean() > 0.5


def test_resizing_keeps_alpha_on_or_off_where_the_output_needs_it(cli):
    imgquant.quantize(sprite(), alpha_threshold=128).save("hard.gif")
    for name in "a.gif", "a.png":
        cli("compress", "hard.gif", "--resize", "37x37", "-o", name)
    assert set(rgba("a.gif")[..., 3].flat) == {0, 255} < set(rgba("a.png")[..., 3].flat)
