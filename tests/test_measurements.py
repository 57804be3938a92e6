"""`segment` on stacks, bands, noise and uneven light."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.ndimage
import tifffile
from helpers import is_nearest, listing, photo, ramp, rgba, stored, write
from phantoms import phantom

import imgquant

STACK = np.random.default_rng(0).integers(0, 4000, (2, 3, 9, 11), np.uint16)


@pytest.mark.parametrize("flavor", [{}, {"imagej": True}, {"ome": True}])
def test_a_stack_gets_one_set_of_thresholds_and_keeps_its_shape(cli, flavor):
    tifffile.imwrite("a.tif", STACK, metadata={"axes": "TZYX"}, photometric="minisblack", **flavor)
    (record,) = cli("segment", "a.tif", "--json", "--masks").records
    together = imgquant.segment(STACK.reshape(-1, 11))
    assert (tuple(record["thresholds"]), record["exact"]) == (together.thresholds, True)
    labels = tifffile.imread("a-seg3.tif")
    assert np.array_equal(labels, together.labels.reshape(STACK.shape))
    assert record["frame_counts"] == [
        np.bincount(each.ravel()).tolist() for each in labels.reshape(6, -1)
    ]
    assert "4 earlier outputs" in cli("segment", ".", "--masks").stderr


@pytest.mark.parametrize("flavor", [{"imagej": True}, {"ome": True}])
def test_a_channel_axis_is_not_a_frame_axis(cli, flavor):
    tifffile.imwrite("a.tif", STACK, metadata={"axes": "ZCYX"}, photometric="minisblack", **flavor)
    result = imgquant.segment("a.tif")
    assert (result.labels.shape, result.means.shape) == ((2, 9, 11), (3, 3))
    assert imgquant.segment("a.tif", 1, channel=2).means == pytest.approx(STACK[:, 2].mean())
    cli("segment", "a.tif")
    assert np.array_equal(tifffile.imread("a-seg3.tif"), result.labels)


@pytest.mark.parametrize(("flavor", "settings", "area", "unit"), [
    ("imagej", {"resolution": (4, 2), "metadata": {"unit": "um", "axes": "ZYX"}}, 1 / 8, "um"),
    ("ome", {"metadata": {"PhysicalSizeX": 0.5, "PhysicalSizeY": 3, "axes": "ZYX"}}, 1.5, "µm"),
    ("bigtiff", {"resolution": (100, 100), "resolutionunit": "CENTIMETER"}, 1e-4, "cm"),
    ("bigtiff", {"extratags": [
        (33550, "d", 3, (30, 30, 0)), (33922, "d", 6, (0, 0, 0, 5e5, 4e6, 0)),
        (34735, "H", 12, (1, 1, 0, 2, 1024, 0, 1, 1, 3076, 0, 1, 9001)),
    ]}, 900, "m"),
])  # fmt: skip
@pytest.mark.parametrize("options", [[], ["--raw-labels"], ["--frame", 1]])
def test_labels_keep_the_pixel_size(cli, flavor, settings, area, unit, options):
    tifffile.imwrite("a.tif", STACK[0], photometric="minisblack", **{flavor: True}, **settings)
    (record,) = cli("segment", "a.tif", "-o", "b.tif", "--json", *options).records
    assert (record["areas"], record["unit"]) == (
        pytest.approx(np.array(record["counts"]) * area),
        unit,
    )
    again = imgquant.segment("b.tif", 1)
    assert (again.calibration.pixel_area, again.unit) == (pytest.approx(area), unit)
    assert again.calibration.tags == imgquant.segment("a.tif").calibration.tags


@pytest.mark.parametrize("bands", [2, 3, 4, 5])
@pytest.mark.parametrize("standardize", [False, True])
def test_bands_are_clustered_in_their_own_units(bands, standardize):
    values = (
        np.random.default_rng(0).random((30, 40, bands)) * 9 ** np.arange(bands) + 999
    ).astype("f4")
    tifffile.imwrite("a.tif", values, photometric="minisblack", planarconfig="contig")
    result = imgquant.segment("a.tif", 4, standardize=standardize)
    scale = values.std(axis=(0, 1), dtype=float) if standardize else 1
    assert np.allclose(
        result.means, [values[result.labels == n].mean(axis=0, dtype=float) for n in range(4)]
    )
    assert is_nearest(values / scale, result.means / scale, result.labels)
    assert result.sse == pytest.approx(
        np.square((values - result.means[result.labels]) / scale).sum()
    )


def test_deep_color_keeps_its_units_and_a_doubtful_alpha_is_named():
    deep = photo() * np.uint16(16)
    assert imgquant.segment(deep, 1).means[0] == pytest.approx(deep.mean(axis=(0, 1)))
    assert imgquant.segment(deep, 1, gray=True).means[0] > 1000
    assert "taken for alpha" in imgquant.segment(np.dstack([deep, deep[..., 0] * 9])).notes[0]


@pytest.mark.parametrize("dtype", ["u1", "u2", "i4", "f4", "f8"])
def test_the_first_blur_is_gaussian_and_pulls_in_nothing_that_is_left_out(dtype):
    from imgquant.segmentation.blurring import blur_valid

    values, valid = photo(150, 70)[..., 0].astype(dtype), photo(150, 70)[..., 1] > 90
    blurred, weights = (
        scipy.ndimage.gaussian_filter(each.astype(float), 2, mode="constant")
        for each in (values * valid, valid)
    )
    assert np.allclose(
        blur_valid(values, valid, 2)[valid], blurred[valid] / weights[valid], atol=0.55
    )
    assert np.allclose(blur_valid(np.full((5, 90), 7, dtype), None, 3), 7)


def test_no_data_and_a_mask_leave_pixels_out(cli):
    write("a.png", np.array([[10, 20, 99, 200, 250]], np.uint8))
    write("m.png", np.array([[1, 1, 1, 255, 0]], np.uint8))
    arguments = "segment", "a.png", "-k", 2, "--nodata", 99, "--mask", "m.png"
    assert cli(*arguments, "-o", "b.tif", "-o", "b.npy", "--json").records[0]["means"] == [15, 200]
    assert np.load("b.npy").tolist() == tifffile.imread("b.tif").tolist() == [[0, 0, 2, 1, 2]]
    assert rgba(imgquant.quantize("b.tif"))[0, :, 3].tolist() == [255, 255, 0, 255, 0]
    write("m.png", ramp())
    assert "it is 5x1, and the --mask 256x64" in cli(*arguments, status=1).stderr


def test_a_split_that_means_little_says_so():
    noise = np.random.default_rng(0).normal(500, 20, (200, 200))
    assert "noise" in imgquant.segment(noise).notes[0]
    assert "noise" in imgquant.segment(noise, smooth=1).notes[0]
    # These have the histogram of noise, but in shapes.
    clouds = scipy.ndimage.gaussian_filter(np.tile(noise, (3, 3)), 6)
    assert imgquant.segment(clouds).notes == ()
    image = phantom("fine blobs")[0]
    assert (imgquant.segment(image).notes, imgquant.segment(image).explained > 0.95) == ((), True)
    image[0, :9] = 65535
    assert "hot or dead" in imgquant.segment(image).notes[0]


def test_csv_has_a_row_for_each_input_frame_and_class(cli):
    tifffile.imwrite("=a.tif", STACK[0], photometric="minisblack")
    Path("bad.png").write_text("no image")
    rows = list(
        csv.DictReader(
            io.StringIO(cli("segment", "=a.tif", "bad.png", "-k", 2, "--csv", status=1).stdout)
        )
    )
    assert [(row["frame"], row["class"]) for row in rows[:-1]] == [
        (f, c) for f in "012" for c in "01"
    ]
    assert (rows[0]["input"], sum(int(row["count"]) for row in rows[:-1])) == ("'=a.tif", 297)
    assert (rows[-1]["status"], "not an image" in rows[-1]["message"]) == ("failed", True)


@pytest.mark.parametrize(
    "line",
    [
        "compress a.png",
        "palette a.png",
        "info a.iqz",
        "decompress a.iqz --suffix b",
        "cluster a.csv -k 1",
    ],
)
def test_csv_on_every_command(cli, line):
    imgquant.quantize(write("a.png", photo())).save("a.iqz")
    Path("a.csv").write_text("1\n2\n")
    (row,) = csv.DictReader(io.StringIO(cli(*line.split(), "--csv").stdout))
    assert (row["input"], sum(map(bool, row.values())) >= 4) == (line.split()[1], True)


def test_arrays_are_images_when_they_are_named(cli):
    np.save("a.npy", photo())
    scipy.io.savemat("b.mat", {"A": photo() / 255, "k": 3})
    assert "no inputs" in cli("compress", ".").stderr
    cli("compress", "a.npy", "b.mat", "--format", "png,npy")
    expected = imgquant.quantize(photo()).indices
    assert all(
        np.array_equal(each, expected) for each in (np.load("a-k16.npy"), stored("b-k16.png")[0])
    )
    assert len(listing()) == 6


def test_the_elbow_of_an_image(cli):
    write("a.png", ramp())
    (record,) = cli("sweep", "a.png", "--segment", "-k", 4, "--json", "--plot").records
    assert [point["explained"] for point in record["points"]] == pytest.approx(
        [0, 3 / 4, 8 / 9, 15 / 16], abs=1e-3
    )
    assert "a-sweep.png" in listing()


@pytest.mark.parametrize("bands", [(), (3,)])
def test_an_image_without_data_is_labeled_so_by_a_shared_fit(bands):
    tile = np.random.default_rng(0).random((20, 20, *bands))
    _, empty = imgquant.segment_shared([tile, np.full_like(tile, np.nan)], 3)
    assert (np.unique(empty.labels).tolist(), empty.counts.tolist()) == ([3], [0, 0, 0])


def test_the_first_inputs_of_a_long_shared_fit_count_no_more_than_the_rest(monkeypatch):
    monkeypatch.setattr("imgquant.segmentation.value_stats.HELD_SAMPLE_POINTS", 4000)
    rng = np.random.default_rng(0)
    dim = rng.integers(900, 1100, (100, 10, 3), np.uint16)
    usual = dim + np.where(np.arange(10) < 5, 20_000, 40_000).astype(np.uint16)[:, None]
    *_, last = imgquant.segment_shared([dim] + [usual] * 150, 2)
    assert last.counts.tolist() == [500, 500]
    assert last.fit.centers[:, 0] == pytest.approx([21_000, 41_000], rel=0.03)


def test_a_small_valid_area_of_a_large_image_is_sampled_in_full(monkeypatch):
    monkeypatch.setattr("imgquant.segmentation.value_stats.SAMPLE_PIXELS", 12_000)
    image = np.zeros((1000, 1000, 3), np.uint16)
    image[:11] = 1000
    image[0, :6] = np.arange(2, 8)[:, None] * 9000
    assert imgquant.segment(image, 7, nodata=0).counts.tolist() == [10_994] + [1] * 6


def test_a_deep_gray_page_beside_a_color_page_keeps_its_values():
    with tifffile.TiffWriter("a.tif") as writer:
        writer.write(np.full((4, 4, 3), (10, 20, 30), np.uint8), metadata=None)
        writer.write(np.array([[1000, 1000, 1256, 1256]] * 4, np.uint16), metadata=None)
    means = imgquant.segment("a.tif", 3).means
    assert means.tolist() == [[10, 20, 30], [1000] * 3, [1256] * 3]
