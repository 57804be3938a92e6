from pathlib import Path

import numpy as np
import pytest
from helpers import SAMPLES, listing, photo, ramp, rgba, score, sprite, write

import imgquant

CAT = SAMPLES / "chelsea.png"


def true_psnr(source, result):
    return 10 * np.log10(
        255**2 / np.square(rgba(source) - rgba(result).astype(float))[..., :3].mean()
    )


@pytest.mark.parametrize("target", [24, 31.5, 38])
@pytest.mark.slow
def test_min_psnr_holds_and_beats_searching_k_alone(target):
    result = imgquant.quantize(CAT, min_psnr=target)
    # With few colors, one more is worth a decibel, and a result that comes closer by a penalty
    # is taken only if it looks as good.
    assert target <= true_psnr(CAT, result) < target + (1.2 if result.colors < 8 else 0.15)
    plain = next(p for p in imgquant.sweep(CAT, effort="fast") if p.psnr > target - 1.5)
    assert len(result.encode("png")) < 1.1 * plain.png_bytes


@pytest.mark.parametrize("budget", [900, 3000, 10_000])
@pytest.mark.parametrize("formats", ["png,iqz", "iqz", "gif"])
@pytest.mark.slow
def test_max_bytes_is_used_and_not_exceeded(cli, budget, formats):
    cat = write("chelsea.png", rgba(CAT)[::2, ::2])
    (record,) = cli(
        "compress", cat, "--max-bytes", budget, "--format", formats, "-d", ".", "--json"
    ).records
    sizes = [Path(f"chelsea-fit.{kind}").stat().st_size for kind in formats.split(",")]
    assert sizes == [output["bytes"] for output in record["outputs"]]
    # In two colors, the size jumps as whole regions change sides.
    assert (0.95 if record["colors"] > 2 else 0.85) * budget <= max(sizes) <= budget
    if len(sizes) == 2:
        assert np.array_equal(rgba("chelsea-fit.png"), rgba(imgquant.load("chelsea-fit.iqz")))


def test_a_large_image_is_verified_on_the_whole(monkeypatch):
    path = write("large.png", photo(520, 500))
    monkeypatch.setattr("imgquant.quantization.targets.candidates.SAMPLED_PIXELS", 200_000)
    result = imgquant.quantize(path, 32, min_psnr=24, formats="png")
    assert 24 <= true_psnr(path, result) < 24.4
    assert 37_000 <= len(imgquant.quantize(path, max_bytes="40kB").encode("png")) <= 40_000


def test_both_hold_or_neither_is_written(cli, photo_png):
    result = imgquant.quantize(photo_png, min_psnr=22, max_bytes="3KiB")
    assert result.psnr >= 22
    assert len(result.encode("png")) <= 3072
    for options, words in [
        (["--min-psnr", 30, "--max-bytes", 1500], "1,500 bytes reach only"),
        (["--min-psnr", 50, "-k", 8], "8 colors reach only"),
        (["--max-bytes", 20], "smallest output takes"),
    ]:
        assert words in cli("compress", photo_png, *options, status=1).stderr
        (record,) = cli("compress", photo_png, *options, "--skip-if-unmet", "--json").records
        assert (record["status"], listing()) == ("skipped", ["photo.png"])


@pytest.mark.parametrize("dither", ["none", "auto", "fs", "ordered"])
@pytest.mark.slow
def test_targets_hold_with_any_dithering(dither):
    assert imgquant.quantize(photo(), min_psnr=23, dither=dither).psnr >= 23
    assert imgquant.quantize(CAT, quality=50, dither=dither).quality >= 50
    assert (
        3600 < len(imgquant.quantize(photo(), max_bytes=4000, dither=dither).encode("png")) <= 4000
    )


@pytest.mark.parametrize("target", [{"min_psnr": 22}, {"max_bytes": 900}])
def test_guarantees_survive_the_trade(target):
    image = sprite()
    image[30:50, 30:60, :3] = 250, 250, 250
    image[60, 45:47, :3] = 255, 0, 255
    after = rgba(imgquant.quantize(image, keep="magenta", **target))
    assert (after[30:50, 30:60, :3] == 250).all()
    assert (after[60, 45:47, :3] == (255, 0, 255)).all()
    for alpha in 0, 255:
        assert (after[image[..., 3] == alpha][:, 3] == alpha).all()


def test_a_given_palette_is_kept_and_only_indices_are_traded():
    palette = imgquant.quantize(photo(), 12).palette
    plain = imgquant.quantize(photo(), palette=palette)
    result = imgquant.quantize(photo(), palette=palette, min_psnr=plain.psnr - 0.5)
    assert np.array_equal(result.palette, palette)
    assert len(result.encode("png")) < len(plain.encode("png"))


def test_lossless_when_that_fits_or_is_needed():
    image = photo() // 128 * 255
    assert imgquant.quantize(image, max_bytes="1MB").psnr is None
    assert imgquant.quantize(image, min_psnr=200).psnr is None


def test_sweep_reports_what_compress_would_write(cli, photo_png):
    (record,) = cli("sweep", photo_png, "--json").records
    assert (record["status"], listing()) == ("ok", ["photo.png"])
    assert [point["colors"] for point in record["points"]] == [2, 4, 8, 16, 32, 64, 128, 256]
    result = imgquant.quantize(photo_png, 16)
    sizes = {f"{kind}_bytes": len(result.encode(kind)) for kind in ("png", "iqz")}
    assert record["points"][3] == {"colors": 16, "psnr": result.psnr} | sizes


@pytest.mark.parametrize("budget", [150, 200, 300])
def test_clear_pixels_are_never_traded(budget):
    image = np.dstack([photo(40, 40), np.full((40, 40), 255, np.uint8)]) // np.uint8([4, 4, 4, 1])
    image[::7, ::5] = 0
    assert np.array_equal(rgba(imgquant.quantize(image, max_bytes=budget))[..., 3], image[..., 3])


def test_a_low_target_does_not_cost_a_graphic_its_accent():
    chart = np.dstack([np.vstack([ramp(200, 300), np.full((99, 300), 255, np.uint8)])] * 3)
    chart[50:60, 150:160] = 40, 190, 60
    red, green, blue, _ = rgba(imgquant.quantize(chart, min_psnr=18))[55, 155].astype(int)
    assert green > max(red, blue) + 80


@pytest.mark.parametrize("k", [5, 20, 90])
def test_a_target_never_loses_to_a_plain_run_on_a_pattern(k):
    tiles = np.tile(photo(12, 16), (8, 8, 1))
    plain = imgquant.quantize(tiles, k)
    size = len(plain.encode("png"))
    # A search may leave 4% of a budget unused. Among so few pixels, luck moves either measure.
    fitted = imgquant.quantize(tiles, max_bytes=round(1.04 * size))
    assert fitted.mse <= plain.mse or score(tiles, fitted) >= score(tiles, plain)
    smallest = imgquant.quantize(tiles, min_psnr=plain.psnr - 0.01, formats="png")
    assert len(smallest.encode("png")) <= 1.01 * size  # It may end one color above.
