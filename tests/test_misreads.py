"""Files whose tags, depth or structure a plain reading gets wrong."""

import io
import struct
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from helpers import listing, make_png, photo, png_chunks, ramp, rgba, sprite, swapped_profile, write
from PIL import Image, PngImagePlugin

import imgquant

BRICK = np.full((64, 64, 3), (200, 60, 40), np.uint8)
BRICK_FROM_P3 = (0xD9, 0x2A, 0x17)
TWELVE_BITS = photo()[..., 0] * np.uint16(7) + 100


def shown(source, **options):
    return rgba(imgquant.quantize(source, 256, **options))


def in_srgb(source):
    return rgba(io.BytesIO(imgquant.quantize(source, 256).encode("gif")))[..., :3].astype(int)


def save(name, data):
    Path(name).write_bytes(data)
    return name


@pytest.mark.parametrize(
    ("dtype", "outliers"),
    [("u2", [65535]), ("u2", [4095, 9000, 65535]), ("i2", [-32768, 30000]), ("f4", [-3e38])],
)
def test_a_few_outliers_do_not_decide_the_stretch(dtype, outliers):
    clean = TWELVE_BITS.astype(dtype)
    spoiled = clean.copy()
    spoiled[0, : len(outliers)] = outliers
    assert np.array_equal(shown(spoiled)[1:], shown(clean)[1:])
    assert imgquant.quantize(spoiled, 256).psnr is not None


def test_a_sparse_bright_tail_is_no_outlier():
    stars = np.random.default_rng(0).integers(100, 200, (200, 200), np.uint16)
    stars[0, :30] = np.linspace(200, 3000, 30)
    assert "100 to 3000" in imgquant.quantize(stars).notes[0]
    stars[0, :30], stars[1:] = 65535, 0
    assert not imgquant.quantize(stars[:, :30].repeat(2, 0)).notes


@pytest.mark.parametrize("options", [{}, {"dither": "fs"}, {"max_bytes": "1MB"}])
def test_levels_lost_in_reading_count_as_error(options):
    deep = np.arange(20_000, 21_028, dtype=np.uint16)[None].repeat(8, 0)
    result = imgquant.quantize(write("a.png", deep), 256, **options)
    assert result.mse == pytest.approx(np.square(rgba(result)[..., 0] - deep / 257).mean())
    with pytest.raises(imgquant.UnmetTargetError):
        imgquant.quantize("a.png", min_psnr=80)
    assert imgquant.quantize(write("b.png", ramp() * np.uint16(257)), 256).psnr is None


def test_one_range_serves_a_set(cli):
    names = [write(f"in/{n}.png", ramp() * np.uint16(n)) for n in (4, 16)]
    cli("compress", "in", "--shared-palette", "-k", 256, "-d", ".")
    tops = [rgba(f"{n}-k256.png")[..., 0].max() for n in (4, 16)]
    assert tops == [64, 255]
    for sources in names, [ramp() * np.uint16(n) for n in (1, 4)]:
        assert [rgba(each)[..., 0].max() for each in imgquant.quantize_shared(sources, 256)] == tops
    assert "stretched" in cli("palette", "in").stderr


@pytest.mark.parametrize(
    ("dtype", "blank"), [("f4", -9999), ("u1", 255), ("u2", 0), ("f4", -3.4e38)]
)
def test_declared_no_data_is_left_out(dtype, blank):
    values = np.array([[20, 20, 70, blank]], dtype)
    tifffile.imwrite("a.tif", values, extratags=[(42113, "s", 0, str(blank))])
    result = imgquant.segment("a.tif", 2)
    assert (result.means.tolist(), result.labels.tolist()) == ([20, 70], [[0, 0, 1, 2]])
    assert shown("a.tif")[0, :, 3].tolist() == [255, 255, 255, 0]


@pytest.mark.parametrize("kind", ["png", "iqz", "gif", "webp", "bmp", "tiff"])
@pytest.mark.parametrize(
    "levels", [[0], [0, 255], [255, 0], [0, 1], range(3), range(16), range(17), range(256)]
)
def test_we_read_back_all_that_we_write(kind, levels):
    result = imgquant.quantize(ramp(3, 259), palette=[(v, v, v) for v in levels])
    result.save(f"a.{kind}")
    assert np.array_equal(shown(f"a.{kind}"), rgba(result))


