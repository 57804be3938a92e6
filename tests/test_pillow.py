"""What we rely on in Pillow without its promise. A failure here means that Pillow has changed."""

import io
import re

import numpy as np
import pytest
import tifffile
from helpers import ROOT, photo, write
from PIL import Image

import imgquant
from imgquant.formats.images import pillow


def test_only_one_module_reaches_into_it():
    private = re.compile(
        r"MAX_IMAGE_PIXELS|(?<!np)\.tile\b|\.im\b|\._(im|mode|size|Tile)\b|_pulls_fd"
    )
    users = [p for p in (ROOT / "src").rglob("*.py") if private.search(p.read_text("utf-8"))]
    assert [path.relative_to(ROOT).as_posix() for path in users] == [
        "src/imgquant/formats/images/pillow.py"
    ]


def test_its_limit_is_ours_for_a_while():
    before = Image.MAX_IMAGE_PIXELS
    with pytest.raises(imgquant.TooLargeError, match="limit of 10 pixels"), pillow.limited(10):
        Image.open(write("a.png", photo()))
    assert before == Image.MAX_IMAGE_PIXELS


def test_an_image_is_pending_until_it_is_loaded_or_drafted():
    with Image.open(write("a.png", photo())) as png, Image.open(write("a.jpg", photo())) as jpeg:
        assert None not in (pillow.pending_stream(png), pillow.pending_stream(jpeg))
        png.load()
        jpeg.draft("RGB", (32, 24))
        assert pillow.pending_stream(png) is pillow.pending_stream(jpeg) is None


@pytest.mark.parametrize("compression", [None, "lzw"])
@pytest.mark.parametrize("order", "<>")
def test_sixteen_bit_color_comes_from_two_readings(compression, order):
    values = np.random.default_rng(0).integers(0, 65536, (5, 7, 3), np.uint16)
    tifffile.imwrite(file := io.BytesIO(), values, compression=compression, byteorder=order)
    image, twin = (pillow.open_as("Tiff", file) for _ in range(2))
    assert pillow.layout(image).startswith("RGB;16")
    assert np.array_equal(pillow.sixteen_bits(image, twin), values)


@pytest.mark.parametrize("data", [b"P5 2 1 15\n\5\x0f", b"P2 2 1 15\n5 15\n"])
def test_a_pgm_can_be_read_unscaled(data):
    image = pillow.open_as("Ppm", io.BytesIO(data))
    assert (pillow.pnm_white(image), pillow.unscaled_pgm(image).tolist()) == (15, [[5, 15]])
