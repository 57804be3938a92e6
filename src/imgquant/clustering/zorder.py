"""Z-order (Morton order), in which each cell of a power-of-two grid is one run of points."""

from functools import cache

import numpy as np

from imgquant.model import Floats, Ints

KEY_BITS = 30  # The axes share these bits, so that a key fits in an int32.


def z_order(columns: Floats) -> tuple[Ints, Ints]:
    """The sorted Morton codes (n,) int32 of points (d, n), and each code's point index (n,)."""
    bits = min(12, KEY_BITS // len(columns))
    lows = [column.min() for column in columns]
    span = max(column.max() - low for column, low in zip(columns, lows, strict=True))
    spread = _spread_bits(bits, len(columns))
    keys = np.zeros(columns.shape[1], np.int32)
    for axis, (column, low) in enumerate(zip(columns, lows, strict=True)):
        steps = ((column - low) * (((1 << bits) - 1) / (span or 1))).astype(np.intp)
        keys |= (spread << axis).take(steps, mode="clip")
    # NumPy has a radix sort for 16 bits, so we sort by the low half and then by the high half.
    # Its sort of wider numbers is no faster, and on some processors takes three times as long.
    order = keys.astype(np.uint16).argsort(kind="stable")
    order = order.take((keys >> 16).astype(np.uint16).take(order).argsort(kind="stable"))
    return keys.take(order), order


@cache
def _spread_bits(bits: int, stride: int) -> Ints:
    """A lookup table (2 ** bits,) that moves bit i of a number to position i * stride."""
    places = np.arange(bits)
    digits = np.arange(1 << bits)[:, None] >> places & 1
    return np.asarray(digits @ (1 << places * stride), np.int32)
