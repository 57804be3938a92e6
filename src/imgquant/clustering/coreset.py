"""A small weighted stand-in for a large cloud, on which searching is cheap."""

import random

import numpy as np

from imgquant.clustering.cloud import Cloud
from imgquant.model import Floats, Ints

GRID_DIMENSIONS = 4  # in more, nearly every point has a cell to itself
CANDIDATES = 3  # the widest cuts weighed for each that is made
SAMPLE_FACTOR = 4  # a sample is noisier than cell means, so it must be larger


def coreset(cloud: Cloud, size: int, rng: random.Random) -> Cloud:
    """About `size` points that cluster as the cloud does, or the cloud itself if it is small."""
    if cloud.points.shape[1] <= GRID_DIMENSIONS:
        return cloud if len(cloud) <= size * 1.5 else _merge_cells(cloud, size)
    size *= SAMPLE_FACTOR
    return cloud if len(cloud) <= size * 1.5 else _sample(cloud, size, rng)


def _merge_cells(cloud: Cloud, size: int) -> Cloud:
    """The weighted means of cells, which are small where the weight is dense.

    In Z-order every cell of every grid is a run of points, and the highest bit in which two
    neighbors' keys differ tells which cell a cut between them halves. We make the cuts whose
    cells would hide the most error: their weight times their squared width.
    """
    keys, order = cloud.z_order
    differences = keys[1:] ^ keys[:-1]
    rank = max(0, len(differences) - CANDIDATES * size)
    cuts = (differences >= max(1, int(np.partition(differences, rank)[rank]))).nonzero()[0]
    if len(cuts) < size:  # points repeat, or outliers have stretched the grid too far
        return _merge_equals(cloud)
    levels = np.frexp(differences.take(cuts))[1]  # the cell that a cut halves has 2 ** level keys
    running = np.cumsum(cloud.weights.take(order))
    masses = _halved_masses(levels, np.concatenate([[0], running.take(cuts), running[-1:]]))
    errors = masses * np.exp2(levels * (2 / cloud.points.shape[1]))

    parted = np.zeros(len(cloud), bool)
    parted[1 + cuts[errors >= np.partition(errors, -size)[-size]]] = True
    cells = np.empty(len(cloud), np.intp)
    cells[order] = np.cumsum(parted)
    return Cloud(*cloud.means(cells, int(cells.max()) + 1), cloud.precision)


def _halved_masses(levels: Ints, running: Floats) -> Floats:
    """The weight of the cell that each cut halves, from the weight up to each cut and each end.

    A cell reaches from one cut of a higher level to the next.
    """
    masses, cuts = np.empty(len(levels)), np.arange(len(levels))
    while len(cuts):
        lowest = levels == levels.min()
        finest, rest = lowest.nonzero()[0], (~lowest).nonzero()[0]
        masses[cuts.take(finest)] = running[2:].take(finest) - running.take(finest)
        cuts, levels = cuts.take(rest), levels.take(rest)
        running = np.concatenate([[0], running[1:].take(rest), running[-1:]])
    return masses


def _merge_equals(cloud: Cloud) -> Cloud:
    order = np.lexsort(cloud.points.T)
    points = cloud.points[order]
    starts = np.flatnonzero(np.append(True, (points[1:] != points[:-1]).any(axis=1)))
    if len(starts) == len(cloud):
        return cloud
    return Cloud(points[starts], np.add.reduceat(cloud.weights[order], starts), cloud.precision)


def _sample(cloud: Cloud, size: int, rng: random.Random) -> Cloud:
    """A draw that favors far points, so small outlying clusters survive.

    From Bachem, Lucic and Krause, "Scalable k-Means Clustering via Lightweight Coresets", 2018.
    """
    mean, mass = cloud.means(np.zeros(len(cloud), np.intp), 1)
    errors = cloud.nearest(mean)[1] * cloud.weights
    odds = cloud.weights / mass + errors / (errors.sum() or 1)
    odds /= odds.sum()
    draws = np.random.default_rng(rng.getrandbits(64)).multinomial(size, odds)
    rows = draws.nonzero()[0]
    weights = cloud.weights[rows] * draws[rows] / (size * odds[rows])
    return Cloud(cloud.points[rows], weights, cloud.precision)
