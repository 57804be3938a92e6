"""The options for a site that is rebuilt, for sprites, and for panels."""

import os
import shutil
import subprocess
import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, listing, photo, ramp, rgba, sprite, squared_distances, stored, write

import imgquant
from imgquant.formats.palettes import read_palette

MEASURED = ["#282d32", "#bec5b9", "#c8b432", "#8c2823", "#282d32", "#32468c", "#376446"]
DEVICE = ["black", "white", "yellow", "red", "black", "blue", "lime"]


def statuses(result):
    return [record["status"] for record in result.records]


@pytest.mark.parametrize("where", [[], ["-d", "out"]])
def test_update_redoes_only_what_was_edited(cli, where):
    for name in "a", "b":
        os.utime(write(f"in/{name}.png", photo(9, 9)), (0, 0))
    run = "compress", "in", "--update", "--json", *where
    assert statuses(cli(*run)) == ["written"] * 2
    Path("in/a.png").write_text("no longer an image, but not read either")
    os.utime("in/a.png", (0, 0))
    os.utime(write("in/b.png", photo(9, 9, 1)), (2**32, 2**32))
    assert statuses(cli(*run, "--check", status=1)) == ["skipped", "outdated"]
    assert statuses(cli(*run)) == ["skipped", "written"]


@pytest.mark.parametrize("options", [[], ["--in-place", "--quality", 50, "--strip"]])
def test_check_lists_what_would_change_and_writes_nothing(cli, photo_png, options):
    shutil.copy(ROOT / "sample_images/coffee.png", photo_png)
    before = photo_png.read_bytes()
    assert "[would be written]" in cli("compress", photo_png, *options, "--check", status=1).stdout
    assert (listing(), photo_png.read_bytes()) == (["photo.png"], before)
    cli("compress", photo_png, *options)
    assert cli("compress", photo_png, *options, "--check").stdout == ""


def test_in_place_keeps_an_original_whose_floor_is_out_of_reach(cli, photo_png):
    assert (
        "kept, since 256 colors reach only"
        in cli("compress", photo_png, "--in-place", "--quality", 99).stdout
    )


@pytest.mark.skipif(not (shutil.which("git") and os.environ.get("CI")), reason="installs packages")
def test_the_hook_with_the_real_pre_commit():
    def run(*command):
        return subprocess.run(command, capture_output=True, text=True, env=environment)

    environment = os.environ | {"PRE_COMMIT_HOME": os.path.abspath(".cache")}
    shutil.copy(ROOT / "sample_images/coffee.png", "a.png")
    run("git", "init")
    run("git", "add", "a.png")
    hook = sys.executable, "-m", "pre_commit", "try-repo", str(ROOT), "imgquant", "--files", "a.png"
    assert "files were modified" in run(*hook).stdout
    assert len(stored("a.png")[1]) > 16


def test_an_alpha_threshold_makes_a_gif_possible(cli):
    write("a.png", sprite())
    assert "--alpha-threshold" in cli("compress", "a.png", "-o", "a.gif", status=1).stderr
    cli("compress", "a.png", "-o", "a.gif", "--alpha-threshold", 100)
    assert np.array_equal(rgba("a.gif")[..., 3], (sprite()[..., 3] >= 100) * 255)


@pytest.mark.parametrize(("name", "text"), [
    ("a.pal", "JASC-PAL\r\n0100\r\n2\r\n255 136 0\r\n0 0 255\r\n"),
    ("a.txt", ";paint.net Palette File\n;Colors: 2\nFFff8800\nFF0000FF\n"),
    ("a.txt", "FFFF8800\nFF0000FF\n"),
    ("a.txt", "ff8800ff\n0000ffff\n"),
    ("#ff8800, Blue", None),
])  # fmt: skip
def test_more_ways_to_give_a_palette(name, text):
    if text:
        Path(name).write_bytes(text.encode())
    assert read_palette(name).tolist() == [[255, 136, 0, 255], [0, 0, 255, 255]]


