"""Videos, frame rates, ranges of frames, and stills that are joined into an animation."""

import io
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import encode_video, listing, photo, rgba, write
from PIL import Image

import imgquant
from imgquant import progress
from imgquant.cli import progress as shown_progress
from imgquant.formats.images.frame_rate import limit_rate

KINDS = {
    "mp4": ("mp4", "libx264"),
    "mov": ("mov", "libx264"),
    "mkv": ("matroska", "libx264"),
    "webm": ("webm", "libvpx"),
    "y4m": ("yuv4mpegpipe", "rawvideo"),
}


def counting(count, height=24, width=32):
    """Frames whose gray level tells their number."""
    return [np.full((height, width, 3), 20 + 4 * n, np.uint8) for n in range(count)]


def numbers(result):
    return [round((int(frame[0, 0, 0]) - 20) / 4) for frame in rgba(result)]


@pytest.mark.parametrize("kind", KINDS)
def test_a_video_becomes_a_gif_that_loops(cli, kind):
    Path(f"a.{kind}").write_bytes(data := encode_video(counting(10), *KINDS[kind]))
    cli("compress", f"a.{kind}")
    assert listing() == ["a-k16.gif", f"a.{kind}"]
    result = imgquant.quantize("a-k16.gif")
    assert (result.durations, result.loop) == ((40,) * 10, 0)
    assert numbers(result) == pytest.approx(range(10), abs=1 if kind == "webm" else 0)  # VP8 loses.
    cli("compress", "-", "-o", "piped.gif", stdin=data)
    assert Path("piped.gif").read_bytes() == Path("a-k16.gif").read_bytes()


@pytest.mark.parametrize(("rate", "counts"), [(12, ["12"]), (60, ["12", "8"])])
def test_the_summary_counts_the_frames_again_only_if_the_gif_has_fewer(cli, rate, counts):
    Path("a.mp4").write_bytes(encode_video(counting(12), rate=rate))
    line = cli("compress", "a.mp4", "--fps", rate).stdout
    assert re.findall(r"(\d+) frames", line) == counts


def test_a_video_is_an_input_only_when_it_is_named(cli, photo_png):
    for name in "a.mp4", "b.unknown":
        Path(name).write_bytes(encode_video(counting(2)))
    assert len(cli("compress", ".", "--json").records) == 1


@pytest.mark.parametrize(("rate", "fps", "count"), [(50, None, 25), (50, 50, 50), (25, 12, 24)])
def test_the_rate_is_limited_and_the_length_stays(rate, fps, count):
    result = imgquant.quantize(encode_video(counting(50), rate=rate), 64, fps=fps)
    assert (result.frame_count, sum(result.durations)) == (count, pytest.approx(50_000 / rate))


def test_a_variable_rate_keeps_its_pauses():
    times = [0, 100, 110, 120, 1500, 1600]
    result = imgquant.quantize(encode_video(counting(6), "matroska", times=times))
    assert numbers(result) == [0, 1, 3, 4, 5]
    assert result.durations[:4] == pytest.approx((100, 40, 1360, 100))


@pytest.mark.parametrize("seed", range(20))
def test_any_timing_is_limited_without_drift(seed):
    rng = np.random.default_rng(seed)
    durations, fps = rng.choice([5, 17, 33, 40, 400], rng.integers(1, 60)), rng.uniform(1, 60)
    kept, shown = zip(*limit_rate(enumerate(durations), fps), strict=True)
    assert sum(shown) == pytest.approx(durations.sum())
    assert all(each >= 1000 / fps - 1e-6 for each in shown[:-1])
    for number, start in zip(kept, np.cumsum([0, *shown]), strict=False):  # Each is on time.
        assert durations[:number].sum() - 1e-6 <= start <= durations[: number + 1].sum()


@pytest.mark.parametrize("matrix", [1, 6], ids=["709", "601"])
@pytest.mark.parametrize("color_range", [1, 2], ids=["limited", "full"])
def test_the_matrix_and_the_range_are_followed(matrix, color_range):
    frame = (
        np.uint8([[(220, 30, 40), (20, 200, 60), (8, 8, 8), (250,) * 3]])
        .repeat(16, 0)
        .repeat(16, 1)
    )
    data = encode_video([frame] * 2, colorspace=matrix, color_range=color_range)
    shown = rgba(imgquant.quantize(data, 256))[0, 8, 8::16, :3]
    assert np.abs(shown - frame[8, 8::16].astype(int)).max() <= 3


def test_hdr_is_tone_mapped():
    plain, hdr = (
        rgba(imgquant.quantize(encode_video([photo(16, 16)] * 2, **tags), 256))[..., :3]
        for tags in ({}, {"color_trc": 18, "color_primaries": 9})
    )
    assert np.ptp(hdr, axis=3).mean() > 1.1 * np.ptp(plain, axis=3).mean()


