"""Context mixing: many context models predict each bit of an index, and a mixer combines them.

Each context counts the zeros and ones that followed it, and its *vote* is their log odds. The mixer
is a weighted sum of the votes, whose weights are learned during coding (logistic mixing, as in Matt
Mahoney's PAQ). All of it is integer arithmetic, and the model's numbers are part of the file
format.
"""

from functools import cache

import numpy as np

from imgquant.errors import InputError
from imgquant.formats.iqz import rans
from imgquant.formats.iqz.columns import NEIGHBORS, Columns, read_lanes, suits_columns
from imgquant.model import Array, Bytes, Ints
from imgquant.pixels.arrays import index_bits, strips

# Contexts are made of these values, which docs/format.md defines. Besides a cell's neighbors and
# their sum, they are its 32x32 tile (area), a linear prediction of its index (guess), the local
# activity (busy), four neighbors' differences from the guess, and the parity of its x and y.
KNOWN = (*NEIGHBORS, "sum", "area", "guess", "busy", "dW", "dN", "dNE", "dNW", "parity")
ADJACENT = "W N NW NE"
# Each string is one context, and names the values that are hashed to select its counts.
INDEX_CONTEXTS = (
    "W", "N", "NE", "sum", "area guess", "area W N", "W N sum", ADJACENT, f"area {ADJACENT}",
    f"{ADJACENT} WW NN", " ".join(NEIGHBORS),
)  # fmt: skip
RESIDUAL_CONTEXTS = (
    "busy",
    "guess",
    "busy dW dN",
    "dW dN parity",
    "dW dN dNE dNW",
    "W N",
    ADJACENT,
)
HASH_MULTIPLIER = 0x2F0B4C47
MAX_COUNT = 255  # A pair of counts is scaled down when either exceeds this.
MAX_LINES = 30_000  # This keeps the counts of one column within 16 bits.
MAX_BITS = 1 << 26  # An image whose indices have more bits in all would take minutes.
CONFIDENCE_LEVELS = 18  # A vote has a separate weight for each magnitude of its counts.
# Weights are fixed-point numbers in units of 1 / 65,536.
INITIAL_WEIGHT = 10_000
MAX_WEIGHT = 1 << 20
# A weight's summed gradient is shifted right, and divided by its number of uses plus the damping.
LEARNING_SHIFT = 8
LEARNING_DAMPING = 50
MAX_LOG_ODDS = 2559  # in units of 1 / 256


def encode(indices: Bytes, colors: int, to_beat: int, residuals: bool) -> bytes | None:
    """The coded indices, or None if this method does not get below `to_beat` bytes."""
    if not suits_columns(indices) or indices.size * index_bits(colors) > MAX_BITS:
        return None
    columns = Columns.of(indices)
    if columns.lines > MAX_LINES or (residuals and not _is_smooth(indices, colors, to_beat)):
        return None
    model = _Model(columns, colors, residuals)
    places = np.arange(model.bits)[::-1, None]
    intervals = np.empty((2, columns.count, model.bits, columns.lines), np.uint16)
    for column in range(columns.count):
        guess = model.select_contexts(column)
        symbols = model.symbols(columns.cells[column], guess) | 1 << model.bits
        bits = symbols >> places & 1
        ones = model.predict(symbols >> (places + 1), np.arange(model.bits)[:, None])
        intervals[:, column] = _interval(ones, bits)
        model.learn(bits)
    pieces = [intervals[:, part].reshape(2, -1) for part in strips(columns.cells.shape, 1 << 13)]
    lanes = columns.lanes(rans.bytes_for(pieces) / 3, most_steps=12)
    (stream,) = rans.encode([pieces], lanes)
    return lanes.to_bytes(2) + stream if len(stream) + 2 < to_beat else None


