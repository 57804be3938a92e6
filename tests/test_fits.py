"""One fit for many images: thresholds that carry over, saved fits, shared fits and `predict`."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from helpers import photo, stored, write
from matplotlib.axes import Axes

import imgquant

IMAGES = {
    "gray": lambda seed: photo(seed=seed)[..., 0],
    "color": lambda seed: photo(seed=seed),
    "bands": lambda seed: np.dstack([photo(seed=seed), photo(seed=seed + 9) * 40.0]),
}


def save(name, image):
    np.save(name, image)
    return name


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_a_threshold_lies_midway_and_so_carries_over(dtype):
    bright = np.random.default_rng(0).random((50, 50)) < 0.4
    today = (np.where(bright, 200, 60) + np.arange(50) % 21 - 10).astype(dtype)
    result = imgquant.segment(today, 2)
    assert result.thresholds[0] == pytest.approx(result.means.mean(), abs=1)
    assert np.array_equal(imgquant.segment(today + 12, thresholds=result.thresholds).labels, bright)


@pytest.mark.parametrize("kind", IMAGES)
@pytest.mark.parametrize("options", [[], ["--standardize"], ["--smooth", 1]])
def test_a_saved_fit_labels_its_own_image_alike_and_another_as_predict_does(cli, kind, options):
    one, other = save("one.npy", IMAGES[kind](0)), save("other.npy", IMAGES[kind](1))
    cli("segment", one, "-k", 4, *options, "--save-fit", "fit.json", "-o", "fitted.png")
    applying = "--centers", "fit.json", *(options if "--smooth" in options else [])
    (record, _) = cli("segment", one, other, *applying, "--json").records
    assert np.array_equal(stored("one-seg4.png")[0], stored("fitted.png")[0])
    assert not record["exact"]
    keywords = {"standardize": "--standardize" in options, "smooth": int("--smooth" in options)}
    result = imgquant.segment(one, 4, **keywords)
    assert np.array_equal(result.predict(other).labels, stored("other-seg4.png")[0])
    result.save_fit("again.json")
    assert Path("again.json").read_bytes() == Path("fit.json").read_bytes()


@pytest.mark.parametrize("kind", IMAGES)
def test_a_shared_fit_is_that_of_all_pixels_together(cli, kind):
    images = [IMAGES[kind](seed) for seed in range(2)]
    names = [save(f"{n}.npy", image) for n, image in enumerate(images)]
    records = cli("segment", *names, "--shared-fit", "--save-fit", "fit.json", "--json").records
    shared = np.vstack([stored(f"{n}-seg3.png")[0] for n in range(2)])
    assert np.array_equal(shared, imgquant.segment(np.vstack(images)).labels)
    assert np.array_equal(shared, imgquant.segment(np.vstack(images), centers="fit.json").labels)
    assert np.array_equal(
        shared, np.vstack([each.labels for each in imgquant.segment_shared(names)])
    )
    assert [record["exact"] for record in records] == [False, False]
    assert "--shared-fit" in cli("segment", *names, "--save-fit", "x.json", status=2).stderr
    cli("segment", *names, "--shared-fit", "--save-fit", names[1], "-f", status=1)
    assert np.array_equal(np.load(names[1]), images[1])


@pytest.mark.parametrize(
    ("fitted", "given"), [("gray", "color"), ("color", "gray"), ("bands", "color")]
)
def test_a_fit_of_other_bands_is_refused(fitted, given):
    with pytest.raises(imgquant.InputError, match=r"it has \d bands?, and the"):
        imgquant.segment(IMAGES[fitted](0)).predict(IMAGES[given](0))


def test_a_color_image_that_happens_to_be_gray_takes_a_color_fit(cli):
    write("in/a.png", photo()), write("in/b.png", photo(seed=1))
    write("in/blank.png", np.zeros((9, 9, 3), np.uint8))
    blank = cli("segment", "in", "--shared-fit", "--plot", "--json").records[2]
    assert (blank["counts"], blank["means"]) == ([81, 0, 0], [[0, 0, 0], None, None])


def test_a_table_of_centers_is_a_start(cli):
    Path("start.csv").write_text("0\n10\n")
    path = write("a.png", np.uint8([[0, 10, 200, 210]]))
    (record,) = cli("segment", path, "--centers", "start.csv", "--json").records
    assert (record["means"], record["thresholds"]) == ([5, 205], [105])
    assert (
        "makes 2 classes"
        in cli("segment", path, "--centers", "start.csv", "-k", 3, status=2).stderr
    )


def test_the_plot_of_a_stack_shows_a_telling_slice_and_says_which(cli, monkeypatch):
    stack, titles = np.zeros((5, 96, 128), np.uint8), []
    stack[3] = photo()[..., 0]
    tifffile.imwrite("a.tif", stack, photometric="minisblack")
    monkeypatch.setattr(Axes, "set_title", lambda _, title: titles.append(title))
    cli("segment", "a.tif", "--plot")
    assert "frame 3, of 5 frames" in titles


def test_the_plot_of_a_textbook_run_has_the_paths_of_its_centers(monkeypatch):
    lines = []
    monkeypatch.setattr(Axes, "plot", lambda _, x, y, *__, **___: lines.append(np.dstack([x, y])))
    start = [[0, 0], [1, 1]]
    result = imgquant.kmeans([[0, 0], [1, 1], [9, 8], [9, 9]], centers=start, plot="plot.png")
    assert (lines[0][0].tolist(), lines[0][-1].tolist()) == (start, result.centers.tolist())
