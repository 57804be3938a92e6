"""TIFFs from microscopes and maps: their channels, masks, scenes and units."""

import csv

import numpy as np
import pytest
import tifffile
from helpers import photo, ramp, rgba

import imgquant

TWO_VALUES = np.where(np.indices((8, 12))[1] < 3, 200, 20).astype(np.uint8)
FALSE_COLORS = np.random.default_rng(0).integers(0, 65536, (3, 256), np.uint16)
SCALE = (33550, "d", 3, (10.0, 10.0, 0.0))


def geo_keys(*keys):
    numbers = (1, 1, 1, len(keys), *(number for key in keys for number in key))
    return 34735, "H", len(numbers), numbers


@pytest.mark.parametrize("flavor", ["imagej", "ome"])
def test_each_eight_bit_channel_is_itself(flavor):
    channels = np.array([TWO_VALUES, TWO_VALUES // 2])
    tifffile.imwrite("a.tif", channels, metadata={"axes": "CYX"}, **{flavor: True})
    assert imgquant.segment("a.tif", 2, channel=0).means.tolist() == [20, 200]
    assert imgquant.segment("a.tif", 2).means.tolist() == [[20, 10], [200, 100]]


def test_our_own_label_stacks_are_read():
    labels = imgquant.segment(np.array([ramp(), 255 - ramp()])[..., None], 4)
    labels.save("a.tif")
    assert np.array_equal(imgquant.segment("a.tif", 4).labels, labels.labels)


@pytest.mark.parametrize("picture", [ramp(96, 128), photo()])
def test_an_internal_mask_leaves_pixels_out(picture):
    has_data = np.indices((96, 128))[1] >= 40
    with tifffile.TiffWriter("a.tif") as file:
        file.write(picture, metadata=None)
        file.write(has_data, subfiletype=4, photometric="mask", metadata=None)
        file.write(picture[::2, ::2], subfiletype=1, metadata=None)
        file.write(has_data[::2, ::2], subfiletype=5, photometric="mask", metadata=None)
    assert np.array_equal(imgquant.segment("a.tif", 2).labels < 2, has_data)
    assert np.array_equal(rgba(imgquant.quantize("a.tif"))[..., 3] > 0, has_data)


def test_display_colors_are_shown_and_not_clustered():
    tifffile.imwrite("a.tif", ramp(), imagej=True, colormap=FALSE_COLORS)
    assert np.array_equal(imgquant.segment("a.tif").labels, imgquant.segment(ramp()).labels)
    shown = rgba(imgquant.quantize("a.tif", 256))[..., :3]
    assert np.array_equal(shown, FALSE_COLORS.T[ramp()] >> 8)


@pytest.mark.parametrize(("sizes", "areas"), [((0.5, 0.5), [36, 12]), ((0.5, 2), None)])
def test_scenes_have_bands_and_a_pixel_size(sizes, areas):
    with tifffile.TiffWriter("a.ome.tif") as file:
        for size in sizes:
            metadata = {"axes": "CYX", "PhysicalSizeX": size, "PhysicalSizeY": size}
            file.write(np.array([TWO_VALUES, TWO_VALUES // 2]), metadata=metadata)
    result = imgquant.segment("a.ome.tif", 2)
    assert (result.labels.shape, result.means.tolist()) == ((2, 8, 12), [[20, 10], [200, 100]])
    result.save("labels.tif")
    for each in result, imgquant.segment("labels.tif", 2):
        assert (each.areas is None and areas is None) or each.areas.tolist() == areas


def test_accents_in_the_georeferencing_are_written():
    citation = "Réseau géodésique|".encode()
    keys = geo_keys((1026, 34737, len(citation), 0))
    tifffile.imwrite("a.tif", TWO_VALUES, extratags=[SCALE, keys, (34737, "s", 0, citation)])
    assert citation in imgquant.segment("a.tif", 2).encode("tiff")


@pytest.mark.parametrize(("settings", "pixel_area", "unit"), [
    ({"ome": True, "metadata": {"PhysicalSizeX": 500, "PhysicalSizeXUnit": "nm",
                                "PhysicalSizeY": 0.5}}, 250_000, "nm"),
    ({"imagej": True, "resolution": (2, 0.002), "metadata": {"unit": "um", "yunit": "nm"}},
     0.25, "um"),
    ({"extratags": [SCALE, geo_keys((1024, 0, 1, 1), (3072, 0, 1, 32633))]}, 100, "m"),
    ({"extratags": [SCALE, geo_keys((1024, 0, 1, 1), (3072, 0, 1, 2263))]}, 100, "map unit"),
])  # fmt: skip
def test_areas_are_in_one_true_unit(settings, pixel_area, unit):
    tifffile.imwrite("a.tif", TWO_VALUES, **settings)
    result = imgquant.segment("a.tif", 2)
    assert (result.areas.tolist(), result.unit) == (pytest.approx(result.counts * pixel_area), unit)


@pytest.mark.parametrize("orientation", range(2, 9))
def test_labels_of_a_turned_image_lie_on_it(orientation):
    values = photo(8, 12)[..., 0]
    tags = [SCALE, (274, "H", 1, orientation)]
    tifffile.imwrite("a.tif", values, resolution=(2, 4), extratags=tags)
    result = imgquant.segment("a.tif", 2)
    result.save("labels.tif")
    with tifffile.TiffFile("labels.tif") as file:
        assert np.array_equal(file.asarray(), values > result.thresholds[0])
        assert file.pages[0].resolution == (2, 4)
    assert np.array_equal(imgquant.segment("labels.tif", 2).labels, result.labels)


def test_georeferenced_labels_are_a_tiff_by_default(cli):
    tifffile.imwrite("a.tif", TWO_VALUES, extratags=[SCALE])
    cli("segment", "a.tif", "-k", 2)
    assert imgquant.segment("a-seg2.tif", 2).areas.tolist() == [7200, 2400]


def test_each_frame_has_its_own_means_in_the_table(cli):
    stack = np.array([TWO_VALUES, TWO_VALUES - 10, TWO_VALUES * 0])
    tifffile.imwrite("a.tif", stack, imagej=True, metadata={"axes": "TYX", "unit": "m"})
    rows = list(csv.DictReader(cli("segment", "a.tif", "-k", 2, "--csv").stdout.splitlines()))
    assert [row["mean"] for row in rows] == ["20.0", "200.0", "10.0", "190.0", "0.0", ""]
    assert {row["unit"] for row in rows} == {"m²"}


@pytest.mark.parametrize("option", [{"flat_field": True}, {"smooth": 1}])
def test_a_vast_no_data_value_raises_no_warning(option):
    values = ramp(8, 50) * np.linspace(1, 0.3, 50, dtype=np.float32)
    values[:, -5:] = nodata = -3.4028235e38
    assert imgquant.segment(values, 2, nodata=nodata, **option).counts.sum() == 8 * 45


def test_a_stack_whose_masks_take_it_over_the_limit_is_refused_and_not_cut(monkeypatch):
    monkeypatch.setattr("imgquant.formats.images.tiff.MAX_FRAMES", 5)
    with tifffile.TiffWriter("a.tif") as writer:
        for _ in range(4):
            writer.write(TWO_VALUES, metadata=None)
            writer.write(TWO_VALUES > 0, subfiletype=4, photometric="mask", metadata=None)
    with pytest.raises(imgquant.InputError, match="more than 5 pages"):
        imgquant.segment("a.tif", 2)
