"""The recipe for a site, beside pngquant and oxipng."""

import shutil
import statistics
import sys
from argparse import Namespace
from pathlib import Path

from benchmarks import measure
from benchmarks.look import score
from benchmarks.measure import median, race, speedup

PEERS = Path(__file__).with_name("site_peers.py")


def site(files: list[Path], settings: Namespace) -> None:
    """--in-place --quality 80 beside pngquant --quality 65-80 and then oxipng, on two cores"""
    originals, ours, theirs = (settings.scratch / name for name in ("in", "ours", "theirs"))
    originals.mkdir()
    names = [f"{number}.png" for number in range(len(files))]
    for file, name in zip(files, names, strict=True):
        shutil.copyfile(file, originals / name)

    def on_a_copy(folder: Path, *command: object) -> list[object]:
        script = 'rm -rf "$2"; cp -r "$1" "$2"; shift 2; exec "$@"'
        return ["sh", "-c", script, "sh", originals, folder, *command, folder]

    recipe = ["compress", "--in-place", "--quality", 80, "-q", "-j", 2]
    commands = {
        "theirs": on_a_copy(theirs, sys.executable, PEERS, measure.PNGQUANT),
        "ours": on_a_copy(ours, measure.IMGQUANT, *recipe),
    }
    costs = race(commands, settings.repeat)
    slowdown = speedup(costs["theirs"], costs["ours"])
    print(f"time: {median(costs['ours']).seconds:.1f} s, {slowdown:.2f} of the peers'")
    sizes = [[(folder / name).stat().st_size for name in names] for folder in (ours, theirs)]
    shares = [mine / other for mine, other in zip(*sizes, strict=True)]
    total = sum(sizes[0]) / sum(sizes[1])
    print(f"bytes / the peers': mean {statistics.mean(shares):.3f}, total {total:.3f}", flush=True)
    for folder in ours, theirs:
        scores = [score(originals / name, folder / name) for name in names]
        print(f"{folder.name}: mean score {statistics.mean(scores):.1f}, worst {min(scores):.1f}")