def test_a_black_and_white_bmp_of_eight_bits():
    picture = Image.fromarray(ramp() // 128)
    picture.putpalette([0, 0, 0, 255, 255, 255])
    assert np.array_equal(shown(write("a.bmp", picture))[..., 0], ramp() // 128 * 255)


def avif(image, **settings):
    return bytes(imagecodecs.avif_encode(image, level=100, **settings))


def test_color_codes_of_avif_and_heic_are_carried():
    save("a.avif", avif(BRICK).replace(b"nclx\0\2\0\2", b"nclx\0\x0c\0\x0d"))
    pillow_heif.from_pillow(Image.fromarray(BRICK)).save(
        "a.heic", quality=-1, chroma=444, color_primaries=12, transfer_characteristics=13
    )
    for name in "a.avif", "a.heic":
        assert png_chunks(imgquant.quantize(name).encode("png"))[b"cICP"] == b"\x0c\x0d\0\1"
        assert np.abs(in_srgb(name) - BRICK_FROM_P3).max() <= 2
    assert not imgquant.quantize(write("plain.avif", BRICK)).appearance.chunks


def with_property(data, name, content):
    """An AVIF whose one image has one more property, which is essential."""
    data, box = bytearray(data), (len(content) + 8).to_bytes(4) + name + content

    def grow(place, by):
        data[place : place + 4] = (int.from_bytes(data[place : place + 4]) + by).to_bytes(4)

    links = data.index(b"ipma") - 4
    data[links + 18] += 1
    data.insert(links + int.from_bytes(data[links : links + 4]), 0x80 | data[links + 18])
    grow(links, 1)
    data[links:links] = box
    grow(data.index(b"ipco") - 4, len(box))
    for place in data.index(b"iprp") - 4, data.index(b"meta") - 4, data.index(b"iloc") + 18:
        grow(place, len(box) + 1)
    return bytes(data)


def test_an_avif_is_cropped_as_it_says():
    image = photo(64, 64) // 64 * 85
    crop = struct.pack(">4IiIiI", 32, 1, 20, 1, -6, 1, 4, 1)
    save("a.avif", with_property(avif(image), b"clap", crop))
    assert np.array_equal(shown("a.avif")[..., :3], image[26:46, 10:42])


def test_deep_avif_and_heic_keep_their_values():
    values = ramp(64, 64) // 128 + np.uint16(500)
    save("a.avif", avif(values, bitspersample=10))
    pillow_heif.encode("I;16", (64, 64), (values << 6).tobytes(), "a.heic", quality=-1)
    for name in "a.avif", "a.heic":
        assert imgquant.segment(name, 2).means.tolist() == [500, 501]
        assert shown(name)[0, 0, 0] == 125


def test_a_camera_raw_is_refused_by_name_and_passed_over_in_a_folder(cli):
    with tifffile.TiffWriter("a.dng") as raw:
        raw.write(photo(12, 16), subfiletype=1, subifds=1)
        raw.write(photo())
    write("a.jpg", photo())
    assert [record["input"] for record in cli("compress", ".", "--json").records] == ["./a.jpg"]
    write("b.NEF", photo(), format="TIFF")
    for name in "b.NEF", save("renamed.tif", Path("a.dng").read_bytes()):
        assert "camera raw" in cli("compress", name, status=1).stderr


def test_thumbnails_and_spare_images_are_not_frames():
    with tifffile.TiffWriter("a.tif") as file:
        file.write(photo())
        file.write(photo(12, 16), subfiletype=1)
    assert shown("a.tif").shape == (96, 128, 4)
    heic = pillow_heif.from_pillow(Image.fromarray(BRICK))
    heic.add_from_pillow(Image.fromarray(BRICK[..., ::-1]))
    heic.save("a.heic", primary_index=1)
    assert (shown("a.heic")[0, 0, :3].argmax(), shown("a.heic", frame=0)[0, 0, :3].argmax()) == (
        2,
        0,
    )


@pytest.mark.parametrize("imagej", [False, True])
def test_slices_behind_one_page_are_frames(imagej):
    stack = np.arange(5 * 64, dtype=np.uint16).reshape(5, 8, 8)
    tifffile.imwrite(
        "a.tif", stack, imagej=imagej, truncate=True, metadata={"axes": "ZYX"}, byteorder=">"
    )
    assert imgquant.segment("a.tif", 1, frame=4).means.tolist() == [stack[4].mean()]


def test_each_page_has_its_own_tags():
    with tifffile.TiffWriter("a.tif") as file:
        file.write(BRICK, metadata=None)
        file.write(BRICK, iccprofile=swapped_profile(), resolution=(600, 600), metadata=None)
    first, second = (imgquant.quantize("a.tif", frame=n).appearance for n in (0, 1))
    assert (first.profile, first.dpi, second.profile) == (None, None, swapped_profile())


def test_a_frame_drawn_over_another_is_composited():
    red, blue = (Image.new("RGBA", (8, 8), color) for color in ("#ff0000ff", "#0000ff80"))
    write("a.png", red, save_all=True, append_images=[blue], blend=1)
    assert shown("a.png", frame=1)[0, 0].tolist() == [0x7F, 0, 0x80, 255]


@pytest.mark.parametrize("bits", [3, 6, 10, 12, 14])
@pytest.mark.parametrize("order", "<>")
def test_white_is_the_top_of_a_tiffs_depth(bits, order):
    values = np.array([[0, 2 ** (bits - 2), 2**bits - 1]])
    row = "".join(f"{value:0{bits}b}" for value in values[0]).ljust(48, "0")
    tifffile.imwrite("a.tif", np.frombuffer(int(row, 2).to_bytes(6), "u1")[None], byteorder=order)
    with tifffile.TiffFile("a.tif", mode="r+") as file:
        file.pages[0].tags[256].overwrite(3)
        file.pages[0].tags[258].overwrite(bits)
    assert np.array_equal(shown("a.tif")[..., 0], np.rint(values * 255 / (2**bits - 1)))


def test_a_tiff_palette_of_eight_bit_colors():
    colors = np.random.default_rng(0).integers(0, 256, (3, 256), np.uint16)
    tifffile.imwrite("a.tif", ramp(), colormap=colors)
    assert np.array_equal(shown("a.tif")[..., :3], colors.T[ramp()])


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("compression", [None, "lzw"])
def test_a_spare_band_changes_nothing(planar, compression):
    deep = photo(12, 12) * np.uint16(15)
    data = np.dstack([deep, deep[..., 0] // 2])
    tifffile.imwrite(
        "a.tif",
        np.moveaxis(data, 2, 0) if planar else data,
        photometric="rgb",
        planarconfig="separate" if planar else "contig",
        extrasamples=["unspecified"],
        compression=compression,
    )
    assert np.array_equal(shown("a.tif"), shown(deep))


@pytest.mark.parametrize("dtype", ["u1", "u2"])
@pytest.mark.parametrize("planar", [False, True])
def test_premultiplied_tiffs(dtype, planar):
    data = np.full((2, 2, 4), (40, 20, 0, 51), dtype) * (np.iinfo(dtype).max // 255)
    tifffile.imwrite(
        "a.tif",
        np.moveaxis(data, 2, 0) if planar else data,
        photometric="rgb",
        planarconfig="separate" if planar else "contig",
        extrasamples=["assocalpha"],
    )
    assert shown("a.tif")[0, 0].tolist() == [200, 100, 0, 51]


def odd_files():
    tifffile.imwrite("inverted.tif", ramp() * np.uint16(257), photometric="miniswhite")
    tifffile.imwrite("inverted8.tif", ramp(), photometric="miniswhite")
    tifffile.imwrite("holes.tif", ramp(), extratags=[(42113, "s", 0, "7")])
    save("key2.png", make_png(2, 1, 2, 0, [b"\x60"], (b"tRNS", b"\0\2")))
    save("key16.png", make_png(2, 1, 16, 0, [b"\xff\xfe\xff\xff"], (b"tRNS", b"\xff\xff")))
    save("linear.png", make_png(1, 1, 8, 2, [b"abc"], (b"gAMA", (100_000).to_bytes(4))))
    return listing()


@pytest.mark.parametrize("loaded", [False, True])
@pytest.mark.parametrize("buffered", [False, True])
def test_a_pillow_image_gives_what_its_path_gives(loaded, buffered):
    for name in odd_files():
        with Image.open(io.BytesIO(Path(name).read_bytes()) if buffered else name) as image:
            if loaded:
                image.load()
            assert imgquant.quantize(image).encode("png") == imgquant.quantize(name).encode("png")
            assert np.array_equal(imgquant.segment(image).means, imgquant.segment(name).means)


def test_what_a_caller_did_to_a_pillow_image_counts():
    with Image.open(write("a.png", BRICK, icc_profile=swapped_profile())) as image:
        del image.info["icc_profile"]
        assert imgquant.quantize(image).appearance.profile is None
        image.putpixel((0, 0), (1, 2, 3))
        assert imgquant.quantize(image).colors == 2


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.tif", "a.webp"])
def test_the_callers_pillow_image_stays_at_its_frame(name):
    frames = [Image.fromarray(BRICK // n) for n in (1, 2, 4)]
    write(name, frames[0], save_all=True, append_images=frames[1:], lossless=True)
    with Image.open(name) as image:
        image.seek(1)
        assert shown(image, frame=2)[0, 0, 0] == 50
        assert (image.tell(), shown(image)[0, 0, 0]) == (1, 100)
        assert image.convert("RGB").getpixel((0, 0))[0] == 100


@pytest.mark.parametrize("dtype", ["u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4"])
def test_wide_arrays_of_eight_bit_levels(dtype):
    dim = sprite(14) // np.uint8([8, 8, 8, 1])
    assert np.array_equal(shown(dim.astype(dtype)), shown(dim))


def test_masked_points_are_refused():
    with pytest.raises(imgquant.InputError, match="masked"):
        imgquant.kmeans(np.ma.masked_less([1, 2, -9999, 7], 0), 2)


def test_narrow_range_and_a_white_point_are_converted():
    save("a.png", make_png(2, 1, 8, 2, [[16] * 3 + [235] * 3], (b"cICP", b"\1\x0d\0\0")))
    assert in_srgb("a.png")[0, :, 0].tolist() == [0, 255]
    d50 = struct.pack(">8I", 34570, 35850, 64000, 33000, 30000, 60000, 15000, 6000)
    save("b.png", make_png(2, 1, 8, 2, [[255] * 3 + [200, 60, 40]], (b"cHRM", d50)))
    white, brick = in_srgb("b.png")[0].tolist()
    assert (white, brick[0] > 205) == ([255] * 3, True)


def test_the_dpi_is_kept_both_ways(cli):
    exif = Image.Exif()
    exif.update({282: 300, 283: 150, 296: 2})
    cli("segment", write("a.jpg", ramp(), exif=exif), "--raw-labels", "--format", "png,tiff,bmp")
    for name in "a.jpg", "a-seg3.png", "a-seg3.tiff", "a-seg3.bmp":
        assert imgquant.quantize(name).appearance.dpi == pytest.approx((300, 150), abs=0.1)


@pytest.mark.parametrize("options", [{}, {"palette": ["red"]}, {"min_psnr": 20}, {"dither": "fs"}])
@pytest.mark.parametrize("as_file", [False, True])
def test_the_clear_entry_keeps_a_color_key(options, as_file):
    image = sprite()
    image[image[..., 3] == 0] = 255, 0, 255, 0
    source = write("a.png", image) if as_file else image
    for result in imgquant.quantize(source, **options), *imgquant.quantize_shared([source]):
        assert result.entries[result.indices[0, 0]].tolist() == [255, 0, 255, 0]


@pytest.mark.parametrize("image", [sprite(), np.dstack([photo(), np.full((96, 128), 255, "u1")])])
def test_a_clear_margin_does_not_dilute_the_error(image):
    palette = imgquant.fit_palette(sprite(), 20)
    wide = np.pad(image, ((200, 200), (200, 200), (0, 0)))
    alone, framed = (imgquant.quantize(each, palette=palette).mse for each in (image, wide))
    assert framed == pytest.approx(alone)


def test_text_is_only_text():
    text = PngImagePlugin.PngInfo()
    text.add_text("Comment", "x" * 2_000_000, zip=True)
    for keyword in "transparency", "icc_profile", "dpi", "exif", "interlace", "bbox":
        text.add_text(keyword, "none")
    assert np.array_equal(shown(write("a.png", BRICK, pnginfo=text))[..., :3], BRICK)


def test_a_large_profile_is_read_back():
    profile = swapped_profile() + bytes(3_000_000)
    save("a.png", make_png(1, 1, 8, 2, [b"abc"], (b"iCCP", b"p\0\0" + zlib.compress(profile))))
    imgquant.quantize("a.png").save("b.png")
    assert imgquant.quantize("b.png").appearance.profile == profile


def test_matlabs_frames_lie_along_its_last_axis():
    from scipy.io import savemat

    pages = np.array([ramp(20, 30) // n for n in (1, 2, 4)])
    savemat("a.mat", {"volume": pages.transpose(1, 2, 0)[:, :, None]})
    result = imgquant.quantize("a.mat", 256)
    assert np.array_equal(result.palette[result.indices][..., 0], pages)


@pytest.mark.parametrize("preamble", [b"II*\0", b""])
def test_dicom_is_refused_by_name(preamble):
    with pytest.raises(imgquant.InputError, match="DICOM"):
        imgquant.segment(preamble.ljust(128, b"\0") + b"DICM" + bytes(99))
