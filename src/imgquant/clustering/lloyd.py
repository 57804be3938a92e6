"""Lloyd's algorithm: the one loop behind the textbook runs, the default search and palettes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from imgquant.clustering.cloud import Cloud, sum_by_label
from imgquant.model import Floats, Ints, Step

# Centers tend to creep in one direction for many steps. An accelerated step moves each center this
# multiple of the way to its mean, and adds this share of its previous move.
OVER_RELAXATION = 2.3
MOMENTUM = 0.6
# Each relocation of empty clusters lowers the error, so this bound only guards against rounding.
MAX_REFILLS = 64

Constraint = Callable[[Floats], Floats]  # It moves centers to the nearest allowed positions.


class Fit(NamedTuple):
    """Centers, with the labels and errors that belong to exactly those centers."""

    centers: Floats  # (k, d)
    labels: Ints  # (n,)
    errors: Floats  # (n,) weight times squared distance
    sse: float  # the inertia: the sum of `errors`
    iterations: int = 0
    start: Floats | None = None  # (k, d) A textbook run began at these centers.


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

    The centers are (k, d). It stops early once no label changes, or the centers' summed squared
    movement is at most `tol`.

    With `stall`, steps are accelerated by over-relaxation and momentum. A step stalls if it lowers
    the inertia by no more than the share `stall`. The step after that is a plain one, as is the
    last, and the loop ends when a plain step stalls too.

    The first `pinned` centers do not move, and must satisfy `constrain`. A center that loses all
    its points is relocated to a point with a large error.
    """
    fit = assign(cloud, centers)
    done, last_move, stalled = 0, np.zeros_like(centers), False
    while done < steps:
        done += 1
        plain = stall is None or stalled or done == steps
        means, masses = cloud.means(fit.labels, len(centers))
        moved = (
            means
            if plain
            else fit.centers + OVER_RELAXATION * (means - fit.centers) + MOMENTUM * last_move
        )
        moved[:pinned] = centers[:pinned]
        empty = _empty(masses, pinned)
        _refill(cloud, fit, moved, empty, constrain)
        before, fit = fit, assign(cloud, constrain(moved))
        last_move = fit.centers - before.centers
        movement = float(np.square(last_move).sum())
        last_move[empty] = 0
        if trace is not None:
            trace.append(Step(done, movement, fit.sse, fit.centers))
        stalled = stall is not None and before.sse - fit.sse <= stall * fit.sse
        if movement <= tol or (plain and (stalled or np.array_equal(before.labels, fit.labels))):
            break
    return fit._replace(iterations=done)


def fill_clusters(
    cloud: Cloud, fit: Fit, pinned: int = 0, constrain: Constraint = np.asarray
) -> Fit:
    """Relocate the centers of empty clusters until every unpinned center has a point."""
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
    """Move the `empty` centers, in place, to the points that gain most. True if any moved."""
    if not len(empty):
        return False
    centers[empty] = fit.centers[empty]
    candidates = constrain(cloud.points)
    gains = fit.errors - cloud.weights * np.square(candidates - cloud.points).sum(axis=1)
    best = np.argsort(-gains, kind="stable")[: len(empty) * MAX_REFILLS]
    best = best[gains[best] > 1e-9 * fit.errors[best]]
    best = best[np.sort(np.unique(candidates[best], axis=0, return_index=True)[1])][: len(empty)]
    centers[empty[: len(best)]] = candidates[best]
    return len(best) > 0
