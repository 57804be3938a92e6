"""PNG's row filters, which store each byte as its difference from a prediction.

Here `lines` are scanlines (height, 1 + bytes) uint8: a filter type, then a row of packed indices.
"""

import numpy as np

from imgquant.model import Bytes, Floats
from imgquant.pixels.arrays import strips

NONE = 0
UP = 2
FILTERS = 5  # the number of filter types: None, Sub, Up, Average and Paeth


def filter_up(lines: Bytes) -> Bytes:
    """Apply the Up filter to unfiltered scanlines, in place."""
    lines[1:] -= lines[:-1]
    lines[:, 0] = UP
    return lines


def filter_each(lines: Bytes) -> Bytes:
    """Filter adaptively: each scanline gets the filter that leaves the least entropy."""
    result = np.empty_like(lines)
    for rows in strips((len(lines), max(256, lines.shape[1]))):
        above = lines[rows.start - 1 : rows.start] if rows.start else np.zeros_like(lines[:1])
        # The filter type is still 0, and so serves as the zero to the west of each row's first
        # byte.
        known = np.concatenate([above, lines[rows]])
        own, west, north, northwest = known[1:, 1:], known[1:, :-1], known[:-1, 1:], known[:-1, :-1]
        mean = (west & north) + ((west ^ north) >> 1)
        predictions = np.zeros_like(own), west, north, mean, _paeth(west, north, northwest)
        residuals = own - np.array(predictions)
        best = np.array([_negative_entropy(residual) for residual in residuals]).argmax(axis=0)
        result[rows, 0], result[rows, 1:] = best, residuals[best, np.arange(len(best))]
    return result


def _paeth(west: Bytes, north: Bytes, northwest: Bytes) -> Bytes:
    """The Paeth predictor: the first of the three that is nearest to west + north - northwest."""
    down, across = west.astype(np.int16) - northwest, north.astype(np.int16) - northwest
    to_west, to_north, to_corner = np.abs(across), np.abs(down), np.abs(down + across)
    other = np.where(to_north <= to_corner, north, northwest)
    return np.where(to_west <= np.minimum(to_north, to_corner), west, other)


def _negative_entropy(rows: Bytes) -> Floats:
    """A score (n,) for each row of bytes (n, width), which grows as its entropy falls."""
    keys = rows + 256 * np.arange(len(rows))[:, None]
    counts = np.bincount(keys.ravel(), minlength=256 * len(rows)).reshape(-1, 256)
    return np.asarray((counts * np.log2(np.maximum(counts, 1))).sum(axis=1))
