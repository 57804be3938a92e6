import os
import subprocess
import sys
from itertools import combinations, cycle
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from helpers import listing, photo, ramp, rgba, sprite, stored, write

import imgquant
from imgquant.cli import command
from imgquant.cli.main import main

COMPRESS_OPTIONS = [
    "-k 5", "--space oklab", "--dither fs", "--dither auto", "--dither ordered",
    "--dither-strength 0.5", "--min-psnr 14", "--max-bytes 3kB", "--palette p.hex", "--keep red",
    "--shared-palette", "--bits 3,3,2", "--background white", "--effort fast", "--init random",
    "--restarts 2", "--max-iter 3", "--tol 1", "--seed 4", "--trace", "--frame 0",
    "--max-pixels 9999", "--format webp,iqz", "-o out.png", "-o -", "-d out", "--suffix=-x",
    "--force", "--skip-existing", "--dry-run", "--skip-if-larger", "--copy-skipped",
    "--skip-if-unmet", "--in-place", "--exclude *.gif", "--jobs 1", "--json", "--quiet",
    "--quality 0", "--resize 12x12", "--alpha-threshold 99", "--update", "--csv",
]  # fmt: skip


EFFECTS = {
    "-k 5": lambda pixels: len(np.unique(pixels.reshape(-1, 4), axis=0)) <= 6,
    "--palette p.hex": lambda pixels: np.isin(pixels, (0, 128, 255)).all(),
    "--bits 3,3,2": lambda pixels: not (pixels[..., 2] % 85).any(),
    "--background white": lambda pixels: (pixels[..., 3] == 255).all(),
    "--alpha-threshold 99": lambda pixels: np.isin(pixels[..., 3], (0, 255)).all(),
    "--resize 12x12": lambda pixels: pixels.shape[1] == 12,
}


def check_effects(pair, image):
    """Each option does its job in the pictures that were written, whatever it is paired with."""
    written = [name for name in listing() if name not in ("in.png", "p.hex")]
    if {"--dry-run", "-o -", "--in-place"} & set(pair):
        assert not written or "-o out.png" in pair, pair
    elif "--skip-if-larger" not in pair:
        assert written, pair
    if "--in-place" not in pair:
        assert np.array_equal(stored("in.png")[0], image)
    for name in written:
        pixels = rgba(imgquant.load(name) if name.endswith(".iqz") else name)
        assert all(EFFECTS[option](pixels) for option in pair if option in EFFECTS), pair


def test_every_pair_of_compress_options_works_or_is_refused(tmp_path):
    worked, images = set(), cycle([photo(14, 16), sprite(16)])
    for n, pair in enumerate(combinations(COMPRESS_OPTIONS, 2)):
        image = next(images)
        os.chdir(write(tmp_path / str(n) / "in.png", image).parent)
        Path("p.hex").write_text(
            "\n".join(
                f"{r}{g}{b}"
                for r in ("00", "80", "ff")
                for g in ("00", "80", "ff")
                for b in ("00", "80", "ff")
            )
        )
        result = CliRunner().invoke(
            main, ["compress", "in.png", *" ".join(pair).split()], catch_exceptions=False
        )
        assert result.exit_code in (0, 2), (pair, result.stderr)
        if result.exit_code == 2:
            reason = result.stderr.splitlines()[-1]
            assert any(option.split()[0].split("=")[0] in reason for option in pair), (pair, reason)
            assert listing() == ["in.png", "p.hex"]
        else:
            worked.update(pair)
            check_effects(pair, image)
    assert set(COMPRESS_OPTIONS) - worked == {"--copy-skipped"}  # it takes two others


SEGMENT_OPTIONS = [
    "--smooth 1", "--flat-field", "--nodata 7", "--mask m.png", "--channel 0", "--gray",
    "--standardize", "--thresholds 90,150", "--shared-thresholds", "--masks", "--tint",
    "--raw-labels", "--frame 0", "--init random", "--format tiff,npy", "--csv", "-k 1",
]  # fmt: skip
SCANS = {
    "gray": photo(20, 24)[..., 0],
    "color": photo(20, 24),
    "soft": sprite(24)[2:22],
    "bands": np.dstack([photo(20, 24), photo(20, 24, 1)]).astype(np.float32),
    "stack": photo(20, 24).transpose(2, 0, 1)[..., None] * np.uint16(9),
    "empty": np.full((20, 24), np.nan),
}


@pytest.mark.parametrize("kind", SCANS)
@pytest.mark.slow
def test_every_pair_of_segment_options_labels_each_pixel_or_is_refused(kind):
    np.save("in.npy", SCANS[kind])
    write("m.png", ramp(20, 24))
    for n, pair in enumerate(combinations(SEGMENT_OPTIONS, 2)):
        words = ["segment", "in.npy", "-j", "1", "-d", str(n), *" ".join(pair).split()]
        result = CliRunner().invoke(main, words, catch_exceptions=False)
        assert "unexpected" not in result.stderr, pair
        if result.exit_code:
            assert not Path(str(n)).exists() or not listing(str(n))
            assert kind == "empty" or "--" in result.stderr, (pair, result.stderr)
        else:
            labels = min(path for path in Path(str(n)).iterdir() if path.suffix != ".npy")
            assert stored(labels)[0].shape == (20, 24), pair


