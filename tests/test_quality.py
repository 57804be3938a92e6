"""Our SSIMULACRA 2, and the targets that rest on it."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from helpers import SAMPLES, light, listing, make_png, over, photo, rgba, score, sprite, write
from PIL import Image, ImageDraw, ImageFilter
from ssimulacra2 import compute_ssimulacra2

import imgquant
from imgquant.quantization.targets.candidates import Recipe
from imgquant.quantization.targets.limits import floor_limit
from imgquant.quantization.targets.moves import after_moves
from imgquant.quantization.targets.secant import SearchRange, secant_search
from imgquant.quantization.targets.strategies import ANIMATION_MOVES, Strategy
from imgquant.settings import QuantizeSettings

CUP = SAMPLES / "coffee.png"


def reference(before, after):
    """The published score on the worse of two pages, with a small picture tiled."""
    copies = (*(-(-256 // side) for side in before.shape[:2]), 1)
    scores = []
    for page in (25, 230) if before[..., 3].min() < 255 else (25,):
        for name, pixels in ("before.ppm", before), ("after.ppm", after):
            write(name, np.tile(np.rint(over(pixels, page)).astype("u1"), copies))
        scores.append(compute_ssimulacra2("before.ppm", "after.ppm"))
    return min(scores)


@pytest.mark.parametrize("shape", [(300, 450), (299, 257), (130, 65), (33, 77), (8, 9), (1, 300)])
@pytest.mark.parametrize("options", [{"k": 200}, {"k": 40, "dither": "auto"}])
def test_the_score_is_the_references(shape, options):
    image = rgba(CUP)[: shape[0], : shape[1]]
    result = imgquant.quantize(image, **options)
    # A small picture wraps around at the finest scales, where a tiling has edges.
    margin = 0.1 if min(shape) >= 256 else 0.6
    assert score(image, result) == pytest.approx(reference(image, rgba(result)), abs=margin)


def test_with_alpha_it_is_the_worse_of_two_pages():
    result = imgquant.quantize(sprite(), 100)
    assert score(sprite(), result) == pytest.approx(reference(sprite(), rgba(result)), abs=0.4)


def test_the_score_is_the_references_where_most_columns_are_exact():
    image = np.pad(rgba(CUP)[:, :90], ((0, 0), (200, 300), (0, 0)), constant_values=255)
    image[100:150, 500:540] = rgba(CUP)[100:150, 200:240]
    result = imgquant.quantize(image, 24)
    assert score(image, result) == pytest.approx(reference(image, rgba(result)), abs=0.1)


@pytest.mark.parametrize("quality", [50, 80])
def test_quality_is_met_on_the_real_file_and_not_by_much(cli, quality):
    (record,) = cli("compress", CUP, "--quality", quality, "-d", ".", "--json").records
    assert listing() == [f"coffee-q{quality}.iqz", f"coffee-q{quality}.png"]
    real = reference(rgba(CUP), rgba(f"coffee-q{quality}.png"))
    assert quality <= real < quality + 2  # A guard may hold it a little above the score.
    assert record["quality"] == pytest.approx(real, abs=0.1)
    cli("decompress", f"coffee-q{quality}.iqz", "-o", "back.png")
    assert Path("back.png").read_bytes() == Path(f"coffee-q{quality}.png").read_bytes()


def test_quality_joins_the_other_targets(cli):
    result = imgquant.quantize(CUP, quality=60, min_psnr=33, max_bytes="60kB")
    assert (result.quality >= 60, result.psnr >= 33) == (True, True)
    assert len(result.encode("png")) <= 60_000
    assert (
        "8 colors reach only a quality of"
        in cli("compress", CUP, "--quality", 80, "-k", 8, "-d", ".", status=1).stderr
    )
    with pytest.raises(imgquant.UnmetTargetError, match="9,000 bytes reach only a quality"):
        imgquant.quantize(CUP, quality=70, max_bytes=9000)
    assert imgquant.quantize(photo() // 128 * 255, quality=100).psnr is None


@pytest.mark.parametrize("size", [(1, 1), (2, 3), (12, 12), (16, 16), (8, 200), (64, 64)])
@pytest.mark.parametrize("translucent", [False, True])
def test_a_small_picture_keeps_its_look(size, translucent):
    with Image.open(SAMPLES / "chelsea.png") as cat:
        image = np.array(cat.convert("RGBA").resize(size))
    if translucent:
        image[..., 3] = np.linspace(255, 40, size[0])
    result = imgquant.quantize(image, quality=80)
    assert result.quality >= 80
    assert reference(image, rgba(result)) >= 79
    assert (result.psnr or 99) >= 33


def test_a_soft_shadow_gets_no_rings():
    page = Image.new("L", (400, 300), 245)
    ImageDraw.Draw(page).rectangle((90, 90, 320, 230), 200)
    image = np.dstack([np.asarray(page.filter(ImageFilter.GaussianBlur(25)))] * 3)
    image[70:210, 80:310] = rgba(CUP)[:140, :230, :3]
    steps = {}
    for quality in 40, 80, 90:
        shadow = rgba(imgquant.quantize(image, quality=quality, dither="none"))[215:, 200, 1]
        steps[quality] = np.abs(np.diff(shadow.astype(int))).max()
    assert steps[90] <= steps[80] <= 4 < steps[40]


def test_a_guard_that_is_out_of_reach_does_not_fail_the_file():
    y, x = np.indices((256, 256))
    result = imgquant.quantize(np.dstack([x, y, 255 - x]).astype(np.uint8), quality=75)
    assert (result.quality >= 75, result.colors > 200) == (True, True)


def test_a_tagged_picture_is_scored_as_it_is_shown():
    stored = np.rint(light(rgba(CUP)[:, :300, :3]) * 255).astype(np.uint8)
    gamma = b"gAMA", (100_000).to_bytes(4)
    result = imgquant.quantize(make_png(300, 300, 8, 2, stored, gamma), quality=70)

    def shown(levels):
        srgb = np.interp(levels[..., :3] / 255, light(np.arange(256)), np.arange(256))
        return np.dstack([np.rint(srgb), np.full((300, 300), 255)])

    assert result.quality == pytest.approx(reference(shown(stored), shown(rgba(result))), abs=0.2)


@pytest.mark.parametrize("image", [rgba(CUP)[::2, :240:2], sprite(64)], ids=["photo", "icon"])
@pytest.mark.slow
def test_targets_are_monotone(image):
    sizes = [len(imgquant.quantize(image, quality=q).encode("png")) for q in (40, 55, 65, 75)]
    assert all(lower <= 1.03 * higher for lower, higher in pairwise(sizes))
    scores = [score(image, imgquant.quantize(image, max_bytes=size)) for size in sizes]
    assert all(smaller <= larger + 1 for smaller, larger in pairwise(scores))


@pytest.mark.parametrize("target", [{"min_psnr": 30}, {"quality": 60}])
@pytest.mark.parametrize("ground", [(255, 255, 255, 255), (0, 0, 0, 0)])
@pytest.mark.slow
def test_a_margin_changes_nothing(target, ground):
    subject = rgba(CUP)[80:176, 150:278]
    canvas = np.full((700, 1000, 4), ground, np.uint8)
    canvas[200:296, 300:428] = subject
    alone, framed = (imgquant.quantize(each, **target) for each in (subject, canvas))
    errors = [
        np.square(each - subject.astype(float)).mean()
        for each in (rgba(alone), rgba(framed)[200:296, 300:428])
    ]
    assert errors[1] < 1.3 * errors[0]
    assert (rgba(framed)[:200] == ground).all()


def test_a_subject_that_is_out_of_reach_gets_the_best_while_the_whole_is_not():
    canvas = np.pad(photo(), ((300, 300), (300, 300), (0, 0)))
    assert imgquant.quantize(canvas, 16, min_psnr=33).colors == 16


@pytest.mark.parametrize("k", [6, 16, 64])
def test_min_psnr_looks_as_good_as_the_plain_run_in_fewer_bytes(k):
    plain = imgquant.quantize(CUP, k)
    result = imgquant.quantize(CUP, min_psnr=plain.psnr - 0.001)
    assert len(result.encode("png")) < len(plain.encode("png"))
    assert score(CUP, result) > score(CUP, plain) - 1


def test_dithering_a_few_colors_is_not_taken_for_the_smallest():
    y, x = np.indices((200, 200))
    icon = np.dstack([y // 4 * 3 + 40, y // 4 * 2 + 60, x * 0 + 200]).astype(np.uint8)
    everything = len(imgquant.quantize(icon, 256, dither="fs").encode("png"))
    assert len(imgquant.quantize(icon, min_psnr=35, dither="fs").encode("png")) <= everything


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("power", [-2, -1, -0.5, 0.5, 1, 2])
def test_a_secant_search_ends_just_within_the_limit(whole, power):
    span = SearchRange(1, 256, np.sign(power), 4, whole)
    setting = secant_search(lambda value: (value / 37.3) ** power, span, 64, tolerance=0.1)
    assert 0.9 < (setting / 37.3) ** power <= 1
    hopeless = secant_search(lambda value: 9999 * (value / 256) ** (power / 9), span, 64, 0.1)
    assert hopeless == (1 if power > 0 else 256)


def test_an_animations_search_does_not_chase_a_flaw_that_appears_all_at_once():
    settings, tried = QuantizeSettings(k=127, quality=60), set()

    def ratio(recipe):
        tried.add(recipe)
        return 0.5 if recipe.k / (1 + recipe.penalty) > 50 else 1.2

    strategy = Strategy(Recipe(settings, "usual", 0.8), ANIMATION_MOVES)
    found = after_moves(strategy, range(2, 257), floor_limit(settings, animated=True), ratio)
    assert ratio(found) <= 1
    assert len(tried) <= 6
