"""Real files: each test is a way in which the obvious code goes wrong silently."""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
import tifffile
from helpers import (
    linear_gray_profile,
    listing,
    make_png,
    photo,
    png_chunks,
    ramp,
    rgba,
    sprite,
    stored,
    swapped_profile,
    write,
)
from PIL import Image, ImageCms, ImageOps

import imgquant

KINDS = ["PNG", "JPEG", "WEBP", "AVIF", "GIF", "BMP", "TIFF", "PPM"]
FEW = photo(8, 12) // 64 * 85  # few enough colors to come through losslessly
RED = np.full((8, 8, 3), (255, 0, 0), np.uint8)


def shown(source, **options):
    return rgba(imgquant.quantize(source, 256, **options))


def levels(source):
    return imgquant.segment(source, 255).histogram.values.tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_content_decides_the_format(kind):
    path = write("picture.dat", FEW, format=kind)
    assert np.array_equal(shown(path), rgba(path))


def test_an_iqz_is_an_image_like_any_other():
    result = imgquant.quantize(sprite())
    result.save("a.iqz")
    assert np.array_equal(shown("a.iqz"), rgba(result))


def test_heic_needs_its_extra(monkeypatch):
    pillow_heif.from_pillow(Image.fromarray(RED.repeat(8, 0).repeat(8, 1))).save("a.heic")
    assert np.allclose(shown("a.heic")[0, 0], (255, 0, 0, 255), atol=6)
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(imgquant.MissingExtraError, match=r"a.heic: .*imgquant\[heif\]"):
        shown("a.heic")


def test_deep_gray_is_scaled_or_else_stretched_with_a_note(cli):
    write("full.png", ramp() * np.uint16(257))
    write("twelve.png", ramp() * np.uint16(16))
    write("float.tif", ramp() * np.float32(3) - 50)
    for name in "full.png", "twelve.png", "float.tif":
        assert np.array_equal(shown(name)[..., 0], ramp())
        assert ("stretched" in cli("compress", name).stderr) == (name != "full.png")


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "f2", "f4", "f8"])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("compression", [None, "lzw"])
@pytest.mark.parametrize("layout", ["minisblack", "miniswhite", "contig", "separate"])
def test_tiffs_give_their_stored_values(dtype, order, compression, layout):
    top = 1000 if dtype[0] == "f" else np.iinfo(dtype).max
    values = np.linspace(0 if dtype[0] == "u" else -top, top, 35).astype(dtype).reshape(5, 7)
    settings = {"byteorder": order, "compression": compression, "photometric": layout}
    data = values
    if layout in ("contig", "separate"):
        data = np.stack([values] * 3, axis=2 * (layout == "contig"))
        settings |= {"photometric": "rgb", "planarconfig": layout}
    tifffile.imwrite("a.tif", data, **settings)
    assert levels("a.tif") == values.ravel().tolist()
    ends = shown("a.tif")[..., 0].ravel()[[0, -1]].tolist()
    assert ends == ([255, 0] if layout == "miniswhite" else [0, 255])


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_a_plain_run_loads_no_other_decoder(name):
    command = [sys.executable, "-Ximporttime", "-m", "imgquant", "compress", write(name, photo())]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "numpy" in imports
    assert not any(library in imports for library in ("imagecodecs", "tifffile", "netpbmfile"))


@pytest.mark.parametrize(("mode", "compression"), [
    *(("1", each) for each in (None, "group3", "group4", "tiff_ccitt", "packbits")),
    *((mode, each) for mode in ("L", "RGB", "CMYK", "YCbCr") for each in (None, "jpeg")),
    *((mode, "tiff_lzw") for mode in ("P", "PA", "LA", "RGBA", "LAB", "CMYK", "YCbCr")),
])  # fmt: skip
def test_tiffs_look_as_libtiff_shows_them(mode, compression):
    picture = Image.fromarray(sprite(16)).convert("RGBA" if "A" in mode[-1] else "RGB")
    write("a.tif", picture.convert(mode), compression=compression)
    # Pillow hands only compressed files to libtiff.
    write("b.tif", picture.convert(mode), compression=compression or "tiff_lzw")
    assert np.abs(shown("a.tif") - rgba("b.tif").astype(int)).max() <= 2


