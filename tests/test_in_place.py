import os
import stat
from pathlib import Path

import numpy as np
import pytest
from helpers import listing, make_png, photo, png_chunks, ramp, rgba, sprite, stored, write
from PIL import Image, ImageOps, PngImagePlugin

import imgquant
from imgquant.cli.work import in_place

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
XMP = '<x:xmpmeta><rdf:Description tiff:Orientation="6"/></x:xmpmeta>'


def annotated(image):
    text = PngImagePlugin.PngInfo()
    text.add_text("Copyright", "A notice")
    text.add_text("diagram", "<source/>" * 50, zip=True)
    text.add(b"prVt", b"safe to copy", after_idat=True)
    return write("a.png", image, pnginfo=text)


@pytest.mark.parametrize(
    "options", [["-k", 8], ["-k", 8, "--dither", "fs"], ["--min-psnr", 25], ["--max-bytes", 2000]]
)
def test_only_pngs_are_replaced_and_only_once(cli, photo_png, options):
    write("other.jpg", photo())
    photo_png.chmod(0o640)
    records = cli("compress", ".", "--in-place", *options, "--json").records
    assert [record["status"] for record in records] == ["skipped", "written"]
    assert listing() == ["other.jpg", "photo.png"]
    assert stat.S_IMODE(photo_png.stat().st_mode) == 0o640
    records = cli("compress", ".", "--in-place", *options, "--json").records
    assert records[1]["status"] == "unchanged"


def test_the_input_alone_is_replaced(cli, photo_png):
    Path("photo-plot.png").write_text("mine")
    cli("compress", photo_png, "--in-place", "-k", 4, "--plot", status=1)
    assert Path("photo-plot.png").read_text() == "mine"


def test_metadata_is_kept_and_counts_toward_a_budget(cli):
    before = png_chunks(annotated(photo()).read_bytes())
    cli("compress", "a.png", "--in-place", "--max-bytes", 2000)
    after = png_chunks(Path("a.png").read_bytes())
    assert list(after) == [b"IHDR", b"PLTE", b"tEXt", b"zTXt", b"IDAT", b"prVt", b"imQP", b"IEND"]
    assert all(after[name] == before[name] for name in (b"tEXt", b"zTXt", b"prVt"))
    assert Path("a.png").stat().st_size <= 2000


