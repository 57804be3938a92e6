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
from PIL import Image

import imgquant
from imgquant import api
from imgquant.cli.main import main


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
    assert keywords - {"formats", "durations"} <= {
        option.name for option in main.commands[command].params
    }
    assert not any(each.kind is each.VAR_KEYWORD for each in parameters)


def test_the_signatures_of_the_results_methods_can_be_read():
    # Editors and notebooks read them, which evaluates their annotations.
    for result in imgquant.Quantized, imgquant.Segmentation, imgquant.FittedPalette:
        for name, method in inspect.getmembers(result, inspect.isfunction):
            assert name.startswith("_") or inspect.signature(method).parameters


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


def test_bytes_and_open_files_are_images(photo_png):
    expected = imgquant.quantize(photo_png, 8)
    assert expected.save(buffer := io.BytesIO(), format="iqz") == buffer.tell()
    assert np.array_equal(imgquant.load(buffer).indices, expected.indices)
    with photo_png.open("rb") as file:
        for source in photo_png.read_bytes(), io.BytesIO(photo_png.read_bytes()), file:
            assert imgquant.quantize(source, 8).encode("png") == expected.encode("png")
            assert len(list(imgquant.quantize_shared(source))) == 1
            assert imgquant.segment(source).classes == 3
        with pytest.raises(imgquant.OutputError, match="it is the input"):
            imgquant.quantize(file).save(photo_png, force=True)
    with open("a.gif", "wb") as file:
        expected.save(file)
    assert Path("a.gif").read_bytes() == expected.encode("gif")
    with open("a.gif") as file, pytest.raises(imgquant.InputError, match="mode 'rb'"):
        imgquant.quantize(file)


@pytest.mark.parametrize("run", [imgquant.quantize, imgquant.segment])
def test_a_pillow_image_says_which_frames_it_leaves_out(run):
    write("a.gif", photo(), save_all=True, append_images=[Image.fromarray(photo(seed=1))])
    with Image.open("a.gif") as image:
        assert "only frame 0 of its 2" in run(image).notes[0]
        assert not run(image, frame=1).notes


@pytest.mark.parametrize("off", [0, np.False_, False])
def test_any_false_value_is_off(off):
    bands = photo() * [1.0, 1.0, 100.0]
    assert imgquant.segment(bands, standardize=off).sse == imgquant.segment(bands).sse


@pytest.mark.parametrize("keyword", ["background", "keep"])
@pytest.mark.parametrize("color", ["255", "128", "1234"])
def test_bare_digits_are_no_color(keyword, color):
    with pytest.raises(imgquant.OptionError, match="ambiguous"):
        imgquant.quantize(photo(), **{keyword: color})


def test_raw_labels_are_the_commands(cli):
    cli("segment", write("a.png", photo()), "--raw-labels", "--format", "png,tif,gif")
    result = imgquant.segment("a.png", raw_labels=True)
    for kind in "png", "tif", "gif":
        assert result.encode(kind) == Path(f"a-seg3.{kind}").read_bytes()
        assert np.array_equal(rgba(f"a-seg3.{kind}")[..., 0], result.labels)


def test_elbows_are_the_commands(cli, photo_png):
    (record,) = cli("sweep", photo_png, "--segment", "-k", 4, "--json").records
    assert record["points"] == [each._asdict() for each in imgquant.segment_elbow(photo_png, 4)]
    points = np.loadtxt(SAMPLES / "points.csv", delimiter=",", skiprows=1)
    (record,) = cli("sweep", SAMPLES / "points.csv", "--json").records
    assert record["points"] == [each._asdict() for each in imgquant.kmeans_elbow(points)]


@pytest.mark.parametrize("name", ["quantize", "segment", "sweep", "segment_elbow", "kmeans"])
def test_python_draws_the_plots(name):
    arguments = (photo()[0], 3) if name == "kmeans" else (photo(20, 24),)
    getattr(imgquant, name)(*arguments, plot="plot.png")
    assert rgba("plot.png")[..., :3].std() > 5


def test_a_plot_replaces_an_earlier_plot_but_no_other_file(photo_png):
    for k in 2, 3:
        imgquant.kmeans_elbow([1, 2, 9], k, plot="plot.png")
    with pytest.raises(imgquant.OutputError, match="already exists"):
        imgquant.kmeans_elbow([1, 2, 9], plot=photo_png)


def test_an_unknown_keyword_is_a_type_error():
    with pytest.raises(TypeError, match="'sede'"):
        imgquant.quantize(photo(), sede=1)
