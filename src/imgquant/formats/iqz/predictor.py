"""The adaptive context model: how likely each digit of an index is, given its coded neighbors.

A prediction adds up three rows of counts, each selected by a different context, or set of
neighbors. Specific contexts count in larger increments, so they dominate once they have been seen,
and general ones fill in until then. Rows hold cumulative counts, which the rANS coder needs.

Every number here is part of the file format.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from imgquant.model import Array, Ints
from imgquant.pixels.arrays import index_bits

# Contexts are made of these values: the indices of a pixel's neighbors by compass direction, the
# number of its band of 128 lines, and its own high digit.
KNOWN = ("W", "NE", "N", "NW", "WW", "NN", "band", "high")


class Context(NamedTuple):
    factors: Mapping[str, int]  # The row is the sum of the values times these, modulo `rows`.
    rows: int
    step: int  # Each occurrence adds this to its count.
    limit: int  # A row is scaled back to this total, so that old counts fade.


ONLY_DIGIT = (
    Context({"W": 1, "N": 16, "NW": 256}, 4096, 8, 512),
    Context({"W": 1, "N": 16, "NE": 256, "band": 4096}, 65536, 8, 2000),
    Context({"W": 1, "N": 16, "NE": 256, "NW": 4096, "WW": 40503, "NN": 25033}, 65536, 32, 8000),
)
HIGH_DIGIT = (
    # The first key is the gradient predictor W + N - NW, which works since palettes are sorted.
    Context({"W": 1, "N": 1, "NW": 65535}, 1024, 4, 256),
    Context({"W": 1, "NE": 1}, 512, 4, 256),
    Context({"W": 1, "N": 256}, 65536, 32, 12000),
)
LOW_DIGIT = (
    Context({"high": 256, "W": 1}, 4096, 8, 512),
    Context({"high": 256, "N": 1}, 4096, 8, 512),
    Context({"high": 40503, "W": 1, "N": 256}, 65536, 32, 12000),
)


def digit_contexts(colors: int) -> list[tuple[Context, ...]]:
    """The contexts of each digit. An index is one digit, or two with more than 16 colors."""
    return [ONLY_DIGIT] if colors <= 16 else [HIGH_DIGIT, LOW_DIGIT]


def digit_bits(colors: int) -> int:
    return -(-index_bits(colors) // len(digit_contexts(colors)))


class Predictor:
    """The counts for one digit of one image. All contexts' rows share one table."""

    def __init__(self, contexts: tuple[Context, ...], radix: int) -> None:
        self.radix = radix
        factors = [[context.factors.get(name, 0) for name in KNOWN] for context in contexts]
        self._used = np.flatnonzero(np.any(factors, axis=0))
        self._factors = np.array(factors, np.uint16)[:, self._used]
        sizes = np.array([context.rows for context in contexts])
        self._masks = (sizes - 1).astype(np.uint16)[:, None]
        self._bounds = np.append(0, np.cumsum(sizes))
        self._rates = np.array([(each.step, each.limit) for each in contexts], np.uint32).T
        # The first context holds one more count for every symbol, so that none is impossible.
        self._prior = np.arange(1, radix + 1, dtype=np.uint16)
        self._sums = np.zeros((sizes.sum(), radix), np.uint16)
        self._sums[: sizes[0]] = self._prior
        self._slots = np.empty(len(self._sums), np.intp)

    def rows(self, known: Array) -> Ints:
        """The row (3, n) that each context selects, from the values (len(KNOWN), n) of n pixels."""
        keys = np.einsum("ck,kn->cn", self._factors, known.take(self._used, axis=0))
        keys &= self._masks
        rows: Ints = keys.astype(np.intp)
        rows += self._bounds[:-1, None]
        return rows

    def predict(self, rows: Ints) -> Array:
        """The cumulative counts (n, radix) uint16 of each pixel's symbols, from its rows (3, n)."""
        sums: Array = self._sums.take(rows[0], axis=0)
        for more in rows[1:]:
            sums += self._sums.take(more, axis=0)
        return sums

    def learn(self, rows: Ints, symbols: Array) -> None:
        """Count a batch of symbols (n,) in their rows (3, n)."""
        seen = np.zeros(len(self._sums), bool)
        seen[rows.ravel()] = True
        touched = seen.nonzero()[0]
        self._slots[touched] = np.arange(len(touched))
        cells = self._slots.take(rows)
        cells += symbols * np.intp(len(touched))
        counts = np.bincount(cells.ravel(), minlength=self.radix * len(touched))
        # With the symbol as the first axis, NumPy's inner loops are long.
        sums = counts.astype(np.uint32).reshape(self.radix, -1)
        for symbol in range(1, self.radix):  # `cumsum` is several times slower.
            sums[symbol] += sums[symbol - 1]

        per_context = np.diff(touched.searchsorted(self._bounds))
        steps, limits = self._rates.repeat(per_context, axis=1)
        sums *= steps
        sums += self._sums.take(touched, axis=0).T
        sums[:, : per_context[0]] -= self._prior[:, None]
        sums *= (limits << 16) // np.maximum(sums[-1], limits)
        sums >>= 16
        sums[:, : per_context[0]] += self._prior[:, None]
        # Viewed as one void element, a row is copied at once. Indexing would copy it cell by cell.
        row = f"V{2 * self.radix}"
        self._sums.view(row).put(touched, sums.T.astype(np.uint16, order="C").view(row))
