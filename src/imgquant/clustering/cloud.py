"""Weighted points, laid out for the two things k-means does: find nearest centers, and average."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from imgquant.clustering.nearest import PointGroups, blocks, factors_of, lowest_scores
from imgquant.clustering.zorder import z_order
from imgquant.errors import InputError
from imgquant.model import Array, Floats, Ints

LARGEST = 1e140  # Coordinates are limited to this, so that sums of squares cannot overflow.
# The search with `PointGroups` repays its overhead only on problems of at least this size.
MIN_GROUPED_CENTERS = 48
MIN_GROUPED_PAIRS = 300_000  # points times centers
# A squared distance below this share of |x|² has lost too many digits to cancellation.
CANCELLATION_RATIO = 1e-10


class Cloud:
    """Points of shape (n, d) with weights of shape (n,).

    `precision` is the dtype of the nearest-center search. float32 is faster than float64, and exact
    for 8-bit coordinates.
    """

    def __init__(
        self, points: Floats, weights: Floats | None = None, precision: DTypeLike = np.float64
    ) -> None:
        size, dimensions = points.shape
        self.points = points
        self.weights = np.ones(size) if weights is None else weights
        self.precision = np.dtype(precision)
        # Coordinates are taken relative to the median of a sample, so that data far from zero keeps
        # its precision. Unlike a mean, the median is a data value, so integers stay integers.
        sample = np.sort(points[:: size // 32 + 1], axis=0)
        self._origin = sample[len(sample) // 2].astype(np.float64)
        # These are homogeneous coordinates (d + 1, n): the column of a point x is [x, 1].
        self._homogeneous = np.ones((dimensions + 1, size), self.precision)
        self._offsets = self._homogeneous[:-1]
        np.subtract(points.T, self._origin[:, None], out=self._offsets, casting="same_kind")
        self._norms = np.einsum("dn,dn->n", self._offsets, self._offsets)

    def __len__(self) -> int:
        return len(self.points)

    def nearest(self, centers: Floats) -> tuple[Ints, Floats]:
        """For centers (k, d), each point's nearest (n,) intp and its squared distance (n,).

        Ties are broken the same way in every run.
        """
        factors = factors_of(centers - self._origin, self.precision)
        k, dimensions = centers.shape
        if k >= MIN_GROUPED_CENTERS and dimensions <= 4 and k * len(self) >= MIN_GROUPED_PAIRS:
            labels, distances = self._groups.lowest_scores(factors)
        else:
            labels, distances = lowest_scores(self._homogeneous, factors)
        distances += self._norms
        if self.precision == np.float64:
            self._recompute_imprecise(centers, labels, distances)
        return labels, np.maximum(distances, 0, out=distances)

    def second_nearest(self, centers: Floats, labels: Ints) -> Floats:
        """Each point's squared distance (n,) to the nearest center other than its own."""
        factors = factors_of(centers - self._origin, self.precision)
        distances: Floats = self._norms.copy()
        for block in blocks(len(self), len(centers)):
            scores = factors @ self._homogeneous[:, block]
            scores[labels[block], np.arange(scores.shape[1])] = np.inf
            distances[block] += scores.min(axis=0)
        return distances

    def means(self, labels: Ints, k: int) -> tuple[Floats, Floats]:
        """The weighted mean (k, d) and total weight (k,) of each label. No mean is NaN."""
        pairs = np.zeros((len(self._moments), k), np.complex128)
        for totals, moments in zip(pairs, self._moments, strict=True):
            np.add.at(totals, labels, moments)
        rows = pairs.T.copy().view(np.float64)[:, : len(self._homogeneous)]
        sums, masses = rows[:, :-1], rows[:, -1]
        return sums / np.where(masses > 0, masses, 1)[:, None] + self._origin, masses

    def error(self, centers: Floats, labels: Ints) -> float:
        """The inertia (weighted sum of squared errors), from differences for full precision."""
        total = 0.0
        for block in blocks(len(self), centers.shape[1]):
            gaps = self.points[block] - centers.take(labels[block], axis=0)
            total += float(np.einsum("nd,nd,n->", gaps, gaps, self.weights[block]))
        return total

    @cached_property
    def z_order(self) -> tuple[Ints, Ints]:
        """The points' sorted Morton codes (n,), and the order (n,) that sorts the points."""
        return z_order(self._offsets)

    @cached_property
    def _moments(self) -> Array:
        """Each point's weight times [x, 1], as complex128 of shape (ceil((d + 1) / 2), n).

        Two rows are packed into the real and imaginary parts of one, which halves the time that
        `means` takes to sum them.
        """
        pairs = np.zeros((-(-len(self._homogeneous) // 2), len(self)), np.complex128)
        np.multiply(self._homogeneous[0::2], self.weights, out=pairs.real)
        np.multiply(
            self._homogeneous[1::2], self.weights, out=pairs.imag[: len(self._homogeneous) // 2]
        )
        return pairs

    @cached_property
    def _groups(self) -> PointGroups:
        return PointGroups(self._homogeneous, self._norms, self.z_order[1])

    def _recompute_imprecise(self, centers: Floats, labels: Ints, distances: Floats) -> None:
        """Correct, in place, the labels and distances that suffered catastrophic cancellation.

        The matrix product loses its digits in tight clusters far from the other points, so their
        distances are computed again from coordinate differences.
        """
        imprecise = (distances < CANCELLATION_RATIO * self._norms).nonzero()[0]
        for block in blocks(len(imprecise), centers.size):
            rows = imprecise[block]
            gaps = self.points[rows, None] - centers
            direct = np.einsum("nkd,nkd->nk", gaps, gaps)
            labels[rows], distances[rows] = direct.argmin(axis=1), direct.min(axis=1)


def sum_by_label(rows: Floats, labels: Ints, k: int) -> Floats:
    """Sum each row of a (d, n) array within each label, giving (d, k)."""
    return np.array([np.bincount(labels, row, k) for row in rows])


def as_points(values: Any) -> Floats:
    """Validate array-like values as finite float64 points (n, d). A flat list has d = 1."""
    if np.any(getattr(values, "mask", False)):
        raise InputError("some values are masked; pass only the rows that are complete")
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError
        points = array.astype(np.float64, copy=False)
    except TypeError, ValueError, OverflowError:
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
