"""k-means on the standard point sets."""

import csv
import statistics
import time
import tracemalloc
from argparse import Namespace
from pathlib import Path

import numpy as np

import imgquant
from benchmarks.measure import summarize

REFERENCES = {
    "computed_sse.csv": ("sse_lloyd_from_reference_labels", "balanced"),
    "published_sse.csv": ("breathing_kmeans_mean_sse", "best"),
}


def points(files: list[Path], settings: Namespace) -> None:
    """error beside the folder's reference figures, and Birch1 beside scikit-learn"""
    from sklearn.cluster import KMeans

    for name, (column, effort) in REFERENCES.items():
        rows = []
        for row in csv.DictReader((settings.folder / name).read_text().splitlines()):
            data = np.loadtxt(settings.folder / f"{row['set']}.txt")
            start = time.perf_counter()
            ratio = imgquant.kmeans(data, int(row["k"]), effort=effort).sse / float(row[column])
            print(
                f"{row['set']:12} K = {row['k']:3} {ratio:.5f} {time.perf_counter() - start:6.2f} s"
            )
            rows.append({f"--effort {effort} / {name}": ratio})
        summarize("squared error", rows)

    birch, pairs = np.loadtxt(settings.folder / "birch1.txt"), []
    for seed in range(settings.repeat):
        start = time.perf_counter()
        ours = imgquant.kmeans(birch, 100, seed=seed).sse
        middle = time.perf_counter()
        theirs = KMeans(100, n_init=10, random_state=seed).fit(birch).inertia_
        pairs.append((ours / theirs, (middle - start) / (time.perf_counter() - middle)))
    error, seconds = map(statistics.median, zip(*pairs, strict=True))
    print(f"Birch1 beside KMeans(n_init=10): error {error:.3f}, time {seconds:.3f}")

    rng = np.random.default_rng(0)
    cloud = rng.normal(size=(256, 16))[rng.integers(256, size=10**6)] * 3 + rng.normal(
        size=(10**6, 16)
    )
    tracemalloc.start()
    start = time.perf_counter()
    result = imgquant.kmeans(cloud, 256)
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    print(
        f"1,000,000 x 16, K = 256: {time.perf_counter() - start:.1f} s, {peak:.0f} MB,",
        f"error {result.sse / cloud.size:.3f} of the noise",
    )
