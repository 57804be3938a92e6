"""The forms that a PNG's rows can take, and the order of its palette."""

import io
import struct
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import plain_decoder
import pytest
from helpers import SAMPLES, photo, png_chunks, ramp, rgba, sprite, write
from PIL import Image

import imgquant
from imgquant.files import Piped
from imgquant.formats.iqz.methods import FILTERED, METHODS
from imgquant.formats.png.chunks import join_chunks
from imgquant.formats.png.filters import filter_each
from imgquant.formats.png.rows import pack_rows
from imgquant.model import CompressionLevel


def mixed_rows(shape, depth, seed):
    """Noise, slopes and repeats, so that every filter wins somewhere."""
    rng = np.random.default_rng(seed)
    noise = rng.integers(0, 3, shape)
    kinds = [noise * 99, noise.cumsum(1), noise.cumsum(0), noise.cumsum(0).cumsum(1) // 4]
    chosen = np.choose(np.arange(shape[0])[:, None] // 7 % 4, kinds)
    return (chosen % 2**depth).astype(np.uint8)


@pytest.mark.parametrize("depth", [1, 2, 4, 8])
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (40, 1), (61, 83), (700, 11)])
def test_filtered_rows_read_the_same_everywhere(shape, depth):
    indices = mixed_rows(shape, depth, seed=depth)
    lines = filter_each(pack_rows(indices, depth, margin=1))
    data = bytes([depth]) + zlib.compress(lines)
    assert plain_decoder.filtered_method(data, *shape[::-1], 256) == indices.tolist()
    assert np.array_equal(METHODS[FILTERED].decode(data, *shape, 256), indices)


def test_every_filter_gets_chosen():
    gray = np.asarray(Image.open(SAMPLES / "camera.png"))
    indices = np.vstack([gray, mixed_rows((60, gray.shape[1]), 8, seed=0)])
    assert set(filter_each(pack_rows(indices, 8, margin=1))[:, 0]) == {0, 1, 2, 3, 4}


@pytest.mark.parametrize(("data", "cause"), [
    (b"", "depth"),
    (b"\3" + zlib.compress(bytes(6)), "depth"),
    (b"\x08" + zlib.compress(b"\0\0\0\5\0\0"), "filter"),
    (b"\x08" + zlib.compress(b"\1\0\0\4\0"), "end early"),
    (b"\x08" + zlib.compress(bytes(7)), "invalid"),
])  # fmt: skip
def test_damaged_filtered_rows_are_refused(data, cause):
    with pytest.raises(imgquant.InputError, match=cause):
        METHODS[FILTERED].decode(data, 2, 2, 256)


@pytest.mark.parametrize("target", [["--effort", "best", "-k", 200], ["--min-psnr", 44]])
def test_a_filtered_png_comes_back_from_an_iqz_that_is_smaller(cli, target):
    write("in.png", mixed_rows((60, 90), 8, seed=1))
    cli("compress", "in.png", *target, "-o", "out.png", "-o", "out.iqz")
    png, iqz = Path("out.png").read_bytes(), Path("out.iqz").read_bytes()
    assert (iqz[5], len(iqz) < len(png)) == (FILTERED, True)
    cli("decompress", "out.iqz", "-o", "back.png")
    assert Path("back.png").read_bytes() == png
    assert np.array_equal(Image.open("out.png"), plain_decoder.decode(iqz)[0])


def test_few_colors_get_a_byte_each_where_that_is_smaller():
    rows = np.random.default_rng(0).integers(0, 16, 300, np.uint8)
    slanted = np.array([np.roll(rows, 7 * y) for y in range(40)]) * np.uint8(17)
    usual = imgquant.quantize(slanted, 16)
    careful = replace(usual, compression=CompressionLevel.HIGH)
    assert [png_chunks(each.encode("png"))[b"IHDR"][8] for each in (usual, careful)] == [4, 8]
    assert len(careful.encode("png")) < 0.9 * len(usual.encode("png"))
    assert np.array_equal(imgquant.load(Piped(careful.encode("iqz"))).indices, usual.indices)


def test_the_best_effort_orders_a_palette_for_the_filters():
    result = imgquant.quantize(SAMPLES / "coffee.png", 256, effort="best", keep="red")
    order = np.argsort(result.palette @ [299, 587, 114])
    ranks = np.argsort(order).astype(np.uint8)
    by_luma = replace(result, indices=ranks[result.indices], entries=result.entries[order])
    assert len(result.encode("png")) < 0.98 * len(by_luma.encode("png"))
    assert result.palette[0].tolist() == [255, 0, 0]


@pytest.mark.parametrize("image", [sprite(), photo(), ramp()])
def test_a_new_order_changes_no_pixel(image):
    result = imgquant.quantize(image, 200, effort="best")
    shown = rgba(io.BytesIO(result.encode("png")))
    assert np.array_equal(shown, result.entries[result.indices])
    assert result.mse == pytest.approx(imgquant.quantize(image, palette=result.entries).mse)


@pytest.mark.parametrize(
    "header", [b"short", *(struct.pack(">IIBB3x", *size, 8, 3) for size in [(4, 0), (0, 0)])]
)
def test_a_broken_png_that_is_named_like_ours_fails_alone(cli, header):
    write("in/a.png", photo())
    chunks = [(b"IHDR", header), (b"IDAT", zlib.compress(b"")), (b"IEND", b"")]
    Path("in/a-k4.png").write_bytes(join_chunks(chunks))
    records = cli("compress", "in", "-d", "out", "--json", status=1).records
    assert [record["status"] for record in records] == ["failed", "written"]
