import random
from itertools import combinations

import ckwrap
import numpy as np
import pytest
from helpers import is_nearest, squared_distances

import imgquant
from imgquant.clustering import exact
from imgquant.clustering.cloud import Cloud
from imgquant.clustering.coreset import coreset
from imgquant.clustering.exact import optimal_runs, run_error


def blobs(count=6, each=80, dimensions=2, seed=0):
    rng = np.random.default_rng(seed)
    centers = rng.uniform(-100, 100, (count, dimensions))
    return centers.repeat(each, axis=0) + rng.normal(size=(count * each, dimensions))


@pytest.mark.parametrize("precision", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("n", "k", "d"), [(1, 1, 1), (500, 16, 3), (900, 100, 8), (6000, 256, 3), (5000, 80, 1)]
)
def test_nearest_agrees_with_the_naive_search(n, k, d, precision):
    rng = np.random.default_rng(n)
    points, centers = (rng.integers(0, 256, (size, d)).astype(float) for size in (n, k))
    labels, distances = Cloud(points, precision=precision).nearest(centers)
    assert is_nearest(points, centers, labels)
    assert np.array_equal(distances, squared_distances(points, centers).min(axis=1))


def test_a_case_worked_by_hand():
    result = imgquant.kmeans([[0, 0], [10, 0], [0, 2], [10, 4]], k=2)
    assert result.centers.tolist() == [[0, 1], [10, 2]]
    assert (result.labels.tolist(), result.sizes.tolist(), result.sse) == ([0, 1, 0, 1], [2, 2], 10)


def test_textbook_steps_equal_the_naive_ones():
    points = np.random.default_rng(0).normal(size=(200, 3))
    centers = points[:4]
    result = imgquant.kmeans(points, centers=centers, max_iter=5)
    assert result.iterations == len(result.trace) == 5
    for step in result.trace:
        labels = squared_distances(points, centers).argmin(axis=1)
        moved = np.array([points[labels == n].mean(axis=0) for n in range(4)])
        assert np.allclose(step.centers, moved)
        assert step.movement == pytest.approx(np.square(moved - centers).sum())
        assert step.sse == pytest.approx(squared_distances(points, moved).min(axis=1).sum())
        centers = moved
    assert is_nearest(points, result.centers, result.labels)
    assert imgquant.kmeans(points, centers=points[:4], tol=result.trace[1].movement).iterations == 2


def test_no_iterations_only_labels():
    result = imgquant.kmeans([[0.1], [5]], centers=[[9], [0.3], [100]], max_iter=0)
    assert (result.centers.tolist(), result.labels.tolist()) == ([[9], [0.3], [100]], [1, 0])


@pytest.mark.parametrize("max_iter", [1, 300])
def test_emptied_clusters_are_refilled(max_iter):
    points = blobs()
    result = imgquant.kmeans(
        points, centers=[[0, 0], [0, 0], [1e6, 0], [2e6, 0]], max_iter=max_iter
    )
    assert result.sizes.all()
    assert is_nearest(points, result.centers, result.labels)


@pytest.mark.parametrize("init", ["random", "kmeans++"])
def test_starts_are_distinct_data_points(init):
    points = np.array([[0, 0]] * 500 + [[1, 0], [2, 5]])
    start = imgquant.kmeans(points, 3, init=init, max_iter=0).centers
    assert start.tolist() == [[0, 0], [1, 0], [2, 5]]


def test_seeds_repeat_and_restarts_help():
    def error(**options):
        return imgquant.kmeans(blobs(12), 12, init="random", **options).sse

    assert error(seed=1) == error(seed=1) != error(seed=2)
    assert error(seed=1, restarts=20) < error(seed=1)


def test_weights_equal_repeats():
    points = blobs(each=10)
    weights = np.random.default_rng(1).integers(0, 4, len(points))
    weighted, repeated = (
        imgquant.kmeans(points, 6, weights),
        imgquant.kmeans(points.repeat(weights, axis=0), 6),
    )
    assert np.allclose(weighted.centers, repeated.centers)
    assert weighted.sse == pytest.approx(repeated.sse)
    assert is_nearest(points, weighted.centers, weighted.labels)


