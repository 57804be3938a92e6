"""Z-order: a line through space on which every cell of every grid is a run of points."""

from functools import cache

import numpy as np

from imgquant.model import Floats, Ints

KEY_BITS = 30


def z_order(columns: Floats) -> tuple[Ints, Ints]:
    """The rising keys of points (d, n), and the number of the point that has each."""
    bits = min(12, KEY_BITS // len(columns))
    lows = [column.min() for column in columns]
    span = max(column.max() - low for column, low in zip(columns, lows, strict=True))
    spread = _spread_bits(bits, len(columns))
    keyed = np.arange(columns.shape[1])  # the key above the number: sort is faster than argsort
    for axis, (column, low) in enumerate(zip(columns, lows, strict=True)):
        steps = ((column - low) * (((1 << bits) - 1) / (span or 1))).astype(np.intp)
        keyed |= (spread << (32 + axis)).take(steps, mode="clip")
    keyed.sort()
    return (keyed >> 32).astype(np.int32), keyed & 0xFFFFFFFF


@cache
def _spread_bits(bits: int, stride: int) -> Ints:
    """Every number of so many bits, with bit i moved to place i * stride."""
    places = np.arange(bits)
    return np.asarray((np.arange(1 << bits)[:, None] >> places & 1) @ (1 << places * stride))
