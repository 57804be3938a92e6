"""`--min-psnr` and `--max-bytes`."""

import math
import statistics
from argparse import Namespace
from pathlib import Path

from benchmarks import measure
from benchmarks.look import score
from benchmarks.measure import as_png, mse, race, speedup, summarize


def targets(files: list[Path], settings: Namespace) -> None:
    """bytes at pngquant's own PSNR, and the use of a budget, at the first K"""
    k = settings.ks[0]
    theirs, png, iqz, fitted = (
        settings.scratch / name for name in ("t.png", "o.png", "o.iqz", "f.png")
    )
    rows, scores = [], []
    for source in (as_png(file, settings.scratch) for file in files):
        measure.run(*measure.pngquant(source, k, theirs))
        psnr, size = 10 * math.log10(255**2 / mse(source, theirs)), theirs.stat().st_size
        budget = size // 2
        commands = {
            "plain": measure.compress(source, k, png, iqz),
            "bytes": measure.compress(source, 256, fitted, iqz, options=f"--max-bytes {budget}"),
            "psnr": measure.compress(source, k, png, iqz, options=f"--min-psnr {psnr}"),
        }
        costs = race(commands, settings.repeat)
        rows.append({
            ".iqz / pngquant's PNG": iqz.stat().st_size / size,
            "PNG / pngquant's PNG": png.stat().st_size / size,
            "MSE / pngquant's": mse(source, png) / mse(source, theirs),
            "share of the budget used": fitted.stat().st_size / budget,
            "--min-psnr: time / plain": speedup(costs["plain"], costs["psnr"]),
            "--max-bytes: time / plain": speedup(costs["plain"], costs["bytes"]),
        })  # fmt: skip
        scores.append((score(source, png), score(source, theirs)))
    summarize(f"K = {k}", rows)
    ours, pngquant = map(statistics.mean, zip(*scores, strict=True))
    print(f"mean SSIMULACRA 2: {ours:.1f}, and pngquant's {pngquant:.1f}")
