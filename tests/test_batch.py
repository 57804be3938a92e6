import os
import shutil
import stat
from pathlib import Path

import pytest
from helpers import listing, photo, write

import imgquant

posix = pytest.mark.skipif(os.name != "posix", reason="needs links and modes")


def statuses(result):
    return {record["input"]: record["status"] for record in result.records}


def test_the_summary_and_the_record(cli, photo_png):
    text = cli("compress", photo_png).stdout
    (record,) = cli("compress", photo_png, "--json").records
    assert (record["status"], record["input_bytes"]) == ("unchanged", photo_png.stat().st_size)
    assert f"16 colors, {record['psnr']:.2f} dB" in text
    for output, name in zip(record["outputs"], ["photo-k16.png", "photo-k16.iqz"], strict=True):
        size = Path(name).stat().st_size
        assert output == {"path": name, "bytes": size}
        assert f"{name} ({size:,} bytes, {1 - size / record['input_bytes']:.0%} smaller)" in text
    assert cli("compress", photo_png, "-q").output == ""


def test_a_messy_folder_is_mirrored(cli):
    for name in (
        "a.png",
        "sub/b.JPG",
        "sub/deep/c",
        ".hidden.png",
        ".git/d.png",
        "raw/e.png",
        "f.tmp.png",
        "lone-k8.png",
        "out/g.png",
    ):
        write(f"in/{name}", photo(9, 9), format="PNG")
    Path("in/notes.txt").write_text("BMW notes")
    Path("in/broken.png").write_text("not one")
    imgquant.quantize(photo(9, 9)).save("in/old.iqz")
    imgquant.quantize("in/a.png", 8).save("in/a-k8.png")
    arguments = (
        "compress",
        "in",
        "-d",
        "in/out",
        "--format",
        "png",
        "--exclude",
        "raw",
        "--exclude",
        "*.tmp.*",
        "--json",
    )
    first = cli(*arguments, status=1)
    assert list(statuses(first)) == [
        "in/a.png",
        "in/broken.png",
        "in/lone-k8.png",
        "in/sub/b.JPG",
        "in/sub/deep/c",
    ]
    assert listing("in/out") == [
        "a-k16.png",
        "g.png",
        "lone-k8-k16.png",
        "sub/b-k16.png",
        "sub/deep/c-k16.png",
    ]
    assert "5 inputs: 4 written, 1 failed; 1 earlier output passed over; total " in first.stderr
    assert "4 unchanged" in cli(*arguments, status=1).stderr


@pytest.mark.parametrize("command", [["compress"], ["segment", "--masks"]])
@pytest.mark.parametrize("inputs", [listing, lambda: ["."]])
def test_running_again_is_harmless(cli, photo_png, command, inputs):
    cli(*command, *inputs())
    before = listing()
    assert list(statuses(cli(*command, *inputs(), "--json")).values()) == ["unchanged"]
    assert listing() == before


def test_nothing_is_replaced_unasked_and_an_input_gets_all_outputs_or_none(cli, photo_png):
    Path("photo-k16.iqz").write_text("mine")
    assert "--force" in cli("compress", photo_png, status=1).stderr
    assert (listing(), Path("photo-k16.iqz").read_text()) == (
        ["photo-k16.iqz", "photo.png"],
        "mine",
    )
    cli("compress", photo_png, "-f")
    assert imgquant.load("photo-k16.iqz").colors == 16


def test_two_inputs_for_one_path_both_fail(cli, photo_png):
    write("photo.jpg", photo())
    write("other.png", photo())
    result = cli("compress", ".", "./other.png", "-f", "--json", status=1)
    assert statuses(result) == {
        "./other.png": "written",
        "./photo.jpg": "failed",
        "./photo.png": "failed",
    }


