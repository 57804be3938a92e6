"""Perceptual quality."""

import statistics
from argparse import Namespace
from pathlib import Path

from PIL import Image

from benchmarks import measure
from benchmarks.measure import as_png, race, speedup

SCORED_PIXELS = 4_000_000  # the scorer needs gigabytes beyond this


def score(original: Path, result: Path) -> float:
    """SSIMULACRA 2, or NaN for a large image."""
    from ssimulacra2 import compute_ssimulacra2

    with Image.open(original) as image:
        if image.width * image.height > SCORED_PIXELS:
            return float("nan")
    return float(compute_ssimulacra2(str(original), str(result)))


def look(files: list[Path], settings: Namespace) -> None:
    """SSIMULACRA 2, PNG bytes and speed with Oklab and dithering, beside pngquant's defaults"""
    sources = [as_png(file, settings.scratch) for file in files]
    outputs = {name: settings.scratch / f"{name}.png" for name in ("pngquant", "fs", "auto")}
    for k in settings.ks:
        rows: dict[str, list[tuple[float, float, float]]] = {name: [] for name in outputs}
        for source in sources:
            commands = {
                name: measure.compress(source, k, out, options=f"--space oklab --dither {name}")
                for name, out in outputs.items()
            }
            commands["pngquant"] = measure.pngquant(source, k, outputs["pngquant"], options="")
            costs = race(commands, settings.repeat)
            for name, out in outputs.items():
                size = out.stat().st_size / outputs["pngquant"].stat().st_size
                rows[name].append(
                    (score(source, out), size, speedup(costs[name], costs["pngquant"]))
                )
        for name, measured in rows.items():
            scores, sizes, speeds = zip(*measured, strict=True)
            size, speed = map(statistics.geometric_mean, (sizes, speeds))
            print(
                f"K = {k:<3} {name:8} score {statistics.mean(scores):5.1f} ",
                f"bytes {size:.3f}  speed {speed:.2f}x",
                flush=True,
            )
