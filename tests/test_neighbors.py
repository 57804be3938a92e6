"""`--smooth` and `--flat-field`, on every layout of regions."""

import tracemalloc

import numpy as np
import pytest
from helpers import write
from phantoms import LAYOUTS, LIGHTS, phantom

import imgquant
from imgquant.segmentation import voting


def segment(image, truth, **options):
    return imgquant.segment(image, int(truth.max()) + 1, **options)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_neighbors_outvote_noise_and_keep_each_share(layout):
    image, truth = phantom(layout, noise=400)
    result = segment(image, truth, smooth=1.2)
    assert (result.labels == truth).mean() >= 0.98
    assert result.shares == pytest.approx(np.bincount(truth.ravel()) / truth.size, abs=0.01)
    assert result.means == pytest.approx(
        [image[result.labels == n].mean() for n in range(result.classes)]
    )
    assert not result.exact


@pytest.mark.parametrize("form", ["color", "bands", "stack", "holes", "thresholds"])
def test_every_kind_of_input_gets_a_vote(form):
    (image, truth), options = phantom("grains", noise=400), {}
    others = [
        phantom("grains", noise=0)[0] + noise
        for noise in np.random.default_rng(1).normal(0, 400, (4, 300, 400))
    ]
    if form == "color":
        image = (np.dstack(others[:3]) / 16).clip(0, 255).astype(np.uint8)
    elif form == "bands":
        image, options = np.dstack([image, *others]) * [1, 1, 1, 1, 50], {"standardize": True}
    elif form == "stack":
        image = np.array(others[:2])[..., None]
    elif form == "holes":
        image[::3, ::3], options = 60_000, {"nodata": 60_000}
        truth[::3, ::3] = 3
    else:
        options = {"thresholds": [1525, 2175]}
    assert (imgquant.segment(image, 3, smooth=1.2, **options).labels == truth).mean() >= 0.98


def test_a_hot_pixel_is_outvoted_and_a_thin_line_is_not():
    image, truth = phantom("halves", noise=20)
    image[100, 50] = image[200, 20:120] = image.max()
    labels = segment(image, truth, smooth=1.2).labels
    assert (labels[100, 50], labels[200, 25:115].min()) == (0, 1)


def test_tiles_leave_no_seams_and_bound_the_memory(monkeypatch):
    image, truth = phantom("fine blobs", noise=400)
    whole = segment(image, truth, smooth=1.2).labels
    monkeypatch.setattr(voting, "TILE_CELLS", 1 << 14)
    assert (segment(image, truth, smooth=1.2).labels == whole).mean() > 0.9999
    monkeypatch.setattr("imgquant.segmentation.patches.PATCHES", 2)
    tracemalloc.start()
    imgquant.segment(image // 16, 32, smooth=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 32 * 4 * image.size


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("noise", [60, 150])
def test_even_light_is_left_alone(layout, noise):
    image, truth = phantom(layout, noise=noise)
    result = segment(image, truth, flat_field=True)
    assert np.array_equal(result.labels, segment(image, truth).labels)
    assert result.exact


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("light", list(LIGHTS)[1:])
def test_uneven_light_is_divided_out(layout, light):
    image, truth = phantom(layout, light)
    result = segment(image, truth, flat_field=True)
    assert (result.labels == truth).mean() >= 0.96
    assert result.explained > segment(image, truth).explained
    assert "optimal" not in result.summary()


def test_both_work_together_on_every_band():
    images, truths = zip(
        *(phantom("disks", "lamp", noise) for noise in (250, 240, 230)), strict=True
    )
    result = segment(np.dstack(images), truths[0], flat_field=True, smooth=1.2)
    assert (result.labels == truths[0]).mean() >= 0.96


@pytest.mark.parametrize("options", [["--flat-field"], ["--smooth", 1]])
def test_a_sweep_agrees_with_segment_at_each_k(cli, options):
    path = write("a.png", phantom("grains", "ramp")[0][::3, ::3])
    (record,) = cli("sweep", path, "--segment", "-k", 4, *options, "--json").records
    for point in record["points"]:
        (alone,) = cli("segment", path, "-k", point["k"], *options, "--json").records
        assert (point["sse"], point["explained"]) == (alone["sse"], alone["explained"])


@pytest.mark.parametrize("threshold", [100, 137, 3001])
def test_a_region_at_a_threshold_stays_in_the_class_below(threshold):
    image = np.repeat([[20, threshold, 2 * threshold]] * 60, 40, axis=1).astype(np.uint16)
    labels = imgquant.segment(image, thresholds=[threshold], smooth=1).labels
    assert not labels[:, :70].any()
    assert labels[:, 90:].all()
