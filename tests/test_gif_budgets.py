"""How an animated GIF looks under a target, and the parts that save its bytes."""

import struct
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
from clips import played, save_clip
from helpers import SAMPLES, photo, rgba

import imgquant
from imgquant.formats import lzw
from imgquant.pixels.rgba import pack
from imgquant.quantization.dithering.changed_bands import diffuse_changes
from imgquant.quantization.dithering.denoising import hold_still
from imgquant.quantization.dithering.diffusion import ErrorDiffusion
from imgquant.quantization.dithering.lifetimes import LONGEST_LIFETIME, lifetimes_of
from imgquant.quantization.dithering.lzw_dictionaries import Dictionaries
from imgquant.quantization.dithering.rate_control import RateControl
from imgquant.quantization.dithering.stacks import Stack


def pan(count, height, width, speed):
    scene = rgba(SAMPLES / "coffee.png")[::3, ::2, :3]
    return np.array([scene[:height, speed * n : speed * n + width] for n in range(count)])


def test_a_fade_to_a_flat_color_leaves_no_ghost():
    shares = np.linspace(1, 0, 12)[:, None, None, None]
    frames = np.rint(shares * photo(64, 96) + (1 - shares) * (90, 110, 130)).astype(np.uint8)
    path = save_clip("in.png", frames, duration=40)
    result = imgquant.quantize(path, max_bytes=8000, formats="gif")
    assert len(np.unique(result.indices[-1])) == 1


def test_noise_in_a_still_scene_does_not_flicker():
    scene = rgba(SAMPLES / "coffee.png")[::3, ::3, :3]
    noise = np.random.default_rng(0).normal(0, 2, (8, *scene.shape))
    path = save_clip("in.png", (scene + noise).clip(0, 255).astype(np.uint8), duration=40)
    indices = imgquant.quantize(path, quality=75, formats="gif").indices
    assert (indices[1:] != indices[:-1]).mean() < 0.09


def test_a_tight_budget_keeps_the_hues_of_a_clip():
    frames = np.array([photo(64, 160)[:, n : n + 96] for n in range(0, 60, 6)])
    path = save_clip("in.png", frames, duration=40)
    shown = rgba(imgquant.quantize(path, max_bytes=9000, formats="gif"))[..., :3]
    assert np.ptp(shown, axis=3).mean() > 0.9 * np.ptp(frames, axis=3).mean()