def decode(data: bytes, height: int, width: int, colors: int, residuals: bool) -> Bytes:
    """The indices (height, width) uint8 that `encode` coded."""
    lanes, columns = read_lanes(data, height, width), Columns(height, width)
    if columns.lines > MAX_LINES or height * width * index_bits(colors) > MAX_BITS:
        raise InputError("it is too large for its coding method")
    decoder, model = rans.Decoder(data[2:], lanes), _Model(columns, colors, residuals)
    bits = np.empty((model.bits, columns.lines), np.int32)
    runs = list(strips((columns.lines, 1), lanes))
    for column in range(columns.count):
        guess, nodes = model.select_contexts(column), np.ones(columns.lines, np.int32)
        for place, row in enumerate(bits):
            (ones,) = model.predict(nodes[None], np.array([[place]]))
            for run in runs:
                points = decoder.peek(run.stop - run.start)
                row[run] = points < ones[run]
                start, frequency = _interval(ones[run], row[run])
                decoder.advance(points - start.astype(np.uint32), frequency.astype(np.uint32))
            nodes = 2 * nodes + row
        model.learn(bits)
        columns.cells[column] = model.indices(nodes - (1 << model.bits), guess)
    decoder.finish()
    return columns.image()


class _Model:
    """The contexts' counts and the mixer's weights. They change only between columns."""

    def __init__(self, columns: Columns, colors: int, residuals: bool) -> None:
        self._columns, self._residuals = columns, residuals
        self.bits = index_bits(colors)
        self._radix = 1 << self.bits
        contexts = [each.split() for each in (RESIDUAL_CONTEXTS if residuals else INDEX_CONTEXTS)]
        self._factors = np.zeros((len(contexts), len(KNOWN)), np.uint32)
        for factors, names in zip(self._factors, contexts, strict=True):
            for power, name in enumerate(names, 1):
                factors[KNOWN.index(name)] = pow(HASH_MULTIPLIER, power, 1 << 32)
        self._table_bits = min(22, columns.cells.size.bit_length() + self.bits // 2)
        self._tables = (np.arange(len(contexts)) << self._table_bits)[:, None]
        # Each entry counts the ones in its high 16 bits, and the zeros in its low 16 bits.
        self._counts = np.zeros(len(contexts) << self._table_bits, np.uint32)
        self._weights = np.full(
            self.bits * 3 * len(contexts) * CONFIDENCE_LEVELS, INITIAL_WEIGHT, np.int64
        )
        self._pending: list[tuple[Ints, Ints, Ints, Ints]] = []

    def select_contexts(self, column: int) -> Ints:
        """Hash the contexts of a column's cells, and return their predicted indices (lines,)."""
        columns = self._columns
        known = np.empty((len(KNOWN), columns.lines), np.int32)
        self._columns.copy_neighbors(list(NEIGHBORS), column, known[:, None])
        west, northeast, north, northwest, west2, north2 = known[:6]
        y, x = np.divmod(column + columns.count * np.arange(columns.lines), columns.count + 2)
        guess = (9 * (west + north) + 3 * (northeast - northwest) - west2 - north2 + 8) >> 4
        guess = np.minimum(np.maximum(guess, 0), self._radix - 1)
        pairs = (
            (west, northwest),
            (north, northwest),
            (north, northeast),
            (west, west2),
            (north, north2),
        )
        steps = sum(np.abs(one - other) for one, other in pairs)
        gaps = np.array([west, north, northeast, northwest]) - guess
        known[len(NEIGHBORS) :] = (
            known[: len(NEIGHBORS)].sum(axis=0),
            y // 32 * 1024 + x // 32,
            guess,
            _magnitudes().take(steps),
            *32 + np.sign(gaps) * _magnitudes().take(np.abs(gaps)),
            y % 2 * 2 + x % 2,
        )
        hashes = np.einsum("ck,kn->cn", self._factors, known.view(np.uint32))
        self._rows = (hashes >> (32 - self._table_bits)).astype(np.intp)
        contexts = len(self._factors)
        alike = (west == north).astype(np.intp) + (north == northeast)
        self._sets = (alike * contexts + np.arange(contexts)[:, None]) * CONFIDENCE_LEVELS
        return np.asarray(guess)

    def predict(self, nodes: Ints, places: Ints) -> Ints:
        """The probability (places, lines) that each bit is a one, in units of 1 / `rans.TOTAL`.

        `places` (places, 1) are bit positions, counted from the top. Each of the `nodes` (places,
        lines) is a 1 followed by the symbol's bits above that position.
        """
        votes, levels, probabilities = _tables()
        slots = (self._rows ^ nodes[:, None]) + self._tables
        counts = self._counts.take(slots)
        states = (counts | counts >> 8) & 0xFFFF
        own = votes.take(states)
        chosen = levels.take(states) + self._sets
        chosen += (places * (3 * len(self._factors) * CONFIDENCE_LEVELS))[:, None]
        total = np.einsum("pcn,pcn->pn", self._weights.take(chosen), own) >> 16
        ones = probabilities.take(total + MAX_LOG_ODDS, mode="clip")
        self._pending.append((slots, own, chosen, ones))
        return np.asarray(ones)

    def learn(self, bits: Ints) -> None:
        """Update the weights and counts with the bits (places, lines) of the predicted column."""
        slots, votes, chosen, ones = map(np.concatenate, zip(*self._pending, strict=True))
        self._pending.clear()
        # The sums are integers far below 2 ** 53, so they are exact in floating point.
        gradients = (votes * (bits * rans.TOTAL - ones)[:, None]).ravel()
        sums = np.bincount(chosen.ravel(), gradients, len(self._weights)).astype(np.int64)
        uses = np.bincount(chosen.ravel(), minlength=len(sums))
        self._weights += (sums >> LEARNING_SHIFT) // (uses + LEARNING_DAMPING)
        np.clip(self._weights, -MAX_WEIGHT, MAX_WEIGHT, out=self._weights)

        steps = np.where(bits, 1 << 16, 1).astype(np.uint32)[:, None].repeat(slots.shape[1], axis=1)
        slots = slots.ravel()
        np.add.at(self._counts, slots, steps.ravel())
        full = slots[self._counts.take(slots) & 0xFF00FF00 > 0]
        pairs = np.array(np.divmod(self._counts.take(full), 1 << 16))
        most = pairs.max(axis=0)
        ones, zeros = (pairs * MAX_COUNT + most // 2) // most
        self._counts[full] = ones << 16 | zeros

    def symbols(self, indices: Bytes, guess: Ints) -> Ints:
        """The symbols to code: the indices, or residuals in zigzag order (0, -1, 1, -2, ...)."""
        if not self._residuals:
            return indices.astype(np.int32)
        gaps = (indices - guess + self._radix // 2) % self._radix - self._radix // 2
        return np.asarray(np.where(gaps < 0, -2 * gaps - 1, 2 * gaps))

    def indices(self, symbols: Ints, guess: Ints) -> Ints:
        """The inverse of `symbols`."""
        if not self._residuals:
            return symbols
        gaps = np.where(symbols & 1, -(symbols + 1) // 2, symbols // 2)
        return np.asarray((guess + gaps) % self._radix)


def _interval(ones: Ints, bits: Ints) -> tuple[Ints, Ints]:
    """The rANS start and frequency of each bit. The interval of a one lies below that of a zero."""
    return np.where(bits, 0, ones), np.where(bits, ones, rans.TOTAL - ones)


def _is_smooth(indices: Bytes, colors: int, to_beat: int) -> bool:
    """Whether coding residuals is worth a try, as it is for gray photographs.

    It is if the entropy of the differences between neighbors comes near the size to beat.
    """
    counts = np.bincount(np.diff(indices[:: len(indices) // 64]).ravel())
    shares = counts[counts > 0] / counts.sum()
    return colors > 16 and bool(-shares @ np.log2(shares) * indices.size / 8 < 1.2 * to_beat)


@cache
def _magnitudes() -> Array:
    """For each number n, the number of bits in n squared."""
    return np.array([(n * n).bit_length() for n in range(5 * 255 + 1)], np.int32)


@cache
def _tables() -> tuple[Array, Array, Array]:
    """Lookup tables of the vote, the confidence level, and the logistic function.

    The first two are indexed by 256 * ones + zeros, and the last by log odds + `MAX_LOG_ODDS`.
    """
    ones, zeros = np.divmod(np.arange(1 << 16), 256)
    logs = np.rint(256 * np.log(np.arange(256) + 0.4)).astype(np.int64)
    lengths = np.array([n.bit_length() for n in range(256)])
    levels = 2 * lengths[np.maximum(ones, zeros)] + (np.minimum(ones, zeros) > 0)
    probabilities = np.rint(
        rans.TOTAL / (1 + np.exp(-np.arange(-MAX_LOG_ODDS, MAX_LOG_ODDS + 1) / 256))
    )
    return logs[ones] - logs[zeros], levels, probabilities.clip(1, rans.TOTAL - 1).astype(np.int64)
