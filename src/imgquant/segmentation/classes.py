"""Segmentation: the classes of gray values from dark to bright, and how classes are shown."""

import colorsys
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from imgquant.clustering.cloud import Cloud
from imgquant.clustering.exact import optimal_runs, run_error, run_means
from imgquant.clustering.textbook import textbook
from imgquant.errors import InputError
from imgquant.model import (
    Array,
    Bytes,
    Floats,
    Histogram,
    Ints,
    Measurements,
    Step,
    look_up,
    strips,
)
from imgquant.settings import Method

# Okabe and Ito's colors, which stay distinct under color blindness.
TINTS = ("0072b2", "e69f00", "009e73", "cc79a7", "f0e442", "56b4e9", "d55e00", "000000")


class Thresholds(NamedTuple):
    """The highest value of every class but the last."""

    values: tuple[float, ...]
    exact: bool = False  # proven to give the least squared error
    steps: tuple[Step, ...] = ()


class Classes(NamedTuple):
    """What an image holds of each class. A class can be empty only under given thresholds."""

    means: Floats  # (k,) or (k, bands); NaN where empty
    counts: Ints
    sse: float
    ranges: tuple[tuple[float, float] | None, ...] = ()  # gray only: least and greatest value
    scale: Floats | float = 1.0  # what each band is divided by in `sse`


@np.errstate(over="ignore", invalid="ignore")
def find_thresholds(levels: Histogram, k: int, method: Method) -> Thresholds:
    """Split gray levels into up to k classes."""
    values, weights = levels.values.astype(np.float64), levels.counts.astype(np.float64)
    if not len(values):
        return Thresholds((), exact=True)
    steps: list[Step] = []
    if method.init and len(values) > k:
        if np.abs(values).max() > 1e150:
            raise InputError("its values are too large to square")
        cloud = Cloud(values[:, None], weights)
        labels = textbook(cloud, k, method, np.empty((0, 1)), pinned=False, trace=steps).labels
        lasts, exact = np.diff(labels).nonzero()[0], False
    else:
        starts, exact = optimal_runs(values, weights, k)
        lasts = starts[1:] - 1
    return Thresholds(tuple(levels.values[lasts].tolist()), exact, tuple(steps))


@np.errstate(over="ignore", invalid="ignore")
def _gray_classes(levels: Histogram, thresholds: Sequence[float]) -> Classes:
    """Measure the classes that thresholds make."""
    values, weights = levels.values.astype(np.float64), levels.counts.astype(np.float64)
    bounds = np.concatenate([[0], values.searchsorted(thresholds, "right"), [len(values)]])
    filled = np.diff(bounds) > 0
    starts = bounds[:-1][filled]
    means = np.full(len(filled), np.nan)
    means[filled] = run_means(values, weights, starts)[0]
    if not np.isfinite(sse := run_error(values, weights, starts)):
        raise InputError("its values are too large to square")
    ranges = tuple(
        (levels.values[low].item(), levels.values[high - 1].item()) if high > low else None
        for low, high in pairwise(bounds)
    )
    return Classes(means, np.diff(np.append(0, np.cumsum(levels.counts))[bounds]), sse, ranges)


def _label_values(values: Array, thresholds: Sequence[float]) -> Bytes:
    """Each pixel's class: how many thresholds lie below its value."""
    cuts = np.array(thresholds, np.float64)
    if values.dtype.kind in "iu" and values.itemsize <= 2:
        codes = np.arange(256**values.itemsize, dtype=f"u{values.itemsize}")
        table = cuts.searchsorted(codes.view(values.dtype)).astype(np.uint8)
        return look_up(table, values.view(codes.dtype))
    labels = np.empty(values.shape, np.uint8)
    for rows in strips(values.shape):
        labels[rows] = cuts.searchsorted(values[rows])
    return labels


class GrayClasses:
    """The classes that thresholds make of an input's gray levels."""

    def __init__(self, levels: Histogram, thresholds: Thresholds) -> None:
        self.thresholds, self.steps = thresholds, thresholds.steps
        self.classes = Classes(np.empty(0), np.empty(0, np.int64), 0.0)
        if len(levels.values):
            self.classes = _gray_classes(levels, thresholds.values)

    def label(self, image: Measurements) -> Bytes:
        gray = image.values if image.values.ndim == 2 else image.values[..., 0]  # all left out
        return _label_values(gray, self.thresholds.values)


def class_means(values: Array, labels: Bytes, overall: Floats) -> Floats:
    """One frame's mean of each class, shaped like the `overall` means; NaN where it has none."""
    k, flat = len(overall), labels.ravel().astype(np.intp)
    bands = values.reshape(len(flat), -1).T
    sums = np.array([np.bincount(flat, band, k)[:k] for band in bands]).T
    counts = np.bincount(flat, minlength=k)[:k, None]
    means = np.divide(sums, counts, out=np.full(sums.shape, np.nan), where=counts > 0)
    return np.asarray(means if overall.ndim == 2 else means[:, 0])


def shades(means: Floats, stretch: bool) -> Bytes:
    """RGB (k, 3) that shows each class mean: as gray, unless there are three bands."""
    if not len(means):
        return np.empty((0, 3), np.uint8)
    if means.ndim == 1:  # an empty class falls between its neighbors
        known = np.flatnonzero(~np.isnan(means))
        means = (np.interp(np.arange(len(means)), known, means[known] / 2) * 2)[:, None]
    elif means.shape[1] != 3:
        means = means.mean(axis=1, keepdims=True)
    if stretch:
        span = means.max() / 2 - means.min() / 2  # halves cannot overflow when subtracted
        means = (means / 2 - means.min() / 2) / span * 255 if span else np.full_like(means, 128)
    return np.broadcast_to(np.rint(means).clip(0, 255).astype(np.uint8), (len(means), 3))


def tints(count: int) -> Bytes:
    """RGB (count, 3), all different and as distinct as so many can be."""
    colors = [tuple(bytes.fromhex(code)) for code in TINTS]
    for n in range(count - len(colors)):  # hues a golden angle apart never repeat
        rgb = colorsys.hsv_to_rgb(n * 0.381966 % 1, 0.9 - n % 3 * 0.25, 0.95 - n % 5 * 0.12)
        colors.append(tuple(round(255 * channel) for channel in rgb))
    return np.array(colors, np.uint8)[:count]