@pytest.mark.parametrize("line", [
    "compress a.png -k 0", "compress a.png -k 257", "compress a.png b.png -o x.png", "compress -",
    "compress a.png -o x.jpg", "compress a.png --format png,jpg", "compress a.png --in-place",
    "compress a.png --keep nope", "compress a.png --bits 5,6", "compress a.png --max-bytes lots",
    "compress a.png --min-psnr nan", "compress a.png --bits 1,1,1 --keep gray",
    "compress a.png -o - --plot", "compress a.png -k 1 --keep red --keep blue",
    "compress a.png --palette p.hex --keep red", "compress a.png --background #ffffff80",
    "compress a.png --suffix ../x", "compress a.png -j 0", "segment a.png --thresholds 9,3",
    "segment a.png --thresholds 3 -k 5", "segment a.png --tint --raw-labels",
    "segment a.png --thresholds 3 --shared-thresholds", "cluster a.csv",
    "cluster a.csv -k 2 --max-iter 3", "cluster a.csv --centers c.csv --init random",
    "sweep a.png -d out", "palette a.png -o p.txt",
])  # fmt: skip
def test_wrong_usage_is_refused_before_any_file_is_read(cli, line):
    assert "Error: " in cli(*line.split(), status=2).stderr


@pytest.mark.parametrize("arguments", ["--help", "--version", "compress --help", "compress x -k 0"])
def test_help_and_wrong_usage_load_neither_numpy_nor_pillow(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "imgquant", *arguments.split()]
    imports = subprocess.run(command, capture_output=True, text=True).stderr
    assert (" click" in imports, " numpy" in imports, " PIL" in imports) == (True, False, False)


@pytest.mark.parametrize("name", main.commands)
def test_help_ends_with_an_example(cli, name):
    assert cli(name, "--help").stdout.splitlines()[-1].strip().startswith(f"imgquant {name} ")


def test_shell_completion(program):
    asking = {
        "_IMGQUANT_COMPLETE": "bash_complete",
        "COMP_WORDS": "imgquant compress --dither o",
        "COMP_CWORD": "3",
    }
    assert program(env=os.environ | asking).stdout.split() == [b"plain,ordered"]


def test_every_public_name_loads():
    assert all(callable(getattr(imgquant, name)) for name in imgquant.__all__)


@pytest.mark.parametrize(
    "image", [sprite(), ramp() * np.uint16(9), photo(1, 1), np.full((3, 3), np.nan, np.float32)]
)
@pytest.mark.parametrize(
    ("command", "plot"),
    [("compress", "a-k16-plot.png"), ("segment", "a-seg3-plot.png"), ("sweep", "a-sweep.png")],
)
def test_plots_of_images(cli, image, command, plot):
    cli(command, write("a.tif", image), "--plot")
    assert rgba(plot)[..., :3].std() > 5


@pytest.mark.parametrize("command", ["compress", "segment", "sweep"])
def test_a_plot_shows_the_images_colors(cli, command):
    colors = (200, 30, 90), (20, 160, 70)
    cli(
        command, write("a.png", np.uint8([colors]).repeat(40, 0).repeat(30, 1)), "--plot", "-d", "o"
    )
    (plot,) = [path for path in Path("o").iterdir() if path.stem.endswith(("plot", "sweep"))]
    assert all((rgba(plot)[..., :3] == color).all(axis=2).mean() > 0.01 for color in colors)


@pytest.mark.parametrize("header", [r"$\bad{$", r"$\bad{$,写真", "a,b,c,d"])
def test_plots_of_points_take_any_column_name(cli, header):
    points = np.random.default_rng(0).random((30, header.count(",") + 1))
    np.savetxt("p.csv", points, delimiter=",", header=header, comments="", encoding="utf-8")
    cli("cluster", "p.csv", "-k", 3, "--plot")
    assert rgba("p-k3-plot.png")[..., :3].std() > 5


def test_missing_extras_are_named_before_any_work(cli, photo_png, monkeypatch):
    for module in "matplotlib", "distributed":
        monkeypatch.setitem(sys.modules, module, None)
    assert "imgquant[plot]" in cli("compress", photo_png, "--plot", status=1).stderr
    assert (
        "imgquant[dask]"
        in cli("compress", photo_png, "--scheduler", "127.0.0.1:1", status=1).stderr
    )
    assert listing() == ["photo.png"]


@pytest.mark.parametrize("name", main.commands)
def test_the_short_help_fits_a_screen_and_the_long_one_has_every_option(cli, name):
    short, long = (cli(name, flag).stdout for flag in ("-h", "--help"))
    assert len(short.splitlines()) <= 24
    assert f"imgquant {name} " in short.splitlines()[-1]
    assert all(option.opts[-1] in long for option in main.commands[name].params[1:-1])


def test_where_the_shell_expands_nothing_only_inputs_are(cli, monkeypatch):
    monkeypatch.setattr(command, "EXPANDS_INPUTS", True)
    for name in "a.png", "keep1.png", "keep2.png":
        write(name, photo(9, 9))
    records = cli("compress", "*.png", "--exclude", "keep*.png", "--json").records
    assert [record["input"] for record in records] == ["a.png"]


@pytest.mark.parametrize("name", ["compress", "segment", "sweep", "palette"])
def test_a_trace_has_steps_or_says_why_not(cli, photo_png, name):
    assert "step 1: movement" in cli(name, photo_png, "--trace").stderr
    assert "no steps to trace" in cli(name, write("gray.png", ramp()), "--trace").stderr
