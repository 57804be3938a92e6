"""k-means as courses teach it: a random or k-means++ start, then plain Lloyd steps.

k-means++ is from Arthur and Vassilvitskii, "k-means++: The Advantages of Careful Seeding", 2007.
"""

import numpy as np

from imgquant.clustering.cloud import Cloud
from imgquant.clustering.lloyd import Fit, fill_clusters, lloyd
from imgquant.model import Floats, Step
from imgquant.settings import Method


def textbook(
    cloud: Cloud, k: int, method: Method, given: Floats, *, pinned: bool, trace: list[Step] | None
) -> Fit:
    """The best of `method.restarts` runs, each from the `given` centers plus drawn ones."""
    rng = np.random.default_rng(method.seed)
    steps = method.max_iter
    fixed = len(given) if pinned else 0

    def run() -> tuple[Fit, list[Step]]:
        history: list[Step] = []
        start = draw_centers(cloud, k, given, rng, by_distance=method.init == "kmeans++")
        fit = lloyd(cloud, start, steps, tol=method.tol, pinned=fixed, trace=history)
        fit = fill_clusters(cloud, fit, fixed) if steps else fit
        return fit._replace(start=start), history

    best, history = min((run() for _ in range(method.restarts)), key=lambda run: run[0].sse)
    if trace is not None:
        trace += history
    return best


def draw_centers(
    cloud: Cloud, k: int, given: Floats, rng: np.random.Generator, *, by_distance: bool
) -> Floats:
    """Add distinct data points to the centers `given` until there are k, or no point is left.

    A point is drawn with a probability proportional to its weight. With `by_distance`, that is
    multiplied by its squared distance from the nearest center so far, as in k-means++.
    """
    centers = list(given)
    distances = np.full(len(cloud), np.inf)
    measured = 0
    while len(centers) < k:
        for center in centers[measured:]:
            gaps = cloud.points - center
            np.minimum(distances, np.einsum("nd,nd->n", gaps, gaps), out=distances)
        measured = len(centers)
        odds = cloud.weights * (distances if by_distance and centers else distances > 0)
        if not odds.any():
            break
        centers.append(cloud.points[rng.choice(len(cloud), p=odds / odds.sum())])
    return np.array(centers, np.float64)
