"""Lloyd's algorithm: the one loop behind the textbook runs, the default search and palettes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from imgquant.clustering.cloud import Cloud, sum_by_label
from imgquant.model import Floats, Ints, Step

# Centers creep for long in the same direction. In a hurry, each goes so many times the way to
# its mean, and keeps this share of its last move.
RELAX, MOMENTUM = 2.3, 0.6
MAX_REFILLS = 64  # each lowers the error, so this bound is only against rounding

Constraint = Callable[[Floats], Floats]  # moves centers to the nearest places allowed


class Fit(NamedTuple):
    """Centers, with the labels and errors that belong to exactly those centers."""

    centers: Floats  # (k, d)
    labels: Ints  # (n,)
    errors: Floats  # (n,) weight times squared distance
    sse: float
    iterations: int = 0


def assign(cloud: Cloud, centers: Floats) -> Fit:
    """Give every point to its nearest center."""
    labels, distances = cloud.nearest(centers)
    errors = distances * cloud.weights
    return Fit(centers, labels, errors, float(errors.sum()))


def lloyd(
    cloud: Cloud,
    centers: Floats,
    steps: int,
    *,
    tol: float = 0.0,
    stall: float | None = None,
    pinned: int = 0,
    constrain: Constraint = np.asarray,
    trace: list[Step] | None = None,
) -> Fit:
    """Move each center to the mean of its points and reassign them, up to `steps` times.

    Stops early once no label changes, or the centers' summed squared movement is at most `tol`.
    With `stall` it hurries: steps overshoot the mean, but for the last and any that follows a gain
    under that share of the error. It stops when such a plain step gains no more. The first
    `pinned` centers stay put, and must satisfy `constrain`. A center that loses all its points is
    moved to a new one.
    """
    fit = assign(cloud, centers)
    done, drift, stalled = 0, np.zeros_like(centers), False
    while done < steps:
        done += 1
        plain = stall is None or stalled or done == steps
        means, masses = cloud.means(fit.labels, len(centers))
        moved = means if plain else fit.centers + RELAX * (means - fit.centers) + MOMENTUM * drift
        moved[:pinned] = centers[:pinned]
        empty = _empty(masses, pinned)
        _refill(cloud, fit, moved, empty, constrain)
        before, fit = fit, assign(cloud, constrain(moved))
        drift = fit.centers - before.centers
        movement = float(np.square(drift).sum())
        drift[empty] = 0
        if trace is not None:
            trace.append(Step(done, movement, fit.sse, fit.centers))
        stalled = stall is not None and before.sse - fit.sse <= stall * fit.sse
        if movement <= tol or (plain and (stalled or np.array_equal(before.labels, fit.labels))):
            break
    return fit._replace(iterations=done)


def fill_clusters(
    cloud: Cloud, fit: Fit, pinned: int = 0, constrain: Constraint = np.asarray
) -> Fit:
    """Move only the centers that no point chose, until every free center has a point."""
    for _ in range(MAX_REFILLS):
        moved = fit.centers.copy()
        empty = _empty(sum_by_label(cloud.weights[None], fit.labels, len(moved))[0], pinned)
        if not _refill(cloud, fit, moved, empty, constrain):
            break
        fit = assign(cloud, moved)._replace(iterations=fit.iterations)
    return fit


def _empty(masses: Floats, pinned: int) -> Ints:
    return pinned + np.flatnonzero(masses[pinned:] == 0)


def _refill(cloud: Cloud, fit: Fit, centers: Floats, empty: Ints, constrain: Constraint) -> bool:
    """Put the `empty` centers on the points that gain most by it. Says if any could be moved."""
    if not len(empty):
        return False
    centers[empty] = fit.centers[empty]
    spots = constrain(cloud.points)
    gains = fit.errors - cloud.weights * np.square(spots - cloud.points).sum(axis=1)
    best = np.argsort(-gains, kind="stable")[: len(empty) * MAX_REFILLS]
    best = best[gains[best] > 1e-9 * fit.errors[best]]
    best = best[np.sort(np.unique(spots[best], axis=0, return_index=True)[1])][: len(empty)]
    centers[empty[: len(best)]] = spots[best]
    return len(best) > 0
