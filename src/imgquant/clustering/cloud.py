"""Weighted points, laid out for the two things k-means does: find nearest centers, and average."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from imgquant.clustering.nearest import Clumps, blocks, factors_of, lowest_scores
from imgquant.clustering.zorder import z_order
from imgquant.errors import InputError
from imgquant.model import Array, Floats, Ints

LARGEST = 1e140  # sums of squares must not overflow
# Clumps are worth their upkeep from so many centers, and so many points times centers.
MANY_CENTERS, CLUMPS_PAY = 48, 300_000
DOUBTFUL = 1e-10  # a distance this small beside |x|² has lost too many digits to trust


class Cloud:
    """Points of shape (n, d) with weights of shape (n,).

    `precision` is that of the search. float32 is faster, and exact for 8-bit coordinates.
    """

    def __init__(
        self, points: Floats, weights: Floats | None = None, precision: DTypeLike = np.float64
    ) -> None:
        size, dimensions = points.shape
        self.points = points
        self.weights = np.ones(size) if weights is None else weights
        self.precision = np.dtype(precision)
        # A median keeps far-off data accurate and, being a data value, keeps integers whole.
        sample = np.sort(points[:: size // 32 + 1], axis=0)
        self._origin = sample[len(sample) // 2].astype(np.float64)
        self._lifted = np.ones((dimensions + 1, size), self.precision)  # a column is [x, 1]
        self._offsets = self._lifted[:-1]
        np.subtract(points.T, self._origin[:, None], out=self._offsets, casting="same_kind")
        self._norms = np.einsum("dn,dn->n", self._offsets, self._offsets)

    def __len__(self) -> int:
        return len(self.points)

    def nearest(self, centers: Floats) -> tuple[Ints, Floats]:
        """Each point's nearest center and its squared distance. Ties go the same way each time."""
        factors = factors_of(centers - self._origin, self.precision)
        k, dimensions = centers.shape
        if k >= MANY_CENTERS and dimensions <= 4 and k * len(self) >= CLUMPS_PAY:
            labels, distances = self._clumps.lowest_scores(factors)
        else:
            labels, distances = lowest_scores(self._lifted, factors)
        distances += self._norms
        if self.precision == np.float64:
            self._recheck(centers, labels, distances)
        return labels, np.maximum(distances, 0, out=distances)

    def second_nearest(self, centers: Floats, labels: Ints) -> Floats:
        """Each point's squared distance to the nearest center other than its own."""
        factors = factors_of(centers - self._origin, self.precision)
        distances: Floats = self._norms.copy()
        for block in blocks(len(self), len(centers)):
            scores = factors @ self._lifted[:, block]
            scores[labels[block], np.arange(scores.shape[1])] = np.inf
            distances[block] += scores.min(axis=0)
        return distances

    def means(self, labels: Ints, k: int) -> tuple[Floats, Floats]:
        """The weighted mean (k, d) and total weight (k,) of each label. No mean is NaN."""
        pairs = np.zeros((len(self._moments), k), np.complex128)
        for totals, moments in zip(pairs, self._moments, strict=True):
            np.add.at(totals, labels, moments)
        rows = pairs.T.copy().view(np.float64)[:, : len(self._lifted)]
        sums, masses = rows[:, :-1], rows[:, -1]
        return sums / np.where(masses > 0, masses, 1)[:, None] + self._origin, masses

    def error(self, centers: Floats, labels: Ints) -> float:
        """The weighted squared error, measured directly and so to full precision."""
        total = 0.0
        for block in blocks(len(self), centers.shape[1]):
            gaps = self.points[block] - centers.take(labels[block], axis=0)
            total += float(np.einsum("nd,nd,n->", gaps, gaps, self.weights[block]))
        return total

    @cached_property
    def z_order(self) -> tuple[Ints, Ints]:
        """As the function of this name."""
        return z_order(self._offsets)

    @cached_property
    def _moments(self) -> Array:
        """Weight times [x, 1], two rows as one of complex numbers, which takes half the time."""
        pairs = np.zeros((-(-len(self._lifted) // 2), len(self)), np.complex128)
        np.multiply(self._lifted[0::2], self.weights, out=pairs.real)
        np.multiply(self._lifted[1::2], self.weights, out=pairs.imag[: len(self._lifted) // 2])
        return pairs

    @cached_property
    def _clumps(self) -> Clumps:
        return Clumps(self._lifted, self._norms, self.z_order[1])

    def _recheck(self, centers: Floats, labels: Ints, distances: Floats) -> None:
        """Measure directly where the product cancelled: in tight clusters far from the rest."""
        doubtful = (distances < DOUBTFUL * self._norms).nonzero()[0]
        for block in blocks(len(doubtful), centers.size):
            rows = doubtful[block]
            gaps = self.points[rows, None] - centers
            direct = np.einsum("nkd,nkd->nk", gaps, gaps)
            labels[rows], distances[rows] = direct.argmin(axis=1), direct.min(axis=1)


def sum_by_label(rows: Floats, labels: Ints, k: int) -> Floats:
    """Sum each row of a (d, n) array within each label, giving (d, k)."""
    return np.array([np.bincount(labels, row, k) for row in rows])


def as_points(values: Any) -> Floats:
    """Finite float64 points (n, d). A flat list is n points on a line."""
    if np.any(getattr(values, "mask", False)):
        raise InputError("some values are masked; pass only the rows that are complete")
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError
        points = array.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError):
        raise InputError("points must be a rectangular array of real numbers") from None
    points = points[:, None] if points.ndim == 1 else points
    if points.ndim != 2 or not points.size:
        raise InputError(f"points must have the shape (n, d), not {array.shape}")
    if not -LARGEST <= points.min() <= points.max() <= LARGEST:
        row, column = np.argwhere(~(np.abs(points) <= LARGEST))[0]
        raise InputError(
            f"row {row}, column {column} (counting from 0) is {points[row, column]}, "
            f"not a finite number below {LARGEST:g}"
        )
    return points
