"""Coresets: small weighted summaries of many points, on which k-means is cheap."""

import random

import numpy as np

from imgquant.clustering.cloud import Cloud
from imgquant.model import Floats, Ints

MAX_GRID_DIMENSIONS = 4  # In more dimensions, nearly every point has a grid cell to itself.
CANDIDATES_PER_CUT = 3  # For each cut to make, this many cuts of the widest cells are compared.
SAMPLE_FACTOR = 4  # A random sample is noisier than cell means, so it must be larger.


def coreset(cloud: Cloud, size: int, rng: random.Random) -> Cloud:
    """About `size` points that cluster as the cloud does, or the cloud itself if it is small."""
    if cloud.points.shape[1] <= MAX_GRID_DIMENSIONS:
        return cloud if len(cloud) <= size * 1.5 else _merge_cells(cloud, size)
    size *= SAMPLE_FACTOR
    return cloud if len(cloud) <= size * 1.5 else _sample(cloud, size, rng)


def _merge_cells(cloud: Cloud, size: int) -> Cloud:
    """The weighted means of about `size` grid cells, which are small where the weight is dense.

    The cells are those of a binary space partition. In Z-order each is a contiguous run of points,
    and the highest bit in which two consecutive keys differ tells which cell a cut between them
    would halve. We cut the cells whose merging would lose the most: those with the greatest weight
    times squared width.
    """
    keys, order = cloud.z_order
    differences = keys[1:] ^ keys[:-1]
    rank = max(0, len(differences) - CANDIDATES_PER_CUT * size)
    cuts = (differences >= max(1, int(np.partition(differences, rank)[rank]))).nonzero()[0]
    if len(cuts) < size:  # Points repeat, or outliers have made the grid too coarse.
        return _merge_duplicates(cloud)
    # The cell that a cut halves spans 2 ** level keys.
    levels = np.frexp(differences.take(cuts))[1]
    cumulative = np.cumsum(cloud.weights.take(order))
    masses = _cell_weights(levels, np.concatenate([[0], cumulative.take(cuts), cumulative[-1:]]))
    errors = masses * np.exp2(levels * (2 / cloud.points.shape[1]))

    starts_cell = np.zeros(len(cloud), bool)
    starts_cell[1 + cuts[errors >= np.partition(errors, -size)[-size]]] = True
    cells = np.empty(len(cloud), np.intp)
    cells[order] = np.cumsum(starts_cell)
    return Cloud(*cloud.means(cells, int(cells.max()) + 1), cloud.precision)


def _cell_weights(levels: Ints, cumulative: Floats) -> Floats:
    """The weight (cuts,) of the cell that each cut halves.

    `cumulative` (cuts + 2,) is the cumulative weight at the start, at each cut, and at the end. A
    cut's cell extends on both sides to the nearest cut of a higher level.
    """
    masses, cuts = np.empty(len(levels)), np.arange(len(levels))
    while len(cuts):
        lowest = levels == levels.min()
        finest, rest = lowest.nonzero()[0], (~lowest).nonzero()[0]
        masses[cuts.take(finest)] = cumulative[2:].take(finest) - cumulative.take(finest)
        cuts, levels = cuts.take(rest), levels.take(rest)
        cumulative = np.concatenate([[0], cumulative[1:].take(rest), cumulative[-1:]])
    return masses


def _merge_duplicates(cloud: Cloud) -> Cloud:
    order = np.lexsort(cloud.points.T)
    points = cloud.points[order]
    starts = np.flatnonzero(np.append(True, (points[1:] != points[:-1]).any(axis=1)))
    if len(starts) == len(cloud):
        return cloud
    return Cloud(points[starts], np.add.reduceat(cloud.weights[order], starts), cloud.precision)


def _sample(cloud: Cloud, size: int, rng: random.Random) -> Cloud:
    """An importance sample that favors far points, so that small outlying clusters survive.

    From Bachem, Lucic and Krause, "Scalable k-Means Clustering via Lightweight Coresets", 2018.
    """
    mean, mass = cloud.means(np.zeros(len(cloud), np.intp), 1)
    errors = cloud.nearest(mean)[1] * cloud.weights
    probabilities = cloud.weights / mass + errors / (errors.sum() or 1)
    probabilities /= probabilities.sum()
    draws = np.random.default_rng(rng.getrandbits(64)).multinomial(size, probabilities)
    rows = draws.nonzero()[0]
    weights = cloud.weights[rows] * draws[rows] / (size * probabilities[rows])
    return Cloud(cloud.points[rows], weights, cloud.precision)
