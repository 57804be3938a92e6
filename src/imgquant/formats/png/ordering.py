"""The order of a palette in which a PNG's filters work best."""

import numpy as np

from imgquant.formats.png.encode import palette_chunks
from imgquant.formats.png.tightest import rough_size
from imgquant.model import Bytes, Ints, Pixels
from imgquant.pixels.arrays import look_up, strips
from imgquant.pixels.rgba import unpack

WORTHWHILE = 0.99  # of the bytes: an .iqz would rather have its palette from dark to bright


def reordered(indices: Bytes, entries: Pixels, reserved: int) -> tuple[Bytes, Pixels]:
    """The same picture, in another order if that makes its PNG smaller. Reserved entries stay."""
    if len(entries) - reserved < 3:
        return indices, entries
    chain = _chain(_meetings(indices, len(entries))[reserved:, reserved:])
    order = np.append(np.arange(reserved), reserved + chain)
    other = look_up(np.argsort(order).astype(np.uint8), indices), entries[order]
    return other if _size(*other) < WORTHWHILE * _size(indices, entries) else (indices, entries)


def _size(indices: Bytes, entries: Pixels) -> float:
    return rough_size(indices) + sum(len(data) for _, data in palette_chunks(unpack(entries)))


def _meetings(indices: Bytes, colors: int) -> Ints:
    """How often each two entries lie side by side, or one above the other."""
    counts = np.zeros(colors * colors, np.int64)
    for rows in strips(indices.shape):
        strip = indices[rows].astype(np.intp)
        for one, other in (strip[:, 1:], strip[:, :-1]), (strip[1:], strip[:-1]):
            counts += np.bincount((one * colors + other).ravel(), minlength=len(counts))
    table = counts.reshape(colors, colors)
    return np.asarray((table + table.T) * ~np.eye(colors, dtype=bool))


def _chain(meetings: Ints) -> Ints:
    """An order in which entries that often meet have close numbers.

    It grows from the busiest entry, each time by the one that is drawn most to either end.
    """
    chain = [int(meetings.sum(axis=1).argmax())]
    pulls = 1_000_000 // np.arange(1, len(meetings) + 1)  # by the distance from the end
    while len(chain) < len(meetings):
        rows, near = meetings[chain], pulls[: len(chain)]
        draws = np.array([near @ rows, near[::-1] @ rows])
        draws[:, chain] = -1
        at_back, entry = divmod(int(draws.argmax()), len(meetings))
        chain.insert(len(chain) * at_back, entry)
    return np.array(chain)