@pytest.mark.parametrize("turns", [1, 2, 3])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_turned_video_comes_out_upright(turns, mirrored):
    frame = np.dstack([photo(24, 48)[..., 0]] * 3)
    data = encode_video([frame] * 2, rotation=(90 * turns, mirrored))
    upright = np.rot90(frame, turns)[:, :: -1 if mirrored else 1]
    assert np.abs(rgba(imgquant.quantize(data, 256))[0, ..., :3] - upright.astype(int)).max() <= 3
    assert imgquant.quantize(data, resize="12x").width == 12


def test_a_range_and_a_single_side(cli):
    Path("a.mp4").write_bytes(encode_video(counting(20)))
    cli("compress", "a.mp4", "--frame", "5:9", "--resize", "x12", "-o", "a.gif")
    result = imgquant.quantize("a.gif")
    assert (numbers(result), result.width, result.height) == ([5, 6, 7, 8], 16, 12)
    for frame, expected in ("2:", [7, 8]), (":2", [5, 6]), (slice(1, 99), [6, 7, 8]):
        assert numbers(imgquant.quantize("a.gif", frame=frame)) == expected
    assert "no frames from --frame 30" in cli("compress", "a.mp4", "--frame", 30, status=1).stderr
    for wrong in "--frame 4:4", "--frame a:b", "--resize x", "--resize 9x --fit pad":
        cli("compress", "a.mp4", *wrong.split(), status=2)


def test_the_limits_apply_to_what_is_kept():
    data = encode_video(counting(50, 48, 64))
    assert imgquant.quantize(data, fps=5, resize="16x", max_pixels=10 * 16 * 12).frame_count == 10
    with pytest.raises(imgquant.TooLargeError):
        imgquant.quantize(data, fps=6, resize="16x", max_pixels=10 * 16 * 12)


@pytest.mark.parametrize(("options", "status"), [("--max-pixels 50000", 1), ("--frame :5", 0)])
@pytest.mark.parametrize(
    "work", ["compress - -o a.gif", "palette -", "compress - -o a.gif --shared-palette"]
)
@pytest.mark.slow
def test_an_endless_stream_is_cut_off(work, options, status):
    script = (
        "import os\nos.write(1, b'YUV4MPEG2 W16 H16 F25:1 Cmono\\n')\n"
        "while True: os.write(1, b'FRAME\\n' + bytes(256))"
    )
    command = [sys.executable, "-m", "imgquant", *work.split(), *options.split()]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as writer:
        done = subprocess.run(command, stdin=writer.stdout, capture_output=True, timeout=60)
        writer.kill()
    assert (done.returncode, b"over the limit" in done.stderr) == (status, bool(status))


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/fd")
def test_a_video_through_a_pipe_with_no_telling_name_becomes_a_gif(cli):
    reader, writer = os.pipe()
    os.write(writer, b"YUV4MPEG2 W4 H4 F25:1 Cmono\n" + (b"FRAME\n" + bytes(16)) * 3)
    os.close(writer)
    assert cli("compress", f"/dev/fd/{reader}", "-o", "-").stdout_bytes.startswith(b"GIF89a")
    os.close(reader)


def test_a_playlist_is_not_followed(cli):
    Path("real.mp4").write_bytes(encode_video(counting(2)))
    Path("list.mp4").write_text("ffconcat version 1.0\nfile real.mp4\n")
    assert "not an image that we read" in cli("compress", "list.mp4", status=1).stderr


@pytest.mark.parametrize("kind", ["mp4", "mkv", "y4m"])
def test_a_video_that_is_cut_short_is_refused(cli, kind):
    frames = [photo(32, 32, seed) for seed in range(25)]
    Path("a").write_bytes(cut := encode_video(frames, *KINDS[kind])[:15_000])
    assert "a: it is a damaged" in cli("compress", "a", status=1).stderr
    assert "it is a damaged" in cli("compress", "-", "-o", "a.gif", stdin=cut, status=1).stderr


def test_a_table_of_absurd_size_is_damage():
    data = bytearray(encode_video(counting(2)))
    count = data.index(b"stts") + 8
    data[count : count + 4] = 0x1F000000.to_bytes(4)
    with pytest.raises(imgquant.InputError, match="damaged"):
        imgquant.quantize(bytes(data))


def test_a_transparent_webm_stays_so():
    frame = np.zeros((32, 32, 4), np.uint8)
    frame[:, 16:] = 200, 30, 30, 255
    video = encode_video([frame] * 2, "webm", "libvpx-vp9", pix_fmt="yuva420p")
    shown = rgba(imgquant.quantize(video))
    assert (shown[..., :12, 3].max() < 5, shown[..., 20:, 3].min() > 250) == (True, True)


def test_on_or_off_alpha_stays_so_when_a_video_is_resized(cli):
    frame = np.zeros((32, 32, 4), np.uint8)
    frame[5:20, 7:23] = 200, 30, 30, 255
    Path("a.mov").write_bytes(encode_video([frame] * 2, "mov", "png", pix_fmt="rgba"))
    cli("compress", "a.mov", "--resize", "13x", "-o", "a.gif")
    shown = rgba("a.gif")
    assert (shown.shape[:2], np.unique(shown[..., 3]).tolist()) == ((13, 13), [0, 255])


