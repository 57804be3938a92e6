"""Our SSIMULACRA 2, and the targets that rest on it."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from helpers import SAMPLES, listing, over, photo, rgba, score, sprite, write
from ssimulacra2 import compute_ssimulacra2

import imgquant
from imgquant.pipeline.scalar import Dial, turn

CUP = SAMPLES / "coffee.png"


def reference(before, after, page=25.5):
    names = [
        write(f"{n}.png", np.rint(over(each, page)).astype("u1"))
        for n, each in enumerate([before, after])
    ]
    return compute_ssimulacra2(*map(str, names))


@pytest.mark.parametrize("shape", [(300, 450), (299, 231), (130, 65), (33, 77), (8, 9)])
@pytest.mark.parametrize("options", [{"k": 200}, {"k": 40, "dither": "auto"}])
def test_the_score_is_the_references(shape, options):
    image = rgba(CUP)[: shape[0], : shape[1]]
    result = imgquant.quantize(image, **options)
    assert score(image, result) == pytest.approx(reference(image, rgba(result)), abs=0.1)


def test_with_alpha_it_is_the_worse_of_two_pages():
    result = imgquant.quantize(sprite(), 100)
    worse = min(reference(sprite(), rgba(result), page) for page in (25.5, 229.5))
    assert score(sprite(), result) == pytest.approx(worse, abs=0.2)


def test_its_memory_does_not_grow_with_the_height():
    from imgquant.imaging.ssimulacra import ssimulacra2

    pixels, indices = np.full((8000, 500), 0xFF112233, np.uint32), np.zeros((8000, 500), np.uint8)
    tracemalloc.start()
    assert ssimulacra2(pixels, pixels[0, :1], indices) > 99.9
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12e6


@pytest.mark.parametrize("quality", [50, 80])
def test_quality_is_met_on_the_real_file_and_not_by_much(cli, quality):
    (record,) = cli("compress", CUP, "--quality", quality, "-d", ".", "--json").records
    assert listing() == [f"coffee-q{quality}.iqz", f"coffee-q{quality}.png"]
    real = reference(rgba(CUP), rgba(f"coffee-q{quality}.png"))
    assert quality <= real < quality + 1.5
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


def test_a_picture_too_small_to_score_gets_the_best():
    result = imgquant.quantize(photo(7, 30), quality=10)
    assert (result.quality, result.psnr) == (None, None)
    assert "too few to score" in result.notes[0]


@pytest.mark.parametrize("target", [{"min_psnr": 30}, {"quality": 60}])
@pytest.mark.parametrize("ground", [(255, 255, 255, 255), (0, 0, 0, 0)])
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
@pytest.mark.parametrize("power", [-3, -1, -0.2, 0.2, 1, 3])
def test_a_dial_is_turned_to_just_within_the_limit(whole, power):
    dial = Dial(1, 256, power > 0, whole)
    setting = turn(dial, lambda value: (value / 37.3) ** power, start=64)
    assert 0.9 < (setting / 37.3) ** power <= 1
    assert turn(dial, lambda value: 9999 * (value / 256) ** (power / 9), 64) == (
        1 if power > 0 else 256
    )
