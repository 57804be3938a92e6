"""The Python API as an editor, a type checker and a notebook meet it."""

import doctest
import inspect
import io
import os
import shutil
from pathlib import Path

import mypy.api
import numpy as np
import pytest
from helpers import ROOT, SAMPLES, photo, ramp, rgba, sprite, stored, write

import imgquant
from imgquant import api
from imgquant.commands.main import main


def test_the_examples_in_docstrings():
    shutil.copytree(SAMPLES, "sample_images")
    failed, attempted = doctest.testmod(api)
    assert (failed, attempted > 10) == (0, True)


def test_mypy_rejects_a_wrong_keyword_or_choice(monkeypatch):
    calls = ['dither="auto", keep=["red"]', "sede=1", 'dither="floyd"']
    lines = ["import imgquant", *(f'imgquant.quantize("a.png", {each})' for each in calls)]
    Path("use.py").write_text("\n".join(lines))
    monkeypatch.setenv("MYPYPATH", str(ROOT / "src"))
    report = mypy.api.run(["use.py", "--follow-imports=silent", f"--cache-dir={os.devnull}"])[0]
    assert [line.split(":")[1] for line in report.splitlines() if ": error:" in line] == ["3", "4"]


@pytest.mark.parametrize(
    ("function", "command"),
    [
        ("quantize", "compress"),
        ("fit_palette", "palette"),
        ("sweep", "sweep"),
        ("segment", "segment"),
        ("kmeans", "cluster"),
    ],
)
def test_keywords_are_explicit_and_mirror_the_options(function, command):
    parameters = inspect.signature(getattr(imgquant, function)).parameters.values()
    keywords = {each.name for each in parameters if each.kind is each.KEYWORD_ONLY}
    assert keywords - {"formats"} <= {option.name for option in main.commands[command].params}
    assert not any(each.kind is each.VAR_KEYWORD for each in parameters)


def test_errors_name_keywords_here_and_flags_there(cli, photo_png):
    with pytest.raises(imgquant.OptionError, match=r"^`dither_strength` needs `dither='auto'`$"):
        imgquant.quantize(photo_png, dither_strength=0.5)
    message = cli("compress", photo_png, "--dither-strength", 0.5, status=2).stderr
    assert "--dither-strength needs --dither auto" in message


def test_a_message_names_no_option_that_its_command_lacks(cli):
    write("a.png", sprite())
    assert "--background" in cli("compress", "a.png", "-o", "b.bmp", status=1).stderr
    assert "--" not in cli("segment", "a.png", "-o", "b.bmp", status=1).stderr


def test_results_describe_and_show_themselves():
    results = (
        imgquant.quantize(ramp(), 256),
        imgquant.segment(ramp()),
        imgquant.fit_palette(ramp(), 1),
    )
    assert list(map(repr, results)) == [
        "<Quantized 256x64, 256 colors, lossless>",
        "<Segmentation 256x64, 3 classes, optimal>",
        "<FittedPalette 808080>",
    ]
    assert np.array_equal(rgba(io.BytesIO(results[0]._repr_png_()))[..., 0], ramp())
    assert (rgba(io.BytesIO(results[2]._repr_png_()))[..., 0] == 128).all()


def test_masks_and_tints_are_the_commands(cli):
    cli("segment", write("a.png", photo()), "--masks", "--tint")
    result = imgquant.segment("a.png", tint=True)
    assert result.encode("png") == Path("a-seg3.png").read_bytes()
    assert np.array_equal(result.masks, [stored(f"a-seg3-mask{n}.png")[0] for n in range(3)])
