"""Grayscale and binary morphology with square windows, on the last two axes of an array."""

import numpy as np

from imgquant.model import Array, Mask


def sliding_down(combine: np.ufunc, planes: Array, length: int) -> Array:
    """Combine every run of `length` rows, by a maximum or a minimum. The rows shrink by length - 1.

    Runs may overlap without harm, so their length doubles with each step.
    """
    covered = 1
    while covered < length:
        shift = min(covered, length - covered)
        planes, covered = combine(planes[..., :-shift, :], planes[..., shift:, :]), covered + shift
    return planes


def sliding(combine: np.ufunc, planes: Array, side: int) -> Array:
    """The same for every square of this side."""
    down = sliding_down(combine, planes, side)
    return sliding_down(combine, down.swapaxes(-1, -2), side).swapaxes(-1, -2)


def dilate(planes: Array, radius: int) -> Array:
    """The greatest value within a radius of each place."""
    return sliding(np.maximum, _padded(planes, radius), 2 * radius + 1)


def erode(planes: Array, radius: int) -> Array:
    """The least value within a radius of each place."""
    return sliding(np.minimum, _padded(planes, radius), 2 * radius + 1)


def flood_fill(seeds: Mask, allowed: Mask) -> Mask:
    """The allowed cells (height, width) that can be reached from a seed, across or down."""
    reached = seeds & allowed
    while True:
        before, reached = reached, _along_rows(_along_rows(reached, allowed).T, allowed.T).T
        if np.array_equal(before, reached):
            return reached


def _along_rows(reached: Mask, allowed: Mask) -> Mask:
    """Spread each reached cell over its whole run of allowed cells."""
    starts = ~allowed
    starts[:, 0] = True
    runs = np.cumsum(starts).reshape(allowed.shape)
    return np.asarray(allowed & (np.bincount(runs.ravel(), reached.ravel()) > 0)[runs])


def _padded(planes: Array, radius: int) -> Array:
    return np.pad(planes, [(0, 0)] * (planes.ndim - 2) + [(radius, radius)] * 2, "edge")