@pytest.mark.parametrize("mode", ["RGB", "P"])
def test_strip_removes_it_even_from_a_file_that_is_kept(cli, mode):
    before = rgba(annotated(Image.fromarray(photo() // 128 * 255).convert(mode)))
    cli("compress", "a.png", "--in-place", "--strip", "-k", 16)
    assert not {b"tEXt", b"zTXt", b"prVt"} & set(png_chunks(Path("a.png").read_bytes()))
    assert np.array_equal(rgba("a.png"), before)


@pytest.mark.parametrize("form", ["exif", "xmp", "hex"])
@pytest.mark.parametrize("mode", ["RGB", "P"])
@pytest.mark.parametrize("strip", [[], ["--strip"]])
def test_the_orientation_stays_true(cli, form, mode, strip):
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif.update({0x0112: 6, 0x010F: "a camera"})
    if form == "xmp":
        text.add_itxt("XML:com.adobe.xmp", XMP, zip=True)
    if form == "hex":
        text.add_text("Raw profile type exif", f"\nexif\n 9\n{exif.tobytes().hex()}\n", zip=True)
    image = photo() // 128 * 255
    picture = Image.fromarray(image).convert(mode)
    write("a.png", picture, pnginfo=text, exif=exif if form == "exif" else None)
    cli("compress", "a.png", "--in-place", "-k", 8, *strip)
    with Image.open("a.png") as result:
        assert np.array_equal(ImageOps.exif_transpose(result).convert("RGB"), np.rot90(image, -1))
        assert (0x010F in result.getexif()) == (form != "xmp" and not strip)


def left_alone(cli, path, *options):
    before = Path(path).read_bytes()
    (record,) = cli("compress", "in", "--in-place", *options, "--json").records
    assert Path(path).read_bytes() == before
    return record["reason"]


def test_deep_data_is_left_alone(cli):
    assert "deeper than 8" in left_alone(cli, write("in/a.png", ramp() * np.uint16(257)), "-k", 9)
    import imagecodecs

    Path("in/a.png").write_bytes(imagecodecs.png_encode(photo() * np.uint16(9)))
    assert "stretched" in left_alone(cli, "in/a.png", "-k", 9)


def test_a_read_only_file_is_left_alone(cli):
    write("in/a.png", photo()).chmod(0o444)
    assert "read-only" in left_alone(cli, "in/a.png", "-k", 4)


def test_a_link_is_followed_only_inside_the_folder_or_when_named(cli, photo_png):
    Path("in").mkdir()
    os.symlink("../photo.png", "in/link.png")
    assert "leads out of in" in left_alone(cli, photo_png, "-k", 4)
    cli("compress", ".", "--in-place", "-k", 8)
    assert len(stored(photo_png)[1]) == 8
    cli("compress", "in/link.png", "--in-place", "-k", 4)
    assert (len(stored(photo_png)[1]), os.path.islink("in/link.png")) == (4, True)


def test_an_original_that_cannot_be_improved_is_kept(cli):
    indexed = write("in/a.png", Image.fromarray(sprite()).quantize(9))
    assert "within 16 colors" in left_alone(cli, indexed, "-k", 16)
    cli("compress", indexed, "--in-place", "-k", 16, "--background", "white")
    assert rgba(indexed)[..., 3].min() == 255
    assert "no smaller" in left_alone(cli, write("in/a.png", ramp()), "--min-psnr", 60)


@pytest.mark.parametrize("options", [[], ["--dither", "auto"], ["--keep", "white"]])
def test_only_an_explicit_palette_or_size_makes_a_file_grow(cli, options):
    y, x = np.indices((256, 256), np.uint8)
    gradient = write("in/a.png", np.dstack([y, x, y]), optimize=True)
    assert "no smaller" in left_alone(cli, gradient, "-k", 256, *options)
    cli("compress", gradient, "--in-place", "--palette", "red,lime,blue", "--dither", "fs")
    assert len(stored(gradient)[1]) == 3


def with_chunks(*chunks, trailer=b"", name="in/a.png"):
    Path("in").mkdir(exist_ok=True)
    Path(name).write_bytes(make_png(128, 96, 8, 2, photo().reshape(96, -1), *chunks) + trailer)
    return Path(name)


@pytest.mark.parametrize("strip", [[], ["--strip"]])
def test_what_cannot_be_carried_over_is_not_replaced(cli, strip):
    options = "--quality", 50, *strip
    assert "critical chunk" in left_alone(cli, with_chunks((b"XyZW", b"?")), *options)
    assert "nine-patch" in left_alone(cli, with_chunks((b"npTc", b"?")), *options)
    frames = [Image.fromarray(photo(seed=seed)) for seed in range(3)]
    poster = write("in/a.png", frames[0], save_all=True, append_images=frames[1:], default_image=1)
    assert "default image" in left_alone(cli, poster, *options)
    poster.unlink()
    assert "nine-patch" in left_alone(cli, with_chunks(name="in/a.9.PNG"), *options)


def test_apples_variant_is_left_alone_or_refused_by_name(cli):
    path = with_chunks()
    path.write_bytes(path.read_bytes().replace(b"\0\0\0\rIHDR", b"\0\0\0\0CgBI....\0\0\0\rIHDR"))
    assert "CgBI" in left_alone(cli, path, "-k", 4)
    assert "CgBI" in cli("compress", path, status=1).stderr


@pytest.mark.parametrize(("chunks", "trailer"), [([(b"caBX", b"secret")], b""), ([], b"secret")])
@pytest.mark.parametrize("options", [["-k", 4], ["--quality", 100]])
def test_what_is_bound_to_the_pixels_goes_only_with_strip(cli, chunks, trailer, options):
    path = with_chunks(*chunks, (b"tIME", bytes(7)), trailer=trailer)
    assert "--strip" in left_alone(cli, path, *options)
    cli("compress", path, "--in-place", "--strip", *options)
    assert b"secret" not in path.read_bytes()
    assert b"tIME" not in path.read_bytes()


def test_deep_data_is_stripped_too(cli):
    path = annotated(ramp() * np.uint16(257))
    cli("compress", path, "--in-place", "--strip", "-k", 4)
    assert b"A notice" not in path.read_bytes()
    assert np.array_equal(stored(path)[0], ramp() * np.uint16(257))


def test_hdr_tags_are_carried_together(cli):
    tags = {b"cICP": b"\x09\x10\0\1", b"mDCV": bytes(range(24)), b"cLLI": bytes(range(8))}
    path = with_chunks(*tags.items())
    cli("compress", path, "-o", "a.iqz")
    cli("decompress", "a.iqz")
    cli("compress", path, "--in-place", "-k", 8)
    for each in path, Path("a.png"):
        assert tags.items() <= png_chunks(each.read_bytes()).items()
        assert stored(each)[0].ndim == 2


def test_a_device_palette_is_refused(cli, photo_png):
    palettes = "--palette", "gray,silver", "--device-palette", "black,white"
    assert (
        "--device-palette" in cli("compress", photo_png, "--in-place", *palettes, status=2).stderr
    )


def test_a_file_that_changes_meanwhile_is_not_overwritten(cli, photo_png, monkeypatch):
    def edited_meanwhile(*arguments):
        product = replace_input(*arguments)
        photo_png.write_text("a newer version")
        return product

    replace_input = in_place.replace_input
    monkeypatch.setattr("imgquant.cli.commands.compress.replace_input", edited_meanwhile)
    assert (
        "changed while" in cli("compress", photo_png, "--in-place", "-k", 4, "-f", status=1).stderr
    )
    assert (listing(), photo_png.read_text()) == (["photo.png"], "a newer version")


def loose_gif(*extensions, trailer=b""):
    """An animation with these blocks added before its end."""
    first, *others = (Image.fromarray(photo(40, 48, seed)) for seed in range(3))
    path = write("a.gif", first, save_all=True, append_images=others, duration=70, loop=2)
    path.write_bytes(path.read_bytes()[:-1] + b"".join(extensions) + b";" + trailer)
    return path


@pytest.mark.parametrize("options", [["-k", 32], ["--quality", 40]])
def test_a_gif_is_replaced_once_and_keeps_its_timing_and_comments(cli, options):
    path = loose_gif(b"!\xfe\5hello\0")
    size = path.stat().st_size
    for status in "written", "unchanged":
        (record,) = cli("compress", ".", "--in-place", *options, "--json").records
        assert record["status"] == status
    result = imgquant.quantize(path)
    assert (path.stat().st_size < size, result.durations, result.loop) == (True, (70,) * 3, 3)
    assert (path.read_bytes()[:3], b"hello" in path.read_bytes()) == (b"GIF", True)
    cli("compress", path, "--in-place", "--strip", *options)
    assert b"hello" not in path.read_bytes()
    assert np.array_equal(imgquant.quantize(path).indices, result.indices)


@pytest.mark.parametrize(
    ("extensions", "trailer", "reason"),
    [([b"!\1\x0c" + bytes(12) + b"\2hi\0"], b"", "text"), ([], b"PK", "2 bytes of data after")],
)
def test_a_gif_with_what_cannot_be_carried_is_left_alone(cli, extensions, trailer, reason):
    before = loose_gif(*extensions, trailer=trailer).read_bytes()
    assert reason in cli("compress", "a.gif", "--in-place", "-k", 8).stdout
    assert Path("a.gif").read_bytes() == before
