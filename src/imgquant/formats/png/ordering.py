"""The order of a palette in which a PNG's filters work best."""

import numpy as np

from imgquant.formats.png.encode import palette_chunks
from imgquant.formats.png.tightest import rough_size
from imgquant.model import Bytes, Ints, Pixels
from imgquant.pixels.arrays import look_up, strips
from imgquant.pixels.rgba import unpack

# A new order must shrink the PNG below this share of its size, since an .iqz compresses better with
# the palette sorted from dark to bright.
MAX_SIZE_RATIO = 0.99


def reordered(indices: Bytes, entries: Pixels, reserved: int) -> tuple[Bytes, Pixels]:
    """The indices (height, width) and entries (k,), reordered if that makes the PNG smaller.

    The first `reserved` entries keep their places.
    """
    if len(entries) - reserved < 3:
        return indices, entries
    chain = _greedy_order(_cooccurrences(indices, len(entries))[reserved:, reserved:])
    order = np.append(np.arange(reserved), reserved + chain)
    other = look_up(np.argsort(order).astype(np.uint8), indices), entries[order]
    return other if _size(*other) < MAX_SIZE_RATIO * _size(indices, entries) else (indices, entries)


def _size(indices: Bytes, entries: Pixels) -> float:
    return rough_size(indices) + sum(len(data) for _, data in palette_chunks(unpack(entries)))


def _cooccurrences(indices: Bytes, colors: int) -> Ints:
    """The co-occurrence matrix (colors, colors): how often two different entries are adjacent."""
    counts = np.zeros(colors * colors, np.int64)
    for rows in strips(indices.shape):
        strip = indices[rows].astype(np.intp)
        for one, other in (strip[:, 1:], strip[:, :-1]), (strip[1:], strip[:-1]):
            counts += np.bincount((one * colors + other).ravel(), minlength=len(counts))
    table = counts.reshape(colors, colors)
    return np.asarray((table + table.T) * ~np.eye(colors, dtype=bool))


def _greedy_order(cooccurrences: Ints) -> Ints:
    """An order in which entries that are often adjacent get close indices.

    It starts with the entry that has the most co-occurrences. Each step adds, at either end, the
    entry that co-occurs most with those already placed, weighted by their nearness to that end.
    """
    chain = [int(cooccurrences.sum(axis=1).argmax())]
    # The weights are 1 / distance, in fixed point.
    distance_weights = 1_000_000 // np.arange(1, len(cooccurrences) + 1)
    while len(chain) < len(cooccurrences):
        rows, near = cooccurrences[chain], distance_weights[: len(chain)]
        affinities = np.array([near @ rows, near[::-1] @ rows])
        affinities[:, chain] = -1
        at_back, entry = divmod(int(affinities.argmax()), len(cooccurrences))
        chain.insert(len(chain) * at_back, entry)
    return np.array(chain)
