import json

import ckwrap
import numpy as np
import pytest
from helpers import listing, photo, ramp, rgba, sprite, stored, write
from PIL import Image

import imgquant

STEPS = np.array([[10, 12, 100], [104, 200, 200]], np.uint8)


def test_a_case_worked_by_hand(cli):
    write("gray.png", STEPS)
    (record,) = cli("segment", "gray.png", "--json").records
    assert record | {"outputs": None} == {
        "input": "gray.png", "status": "written", "outputs": None, "classes": 3,
        "means": [11, 102, 200], "counts": [2, 2, 2], "shares": [1 / 3] * 3, "sse": 10,
        "explained": pytest.approx(1 - 10 / STEPS.var() / 6),
        "exact": True, "thresholds": [56, 151],
    }  # fmt: skip
    labels, palette, _ = stored("gray-seg3.png")
    assert (labels.tolist(), palette[:, 0].tolist()) == ([[0, 0, 1], [1, 2, 2]], [11, 102, 200])
    assert "1: 100 to 104, mean 102, 33.3%" in cli("segment", "gray.png").stdout


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", ">u2", "i2", "i4", "f4", "f8"])
@pytest.mark.parametrize("k", [1, 2, 5, 40])
def test_any_units_get_the_optimum(dtype, k):
    values = np.random.default_rng(k).normal(size=(40, 50)) * (25 if dtype[1] == "1" else 3000)
    image = (np.abs(values) if "u" in dtype else values).astype(dtype)
    result = imgquant.segment(image, k)
    data = image.astype(float)
    assert result.exact
    assert result.sse == pytest.approx(ckwrap.ckmeans(data.ravel(), k).withinss.sum())
    assert result.sse == pytest.approx(np.square(data - result.means[result.labels]).sum())
    middles = result.means[:-1] / 2 + result.means[1:] / 2
    assert result.thresholds == pytest.approx(middles, abs=1 if image.dtype.kind != "f" else 1e-6)
    assert np.array_equal(
        imgquant.segment(image, thresholds=result.thresholds).labels, result.labels
    )


def test_exact_up_to_its_limit_and_honest_beyond():
    values = np.random.default_rng(0).permutation(513 * 512).astype(np.float32).reshape(513, 512)
    assert imgquant.segment(values[:512], 2).exact
    beyond = imgquant.segment(values, 2)
    assert (beyond.exact, beyond.thresholds) == (False, (513 * 256 - 0.5,))


def test_pixels_left_out_share_a_transparent_label(cli):
    write("a.tif", np.array([[1, np.nan, 2], [np.inf, 9, -np.inf]], np.float32))
    (record,) = cli("segment", "a.tif", "-k", 2, "--json").records
    assert (record["means"], record["counts"]) == ([1.5, 9], [2, 1])
    assert stored("a-seg2.png")[0].tolist() == [[0, 2, 0], [2, 1, 2]]
    assert rgba("a-seg2.png")[0, :, 3].tolist() == [255, 0, 255]
    nothing = imgquant.segment(np.full((2, 2), np.nan))
    assert (nothing.classes, nothing.entries.tolist()) == (0, [[0, 0, 0, 0]])


def test_a_no_data_value_does_not_blur_the_rest():
    image = np.random.default_rng(0).random((30, 30))
    marked = np.vstack([image, np.full(30, -1.7e308)])
    assert imgquant.segment(marked, 4).thresholds[1:] == imgquant.segment(image, 3).thresholds


def test_fewer_levels_than_k(cli):
    write("a.png", STEPS // 101 * 99)
    (record,) = cli("segment", "a.png", "-k", 5, "--masks", "--json").records
    assert record["classes"] == 2
    assert listing() == ["a-seg5-mask0.png", "a-seg5-mask1.png", "a-seg5.png", "a.png"]


def test_color_by_color_or_by_luma():
    image = sprite()
    result = imgquant.segment(image, 4)
    assert result.thresholds is None
    assert (np.diff(result.means @ [299, 587, 114]) > 0).all()
    assert np.array_equal(result.labels == 4, image[..., 3] == 0)
    assert np.allclose(result.means[2], image[result.labels == 2][:, :3].mean(axis=0))
    luma = Image.fromarray(photo()).convert("L")
    assert np.array_equal(
        imgquant.segment(photo(), gray=True).labels, imgquant.segment(luma).labels
    )
    with pytest.raises(imgquant.InputError, match="`gray=True`"):
        imgquant.segment(photo(), thresholds=[100])


def test_masks_tint_and_raw_labels(cli):
    write("a.png", STEPS)
    labels = imgquant.segment(STEPS).labels
    cli("segment", "a.png", "--masks", "--tint")
    assert np.array_equal(stored("a-seg3.png")[0], labels)
    assert np.ptp(stored("a-seg3.png")[1], axis=1).min() > 100
    for n in range(3):
        assert np.array_equal(stored(f"a-seg3-mask{n}.png")[0], labels == n)
    cli("segment", "a.png", "--raw-labels", "--suffix", "-raw", "--format", "png,tiff,bmp,webp,gif")
    for kind in "png", "tiff", "bmp", "webp", "gif":
        assert np.array_equal(rgba(f"a-raw.{kind}")[..., 0], labels)
    assert stored("a-raw.png")[1].size == 0


def test_given_thresholds_may_leave_a_class_empty(cli):
    write("a.png", STEPS * np.uint16(10))
    (record,) = cli("segment", "a.png", "--thresholds", "410,900", "--json").records
    assert (record["counts"], record["means"]) == ([2, 0, 4], [110, None, 1510])
    assert stored("a-seg3.png")[1][:, 0].tolist() == [0, 128, 255]


def test_textbook_runs_on_gray(cli):
    result = cli("segment", write("a.png", ramp()), "--init", "random", "--trace", "--json")
    assert result.records[0]["exact"] is False
    assert result.records[0]["counts"] == pytest.approx([64 * 256 / 3] * 3, rel=0.05)
    errors = [json.loads(line)["sse"] for line in result.stderr.splitlines()]
    assert len(errors) > 1
    assert errors == sorted(errors, reverse=True)


def test_shared_thresholds_are_those_of_all_pixels_together(cli):
    images = [ramp() * np.uint16(n) for n in (3, 10)]
    names = [write(f"in/{n}.png", image) for n, image in enumerate(images)]
    write("in/color.png", photo())
    *good, bad = cli("segment", "in", "--shared-thresholds", "--json", status=1).records
    together = imgquant.segment(np.vstack(images)).thresholds
    assert [tuple(record["thresholds"]) for record in good] == [together] * 2
    assert [result.thresholds for result in imgquant.segment_shared(names)] == [together] * 2
    assert "--gray" in bad["error"]
