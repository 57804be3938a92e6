"""Real data, found through IMGQUANT_CORPUS."""

import csv
import io
import shutil
import subprocess
from pathlib import Path

import ckwrap
import numpy as np
import pytest
from helpers import png_chunks, rgba
from PIL import Image, ImageCms

import imgquant
from imgquant.formats.tables.points import read_points


def test_pngsuite_displays_as_its_input(cli, corpus):
    sources = sorted((corpus / "formats/pngsuite").glob("*.png"))
    records = cli("compress", *sources, "-k", 256, "-d", ".", "--json").records
    assert len(records) == 162
    keyed = {"tbbn0g04": 464, "tbwn0g16": 453, "tbbn2c16": 453, "tbgn2c16": 453}
    for source, record in zip(sources, records, strict=True):
        output = Path(record["outputs"][0]["path"])
        ours, theirs = png_chunks(output.read_bytes()), png_chunks(source.read_bytes())
        assert all(ours.get(name) == theirs.get(name) for name in (b"gAMA", b"cHRM", b"sRGB"))
        after = rgba(output).astype(float)
        if source.stem in keyed:
            assert (after[..., 3] == 0).sum() == keyed[source.stem]
            continue
        with Image.open(source) as image:
            deep = image.mode.startswith("I") and np.rint(np.asarray(image) / 257)[..., None]
        before = rgba(source).astype(float) if deep is False else np.where([1, 1, 1, 0], deep, 255)
        if source.stem.startswith("exif"):
            assert after.shape == before.shape
        gaps = after[..., :3] * after[..., 3:] / 255 - before[..., :3] * before[..., 3:] / 255
        assert np.square(gaps).mean() <= 2 * record["mse"] + (theirs[b"IHDR"][8] == 16), source.name
    if shutil.which("pngcheck"):
        subprocess.run(["pngcheck", "-q", *Path().glob("*.png")], check=True)


def test_the_invalid_pngsuite_is_refused(cli, corpus):
    records = cli(
        "compress", corpus / "formats/pngsuite/invalid", "-d", ".", "--json", status=1
    ).records
    assert [record["status"] for record in records] == ["failed"] * 14


@pytest.mark.parametrize("command", ["compress", "segment"])
def test_every_other_file_works(cli, corpus, command):
    paths = [path for name in ("formats", "gray") for path in (corpus / name).glob("*.*")]
    for path in paths:
        cli(command, path, "--effort", "fast", "-fd", ".")
    assert len(paths) == 49


def test_all_orientations_agree(corpus):
    pictures = [
        rgba(imgquant.quantize(path, effort="fast"))
        for path in sorted(corpus.glob("formats/exif/Landscape_*"))
    ]
    assert all(np.abs(each - pictures[0].astype(int)).mean() < 12 for each in pictures)


def test_a_cmyk_profile_is_applied(corpus):
    path = corpus / "formats/cmyk_icc_progressive.jpg"
    with Image.open(path) as image:
        profile = io.BytesIO(image.info["icc_profile"])
        srgb = ImageCms.profileToProfile(
            image, profile, ImageCms.createProfile("sRGB"), outputMode="RGB"
        )
    result = imgquant.quantize(path, 64)
    assert result.appearance.profile is None
    assert np.square(
        result.palette[result.indices] - np.asarray(srgb, float)
    ).mean() == pytest.approx(result.mse)


@pytest.mark.parametrize("options", [{}, {"space": "oklab"}, {"effort": "fast"}, {"min_psnr": 30}])
def test_the_green_button_stays_green(corpus, options):
    path = corpus / "graphics/screen_terminal.png"
    red, green, blue, _ = rgba(path).astype(int).transpose(2, 0, 1)
    button = (green > red + 80) & (green > blue + 80)
    red, green, blue, _ = rgba(imgquant.quantize(path, 16, **options))[button].mean(axis=0)
    assert green > max(red, blue) + 50


def test_the_textbook_bird(corpus):
    assert (
        imgquant.quantize(corpus / "course/bird_small.png", 16, effort="best").mse <= 155.8 * 1.001
    )


@pytest.mark.parametrize("name", ["ex7data2.mat", "ex7data2.csv"])
def test_the_course_example(cli, corpus, name):
    Path("start.csv").write_text("3,3\n6,2\n8,5\n")
    for steps, centers in [
        (1, [(2.42830111, 3.15792418), (5.81350331, 2.63365645), (7.11938687, 3.6166844)]),
        (10, [(1.95399466, 5.02557006), (3.04367119, 1.01541041), (6.03366736, 3.00052511)]),
    ]:
        arguments = "--centers", "start.csv", "--max-iter", steps, "-fd", ".", "--json"
        (record,) = cli("cluster", corpus / "course" / name, *arguments).records
        assert np.allclose(record["centers"], centers, rtol=0, atol=1e-8)


def test_the_default_effort_finds_the_reference_clusters(corpus):
    rows = list(csv.DictReader((corpus / "points/computed_sse.csv").read_text().splitlines()))
    assert len(rows) == 10
    for row in rows:
        points = read_points(corpus / f"points/{row['set']}.txt").points
        assert points.shape == (int(row["n"]), int(row["d"]))
        assert imgquant.kmeans(points, int(row["k"])).sse <= 1.001 * float(
            row["sse_lloyd_from_reference_labels"]
        )


@pytest.mark.parametrize(
    "name", ["ct_16bit.png", "speckles_16bit_bigendian.tif", "worms_16bit.tif", "camera.png"]
)
def test_real_gray_images_get_the_optimum(corpus, name):
    with Image.open(corpus / "gray" / name) as image:
        values, counts = np.unique(np.asarray(image).astype(float), return_counts=True)
    least = ckwrap.ckmeans(values, 6, weights=counts.astype(float)).withinss.sum()
    assert imgquant.segment(corpus / "gray" / name, 6).sse == pytest.approx(least)
