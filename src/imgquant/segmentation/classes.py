"""What an image holds of each class: its pixels, their mean, and their squared error."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from imgquant.clustering.cloud import sum_by_label
from imgquant.clustering.exact import run_error, run_means
from imgquant.errors import InputError
from imgquant.model import Array, Bytes, ClassFit, Floats, Histogram, Ints

TOO_LARGE = "its values are too large to square"


class Classes(NamedTuple):
    """A class can be empty only if it was not fitted to this image alone."""

    means: Floats  # (k,) for gray, else (k, bands). An empty class has NaN.
    counts: Ints  # (k,)
    sse: float  # the sum of squared distances from the means
    ranges: tuple[tuple[float, float] | None, ...] = ()  # For gray, the least and greatest values.
    scale: Floats | float = 1.0  # Each band is divided by this in `sse`.

    def explained(self, removed_sse: Floats | None = None) -> float | None:
        """The share of the variance that lies between the classes. None if there is no variance.

        What flat-field correction has removed beforehand counts as explained, too.
        """
        filled = self.counts > 0
        if not filled.any():
            return None
        means, counts = self.means[filled].reshape(filled.sum(), -1), self.counts[filled]
        with np.errstate(over="ignore", invalid="ignore"):
            offsets = (means - np.average(means, 0, counts)) / self.scale
            total = self.sse + float(counts @ np.square(offsets).sum(axis=1))
            if removed_sse is not None:
                total = max(self.sse, total + float((removed_sse / np.square(self.scale)).sum()))
        return 1 - self.sse / total if total > 0 else None


@np.errstate(over="ignore", invalid="ignore")
def gray_classes(levels: Histogram, thresholds: Sequence[float]) -> Classes:
    """The classes that thresholds make of gray levels, of which there is at least one."""
    values, weights = levels.values.astype(np.float64), levels.counts.astype(np.float64)
    bounds = np.concatenate([[0], values.searchsorted(thresholds, "right"), [len(values)]])
    filled = np.diff(bounds) > 0
    starts = bounds[:-1][filled]
    means = np.full(len(filled), np.nan)
    means[filled] = run_means(values, weights, starts)[0]
    if not np.isfinite(sse := run_error(values, weights, starts)):
        raise InputError(TOO_LARGE)
    ranges = tuple(
        (levels.values[low].item(), levels.values[high - 1].item()) if high > low else None
        for low, high in pairwise(bounds)
    )
    return Classes(means, np.diff(np.append(0, np.cumsum(levels.counts))[bounds]), sse, ranges)


class ClassSums:
    """Running sums over labeled points.

    It sums their offsets from the centers of a fit, which keeps the precision of large values.
    """

    def __init__(self, fit: ClassFit) -> None:
        self._fit = fit
        self._counts = np.zeros(len(fit.centers))
        self._offsets, self._squares = np.zeros((2, *fit.centers.shape))

    def add(self, points: Floats, labels: Ints, counts: Ints | None = None) -> None:
        """Add points (n, bands) with their labels (n,), each once or `counts` times."""
        k = len(self._counts)
        offsets = (points - self._fit.centers.take(labels, axis=0)).T
        weighted = offsets if counts is None else offsets * counts
        self._counts += np.bincount(labels, counts, k)
        self._offsets += sum_by_label(weighted, labels, k).T
        self._squares += sum_by_label(weighted * offsets, labels, k).T

    def classes(self) -> Classes:
        counts, scale = self._counts[:, None], self._fit.scale
        shifts = self._offsets / np.maximum(counts, 1)
        errors = np.maximum(self._squares - shifts * self._offsets, 0) / np.square(scale)
        means = np.where(counts > 0, self._fit.centers + shifts, np.nan)
        return Classes(means, self._counts.astype(np.int64), float(errors.sum()), scale=scale)


def frame_means(values: Array, labels: Bytes, overall: Floats) -> Floats:
    """One frame's mean of each class, shaped like the `overall` means. NaN where it has none."""
    k, flat = len(overall), labels.ravel().astype(np.intp)
    bands = values.reshape(len(flat), -1).T
    sums = np.array([np.bincount(flat, band, k)[:k] for band in bands]).T
    counts = np.bincount(flat, minlength=k)[:k, None]
    means = np.divide(sums, counts, out=np.full(sums.shape, np.nan), where=counts > 0)
    return np.broadcast_to(means, overall.shape) if overall.ndim == 2 else means[:, 0]
