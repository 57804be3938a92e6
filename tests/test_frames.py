"""Animations and pages, through `compress`."""

import shutil
import subprocess
import tracemalloc
from pathlib import Path

import numpy as np
import plain_decoder
import pytest
import tifffile
from clips import DURATIONS, clip, played, save_clip
from helpers import SAMPLES, listing, photo, rgba, score, write
from PIL import Image

import imgquant
from imgquant.pixels.histogram import FrameColors
from imgquant.pixels.rgba import pack


@pytest.mark.parametrize("kind", ["png", "gif", "webp", "iqz"])
@pytest.mark.parametrize("k", [5, 16, 256])
@pytest.mark.parametrize("clear", [False, True])
def test_every_format_plays_the_same_frames(kind, k, clear):
    imgquant.register_pillow()
    result = imgquant.quantize(save_clip("in.png", clip(clear)), k, dither="auto")
    assert (result.indices.shape, list(result.durations), result.loop) == (
        (5, 48, 64),
        DURATIONS,
        3,
    )
    result.save(name := f"out.{kind}")
    frames, durations = played(name)
    assert np.array_equal(frames, rgba(result))
    assert durations == DURATIONS
    again = imgquant.quantize(name, 256)
    assert (again.psnr, again.loop, list(again.durations)) == (None, 3, DURATIONS)
    assert np.array_equal(rgba(again), rgba(result))


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
@pytest.mark.parametrize("kind", ["png", "gif"])
@pytest.mark.parametrize("clear", [False, True])
def test_ffmpeg_agrees(kind, clear):
    result = imgquant.quantize(save_clip("in.png", clip(clear)), 12)
    result.save(name := f"out.{kind}")
    command = f"ffmpeg -v error -i {name} -vsync 0 -f rawvideo -pix_fmt rgba -"
    frames = np.frombuffer(subprocess.check_output(command.split()), "u1").reshape(5, 48, 64, 4)
    assert np.array_equal(frames * (frames[..., 3:] > 0), rgba(result))


@pytest.mark.parametrize("options", [
    {}, {"dither": "auto"}, {"dither": "fs"}, {"dither": "ordered"}, {"min_psnr": 20},
    {"max_bytes": 3500}, {"palette": "black,white,red", "dither": "fs"},
])  # fmt: skip
def test_a_pixel_that_does_not_change_keeps_its_index(options, monkeypatch):
    monkeypatch.setattr("imgquant.quantization.dithering.animation.STACK_PIXELS", 2 * 48 * 64)
    frames = clip()
    indices = imgquant.quantize(save_clip("in.png", frames), **options).indices
    still = (frames[1:] == frames[:-1]).all(axis=3)
    assert (indices[1:] == indices[:-1])[still].all()
    assert (indices[1:] != indices[:-1])[~still].mean() > 0.3


def test_only_changes_are_stored_and_the_iqz_is_the_smaller():
    result = imgquant.quantize(save_clip("in.png", clip()), 64)
    one = imgquant.quantize("in.png", 64, frame=0)
    assert all(len(result.encode(kind)) < 2.5 * len(one.encode(kind)) for kind in ("png", "gif"))
    assert len(result.encode("iqz")) < len(result.encode("png"))
    assert plain_decoder.decode_frames(result.encode("iqz")) == (
        result.indices.tolist(),
        3,
        DURATIONS,
    )


def test_rounded_durations_do_not_drift():
    frames = [photo(8, 8, n) for n in range(30)]
    imgquant.quantize(save_clip("in.png", frames, duration=1000 / 30)).save("out.gif")
    assert sum(played("out.gif")[1]) == 1000


def test_a_gif_is_cleared_as_browsers_clear_it():
    first, second = (Image.new("RGB", (8, 8), "red") for _ in range(2))
    second.putpixel((0, 0), (0, 0, 255))
    data = bytearray(
        write("a.gif", first, save_all=True, append_images=[second], duration=50).read_bytes()
    )
    data[data.index(b"!\xf9\4") + 3] = 2 << 2  # the first frame is to be erased
    Path("a.gif").write_bytes(data)
    result = imgquant.quantize("a.gif")
    assert (rgba(result)[1, 0, 0].tolist(), rgba(result)[1, 4, 4, 3], result.loop) == (
        [0, 0, 255, 255],
        0,
        1,
    )


