"""A name is no proof that a file is ours."""

import os
from pathlib import Path

import pytest
from helpers import listing, photo, ramp, sprite, write
from PIL import Image

import imgquant
from imgquant import writing


@pytest.mark.parametrize("inputs", [["shoe.png", "shoe-fit.png"], ["."]])
@pytest.mark.parametrize("mode", ["RGB", "P", "L"])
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
