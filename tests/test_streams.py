"""Pipes as inputs, and standard streams that are closed or full."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import listing, photo, write

import imgquant
from imgquant import files

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs bash and /dev/full")


def bash(line, status=0):
    script = f'imgquant() {{ "{sys.executable}" -m imgquant "$@"; }}; {line}'
    done = subprocess.run(["bash", "-c", script], capture_output=True, timeout=60)
    assert (done.returncode, b"Traceback" in done.stderr) == (status, False), done.stderr
    return done


@pytest.mark.parametrize("line", [
    "imgquant compress <(cat photo.png) -o out.png",
    "imgquant compress <(cat photo.png) -o out.png --shared-palette --plot",
    "mkfifo out; (sleep 0.5; cat photo.png > out) & imgquant compress out --suffix ''",
    "imgquant compress photo.png -o out.png --palette <(imgquant compress photo.png -o -)",
    "cat photo.png | imgquant compress /dev/stdin -o out.png",
])  # fmt: skip
def test_a_pipe_is_read_once(photo_png, line):
    bash(line)
    assert Path("out.png").read_bytes() == imgquant.quantize(photo_png).encode("png")


def test_a_pipe_without_a_writer_or_a_name(cli, monkeypatch):
    os.mkfifo("a.png")
    monkeypatch.setattr(files, "WRITER_SECONDS", 0)
    assert "a.png: it is a pipe that nothing" in cli("compress", "a.png", status=1).stderr
    assert "add -o" in cli("compress", "/dev/fd/63", status=2).stderr


@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full", ">&-", "<&- >&- 2>&-"])
def test_a_batch_does_its_work_without_a_stream(redirection):
    for n in range(3):
        write(f"in/{n}.png", photo(9, 9, n))
    Path("in/0.png").write_text("no image")
    bash(f"imgquant compress in -d out --format png {redirection}", status=1)
    assert listing("out") == ["1-k16.png", "2-k16.png"]


def test_only_the_file_goes_to_standard_output(photo_png):
    expected = imgquant.quantize(photo_png).encode("png")
    assert bash("imgquant compress photo.png -o - 2>&-").stdout == expected


@pytest.mark.parametrize("options", ["-o -", "--json"])
def test_results_need_standard_output(photo_png, options):
    message = bash(f"imgquant compress photo.png {options} >&-", status=1).stderr
    assert message == b"imgquant: cannot write to standard output: it is closed\n"


def test_other_failures_are_not_blamed_on_it(photo_png):
    message = bash("mkdir gone; cd gone; rmdir ../gone; imgquant compress a.png", status=1).stderr
    assert (b"no such file" in message, b"standard output" in message) == (True, False)


def test_libtiff_says_nothing_itself():
    data = bytearray(write("a.tif", photo(), compression="tiff_lzw").read_bytes())
    data[200:900] = b"\xff" * 700
    Path("a.tif").write_bytes(data)
    (line,) = bash("imgquant compress a.tif", status=1).stderr.splitlines()
    assert line.startswith(b"imgquant: a.tif: it is a damaged")