@pytest.mark.parametrize("seed", range(12))
def test_a_gif_in_bands_decodes_to_its_indices(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(lzw, "BAND_PIXELS", int(rng.choice([1, 300, 5000, 30_000])))
    bits, (height, width) = int(rng.integers(2, 9)), rng.integers(1, 300, 2)
    indices = rng.integers(0, 1 << bits, (height, width), np.uint8)
    indices *= rng.random(indices.shape) < rng.choice([0.02, 1])
    data = bytes([bits]) + lzw.compress_in_bands(indices, bits) + b"\0"
    size = struct.pack("<HH", width, height)
    grays = np.arange(256, dtype=np.uint8).repeat(3).tobytes()
    Path("a.gif").write_bytes(b"GIF89a%b\xf7\0\0%b,\0\0\0\0%b\0%b;" % (size, grays, size, data))
    assert np.array_equal(rgba("a.gif")[..., 0], indices)
    assert np.array_equal(
        np.atleast_3d(imagecodecs.gif_decode(Path("a.gif").read_bytes(), 0))[..., 0], indices
    )


def test_the_dictionaries_end_strings_where_lzw_does():
    symbols = np.random.default_rng(0).choice(5, (900, 3), p=[0.6, 0.2, 0.1, 0.05, 0.05])
    dictionaries, ends = Dictionaries(3, 5), []
    for step in symbols:
        dictionaries.begin_block(1)
        ends.append(dictionaries.worths()[range(3), step] == 0)
        dictionaries.advance(step)
    for lane in range(3):
        known, string = {(symbol,) for symbol in range(5)}, ()
        for symbol, ended in zip(symbols[:, lane], np.array(ends)[:, lane], strict=True):
            string += (symbol,)
            assert ended == (string not in known)
            known.add(string)
            string = string[-1:] if ended else string


def test_a_tight_gif_has_grain_and_not_streaks():
    frames = np.array([photo(70, 400)[:, n : n + 200] for n in range(0, 200, 20)])
    result = imgquant.quantize(list(frames), durations=40, max_bytes=24_000, formats="gif")
    assert 0.9 * 24_000 < result.save("a.gif") <= 24_000
    assert np.array_equal(played("a.gif")[0], rgba(result))
    errors = rgba(result)[1:, ..., :3] - frames[1:].astype(float)
    down, across = (np.square(np.diff(errors, axis=axis)).mean() for axis in (1, 2))
    assert down < 1.25 * across


def test_a_small_spot_keeps_its_hue_in_a_fast_pan_on_a_tight_budget():
    frames = pan(10, 64, 120, 9)
    for n, frame in enumerate(frames):
        frame[20:40, 90 - 9 * n : 110 - 9 * n] = (60, 160, 70)
    result = imgquant.quantize(list(frames), durations=40, max_bytes=8000, formats="gif")
    assert len(result.encode("gif")) <= 8000
    spot = rgba(result)[-1, 24:36, 13:25, :3].mean(axis=(0, 1))
    assert np.abs(spot - (60, 160, 70)).max() < 25


@pytest.mark.parametrize("budget", [30_000, 75_000])
def test_the_command_fills_a_budget_with_the_file_that_python_makes(cli, budget):
    path = save_clip("in.png", pan(12, 70, 150, 4), duration=40)
    cli("compress", path, "--max-bytes", str(budget), "-o", "out.gif")
    data = Path("out.gif").read_bytes()
    assert 0.94 * budget < len(data) <= budget
    assert data == imgquant.quantize(path, max_bytes=budget, formats="gif").encode("gif")


def test_a_result_that_is_edited_after_a_budget_is_written_as_edited():
    result = imgquant.quantize(photo(), max_bytes=3000, formats="gif")
    result.indices[:] = 0
    result.save("a.gif")
    assert len(np.unique(rgba("a.gif").reshape(-1, 4), axis=0)) == 1


@pytest.mark.parametrize("seed", range(10))
def test_rate_control_meets_a_budget_on_a_wrong_plan(seed):
    rng = np.random.default_rng(seed)
    plan = rng.uniform(500, 1500, 60)
    true_sizes = plan * rng.uniform(0.8, 1.25) * rng.normal(1, 0.1, len(plan))
    exponent, control = rng.uniform(0.28, 0.45), RateControl(plan.sum(), plan, penalty=4)
    for size in true_sizes:
        control.report(size * control.factor**-exponent, control.begin_frames(1).sum())
    assert control.spent == pytest.approx(plan.sum(), rel=0.015)


def test_lifetimes_count_the_frames_until_the_next_change():
    unchanged = np.random.default_rng(0).random((30, 4, 5)) < 0.85
    for (n, y, x), lifetime in np.ndenumerate(lifetimes_of(unchanged)):
        until_change = 1 + [*unchanged[n + 1 :, y, x], False].index(False)
        assert lifetime == (0 if unchanged[n, y, x] else min(until_change, LONGEST_LIFETIME))


@pytest.mark.parametrize("seed", range(8))
def test_leaving_out_still_bands_changes_no_index_if_no_error_is_passed_on(seed):
    rng = np.random.default_rng(seed)
    shape = (12, int(rng.integers(1, 90)), int(rng.integers(1, 20)))
    entries, pixels = (
        pack(rng.integers((90, 90, 90, 255), (102, 102, 102, 256), (*size, 4), np.uint8))
        for size in ((9,), shape)
    )
    free = np.tile(rng.random(shape[1:]) < 0.7, (12, 1, 1))
    free[0] = free[..., 0] = False  # The first column has no west, so its choice is arbitrary.
    indices = np.tile(rng.integers(0, 9, shape[1:], np.uint8), (12, 1, 1))
    unchanged = np.ones(shape, bool)
    for n, y in rng.integers((1, 0), shape[:2], (4, 2)):
        unchanged[n, y] = False
    for n, y in rng.integers((1, 0), shape[:2], (2, 2)):
        free[n, y], indices[n, y] = False, 8
    lifetimes, expected = lifetimes_of(unchanged & free), indices.copy()
    diffusion = ErrorDiffusion(entries, "rgb", translucent=False, limit=45)
    diffusion.run(pixels, expected, free, 0, 10, lifetimes)
    diffuse_changes(diffusion, Stack(np.s_[:, :], pixels, indices, free, lifetimes), 0, 10)
    assert np.array_equal(indices, expected)


def test_a_gradient_that_appears_in_a_still_clip_has_no_seams_in_few_colors():
    frames = np.zeros((12, 128, 200, 3), np.uint8)
    frames[4:] = np.linspace(0, 255, 200)[:, None]
    result = imgquant.quantize(list(frames), durations=40, k=4, dither="fs", formats="gif")
    shown = rgba(result)[-1, 8:, :, 0].astype(float)
    errors = (shown - frames[-1, 8:, :, 0]).reshape(-1, 25, 8).mean(axis=2)
    by_row = np.abs(errors - errors.mean(axis=0)).mean(axis=1)
    assert by_row.max() < 1.6 * np.median(by_row)


def test_a_recording_that_is_mostly_still_fills_its_budget_and_shows_each_change(cli):
    frames = np.array([rgba(SAMPLES / "coffee.png")[:200, :260, :3]] * 10)
    for n, frame in enumerate(frames):
        frame[18 * n : 18 * n + 9, 20 * n : 20 * n + 30] = 255
    cli("compress", save_clip("in.png", frames, duration=40), "--max-bytes", "22kB", "-o", "a.gif")
    assert 0.94 * 22_000 < Path("a.gif").stat().st_size <= 22_000
    errors = np.abs(played("a.gif")[0][..., :3] - frames.astype(int))
    assert errors.mean(axis=(2, 3)).max() < 10


def test_noise_is_held_but_not_a_speck_a_fade_or_a_change_of_alpha():
    before = np.full((20, 60, 4), 100, np.uint8)
    frame = before.copy()
    frame[:, :20, :3] += np.indices((20, 20, 3)).sum(axis=0).astype(np.uint8) % 2 * 8
    frame[:, :20, :3] -= 4
    frame[:, 40:, 2] += 3
    frame[5, 30, 1], frame[15, 30, 3] = 110, 101
    held = hold_still(pack(frame), pack(before), 6, None)
    assert np.array_equal(held[:, :20], pack(before)[:, :20])
    assert np.array_equal(held[2:-2, 20:40], pack(frame)[2:-2, 20:40])
    assert np.array_equal(held[2:-2, 42:-2], pack(frame)[2:-2, 42:-2])


def test_dithering_that_is_asked_for_goes_on_with_fewer_colors_than_keep_the_hues():
    frames = list(pan(4, 30, 60, 9))
    result = imgquant.quantize(frames, durations=40, max_bytes=900, dither="fs", formats="gif")
    assert 2 <= result.colors < 16
    assert len(result.encode("gif")) <= 900
