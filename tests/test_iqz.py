import struct
import tracemalloc
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import plain_decoder
import pytest
from helpers import SAMPLES, photo, png_chunks, rgba, sprite, swapped_profile, write
from PIL import Image, ImageSequence

import imgquant
from imgquant.files import Piped
from imgquant.formats.iqz import context
from imgquant.formats.iqz.methods import METHODS
from imgquant.model import CompressionLevel

FROZEN = sorted((Path(__file__).parent / "frozen").glob("*.iqz"))


def sealed(body):
    return Piped(body + zlib.crc32(body).to_bytes(4))


@pytest.mark.slow
@pytest.mark.parametrize("path", FROZEN, ids=lambda path: path.stem)
def test_the_documented_decoder_reads_the_frozen_files(path):
    image = imgquant.load(path)
    frames, plays, durations = plain_decoder.decode_frames(path.read_bytes())
    assert frames == [each.tolist() for each in image.frames]
    assert (plays, durations) == (image.loop, list(image.durations or ()))


@pytest.mark.parametrize("path", FROZEN, ids=lambda path: path.stem)
def test_frozen_files_keep_opening(path):
    """Never regenerate these: they stand for the files that users have stored."""
    image = imgquant.load(path)
    (twin,) = set(path.parent.glob(f"{path.stem}.*")) - {path}
    with Image.open(twin) as pictures:
        for indices, picture in zip(image.frames, ImageSequence.Iterator(pictures), strict=True):
            assert np.array_equal(image.entries[indices], picture.convert("RGBA"))
    if image.frame_count == 1:
        ours, theirs = png_chunks(image.encode("png")), png_chunks(twin.read_bytes())
        for chunks in ours, theirs:
            del chunks[b"IDAT"]
            chunks[b"iCCP"] = b"iCCP" in chunks and zlib.decompress(chunks[b"iCCP"][5:])
        assert ours == theirs | {b"imQT": b""}  # the mark of our outputs


def test_frozen_files_cover_every_method():
    assert {path.read_bytes()[5] for path in FROZEN} == set(METHODS)


def test_the_mixing_tables_are_far_from_any_rounding_that_could_differ():
    logs, sums = 256 * np.log(np.arange(256) + 0.4), np.arange(-2559, 2560)
    for values in logs, 16384 / (1 + np.exp(-sums / 256)):
        assert np.abs(values % 1 - 0.5).min() > 1e-6


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("method", [2, 3])
@pytest.mark.slow
def test_the_mixing_coders_round_trip_anything(seed, method):
    rng = np.random.default_rng(seed)
    shape, k = (
        [(64, 170), (900, 64), (101, 103)][seed % 3],
        [17, 200, 256, 40, 2, 5][seed % (6 if method == 2 else 4)],
    )
    indices = rng.integers(0, k, shape, np.uint8) * (
        rng.random(shape) < rng.choice([0.001, 0.3, 1])
    )
    assert np.array_equal(
        METHODS[method].decode(METHODS[method].encode(indices, k, 10**9), *shape, k), indices
    )


@pytest.mark.parametrize(
    ("name", "k", "gain"), [("coffee.png", 16, 0.95), ("camera.png", 256, 0.95)]
)
def test_the_best_effort_codes_smaller(name, k, gain):
    result = imgquant.quantize(SAMPLES / name, k, effort="best")
    assert len(result.encode("iqz")) < gain * len(
        replace(result, compression=CompressionLevel.DEFAULT).encode("iqz")
    )


@pytest.mark.parametrize("k", [5, 7, 16, 17, 64, 65, 256])
@pytest.mark.parametrize(("shape", "method"), [((150, 131), 1), ((9, 35), 0)])
@pytest.mark.slow
def test_the_documented_decoder_reads_what_we_write(k, shape, method):
    with Image.open(SAMPLES / "chelsea.png") as image:
        result = imgquant.quantize(np.asarray(image)[: shape[0], : shape[1]], k)
    rows, palette, found, _ = plain_decoder.decode(result.encode("iqz"))
    assert (rows, palette, found) == (result.indices.tolist(), result.entries.tolist(), method)


