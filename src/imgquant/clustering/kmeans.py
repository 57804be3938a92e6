"""k-means on any points."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from imgquant.clustering.cloud import Cloud, as_points, sum_by_label
from imgquant.clustering.exact import optimal_runs, run_means
from imgquant.clustering.lloyd import Fit, assign, fill_clusters, lloyd
from imgquant.clustering.search import Budget, search
from imgquant.clustering.textbook import textbook
from imgquant.errors import InputError
from imgquant.model import ElbowPoint, Floats, Ints, Step
from imgquant.settings import Method

BUDGETS = {
    "fast": Budget(2000, 20, steps=6, stall=1e-3, breaths=2, patience=1, starts=1, polish=5),
    "balanced": Budget(
        5000, 50, steps=12, stall=2e-4, breaths=60, patience=10, starts=1, polish=100
    ),
    "best": Budget(
        20000, 150, steps=30, stall=1e-5, breaths=400, patience=60, starts=2, polish=300
    ),
}
# With more points, Lloyd's algorithm stops once it stalls and does not run to convergence, since
# its last steps cost much and gain next to nothing.
MAX_CONVERGENCE_POINTS = 20_000


@dataclass(frozen=True, eq=False)
class Clustering:
    """The result of k-means: the centers, and the label of each point's nearest center."""

    centers: Floats  # (k, d)
    labels: Ints = field(repr=False)  # (n,)
    sizes: Ints  # (k,) the number of points in each cluster, whatever their weights
    # This is the inertia (weighted sum of squared errors), in the units of the scaled columns.
    sse: float
    iterations: int
    scale: Floats = field(repr=False)  # (d,) what each column is divided by
    explained: float | None = None  # the share of variance explained; None if the variance is 0
    trace: tuple[Step, ...] = field(default=(), repr=False)
    start: Floats | None = field(default=None, repr=False)  # (k, d) where a textbook run began

    def predict(self, points: ArrayLike) -> Ints:
        """The labels (n,) of new points (n, d), which are scaled as the fitted points were."""
        points = as_points(points)
        _require_columns(points, self.centers)
        return Cloud(points / self.scale).nearest(self.centers / self.scale)[0]


def cluster_points(
    points: Floats,
    k: int,
    method: Method,
    *,
    weights: Floats | None = None,
    start: Floats | None = None,
    standardize: bool = False,
    scale: Floats | None = None,
    at_most: bool = False,
) -> Clustering:
    """Cluster finite points (n, d). The centers are sorted, unless `start` gave them an order.

    Columns are divided by `scale` (d,) or, with `standardize`, by their standard deviations. Fewer
    than k distinct points are an error, unless `at_most` allows fewer clusters.
    """
    given = np.empty((0, points.shape[1])) if start is None else start
    _require_columns(points, given)
    shift = np.zeros(points.shape[1])
    if standardize and scale is None:
        shift[:] = np.average(points, axis=0, weights=weights)
        spread = np.sqrt(np.average(np.square(points - shift), axis=0, weights=weights))
        scale = np.where(np.ptp(points, axis=0) * spread > 0, spread, 1)
    if scale is None:
        scale = np.ones(points.shape[1])
    else:
        points, given = (points - shift) / scale, (given - shift) / scale

    everything = cloud = Cloud(points, weights)
    if weights is not None and not weights.all():
        cloud = Cloud(points[weights > 0], weights[weights > 0])
    if not (len(given) and method.max_iter == 0):
        if (distinct := _count_distinct(cloud.points, k)) < k and not at_most:
            raise InputError(f"there are only {distinct} distinct points, too few for {k} clusters")
        k = min(k, distinct)
    steps: list[Step] = []
    if method.init or len(given):
        fit = textbook(cloud, k, method, given, pinned=False, trace=steps)
    else:
        fit = _fit_default(cloud, k, method, steps)

    order = np.arange(k) if len(given) else np.lexsort(fit.centers.T[::-1])
    labels = fit.labels if cloud is everything else everything.nearest(fit.centers)[0]
    labels = np.argsort(order).take(labels)
    centers = fit.centers[order]
    trace = tuple(step._replace(centers=step.centers[order] * scale + shift) for step in steps)
    sse = everything.error(centers, labels)
    # Given centers need not be the means of their clusters, so the total sum of squares is measured
    # directly.
    single_cluster = np.zeros(len(points), np.intp)
    total = everything.error(everything.means(single_cluster, 1)[0], single_cluster)
    explained = 1 - sse / total if total else None
    sizes = np.bincount(labels, minlength=k)
    start = None if fit.start is None else fit.start[order] * scale + shift
    return Clustering(
        centers * scale + shift, labels, sizes, sse, fit.iterations, scale, explained, trace, start
    )


def elbow_of_points(
    points: Floats, most: int, method: Method, standardize: bool
) -> list[ElbowPoint]:
    """The inertia for each k from 1 to `most`, or to the number of distinct points if fewer."""
    elbow = []
    for k in range(1, most + 1):
        clusters = cluster_points(points, k, method, standardize=standardize, at_most=True)
        if len(clusters.centers) < k:
            break
        elbow.append(ElbowPoint(k, clusters.sse, clusters.explained))
    return elbow


def _fit_default(cloud: Cloud, k: int, method: Method, trace: list[Step]) -> Fit:
    """The exact solution in one dimension, and otherwise breathing k-means and Lloyd steps."""
    if cloud.points.shape[1] == 1:
        values, labels = np.unique(cloud.points[:, 0], return_inverse=True)
        weights = sum_by_label(cloud.weights[None], labels, len(values))[0]
        starts, _ = optimal_runs(values, weights, k)
        return assign(cloud, run_means(values, weights, starts)[0][:, None])
    budget = BUDGETS[method.effort]
    centers = search(cloud, k, budget, method.seed, np.empty((0, cloud.points.shape[1])))
    if len(cloud) <= MAX_CONVERGENCE_POINTS:
        fit = lloyd(cloud, centers, budget.polish, trace=trace)
    else:
        fit = lloyd(cloud, centers, budget.polish, stall=budget.stall / 5, trace=trace)
    return fill_clusters(cloud, fit)


def _count_distinct(points: Floats, enough: int) -> int:
    """The number of distinct points. Once it reaches `enough`, it may be an undercount."""
    # The first few points nearly always suffice. Adding 0.0 turns -0.0 into 0.0.
    distinct = len(np.unique(points[: 4 * enough] + 0.0, axis=0))
    return distinct if distinct >= enough else len(np.unique(points + 0.0, axis=0))


def _require_columns(points: Floats, centers: Floats) -> None:
    if centers.shape[1] != points.shape[1]:
        raise InputError(
            f"the centers have {centers.shape[1]} columns, and the points {points.shape[1]}"
        )
