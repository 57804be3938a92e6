"""The manual's examples run, and print what it shows. Blocks marked `bash` are not run."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import ROOT, SAMPLES

from imgquant.cli.main import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|console|python)\n(.*?)^```", re.M | re.S)


def shell(script):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script], env=os.environ | {"PATH": path},
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
    )  # fmt: skip
    assert done.returncode == 0, done.stdout
    return done.stdout


def wording(text):
    """Sizes vary a little with the libraries' versions."""
    return re.sub(r"\d[\d,.]*", "0", text).split()


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples(page):
    shutil.copytree(
        SAMPLES, "sample_images", ignore=shutil.ignore_patterns("*-k*", "*-seg*", "*-fit*")
    )
    names = {}
    for kind, text in BLOCK.findall(page.read_text("utf-8")):
        if kind == "python":
            exec(text, names)
        elif kind == "console":
            commands = "".join(re.findall(r"^\$ (.*\n)", text, re.M))
            assert wording(shell(commands)) == wording(re.sub(r"^\$ .*\n", "", text, flags=re.M))
        elif "jq " not in text or shutil.which("jq"):
            shell(text)


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_every_option_is_documented():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    for command in main.commands.values():
        for option in command.params[1:-1]:
            assert any(f"`{name}" in manual for name in option.opts), option.opts