def test_deep_video_is_segmented_on_its_stored_values():
    frame = np.tile(np.array([100, 120, 3000, 3000], np.uint16), (16, 4))
    video = encode_video([frame] * 2, "matroska", "ffv1", pix_fmt="gray16le", color_range=2)
    assert imgquant.segment(video, 3).means.tolist() == [100, 120, 3000]


def test_the_gif_of_a_video_is_no_input_of_a_later_run(cli, photo_png):
    Path("a.mp4").write_bytes(encode_video(counting(2)))
    cli("compress", "a.mp4")
    assert len(cli("compress", ".", "--json").records) == 1


def test_a_still_without_a_number_comes_first(cli):
    for name, frame in zip(["shot.png", "shot2.png", "shot10.png"], counting(3), strict=True):
        write(name, frame)
    cli("compress", ".", "--fps", "1", "-o", "all.gif")
    assert numbers(imgquant.quantize("all.gif")) == [0, 1, 2]
    arguments = ["shot.png", "shot2.png", "--fps", "1", "--plot", "-o", "b.png", "-o", "b-plot.png"]
    assert "would also be written for its other" in cli("compress", *arguments, status=1).stderr


@pytest.mark.parametrize(("kind", "longest"), [("gif", 655_350), ("webp", 2**24 - 1)])
def test_a_frame_lasts_at_most_as_long_as_the_format_can_say(kind, longest):
    data = imgquant.quantize(counting(2), durations=7e7).encode(kind)
    assert imgquant.quantize(data).durations == (longest, longest)


def test_the_missing_extra_is_named(monkeypatch):
    data = encode_video(counting(2))
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(imgquant.MissingExtraError, match=r"imgquant\[video\]"):
        imgquant.quantize(data)


@pytest.mark.parametrize("kind", ["png", "jpeg", "bmp", "ppm", "webp", "gif"])
def test_pictures_piped_one_after_another_are_refused_with_the_way_out(cli, kind):
    one = write(f"a.{kind}", photo(9, 9)).read_bytes()
    assert "yuv4mpegpipe" in cli("compress", "-", "-o", "b.gif", stdin=one * 3, status=1).stderr
    cli("compress", "-", "-o", "b.gif", stdin=one)


def test_fps_thins_an_animation_and_times_pages():
    first, *others = map(Image.fromarray, counting(12))
    write("a.png", first, save_all=True, append_images=others, duration=50, loop=2)
    result = imgquant.quantize("a.png", fps=5)
    assert (numbers(result), result.durations, result.loop) == ([0, 4, 11], (200,) * 3, 2)
    write("a.tif", first, save_all=True, append_images=others)
    assert imgquant.quantize("a.tif", fps=5).durations == (200,) * 12


@pytest.mark.parametrize("named", [False, True])
def test_stills_are_joined_in_natural_order(cli, named):
    for number, frame in enumerate(counting(12)):
        write(f"shots/shot{number}.png", frame)
    inputs = sorted(Path("shots").iterdir()) if named else ["shots"]
    for status in "written", "unchanged":  # The second run does not take its output for a frame.
        (record,) = cli("compress", *inputs, "--fps", 5, "-o", "shots/all.gif", "--json").records
        assert record["status"] == status
    result = imgquant.quantize("shots/all.gif")
    assert (numbers(result), result.durations, result.loop) == (list(range(12)), (200,) * 12, 0)


def test_stills_that_cannot_be_joined_are_named(cli):
    write("a1.png", photo(20, 30)), write("a2.png", photo(30, 20))
    joining = "compress", "a1.png", "a2.png", "--fps", 2, "-f", "-o"
    assert "a2.png: it is 20x30" in cli(*joining, "b.gif", status=1).stderr
    cli(*joining, "b.gif", "--resize", "30x30", "--fit", "pad")
    assert "would replace the input" in cli(*joining, "a2.png", status=1).stderr
    assert "--fps" in cli("compress", "a1.png", "a2.png", "-o", "b.gif", status=2).stderr


def test_python_takes_frames_with_their_durations():
    first, second, third = counting(3)
    frames = [first, Image.fromarray(second), write("third.png", third)]
    result = imgquant.quantize(frames, durations=[50, 100, 700])
    assert (numbers(result), result.durations) == ([0, 1, 2], (50, 100, 700))
    assert imgquant.quantize(frames, fps=50).durations == (20,) * 3
    assert imgquant.quantize(np.array(counting(3)), durations=30).durations == (30,) * 3
    with pytest.raises(imgquant.OptionError, match="3 frames, and 2 `durations`"):
        imgquant.quantize(frames, durations=[50, 100])


def test_long_work_shows_its_progress_on_a_terminal(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    def work():
        for _ in progress.tracked([0], "frame", 7):
            while "frame 1 of 7" not in sys.stderr.getvalue():
                time.sleep(0.005)
        yield "done"

    monkeypatch.setattr(sys, "stderr", Terminal())
    monkeypatch.setattr(shown_progress, "QUIET_SECONDS", 0.01)
    assert list(shown_progress.with_progress(work(), 1)) == ["done"]
    assert sys.stderr.getvalue().split("\r")[-2].isspace()