@pytest.mark.parametrize("dimensions", [1, 2, 4, 9])
@pytest.mark.parametrize("effort", ["fast", "balanced"])
def test_large_clouds_find_every_blob_and_stay_unchanged(dimensions, effort):
    points = blobs(8, 5000, dimensions, seed=3)
    before = points.copy()
    result = imgquant.kmeans(points, 8, effort=effort)
    assert result.sse < 1.02 * points.size
    assert np.array_equal(points, before)


def test_data_far_from_the_origin():
    near, far = imgquant.kmeans(blobs(), 6), imgquant.kmeans(blobs() + 1e9, 6)
    assert np.array_equal(near.labels, far.labels)
    assert far.sse == pytest.approx(near.sse, rel=1e-5)


def test_tight_clusters_far_from_each_other():
    points = np.concatenate([blobs(3), blobs(3) + 1e11])
    result = imgquant.kmeans(points, 6)
    assert result.sizes.tolist() == [80] * 6


def test_standardizing_ignores_units_and_reports_in_them():
    points = np.column_stack([blobs(), np.full(480, 0.1)])
    plain, scaled = (imgquant.kmeans(points * [s, 1, 1], 6, standardize=True) for s in (1, 1e6))
    assert np.array_equal(plain.labels, scaled.labels)
    assert np.allclose(scaled.centers, plain.centers * [1e6, 1, 1])


@pytest.mark.parametrize(("points", "options", "words"), [
    ([[0, 1], [np.nan, 2]], {"k": 1}, "row 1, column 0"),
    ([[1, 1]] * 9, {"k": 2}, "only 1 distinct"),
    ([], {"k": 1}, "shape"),
    ([["a"]], {"k": 1}, "real numbers"),
    ([1, 2], {"k": 1, "weights": [1, -1]}, "negative"),
    ([1, 2], {"centers": [[1, 2]]}, "2 columns"),
    ([1, 2], {"k": 0}, "at least 1"),
    ([1, 2], {"k": 1, "restarts": 3}, "needs `init`"),
])  # fmt: skip
def test_bad_arguments_are_explained(points, options, words):
    with pytest.raises(imgquant.ImgquantError, match=words):
        imgquant.kmeans(points, **options)


@pytest.mark.parametrize("seed", range(60))
def test_runs_equal_brute_force(seed):
    rng = np.random.default_rng(seed)
    values = np.unique(rng.integers(0, 40, 10)).astype(float)
    if seed % 3 == 0:  # gaps that swamp running sums
        values += np.where(values > 20, 1e12, 0)
        values[0] = -3e38
    weights, k = 10.0 ** rng.integers(0, 7, len(values)), int(rng.integers(1, 6))
    cuts = combinations(range(1, len(values)), k - 1)
    least = min(run_error(values, weights, np.array([0, *each])) for each in cuts)
    starts, proven = optimal_runs(values, weights, k)
    assert proven
    assert run_error(values, weights, starts) == pytest.approx(least, rel=1e-9)


@pytest.mark.parametrize("seed", range(15))
def test_runs_equal_ckwrap(seed):
    rng = np.random.default_rng(seed)
    values = np.unique(rng.lognormal(size=rng.integers(70, 3000)))
    weights, k = rng.integers(1, 1000, len(values)).astype(float), int(rng.integers(2, 64))
    theirs = ckwrap.ckmeans(values, k, weights=weights).withinss.sum()
    assert run_error(values, weights, optimal_runs(values, weights, k)[0]) == pytest.approx(theirs)


def test_beyond_the_limit_runs_are_near_optimal_and_say_so(monkeypatch):
    values = np.unique(np.random.default_rng(0).lognormal(size=20_000))
    weights = np.ones(len(values))
    least = run_error(values, weights, optimal_runs(values, weights, 6)[0])
    monkeypatch.setattr(exact, "EXACT_VALUES", 1000)
    monkeypatch.setattr(exact, "BINS", 200)
    starts, proven = optimal_runs(values, weights, 6)
    assert not proven
    assert run_error(values, weights, starts) == pytest.approx(least, rel=1e-4)


def test_repeated_points_are_searched_once():
    points = np.random.default_rng(0).integers(0, 5, (20_000, 3)).astype(float)
    summary = coreset(Cloud(points), 1000, random.Random(0))
    distinct, counts = np.unique(points, axis=0, return_counts=True)
    order = np.lexsort(summary.points.T[::-1])
    assert np.array_equal(summary.points[order], distinct)
    assert np.array_equal(summary.weights[order], counts)
    assert imgquant.kmeans(points, 125).sse == 0