@pytest.mark.parametrize("compression", ["jpeg", "group4", "tiff_lzw"])
def test_a_tiff_that_is_cut_short_is_refused(compression):
    picture = Image.fromarray(photo()).convert("1" if compression == "group4" else "RGB")
    with tifffile.TiffFile(write("a.tif", picture, compression=compression), mode="r+") as file:
        file.pages[0].tags["StripOffsets"].overwrite(file.filehandle.size - 50)
    with pytest.raises(imgquant.InputError, match="cut short"):
        shown("a.tif")


@pytest.mark.parametrize(("data", "values", "grays"), [
    (b"P5 3 1 4095\n\0\0\x08\x00\x0f\xff", [0, 2048, 4095], [0, 128, 255]),
    (b"P2 3 1 4095\n0 2048 4095\n", [0, 2048, 4095], [0, 128, 255]),
    (b"P5 3 1 15\n\0\5\x0f", [0, 5, 15], [0, 85, 255]),
    (b"P5 2 1 65535\n\1\1\xff\xff", [257, 65535], [1, 255]),
    (b"P6 1 1 1023\n\2\0\2\0\2\0", [512], [128]),
    (b"P1\n# ink is 1\n3 1\n1 0 1\n", [0, 255], [0, 255, 0]),
    (b"P4 3 1\n\x80", [0, 255], [0, 255, 255]),
    (b"Pf 1 2 -1\n\0\0\0\0\0\0\x80\x3f", [0, 1], [255]),
])  # fmt: skip
def test_pgm_keeps_its_units(data, values, grays):
    Path("a.pgm").write_bytes(data)
    assert (levels("a.pgm"), shown("a.pgm")[0, :, 0].tolist()) == (values, grays)


@pytest.mark.parametrize(("depth", "kind", "row", "key"), [
    (1, 0, b"\x40", b"\0\1"),
    (2, 0, b"\x60", b"\0\2"),
    (4, 0, b"\x3f", b"\0\x0f"),
    (8, 0, b"\x30\x31", b"\0\x31"),
    (16, 0, b"\xff\xfe\xff\xff", b"\xff\xff"),
    (16, 2, b"\xaa\1\2\3\4\5\xaa\1\2\3\4\6", b"\xaa\1\2\3\4\6"),
])  # fmt: skip
def test_a_transparent_key_at_every_depth(depth, kind, row, key):
    Path("a.png").write_bytes(make_png(2, 1, depth, kind, [row], (b"tRNS", key)))
    assert shown("a.png")[0, :, 3].tolist() == [255, 0]
    assert imgquant.segment("a.png").labels.tolist() == [[0, 1]]


@pytest.mark.parametrize(("kind", "pixel"), [(4, "VA"), (2, "VVV"), (6, "VVVA")])
def test_sixteen_bit_gray_in_any_png_color_type(kind, pixel):
    row = b"".join((v if c == "V" else 65535).to_bytes(2) for v in (300, 301, 4000) for c in pixel)
    Path("a.png").write_bytes(make_png(3, 1, 16, kind, [row]))
    assert levels("a.png") == [300, 301, 4000]


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "LA"])
def test_the_pixels_decide_what_is_gray(mode):
    path = write("a.png", Image.fromarray(ramp()).convert(mode))
    assert imgquant.segment(path, 2).thresholds == (127,)


def test_an_rgb_profile_is_carried_or_applied(cli):
    profile = swapped_profile()
    write("a.png", RED, icc_profile=profile)
    (record,) = cli("compress", "a.png", "--format", "png,iqz,webp,tiff,gif,bmp", "--json").records
    assert record["palette"] == ["#00ff00"]
    assert imgquant.load("a-k16.iqz").appearance.profile == profile
    for kind in "png", "webp", "tiff":
        assert stored(f"a-k16.{kind}")[2]["icc_profile"] == profile
        assert rgba(f"a-k16.{kind}")[0, 0].tolist() == [255, 0, 0, 255]
    for kind in "gif", "bmp":
        assert rgba(f"a-k16.{kind}")[0, 0].tolist() == [0, 255, 0, 255]


