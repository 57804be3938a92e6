"""Workers, signals and other machines, through the real program."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from helpers import listing, photo, rgba, write
from PIL import Image

from imgquant.cli.batch import workers

linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
PROGRAM = [sys.executable, "-m", "imgquant"]
SPAWNING = """
import multiprocessing
from imgquant.cli.main import run
multiprocessing.set_start_method("spawn")
run()
"""


@pytest.fixture
def folder():
    for n in range(6):
        write(f"in/{n}.png", photo(seed=n))
    return "in"


def contents(folder):
    return {name: Path(folder, name).read_bytes() for name in listing(folder)}


@contextlib.contextmanager
def busy_batch():
    """A batch that has reported its first input, and its workers' process numbers."""
    first = write("in/0.png", photo(300, 400))
    for n in range(1, 30):
        shutil.copy(first, f"in/{n}.png")
    command = [*PROGRAM, "compress", "in", "-d", "out", "-k", "256", "-j", "2", "--json"]
    # A shell's background job ignores SIGINT, and so would the child. A handler is not inherited.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0, process_group=0
    )
    signal.signal(signal.SIGINT, before)
    with process:
        process.stdout.readline()
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        assert len(children) == 2
        yield process, [int(child) for child in children]


def ended(pid):
    for _ in range(400):
        try:
            if Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z":
                return True
        except OSError:
            return True
        time.sleep(0.05)
    return False


@pytest.mark.parametrize("command", ["compress", "segment"])
def test_the_same_bytes_at_any_j_and_under_spawn(program, folder, command):
    program(command, folder, "-d", "one", "-j", 1)
    lines = program(command, folder, "-d", "three", "-j", 3, "--json").stdout.splitlines()
    assert [json.loads(line)["input"] for line in lines] == [
        os.path.join("in", f"{n}.png") for n in range(6)
    ]
    subprocess.run(
        [sys.executable, "-c", SPAWNING, command, folder, "-d", "spawn", "-j2", "-q"], check=True
    )
    assert contents("one") == contents("three") == contents("spawn")


@linux
def test_a_killed_worker_fails_alone():
    with busy_batch() as (process, children):
        for _ in range(1000):  # until it is caught at work
            if " R " in Path(f"/proc/{children[0]}/stat").read_text():
                break
            time.sleep(0.002)
        os.kill(children[0], signal.SIGKILL)
        out, err = process.communicate(timeout=120)
    statuses = [json.loads(line)["status"] for line in out.splitlines()]
    assert (process.returncode, statuses.count("failed"), statuses.count("written")) == (1, 1, 28)
    assert b"worker process was killed" in err
    assert len(listing("out")) == 2 * 29


@linux
@pytest.mark.parametrize(
    ("send", "number"),
    [("killpg", "SIGINT"), ("kill", "SIGTERM"), ("killpg", "SIGTERM"), ("kill", "SIGKILL")],
)
def test_signals_leave_no_partial_file_or_process(send, number):
    with busy_batch() as (process, children):
        getattr(os, send)(process.pid, getattr(signal, number))
        _, err = process.communicate(timeout=60)
    assert all(map(ended, children))
    assert b"Traceback" not in err
    assert all(rgba(path).shape == (300, 400, 4) for path in Path("out").glob("[0-9]*.png"))
    if number != "SIGKILL":
        assert process.returncode == 130
        assert all(name.endswith((".png", ".iqz")) for name in listing("out"))


@linux
def test_a_closed_pipe_ends_quietly():
    with busy_batch() as (process, children):
        process.stdout.close()
        assert process.stderr.read() == b""
    assert all(map(ended, children))


@linux
def test_a_full_disk_leaves_the_old_file_and_no_other(program, photo_png):
    import resource

    Path("photo-k16.png").write_text("old")
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))  # noqa: E731
    assert (
        b"cannot write photo-k16.png"
        in program("compress", photo_png, "-f", preexec_fn=limit, status=1).stderr
    )
    assert (listing(), Path("photo-k16.png").read_text()) == (["photo-k16.png", "photo.png"], "old")
    with open("/dev/full", "wb") as full:
        done = subprocess.run(
            [*PROGRAM, "compress", photo_png, "-o", "-"], stdout=full, stderr=subprocess.PIPE
        )
    assert (done.returncode, done.stderr.count(b"\n"), b"no space" in done.stderr) == (1, 1, True)


@linux
def test_the_progress_bar_is_for_terminals(program, folder):
    assert b"#" not in program("compress", folder).stderr
    ours, theirs = os.openpty()
    subprocess.run(
        [*PROGRAM, "compress", folder], stdout=subprocess.DEVNULL, stderr=theirs, check=True
    )
    shown = os.read(ours, 10_000)
    os.close(ours)
    os.close(theirs)
    assert b"] 3/6" in shown


def test_huge_images_take_turns(monkeypatch):
    running, most, lock = [], [], threading.Lock()

    class Inline:
        def __init__(self, method, allowance):
            pass

        def call(self, pixels, reserve):
            reserve(pixels)
            with lock:
                running.append(pixels)
                most.append(sum(running))
            time.sleep(0.02)
            running.remove(pixels)
            return pixels

        def retire(self):
            pass

    monkeypatch.setattr(workers, "_Worker", Inline)
    sizes = [workers.PIXEL_BUDGET // 2] * 12
    with workers.WorkerPool(16) as pool:
        assert [future.result() for future in list(map(pool.submit, sizes))] == sizes
    assert max(most) <= workers.PIXEL_BUDGET


def test_dask_runs_the_same_jobs(program, folder):
    script = (
        "from distributed import LocalCluster\n"
        "if __name__ == '__main__':\n"
        "    with LocalCluster(n_workers=2, threads_per_worker=1,"
        " host='127.0.0.1', dashboard_address=None) as c:\n"
        "        print(c.scheduler_address, flush=True); input()"
    )
    Path("elsewhere").mkdir()
    Path("in/bad.png").write_text("no image")
    settings = {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "text": True,
        "cwd": "elsewhere",
    }
    with subprocess.Popen([sys.executable, "-c", script], **settings) as cluster:
        try:
            address = cluster.stdout.readline().strip()
            run = program(
                "compress",
                folder,
                "--shared-palette",
                "-d",
                "far",
                "--scheduler",
                address,
                status=1,
            )
        finally:
            cluster.communicate("\n", timeout=60)
    assert b"bad.png: it is not an image" in run.stderr
    program("compress", folder, "--shared-palette", "-d", "near", status=1)
    assert contents("far") == contents("near")
    assert len(contents("far")) == 12


def test_a_workers_allowance_is_no_limit(program):
    for name in "a.gif", "b.gif":
        write(name, Image.new("P", (4000, 4000)), disposal=2)
    script = "from imgquant.cli.batch import workers; workers.PIXEL_BUDGET = 2_000_000" + SPAWNING
    subprocess.run([sys.executable, "-c", script, "palette", ".", "-j2", "-q"], check=True)


def test_a_scheduler_without_workers_is_reported(cli, photo_png):
    script = (
        "import sys, distributed; from imgquant.cli.batch import workers\n"
        "from imgquant.cli.main import run\n"
        "workers.CONNECT_SECONDS = 2\n"
        "with distributed.LocalCluster(n_workers=0, host='127.0.0.1',"
        " dashboard_address=None) as c:\n"
        "    sys.argv[1:] = ['compress', 'photo.png', '--scheduler', c.scheduler_address]; run()"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert (done.returncode, b"has had no workers" in done.stderr) == (1, True)