def test_a_quality_floor_holds_for_the_worst_frame():
    cup = rgba(SAMPLES / "coffee.png")[:240, :256]
    frames = [cup // 2 | np.uint8([0, 0, 0, 255])] * 5 + [cup]
    result = imgquant.quantize(
        save_clip("in.png", [np.roll(each, n, 1) for n, each in enumerate(frames)], duration=50),
        quality=60,
    )
    assert (
        60
        <= result.quality
        <= score(np.roll(cup, 5, 1), imgquant.quantize(result, 256, frame=5)) + 0.01
    )


def test_pages_go_to_a_tiff_and_may_differ_in_size(cli):
    save_clip("a.tif", [photo(20, 30), photo(9, 40, 1)])
    (record,) = cli("compress", "a.tif", "--json").records
    assert (listing(), record["frames"]) == (["a-k16.iqz", "a-k16.tif", "a.tif"], 2)
    with tifffile.TiffFile("a-k16.tif") as file:
        pages = [page.asarray() for page in file.pages]
    assert all(map(np.array_equal, pages, imgquant.load("a-k16.iqz").frames, strict=True))
    assert cli("decompress", "a-k16.iqz", "--json").records[0]["status"] == "unchanged"
    assert "2 pages" in cli("info", "a-k16.iqz").stdout
    assert (
        "different sizes, as TIFF can" in cli("compress", "a.tif", "-o", "b.gif", status=1).stderr
    )
    save_clip("c.png", clip())
    assert "choose one with --frame" in cli("compress", "c.png", "-o", "c.bmp", status=1).stderr


def test_animations_are_recognized_and_replaced_in_place(cli):
    save_clip("a.png", clip())
    for _ in range(2):
        result = cli("compress", ".", "--format", "png,gif,webp,tiff")
    assert "4 earlier outputs" in result.stderr
    for status in "written", "unchanged":
        assert (
            cli("compress", "a.png", "--in-place", "--min-psnr", 22, "--json").records[0]["status"]
            == status
        )
    assert played("a.png")[1] == DURATIONS


def test_pillow_saves_all_frames():
    imgquant.register_pillow()
    with Image.open(save_clip("in.png", clip())) as image:
        image.save("a.iqz", save_all=True, k=9)
    result = imgquant.load("a.iqz")
    assert (result.colors, list(result.durations), result.loop) == (9, DURATIONS, 3)


def test_limits_count_all_frames(cli):
    save_clip("a.png", clip())
    assert "5 frames is over" in cli("compress", "a.png", "--max-pixels", 9999, status=1).stderr
    cli("compress", "a.png", "--max-pixels", 9999, "--frame", 2)
    dot = b",\0\0\0\0\1\0\1\0\0\2\2\x44\1\0"
    Path("b.gif").write_bytes(b"GIF89a\1\0\1\0\x80\0\0" + bytes(6) + dot * 2_000_000 + b";")
    assert "more than 20,000 frames" in cli("compress", "b.gif", status=1).stderr


@pytest.mark.parametrize("dither", [None, "auto"])
def test_memory_beyond_the_indices_does_not_grow_with_the_frames(dither, monkeypatch):
    monkeypatch.setattr("imgquant.formats.images.frames.HELD_PIXELS", 0)
    monkeypatch.setattr("imgquant.quantization.dithering.animation.STACK_PIXELS", 1 << 17)
    monkeypatch.setattr("imgquant.quantization.subsample.HELD_TILES", 100)
    peaks = []
    for count in 30, 120:
        frames = [np.roll(photo() // 16 * 16, n, 1) for n in range(count)]
        save_clip("in.png", frames, duration=40, compress_level=1)
        tracemalloc.start()
        indices = imgquant.quantize("in.png", dither=dither).indices
        peaks.append(tracemalloc.get_traced_memory()[1] - indices.size)
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 3e6


def test_a_tiff_whose_page_links_to_itself_has_one_page():
    data = bytearray(write("a.tif", photo()).read_bytes())
    first = int.from_bytes(data[4:8], "little")
    link = first + 2 + 12 * int.from_bytes(data[first : first + 2], "little")
    data[link : link + 4] = data[4:8]
    Path("a.tif").write_bytes(data)
    assert imgquant.quantize("a.tif").indices.shape == (96, 128)


def test_a_tiffs_bands_count_toward_the_limit():
    tifffile.imwrite("a.tif", np.zeros((10, 10, 9), np.uint16), planarconfig="contig")
    assert imgquant.segment("a.tif", max_pixels=300).means.shape == (1, 9)
    with pytest.raises(imgquant.TooLargeError):
        imgquant.segment("a.tif", max_pixels=299)


def flashing(name, durations):
    frames = [Image.new("RGB", (8, 8), (4 * n, 0, 0)) for n in range(len(durations))]
    frames[0].save(name, save_all=True, append_images=frames[1:], duration=durations, lossless=True)
    return name


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.webp"])
def test_the_shortest_frames_last_as_long_as_in_a_browser(name):
    assert imgquant.quantize(flashing(name, [0, 10, 20])).durations == (100, 100, 20)


@pytest.mark.parametrize("durations", [[17, 16, 17] * 20, [11, 2000, 11, 11, 11], [11, 11]])
def test_frames_too_short_for_a_gif_are_dropped(cli, durations):
    run = "compress", flashing("a.webp", durations), "-k", 64, "-o", "a.gif", "--json"
    (record,) = cli(*run).records
    written, source = imgquant.quantize("a.gif", 64), imgquant.quantize("a.webp", 64)
    assert record["durations"] == list(written.durations or [20])
    assert min(record["durations"]) >= 20
    assert sum(record["durations"]) == round(sum(durations), -1)
    last, longest = source.frames[-1], source.frames[np.argmax(durations)]
    assert np.array_equal(written.palette[written.frames[-1]], source.palette[last])
    if max(durations) > 100:
        shown = written.frames[np.argmax(written.durations)]
        assert np.array_equal(written.palette[shown], source.palette[longest])


def solid_frames(*colors):
    return [np.full((16, 16, 3), color, np.uint8) for color in colors]


def test_a_lossless_clip_meets_a_quality_of_100():
    frames = solid_frames((107, 222, 246), (73, 29, 154))
    assert imgquant.quantize(frames, durations=40, quality=100).quality == 100


@pytest.mark.parametrize(
    ("durations", "expected"), [([1000, 1000, 40], [1000, 940, 100]), ([1000, 90, 20], [1000, 110])]
)
def test_a_lower_rate_keeps_the_picture_on_which_an_animation_stops(durations, expected):
    path = save_clip("in.png", solid_frames(0, 99, 255), duration=durations, loop=1)
    result = imgquant.quantize(path, fps=10)
    assert (list(result.durations), rgba(result)[-1].min()) == (expected, 255)


def test_a_gif_as_a_palette_has_the_black_of_a_later_frame():
    first, *others = (Image.new("P", (4, 4), index) for index in range(3))
    for frame in first, *others:
        frame.putpalette([255, 0, 0, 255, 255, 255, 0, 0, 0])
    write("p.gif", first, save_all=True, append_images=others, optimize=False)
    palette = imgquant.quantize(photo(), palette="p.gif").palette
    assert palette.tolist() == [[255, 0, 0], [255, 255, 255], [0, 0, 0]]


def test_the_colors_of_many_frames_are_counted_exactly(monkeypatch):
    monkeypatch.setattr("imgquant.pixels.histogram.LARGE_PIXELS", 1000)
    frames = pack(np.concatenate([clip(), clip(clear=True)]))
    colors = FrameColors(len(frames))
    for frame in frames:
        colors.add(frame)
    assert np.array_equal(colors.total(), np.unique(frames, return_counts=True))


@pytest.mark.parametrize("seed", range(4))
def test_a_quality_floor_holds_though_the_worst_frame_changes_with_the_palette(seed, monkeypatch):
    monkeypatch.setattr("imgquant.quantization.targets.look.SCREENED_FRAMES", 1)
    frames = [photo(32, 48, 10 * seed + n) // 3 + np.uint8(80) for n in range(8)]
    result = imgquant.quantize(frames, durations=40, quality=50, dither="none")
    shown = (imgquant.quantize(result, 256, frame=n) for n in range(8))
    worst = min(map(score, frames, shown, strict=True))
    assert 50 <= worst == pytest.approx(result.quality, abs=0.01)
