import json
from pathlib import Path

import numpy as np
import pytest
from helpers import is_nearest, over, photo, rgba, sprite, stored, swapped_profile, write
from PIL import Image

import imgquant
from imgquant.formats.palettes import read_palette

COLORS = [[255, 136, 0, 255], [0, 0, 0, 255], [26, 43, 60, 255]]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("name", "text"), [
    ("a.hex", "ff8800\n000000\n1a2b3c\n"),
    ("a.HEX", "\ufeff; from a site\n\n#FF8800 \n  #000\n#1A2B3CFF"),
    ("a.gpl", "GIMP Palette\n#Palette Name: x\n#Colors: 3\n"
              "255\t136\t0\tff8800\n0\t0\t0\t000000\n26\t43\t60\t1a2b3c\n"),
    ("a.gpl", "GIMP Palette\nName: Mine\nColumns: 4\n#\n"
              "255 136   0\t10 percent\n  0   0   0\n\n 26  43  60 7\n"),
    ("a.gpl", "gimp palette\nChannels: RGBA\n#\n"
              "255 136 0 255 Untitled\n0 0 0 255 Untitled\n26 43 60 255 x\n"),
    ("a.json", '{"name": "x",\n"colors": ["ff8800", "000000", "1A2B3C"]}'),
    ("a.json", '[[255, 136, 0], "black", "#1a2b3c"]'),
])  # fmt: skip
def test_palette_files_as_editors_save_them(name, text, ending):
    Path(name).write_bytes(text.replace("\n", ending).encode())
    assert read_palette(name).tolist() == COLORS


@pytest.mark.parametrize(("name", "text", "words"), [
    ("a.hex", "ff8800\n\nff88\n", "line 3 is 'ff88'"),
    ("a.hex", "ff8800\ngg0000\n", "line 2"),
    ("a.gpl", "GIMP Palette\n1 2 3\n1 2 300\n", "line 3"),
    ("a.gpl", "GIMP Palette\n1 2\n", "line 2"),
    ("a.json", '["ff8800",\n]', "line "),
    ("a.json", '["nope"]', "'nope' is not a color"),
    ("a.hex", "\n", "no colors"),
    ("a.hex", "ffffff\n" * 257, "more than 256"),
])  # fmt: skip
def test_a_bad_palette_is_named(cli, photo_png, name, text, words):
    Path(name).write_text(text)
    message = cli("compress", photo_png, "--palette", name, status=1).stderr
    assert f"{name}: " in message
    assert words in message


@pytest.mark.parametrize("kind", ["hex", "gpl", "json", "png"])
@pytest.mark.parametrize(("image", "k"), [(photo(), 5), (sprite(), 37), (photo(), 256)])
def test_whatever_we_export_we_read_back(cli, kind, image, k):
    (record,) = cli("palette", write("in.png", image), "-k", k, "-o", f"p.{kind}", "--json").records
    assert (record["input"], record["status"]) == (["in.png"], "written")
    assert sum(record["shares"]) == pytest.approx(1)
    assert np.array_equal(read_palette(f"p.{kind}"), imgquant.fit_palette(image, k).entries)
    (used,) = cli("compress", "in.png", "--palette", f"p.{kind}", "--json").records
    assert (used["palette"], used["outputs"][0]["path"]) == (record["palette"], f"in-k{k}.png")


def test_images_as_palettes():
    strip = np.array([COLORS + COLORS[:1]], np.uint8)
    assert read_palette(write("strip.png", strip)).tolist() == COLORS
    indexed = Image.new("P", (2, 2))
    indexed.putpalette(bytes(np.array(COLORS, np.uint8)[:, :3]))
    imgquant.quantize(photo(), palette=COLORS).save("p.iqz")
    for path in write("p.png", indexed), write("p.gif", indexed, optimize=False), "p.iqz":
        assert read_palette(path).tolist() == COLORS
    with pytest.raises(imgquant.InputError, match="more than 256"):
        read_palette(write("photo.png", photo()))


def test_a_given_palette_is_verbatim_and_white_finds_white():
    image = photo()
    image[0] = 255
    palette = [(252, 252, 252), (255, 255, 255), (0, 0, 0), (255, 0, 255), (0, 0, 0), (90, 140, 60)]
    result = imgquant.quantize(image, palette=palette)
    assert np.array_equal(result.palette, palette)
    assert (result.indices[0] == 1).all()
    assert is_nearest(image, result.palette, result.indices)


