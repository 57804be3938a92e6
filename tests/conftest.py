import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from click.testing import CliRunner
from helpers import photo, write

from imgquant.cli.main import main

# Without cached bytecode, each of the hundreds of subprocesses would compile the package anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def pytest_addoption(parser):
    parser.addoption("--all-cases", action="store_true", help="run every case of the slow tests")


def pytest_collection_modifyitems(config, items):
    """Leave out two in three cases of each slow test. The choice shifts, to cover every axis."""
    seen, left_out = Counter(), []
    for item in items:
        if item.get_closest_marker("slow") and not config.getoption("all_cases"):
            number = seen[item.function]
            seen[item.function] += 1
            if (number + number // 3) % 3:
                left_out.append(item)
    items[:] = [item for item in items if item not in left_out]
    config.hook.pytest_deselected(items=left_out)


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def corpus():
    if not (folder := os.environ.get("IMGQUANT_CORPUS")):
        pytest.skip("IMGQUANT_CORPUS is not set")
    return Path(folder)


@pytest.fixture
def photo_png():
    return write("photo.png", photo())


@pytest.fixture
def cli():
    """Run the command line in this process and check its exit status."""

    def invoke(*arguments, status=0, stdin=None):
        words = [str(each) for each in arguments]
        if not {"-j", "--scheduler", "-h", "--help", "--version"} & set(words):
            words += ["-j", "1"]  # forking is for a process of its own: see `program`
        result = CliRunner().invoke(main, words, input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        assert "unexpected" not in result.stderr
        if "--json" in words and "-" not in words:
            result.records = [json.loads(line) for line in result.stdout.splitlines()]
        return result

    return invoke


@pytest.fixture
def program():
    """Run the real program and check its exit status."""

    def run(*arguments, status=0, **settings):
        command = [sys.executable, "-m", "imgquant", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, timeout=120, **settings)
        assert done.returncode == status, done.stderr
        assert b"Traceback" not in done.stderr
        return done

    return run