@pytest.mark.parametrize("seed", range(24))
def test_the_context_coder_round_trips_anything(seed):
    rng = np.random.default_rng(seed)
    shape = [(64, 300), (700, 64), (101, 103), (420, 300)][seed % 4]
    k = int(rng.choice([1, 2, 5, 16, 17, 200, 256]))
    indices = rng.integers(0, k, shape, np.uint8) * (
        rng.random(shape) < rng.choice([0.001, 0.3, 1])
    )
    assert np.array_equal(context.decode(context.encode(indices, k, 10**9), *shape, k), indices)


@pytest.mark.parametrize("image", [
    photo(1, 1), photo(200, 300), sprite(), np.zeros((300, 300), np.uint8),
    np.random.default_rng(0).integers(0, 256, (150, 150, 3), np.uint8),
    np.tile(photo(8, 8), (30, 30, 1)),
])  # fmt: skip
@pytest.mark.parametrize("k", [2, 256])
def test_it_is_never_larger_than_the_png_and_decompresses_to_it(cli, image, k):
    write("in.png", image, dpi=(300, 150), icc_profile=swapped_profile())
    (record,) = cli("compress", "in.png", "-k", k, "--json").records
    png, iqz = record["outputs"]
    assert iqz["bytes"] < png["bytes"]
    cli("decompress", iqz["path"], "-o", "back.png")
    assert Path("back.png").read_bytes() == Path(png["path"]).read_bytes()


@pytest.mark.parametrize("shape", [(1, 400_000), (400_000, 1), (64, 6000), (6000, 64)])
def test_memory_follows_the_pixel_count_in_any_shape(shape):
    result = imgquant.quantize(photo(*shape))
    data = result.encode("iqz")
    tracemalloc.start()
    indices = imgquant.load(Piped(data)).indices
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(indices, result.indices)
    assert peak < 30e6


@pytest.mark.parametrize("image", [photo(9, 9), photo(100, 110)])
def test_every_truncation_and_changed_byte_is_refused(image):
    data = imgquant.quantize(image, 4).encode("iqz")
    for place in range(len(data)):
        changed = data[:place] + bytes([data[place] ^ 1 << place % 8]) + data[place + 1 :]
        for damaged in data[:place], changed:
            with pytest.raises(imgquant.InputError):
                imgquant.load(Piped(damaged))


def test_what_later_versions_may_add():
    body = imgquant.quantize(photo(9, 9), 4).encode("iqz")[:-4]
    assert imgquant.load(sealed(body + b"note\0\0\0\2hi")).colors == 4
    for newer in body[:4] + b"\2" + body[5:], body[:5] + b"\7" + body[6:], body + b"FRAM\0\0\0\0":
        with pytest.raises(imgquant.InputError, match="newer imgquant"):
            imgquant.load(sealed(newer))


def test_a_header_that_lies_about_the_size():
    body = imgquant.quantize(photo(9, 9), 4).encode("iqz")[:-4]
    for side, words in (2**31, "over the limit"), (0, "no pixels"), (17_000, "end early"):
        with pytest.raises(imgquant.InputError, match=words):
            imgquant.load(sealed(body[:6] + struct.pack(">II", side, side) + body[14:]))


def test_info(cli, photo_png):
    (made,) = cli("compress", photo_png, "--json").records
    (record,) = cli("info", ".", "--json").records
    facts = {name: made[name] for name in ("width", "height", "colors", "palette")}
    fixed = {"input": "./photo-k16.iqz", "status": "ok", "outputs": [], "version": 1}
    assert record == facts | fixed | {"method": "context"}
    assert made["palette"][3] in cli("info", "photo-k16.iqz").stdout
    assert "photo.png: it is not an .iqz file" in cli("info", photo_png, status=1).stderr


def test_pillow_opens_and_saves_it():
    imgquant.register_pillow()
    result = imgquant.quantize(sprite(120), 20)
    result.to_pil().save("a.iqz")
    assert Path("a.iqz").read_bytes() == result.encode("iqz")
    assert np.array_equal(rgba("a.iqz"), rgba(result))
    Image.fromarray(photo()).save("b.iqz", k=5)
    Image.fromarray(photo()).save("c.iqz")
    assert (imgquant.load("b.iqz").colors, imgquant.load("c.iqz").colors) == (5, 256)
    Path("d.iqz").write_bytes(result.encode("iqz")[:-1])
    with pytest.raises(OSError, match="damaged"):
        Image.open("d.iqz")