def test_pixels_become_srgb_when_colors_are_given_or_shared():
    path = write("a.png", RED, icc_profile=swapped_profile())
    results = [
        imgquant.quantize(path, **given)
        for given in ({"palette": ["red", "lime"]}, {"keep": "blue"})
    ]
    for result in [*results, *imgquant.quantize_shared([path])]:
        assert (rgba(result)[0, 0].tolist(), result.appearance.profile) == ([0, 255, 0, 255], None)


def test_a_gray_profile_is_applied_for_compress_only():
    path = write(
        "a.png", np.full((4, 4, 2), (55, 200), np.uint8), icc_profile=linear_gray_profile()
    )
    result = imgquant.quantize(path)
    assert result.entries.tolist() == [[128, 128, 128, 200]]
    assert b"iCCP" not in png_chunks(result.encode("png"))
    assert levels(path) == [55]


def test_cmyk_and_lab_become_rgb():
    write("a.jpg", Image.new("CMYK", (8, 8), (0, 255, 255, 0)))
    to_lab = ImageCms.buildTransform(*map(ImageCms.createProfile, ("sRGB", "LAB")), "RGB", "LAB")
    write("a.tif", to_lab.apply(Image.fromarray(RED)))
    for name in "a.jpg", "a.tif":
        assert np.allclose(shown(name)[0, 0], (255, 0, 0, 255), atol=8)


def test_color_chunks_are_carried_and_otherwise_applied(cli):
    chunks = {
        b"gAMA": (100_000).to_bytes(4),
        b"cHRM": bytes(range(32)),
        b"sRGB": b"\1",
        b"cICP": b"\1\x08\0\1",
    }
    Path("a.png").write_bytes(make_png(1, 1, 8, 0, [[55]], *chunks.items()))
    cli("compress", "a.png", "--format", "iqz,gif")
    cli("decompress", "a-k16.iqz")
    assert chunks.items() <= png_chunks(Path("a-k16.png").read_bytes()).items()
    assert (rgba("a-k16.png")[0, 0, 0], rgba("a-k16.gif")[0, 0, 0]) == (55, 128)


def test_no_tag_in_no_tag_out_and_nothing_private():
    exif = Image.Exif()
    exif[0x010F] = "secret camera"
    result = imgquant.quantize(write("a.jpg", photo(), exif=exif, comment="secret"))
    assert list(png_chunks(result.encode("png"))) == [b"IHDR", b"PLTE", b"IDAT", b"imQT", b"IEND"]
    assert not any(
        b"secret" in result.encode(kind) for kind in ("iqz", "gif", "webp", "bmp", "tiff")
    )


@pytest.mark.parametrize(("dpi", "kept"), [((300, 150), (300, 150)), ((1, 1), None)])
def test_a_plausible_dpi_is_kept(dpi, kept):
    imgquant.quantize(write("a.tif", FEW, dpi=dpi)).save("a.png")
    assert stored("a.png")[2].get("dpi") == (kept and pytest.approx(kept, abs=0.1))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.webp"])