def test_a_clear_entry_is_appended_to_a_given_palette():
    result = imgquant.quantize(sprite(), palette=["black", "white"])
    assert (result.entries[2].tolist(), result.indices[0, 0]) == ([0, 0, 0, 0], 2)
    with pytest.raises(imgquant.InputError, match="no room"):
        imgquant.quantize(sprite(), palette=[(n, n, n) for n in range(256)])
    with pytest.raises(imgquant.InputError, match="no opaque color"):
        imgquant.quantize(sprite(), palette=["#ff000080"])


def test_kept_colors_come_first_and_the_rest_settle_around_them():
    keep = [(200, 100, 100), (255, 0, 255), (60, 60, 160)]
    result = imgquant.quantize(photo(), 8, keep=keep)
    assert (result.colors, result.palette[:3].tolist()) == (8, [list(each) for each in keep])
    afterthought = [*keep, *imgquant.quantize(photo(), 5).palette]
    assert result.mse < imgquant.quantize(photo(), palette=afterthought).mse
    assert imgquant.quantize(sprite(), 4, keep="red").entries[:2].tolist() == [
        [0] * 4,
        [255, 0, 0, 255],
    ]


@pytest.mark.parametrize("bits", [(5, 6, 5), (3, 3, 2), (1, 1, 1)])
@pytest.mark.parametrize("space", ["rgb", "oklab"])
def test_entries_lie_on_the_grid(bits, space):
    result = imgquant.quantize(photo(), 7, bits=bits, space=space, keep="white")
    top = 2 ** np.array(bits) - 1
    assert np.array_equal(np.rint(np.rint(result.palette / 255 * top) * 255 / top), result.palette)
    assert len(np.unique(result.palette, axis=0)) == result.colors == 7


def test_the_grid_takes_part_in_the_fit():
    rounded = np.rint(imgquant.quantize(photo(), 32).palette / 85).astype(int) * 85
    assert (
        imgquant.quantize(photo(), 32, bits="2,2,2").mse
        < imgquant.quantize(photo(), palette=rounded).mse
    )


def test_background_flattens():
    image = sprite(14)
    result = imgquant.quantize(image, 256, background="#808080")
    assert result.opaque
    assert np.abs(rgba(result)[..., :3] - over(image, 128)).max() <= 0.5


@pytest.mark.parametrize("dither", ["none", "fs"])
def test_a_shared_palette_leaves_out_the_file_that_fails(program, dither):
    names = [
        write(f"in/{n}.png", image) for n, image in enumerate([photo(), sprite(), photo(seed=5)])
    ]
    Path("in/bad.png").write_text("no image")
    run = program(
        "compress",
        "in",
        "--shared-palette",
        "--keep",
        "red",
        "--dither",
        dither,
        "--json",
        "-j",
        2,
        status=1,
    )
    *good, bad = map(json.loads, run.stdout.splitlines())
    assert bad["status"] == "failed"
    assert good[0]["palette"] == good[1]["palette"] == good[2]["palette"]
    assert good[0]["palette"][:2] == ["#00000000", "#ff0000"]
    for record, result in zip(
        good, imgquant.quantize_shared(names, keep="red", dither=dither), strict=True
    ):
        assert np.array_equal(stored(record["outputs"][0]["path"])[0], result.indices)


def test_the_palette_command_pools_its_inputs(cli):
    write("red.png", np.full((1, 3, 3), (255, 0, 0), np.uint8))
    write("blue.png", np.full((1, 1, 3), (0, 0, 255), np.uint8))
    assert cli("palette", ".").stdout.split() == ["#0000ff", "25.0%", "#ff0000", "75.0%"]
    assert cli("palette", ".", "-o", "-").stdout == "0000ff\nff0000\n"
    assert "replace the input" in cli("palette", ".", "-fo", "red.png", status=1).stderr
    partly = cli("palette", "red.png", "gone.png", status=1)
    assert ("#ff0000" in partly.stdout, "gone.png" in partly.stderr) == (True, True)


def test_a_tagged_picture_stays_on_the_grid_in_a_format_without_tags():
    path = write("tagged.png", photo(), icc_profile=swapped_profile())
    imgquant.quantize(path, 6, bits="5,6,5").save("out.bmp")
    assert set(rgba("out.bmp")[..., 0].ravel()) <= {round(n * 255 / 31) for n in range(32)}
