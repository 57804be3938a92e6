"""Timing whole processes in turn, and the arithmetic of the reports."""

import io
import os
import statistics
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

BIN = Path(sys.executable).parent
IMGQUANT, PNGQUANT = BIN / "imgquant", BIN / "pngquant"
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
}
# A child's peak memory starts at its parent's, so a small process stands between.
STOPWATCH = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))
sys.exit(status != 0)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def run(*command: object) -> Cost:
    """The wall time and peak memory of a command."""
    launch = [sys.executable, "-S", "-c", STOPWATCH, *map(str, command)]
    done = subprocess.run(launch, env=ENVIRONMENT, check=True, stdout=subprocess.PIPE, text=True)
    return Cost(*map(float, done.stdout.split()[-2:]))


def race(commands: dict[str, list[object]], rounds: int) -> dict[str, list[Cost]]:
    """Run the commands in turn, round after round, so that noise hits them alike."""
    costs: dict[str, list[Cost]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            costs[name].append(run(*command))
    return costs


def median(costs: list[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def speedup(ours: list[Cost], theirs: list[Cost]) -> float:
    """The median of the paired ratios."""
    return statistics.median(b.seconds / a.seconds for a, b in zip(ours, theirs, strict=True))


def summarize(title: str, rows: list[dict[str, float]]) -> None:
    """Print each ratio's geometric mean and range over the images."""
    print(f"\n{title}: geometric mean (least, greatest) of {len(rows)}")
    for name in dict.fromkeys(name for row in rows for name in row):
        values = [row[name] for row in rows if name in row]
        print(
            f"  {name:44} {statistics.geometric_mean(values):7.3f}",
            f"({min(values):.3f}, {max(values):.3f})",
        )
    print(flush=True)


def error_ratio(ours: float, theirs: float) -> float:
    return (ours + 1e-3) / (theirs + 1e-3)  # defined where both are lossless


def as_png(path: Path, scratch: Path) -> Path:
    """The image as a PNG, which is all that pngquant reads."""
    if path.suffix.lower() != ".png":
        with Image.open(path) as image:
            upright = ImageOps.exif_transpose(image).convert("RGB")
        upright.save(path := scratch / f"{path.stem}.png", icc_profile=None)
    return path


def composite(path: Path | io.BytesIO, backdrop: int = 255) -> np.ndarray:
    """The picture's RGB over a gray level."""
    with Image.open(path) as image:
        rgba = np.asarray(image.convert("RGBA"), np.float32)
    return backdrop + (rgba[..., :3] - backdrop) * (rgba[..., 3:] / 255)


def mse(original: Path, result: Path, backdrop: int = 255) -> float:
    gaps = composite(original, backdrop) - composite(result, backdrop)
    return float(np.square(gaps).mean(dtype=np.float64))


def compress(source: Path, k: int, *outputs: Path, options: str = "") -> list[object]:
    named = [part for output in outputs for part in ("-o", output)]
    return [IMGQUANT, "compress", source, "-k", k, "-qf", *named, *options.split()]


def pngquant(source: Path, k: int, output: Path, options: str = "--nofs") -> list[object]:
    return [PNGQUANT, *options.split(), "-f", "-o", output, k, source]
