"""PNG's row filters, which store each byte as its difference from a guess.

Here *lines* are rows of packed indices (height, 1 + bytes), each after the number of its filter.
"""

import numpy as np

from imgquant.model import Bytes, Floats
from imgquant.pixels.arrays import strips

NONE, UP, FILTERS = 0, 2, 5


def filter_up(lines: Bytes) -> Bytes:
    """Unfiltered lines, as differences from the line above. It works in place."""
    lines[1:] -= lines[:-1]
    lines[:, 0] = UP
    return lines


def filter_each(lines: Bytes) -> Bytes:
    """Unfiltered lines, each under the filter that leaves its bytes the least entropy."""
    result = np.empty_like(lines)
    for rows in strips((len(lines), max(256, lines.shape[1]))):
        above = lines[rows.start - 1 : rows.start] if rows.start else np.zeros_like(lines[:1])
        known = np.concatenate([above, lines[rows]])  # the filter's 0 stands west of the first
        own, west, north, northwest = known[1:, 1:], known[1:, :-1], known[:-1, 1:], known[:-1, :-1]
        mean = (west & north) + ((west ^ north) >> 1)
        guesses = np.zeros_like(own), west, north, mean, _paeth(west, north, northwest)
        forms = own - np.array(guesses)
        best = np.array([_sameness(form) for form in forms]).argmax(axis=0)
        result[rows, 0], result[rows, 1:] = best, forms[best, np.arange(len(best))]
    return result


def _paeth(west: Bytes, north: Bytes, northwest: Bytes) -> Bytes:
    """The first of the three that is nearest to west + north - northwest."""
    down, across = west.astype(np.int16) - northwest, north.astype(np.int16) - northwest
    to_west, to_north, to_corner = np.abs(across), np.abs(down), np.abs(down + across)
    other = np.where(to_north <= to_corner, north, northwest)
    return np.where(to_west <= np.minimum(to_north, to_corner), west, other)


def _sameness(rows: Bytes) -> Floats:
    """For each row, a number that grows as the entropy of its bytes falls."""
    keys = rows + 256 * np.arange(len(rows))[:, None]
    counts = np.bincount(keys.ravel(), minlength=256 * len(rows)).reshape(-1, 256)
    return np.asarray((counts * np.log2(np.maximum(counts, 1))).sum(axis=1))