@pytest.mark.parametrize("image", [FEW, FEW[..., 0]])
def test_orientation(orientation, name, image):
    picture = Image.fromarray(image)
    picture.getexif()[0x0112] = orientation
    write(name, image, exif=picture.getexif(), lossless=True)
    upright = np.asarray(ImageOps.exif_transpose(picture).convert("RGBA"))
    assert np.array_equal(shown(name), upright)
    assert np.array_equal(shown(picture), upright)
    assert np.array_equal(rgba(imgquant.segment(name, 256)), upright)


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.webp", "a.tiff"])
def test_one_frame_can_be_chosen(cli, name):
    others = [Image.fromarray(RED[..., ::-1]), Image.fromarray(RED // 2)]
    write(name, RED, save_all=True, append_images=others, lossless=True)
    assert cli("compress", name, "--frame", 1, "--json").records[0]["frame"] == 1
    assert shown(name, frame=1)[0, 0].tolist() == [0, 0, 255, 255]
    assert "no --frame 3" in cli("compress", name, "--frame", 3, status=1).stderr


@pytest.mark.parametrize("name", ["a.jpg", "a.tif"])
def test_the_dpi_turns_with_the_picture(name):
    exif = Image.Exif()
    exif[0x0112] = 6
    result = imgquant.quantize(write(name, FEW, exif=exif, dpi=(300, 100)))
    assert result.appearance.dpi == pytest.approx((100, 300), abs=0.1)


def test_an_mpo_is_a_still():
    write("a.mpo", RED, save_all=True, append_images=[Image.fromarray(RED // 4)])
    assert shown("a.mpo")[0, 0, 0] > 250


def encoded(kind):
    Image.fromarray(photo()).save(file := io.BytesIO(), kind)
    return file.getvalue()


@pytest.mark.parametrize("data", [
    b"", b"hello", b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 1 1\n",
    encoded("PNG")[:-13] + b"\0" + encoded("PNG")[-12:],
    make_png(4, 4, 8, 0, [b"abcd"] * 2),
    make_png(2, 1, 8, 3, [b"\0\7"], (b"PLTE", bytes(6))),
    make_png(2, 1, 8, 3, [b"\0\0"]),
    make_png(4, 4, 8, 2, [b"abc" * 4] * 3),
    *(encoded(kind)[:end] for kind in KINDS for end in (20, 700)),
], ids=lambda data: f"{data[:4]}-{len(data)}")  # fmt: skip
def test_damage_gets_one_sentence_and_no_output(cli, data):
    Path("bad.png").write_bytes(data)
    message = cli("compress", "bad.png", status=1).stderr
    assert message.startswith("imgquant: bad.png: it is ")
    assert (message.count("\n"), listing()) == (1, ["bad.png"])


def test_the_size_limit_is_ours_and_is_checked_from_the_header(cli, monkeypatch):
    Path("huge.png").write_bytes(make_png(20_000, 20_000, 8, 2, []))
    assert "20000x20000 is over the limit" in cli("compress", "huge.png", status=1).stderr
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 140_000)
    for name in "a.png", "a.tif", "a.gif":
        cli("compress", write(name, photo(500, 600)), "-f")
        assert "--max-pixels" in cli("compress", name, "--max-pixels", 100, status=1).stderr


@pytest.mark.parametrize("kind", ["png", "gif", "webp", "bmp", "tiff"])
def test_every_output_holds_the_same_picture(kind):
    palette = ["white", "#123456", "lime", "black", "red", "#123456"]
    result = imgquant.quantize(photo(), palette=palette)
    result.save(f"a.{kind}")
    assert np.array_equal(rgba(f"a.{kind}"), rgba(result))
    if kind != "webp":
        indices, colors, _ = stored(f"a.{kind}")
        assert np.array_equal(indices, result.indices)
        assert np.array_equal(colors[:6], result.palette)


def test_white_is_white_in_a_tiff_palette():
    imgquant.quantize(photo(), keep="white").save("a.tif")
    with tifffile.TiffFile("a.tif") as file:
        assert file.pages[0].colormap[:, 0].tolist() == [65535] * 3


def test_alpha_is_written_where_it_fits_and_refused_elsewhere(cli):
    hard = sprite()
    hard[..., 3] = np.where(hard[..., 3] > 128, 255, 0)
    write("hard.png", hard)
    write("soft.png", sprite())
    for name, kind in ("hard", "gif"), ("soft", "webp"):
        cli("compress", f"{name}.png", "--format", f"png,{kind}", "-d", "out")
        assert np.array_equal(rgba(f"out/{name}-k16.{kind}"), rgba(f"out/{name}-k16.png"))
    for name, kind in ("soft", "gif"), ("hard", "bmp"), ("hard", "tiff"):
        arguments = "compress", f"{name}.png", "--format", f"png,{kind}", "-d", kind
        assert "--background" in cli(*arguments, status=1).stderr
        assert not Path(kind).exists()
        cli(*arguments, "--background", "white")


def test_a_color_pfm_is_read():
    red_under_blue = np.array([[1, 0, 0], [0, 0, 1]], "<f4").tobytes()
    result = imgquant.quantize(b"PF\n1 2\n-1\n" + red_under_blue)
    assert result.palette[result.indices].tolist() == [[[0, 0, 255]], [[255, 0, 0]]]
