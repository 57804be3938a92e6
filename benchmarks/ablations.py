"""What each mechanism gains: runs with one of them switched off, beside the usual run."""

import statistics
import time
from argparse import Namespace
from pathlib import Path
from unittest.mock import patch

import numpy as np

import imgquant
from benchmarks.look import score

PLAIN, MANY = {"k": 16}, {"k": 256}
DITHERED, FLOOR = {"k": 64, "dither": "auto"}, {"quality": 80}
TEXTBOOK = {"k": 8, "init": "kmeans++"}
NEVER = 10**12

# Each row has a mechanism, the constant and the value that switch it off, and the run that uses it.
ABLATIONS = [
    ("overshooting Lloyd steps", "clustering.lloyd.OVER_RELAXATION", 1, MANY),
    ("momentum in Lloyd steps", "clustering.lloyd.MOMENTUM", 0, MANY),
    ("pruned nearest-center search", "clustering.cloud.MIN_GROUPED_CENTERS", NEVER, MANY),
    ("branchless argmin", "clustering.nearest.MAX_BRANCHLESS_CENTERS", 0, TEXTBOOK),
    ("Lloyd steps on a coreset", "quantization.kmeans.MIN_CORESET_REDUCTION", NEVER, PLAIN),
    ("fewer breaths at many colors", "quantization.kmeans.FULL_BUDGET_COLORS", 256, MANY),
    ("a short search on icons", "quantization.kmeans.ICON_PIXELS", 0, PLAIN),
    ("exact flat colors", "quantization.kmeans.FLAT_SHARE", 1, PLAIN),
    ("accents", "quantization.kmeans.ACCENT_REFITS", 0, PLAIN),
    ("sparing small images big tables", "pixels.histogram.LARGE_PIXELS", 0, PLAIN),
    ("counting large images in a table", "pixels.histogram.LARGE_TABLE", 0, PLAIN),
    ("a second thread", "threads.LARGE_PIXELS", NEVER, PLAIN),
    ("deeper deflate on sparse rows", "formats.png.rows.SPARSE_BYTES_PER_PIXEL", 0, PLAIN),
    ("more weight on chroma", "pixels.spaces.CHROMA_WEIGHTS", (1, 1), DITHERED),
    ("refining", "quantization.dithering.refining.ROUNDS", 0, DITHERED),
    ("less grain", "quantization.dithering.refining.GRAIN_WEIGHTS", np.zeros(4), DITHERED),
    ("weight on worst places", "quantization.dithering.refining.WORST_PLACE_WEIGHT", 0, DITHERED),
    ("a start on fewer colors", "quantization.dithering.refining.START_COLORS", NEVER, DITHERED),
    ("fading error", "quantization.dithering.ditherer.DIFFUSED_SHARES", (1, 1, 1), DITHERED),
    ("a limit on error", "quantization.dithering.ditherer.ERROR_LIMIT", 130, DITHERED),
    ("undithered fills", "quantization.edges.FILL_SHARE", 1, DITHERED),
    ("a lookup grid", "quantization.dithering.diffusion.FEW_ENTRIES", NEVER, DITHERED),
    ("a penalty under a floor", "quantization.targets.strategies.DITHERED_PENALTY", 0, FLOOR),
    ("weight on gradients", "quantization.targets.judge.SMOOTH_WEIGHT", 0, FLOOR),
    ("searching a sample first", "quantization.targets.candidates.SAMPLED_PIXELS", NEVER, FLOOR),
]  # fmt: skip


def ablations(files: list[Path], settings: Namespace) -> None:
    """time, error, bytes and score with each mechanism off, beside the usual run, through Python"""
    print(f"{'without':32} {'time':>6} {'error':>6} {'bytes':>6} {'points':>6}")
    for name, constant, value, options in ABLATIONS:
        rows = []
        for file in files:
            usual = _measure(file, options, settings)
            with patch(f"imgquant.{constant}", value):
                ablated = _measure(file, options, settings)
            rows.append([*(ablated[:3] / usual[:3]), ablated[3] - usual[3]])
        ratios = " ".join(
            f"{statistics.geometric_mean(each):6.3f}" for each in np.array(rows).T[:3]
        )
        print(f"{name:32} {ratios} {np.mean(rows, axis=0)[3]:+6.1f}", flush=True)


def _measure(file: Path, options: dict, settings: Namespace) -> np.ndarray:
    output, times = settings.scratch / "out.png", []
    for _ in range(settings.repeat):
        start = time.perf_counter()
        result = imgquant.quantize(file, **options)
        size = result.save(output, force=True)
        times.append(time.perf_counter() - start)
    return np.array([min(times), result.mse + 1e-3, size, score(file, output)])
