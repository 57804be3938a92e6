"""A name is no proof that a file is ours."""

import os
from pathlib import Path

import numpy as np
import pytest
from helpers import listing, photo, ramp, sprite, write
from PIL import Image

import imgquant
from imgquant import writing


@pytest.mark.parametrize("inputs", [["shoe.png", "shoe-fit.png"], ["."]])
@pytest.mark.parametrize("mode", ["RGB", "P", "L"])
@pytest.mark.slow
def test_a_photograph_named_like_an_output_is_an_input(cli, inputs, mode):
    write("shoe.png", photo())
    before = write("shoe-fit.png", Image.fromarray(photo(seed=1)).convert(mode)).read_bytes()
    result = cli("compress", *inputs, "--max-bytes", "5kB", "-f", status=1)
    assert "would replace the input" in result.stderr
    assert Path("shoe-fit.png").read_bytes() == before
    assert "shoe-fit-fit.png" in listing()


@pytest.mark.parametrize("command", [
    "compress --format png,iqz,gif,webp,bmp,tiff --plot --background white",
    "segment --raw-labels --masks --format png,gif,webp,bmp,tiff",
    "compress --format webp",
    "sweep --plot",
])  # fmt: skip
@pytest.mark.parametrize("suffix", [[], ["--suffix", "_small"]])
@pytest.mark.slow
def test_all_that_we_write_is_recognized(cli, command, suffix):
    write("p.png", sprite(40), dpi=(300, 200))
    cli(*command.split(), *suffix, "p.png")
    before = listing()
    images = [name for name in before if not name.endswith(".iqz")]
    for inputs in ["."], images:
        result = cli(*command.split(), *suffix, *inputs)
        assert f"1 input: 1 unchanged; {len(images) - 1} earlier output" in result.stderr
    cli(*command.split(), *suffix, ".", "-d", ".out")
    assert [name for name in listing() if not name.startswith(".")] == before


def age(*paths):
    for path in paths:
        os.utime(path, (1e9, 1e9))


@pytest.mark.parametrize("kind", ["png", "gif", "webp", "bmp", "tif"])
def test_update_replaces_our_outputs_and_no_others(cli, kind):
    run = ["compress", write("logo.jpg", photo()), "--format", kind, "--suffix=", "--update"]
    output = write(f"logo.{kind}", Image.fromarray(photo(seed=1)).quantize(4))
    if kind == "png":  # which leaves it the user's only copy
        cli("compress", output, "--in-place", "-k", 2)
    theirs = output.read_bytes()
    age(output)
    assert "already exists" in cli(*run, status=1).stderr
    assert output.read_bytes() == theirs
    output.unlink()
    cli(*run)
    age(output)
    assert cli(*run, "-k", 3, "--json").records[0]["status"] == "written"


def test_update_replaces_bare_indices_fits_and_plots(cli, photo_png):
    Path("a.csv").write_text("x\n1\n2\n9\n")
    for run in (
        ["compress", photo_png, "-o", "a.bin", "-o", "a.npy"],
        ["cluster", "a.csv", "-o", "b.csv", "--save-fit", "fit.json", "--plot", "--append"],
    ):
        age(*(each["path"] for each in cli(*run, "-k", 2, "--json").records[0]["outputs"]))
        assert cli(*run, "-k", 3, "--update", "--json").records[0]["status"] == "written"


def test_force_redoes_what_update_would_skip(cli, photo_png):
    run = ["compress", photo_png, "--suffix", "-s", "--update", "--json"]
    age(photo_png)
    cli(*run)
    assert cli(*run, "-k", 3).records[0]["status"] == "skipped"
    assert cli(*run, "-k", 3, "-f").records[0]["colors"] == 3


@pytest.mark.parametrize("skip", [["--skip-if-larger"], ["--skip-if-unmet", "--min-psnr", 33]])
@pytest.mark.parametrize("copy", [[], ["--copy-skipped"]])
@pytest.mark.parametrize("replace", ["-f", "--update"])
@pytest.mark.slow
def test_no_output_goes_on_showing_an_old_picture(cli, skip, copy, replace):
    shape = (24, 32, 3) if "--min-psnr" in skip else (96, 128, 3)  # A failing search takes long.
    noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    run = ["compress", "a.jpg", "-k", 16, "-d", "out", "--suffix=-s", "--format=png", *skip, *copy]
    write("a.jpg", ramp(), quality=100)
    cli(*run)
    skipped = noise, 90 if "--min-psnr" in skip else 1, ["a.jpg"] * len(copy)
    for picture, quality, left in skipped, (ramp(), 100, ["a-s.png"]):
        age(*Path("out").iterdir())
        write("a.jpg", picture, quality=quality)
        cli(*run, "--check", status=1)
        if listing("out"):
            assert "--force removes it" in cli(*run, status=1).stderr
        cli(*run, replace)
        assert listing("out") == left
        cli(*run, "--check")


def test_tables(cli):
    for name in "a.csv", "b.csv", "b-k2.csv":
        Path(name).write_text("x\n1\n2\n\n9\n")
    assert "would replace the input" in cli("cluster", ".", "-k", 2, "-f", status=1).stderr
    assert Path("b-k2.csv").read_text().startswith("x")
    cli("cluster", "a.csv", "-k", 2, "-o", "a-k2.npy")
    assert "3 earlier outputs" in cli("cluster", ".", "-k", 3).stderr


def test_masks_of_an_earlier_run_do_not_stay_unnoticed(cli):
    run = ["segment", write("a.png", ramp()), "--masks", "--suffix", "-s"]
    cli(*run, "-k", 4)
    write("a-s-mask7.png", photo())
    messages = cli(*run, "-k", 2, "-f").stderr
    assert listing() == ["a-s-mask0.png", "a-s-mask1.png", "a-s-mask7.png", "a-s.png", "a.png"]
    assert all(f"a-s-mask{label}.png" in messages for label in (2, 3, 7))


@pytest.mark.parametrize("links", [True, False])
def test_of_two_runs_that_write_one_path_one_fails(monkeypatch, links):
    def overtaken(path, *arguments):
        Path("b.png").write_text("the other run's")
        return stage(path, *arguments)

    def no_links(*_):
        raise PermissionError

    stage = writing._stage
    monkeypatch.setattr(writing, "_stage", overtaken)
    if not links:
        monkeypatch.setattr(os, "link", no_links)
    with pytest.raises(imgquant.OutputError, match="already exists"):
        writing.write_files({"a.png": b"ours", "b.png": b"ours"})
    assert (listing(), Path("b.png").read_text()) == (["b.png"], "the other run's")
