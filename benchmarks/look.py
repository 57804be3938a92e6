"""How pictures look, by three measures."""

import math
import shutil
import statistics
import subprocess
from argparse import Namespace
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import measure
from benchmarks.measure import as_png, composite, error_ratio, mse, summarize


def score(original: Path, result: Path) -> float:
    """SSIMULACRA 2 by the reference package, on the worse of a dark and a light page.

    A small picture is tiled first, since under 256 pixels a side the measure's weights fall on
    the wrong scales.
    """
    from ssimulacra2 import compute_ssimulacra2

    opaque = (composite(original, 0) == composite(original, 255)).all()
    scores = []
    for page in (26,) if opaque else (26, 230):
        pair = [result.with_name(f"{n}.bmp") for n in range(2)]
        for path, source in zip(pair, (original, result), strict=True):
            rgb = np.rint(composite(source, page)).astype(np.uint8)
            copies = [math.ceil(256 / side) for side in rgb.shape[:2]]
            Image.fromarray(np.tile(rgb, (*copies, 1))).save(path)
        scores.append(compute_ssimulacra2(*map(str, pair)))
    return float(min(scores))


def butteraugli(original: Path, result: Path) -> float:
    """Its 3-norm, from libjxl's developer tools; 1 if those are not installed."""
    if not shutil.which("butteraugli_main"):
        return 1.0
    pair = [result.with_name(f"{n}.ppm") for n in range(2)]
    for path, source in zip(pair, (original, result), strict=True):
        Image.fromarray(composite(source).astype(np.uint8)).save(path)
    command = ["butteraugli_main", *pair, "--pnorm", "3"]
    return float(subprocess.check_output(command, stderr=subprocess.DEVNULL).split()[-1]) + 1e-3


def flip(original: Path, result: Path) -> float:
    import flip_evaluator

    pair = (np.ascontiguousarray(composite(each) / 255) for each in (original, result))
    return float(flip_evaluator.evaluate(*pair, "LDR", applyMagma=False)[1]) + 1e-6


def print_lead(leads: list[float]) -> None:
    print(
        f"  points ahead: mean {statistics.mean(leads):.1f}, least {min(leads):.1f}\n", flush=True
    )


def look(files: list[Path], settings: Namespace) -> None:
    """--dither auto beside pngquant's defaults: SSIMULACRA 2, Butteraugli, FLIP, error and bytes"""
    ours, theirs = settings.scratch / "ours.png", settings.scratch / "theirs.png"
    for k in settings.ks:
        rows, leads = [], []
        for source in (as_png(file, settings.scratch) for file in files):
            measure.run(*measure.compress(source, k, ours, options="--dither auto"))
            measure.run(*measure.pngquant(source, k, theirs, options=""))
            leads.append(score(source, ours) - score(source, theirs))
            row = {
                each.__name__: each(source, ours) / each(source, theirs)
                for each in (butteraugli, flip)
            }
            row["squared error"] = error_ratio(mse(source, ours), mse(source, theirs))
            rows.append(row | {"bytes": ours.stat().st_size / theirs.stat().st_size})
        summarize(f"K = {k}, as a share of pngquant's", rows)
        print_lead(leads)