@posix
@pytest.mark.parametrize("arguments", [
    ["photo.png", "-o", "photo.png"],
    ["photo.png", "-o", "soft.png"],
    ["photo.png", "-o", "hard.png"],
    ["soft.png", "-o", "photo.png"],
    ["photo.png", "--suffix", "", "-d", "here"],
    ["photo.png", "photo.jpg", "--suffix", ""],
    ["photo.jpg", "--suffix", "", "--palette", "photo.png"],
    ["ph.png", "photo.png", "--suffix", "oto", "--format", "png", "--exclude", "none"],
])  # fmt: skip
def test_an_input_is_never_replaced(cli, arguments):
    before = write("photo.png", photo() // 128 * 255).read_bytes()
    write("photo.jpg", photo())
    write("ph.png", photo())
    os.symlink("photo.png", "soft.png")
    os.link("photo.png", "hard.png")
    os.symlink(".", "here")
    cli("compress", *arguments, "-f", status=1)
    assert Path("photo.png").read_bytes() == before


def test_skips_are_successes(cli):
    write("in/small.jpg", photo(), quality=5)
    write("in/large.png", photo())
    assert "larger than the input" in cli("compress", "in/small.jpg", "-k", 256, "--dry-run").stdout
    result = cli(
        "compress",
        "in",
        "-k",
        256,
        "-d",
        "out",
        "--format",
        "png",
        "--skip-if-larger",
        "--copy-skipped",
        "--json",
    )
    assert list(statuses(result).values()) == ["written", "skipped"]
    assert listing("out") == ["large-k256.png", "small.jpg"]
    assert Path("out/small.jpg").read_bytes() == Path("in/small.jpg").read_bytes()
    Path("out/large-k256.png").write_text("mine")
    result = cli(
        "compress", "in", "-k", 256, "-d", "out", "--format", "png", "--skip-existing", "--json"
    )
    assert list(statuses(result).values()) == ["skipped", "written"]


def test_a_dry_run_reports_and_writes_nothing(cli, photo_png):
    (dry,) = cli("compress", photo_png, "-d", "out", "--dry-run", "--json").records
    assert os.listdir() == ["photo.png"]
    assert (
        dry | {"status": "written"} == cli("compress", photo_png, "-d", "out", "--json").records[0]
    )


def test_streams(program, photo_png):
    packed = program("compress", "-", "-o", "-", "--format", "iqz", input=photo_png.read_bytes())
    assert b"16 colors" in packed.stderr
    unpacked = program("decompress", "-", "-o", "-", "-o", "copy.gif", "-q", input=packed.stdout)
    assert unpacked.stdout == imgquant.quantize(photo_png).encode("png")
    assert (
        b"standard input: it is empty"
        in program("segment", "-", "-o", "x.png", input=b"", status=1).stderr
    )


@posix
@pytest.mark.parametrize(
    "name", ["née 写真.png", "a\nb\x1b[31m.png", os.fsdecode(b"\xff.png"), "x" * 240 + ".png"]
)
def test_any_name_works_and_stays_text(cli, program, photo_png, name):
    shutil.copy(photo_png, name)
    text = program("compress", name).stdout
    assert (text.count(b"\n"), b"\x1b" in text) == (1, False)
    (record,) = cli("compress", name, "--json").records
    assert record["input"] == name
    assert Path(record["outputs"][0]["path"]).exists()


@posix
def test_new_files_follow_the_umask(program, photo_png):
    program("compress", photo_png, umask=0o027)
    assert stat.S_IMODE(Path("photo-k16.png").stat().st_mode) == 0o640


def test_unwritable_and_missing_paths_are_named(cli, photo_png):
    Path("folder.png").mkdir()
    for arguments, words in [
        (["gone.png"], "gone.png: cannot be read: no such file"),
        ([photo_png, "-o", "nowhere/a.png"], "cannot write nowhere/a.png"),
        ([photo_png, "-fo", "folder.png"], "not a regular file"),
        ([photo_png, "-d", photo_png], "cannot write"),
    ]:
        assert words in cli("compress", *arguments, status=1).stderr
    assert listing() == ["photo.png"]


def test_extensions_are_spelled_as_they_are_given(cli, photo_png):
    cli("compress", photo_png, "--format", "tif,apng")
    cli("compress", photo_png, "-o", "x.apng")
    assert listing() == ["photo-k16.apng", "photo-k16.tif", "photo.png", "x.apng"]


def test_a_bare_file_tells_its_depth(cli, photo_png):
    assert "2 bits per pixel" in cli("compress", photo_png, "-k", 3, "-o", "a.bin").stdout
    (record,) = cli("compress", photo_png, "-k", 5, "-o", "b.bin", "--json").records
    assert record["outputs"] == [{"path": "b.bin", "bytes": 96 * 64, "bits_per_pixel": 4}]