def test_a_clear_first_entry_keeps_index_zero_in_four_bits(cli):
    colors = ",".join(["transparent", *(f"#{v:x}{v:x}{v:x}" for v in range(15))])
    cli("compress", write("a.png", sprite()), "--palette", colors, "-o", "a.bin")
    data = Path("a.bin").read_bytes()
    assert (len(data), data[0], data[48 * 48 + 24] > 0) == (96 * 48, 0, True)


def test_the_best_k_of_a_palette_keep_their_indices():
    palette = np.random.default_rng(0).integers(0, 256, (12, 3))
    image = photo(40, 40)
    result = imgquant.quantize(image, 3, palette=palette)
    distances = squared_distances(image, palette)
    least = min(distances[..., some].min(axis=2).mean() for some in combinations(range(12), 3))
    assert (len(np.unique(result.indices)), result.palette.tolist()) == (3, palette.tolist())
    assert (
        np.square(result.palette[result.indices] - image.astype(float)).mean() * 3 <= 1.02 * least
    )
    assert (
        len(np.unique(imgquant.quantize(sprite(), 3, palette=palette, dither="auto").indices)) == 3
    )


@pytest.mark.parametrize("dither", [None, "auto"])
def test_a_shadow_gets_no_gray_outline_from_an_opaque_palette(dither):
    shadow = np.dstack([np.zeros((64, 256, 3), np.uint8), ramp()])
    result = imgquant.quantize(shadow, palette="black,gray,silver,white", dither=dither)
    assert (np.unique(result.indices).tolist(), result.psnr is None) == ([0, 4], False)


@pytest.mark.parametrize(("box", "fit", "shape"), [
    ("64x64", None, (48, 64)), ("999x999", "inside", (96, 128)),
    ("200x50", "cover", (50, 200)), ((60, 90), "pad", (90, 60)),
])  # fmt: skip
def test_resizing(box, fit, shape):
    assert imgquant.quantize(photo(), resize=box, fit=fit).indices.shape == shape


def test_resizing_pads_crops_from_the_middle_and_leaves_no_fringe():
    padded = rgba(imgquant.quantize(photo(), resize="60x90", fit="pad", background="red"))
    assert (padded[[0, 21, -23, -1]] == (255, 0, 0, 255)).all()
    cropped = imgquant.quantize(ramp(), 256, resize="64x64", fit="cover")
    assert np.array_equal(rgba(cropped)[..., 0], ramp()[:, 96:160])
    white = np.full((40, 40, 4), 255, np.uint8)
    white[:, 21:] = 0
    small = rgba(imgquant.quantize(white, 256, resize="15x15"))
    assert small[small[..., 3] > 0][:, :3].min() == 255


def test_a_panel_from_measured_colors(cli):
    Path("measured.hex").write_text("\n".join(MEASURED))
    write("a.png", np.vstack([np.dstack([ramp(64, 128)] * 3), photo()]))
    arguments = (
        "--palette",
        "measured.hex",
        "--device-palette",
        ",".join(DEVICE),
        "--dither",
        "auto",
    )
    cli("compress", "a.png", *arguments, "-o", "b.bin", "-o", "b.bmp")
    indices, colors, _ = stored("b.bmp")
    assert np.array_equal(colors[:7], read_palette(DEVICE)[:, :3])
    assert Path("b.bin").read_bytes() == (indices[:, ::2] << 4 | indices[:, 1::2]).tobytes()
    assert (Path("b.bmp").read_bytes()[28], set(np.unique(indices))) == (4, {0, 1, 2, 3, 5, 6})
    whites = indices[:62].reshape(62, 8, 16).mean(axis=(0, 2))
    assert (indices[:62].max(), (np.diff(whites) > 0.01).all()) == (1, True)
    assert "has 2 colors" in cli("compress", "a.png", *arguments[:3], "red,blue", status=1).stderr
