"""The context method: an adaptive context model predicts each index, and rANS codes it.

The decoder handles one column in each step. The encoder knows every pixel, so it handles a whole
batch of columns. The arithmetic is exact, so both arrive at the same probabilities.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from imgquant.errors import InputError
from imgquant.formats.iqz import rans
from imgquant.formats.iqz.columns import Columns, read_lanes, suits_columns
from imgquant.formats.iqz.predictor import KNOWN, Predictor, digit_bits, digit_contexts
from imgquant.model import Array, Bytes
from imgquant.pixels.arrays import strips
from imgquant.threads import run_all

# The model is updated after about this many pixels. The number is part of the file format.
BATCH_PIXELS = 40_000

BAND = KNOWN.index("band")
HIGH = KNOWN.index("high")


class _Model:
    """A predictor for each digit of the indices, and the context values that they use."""

    def __init__(self, columns: Columns, colors: int) -> None:
        self._columns, self.count, self.lines = columns, columns.count, columns.lines
        self._bands = (np.arange(self.lines) >> 7).astype(np.uint16)
        self.bits = digit_bits(colors)
        self.predictors = [Predictor(each, 1 << self.bits) for each in digit_contexts(colors)]

    def batches(self) -> Iterator[range]:
        """The ranges of columns between updates. The first are short, to learn quickly."""
        done = 0
        while done < self.count:
            size = max(1, min(done // 2, BATCH_PIXELS // self.lines, self.count - done))
            yield range(done, done + size)
            done += size

    def known(self, first: int, end: int) -> Array:
        """The context values (len(KNOWN), pixels) uint16 of the columns [first, end).

        The row of the high digit is left for the caller to fill in.
        """
        known = np.empty((len(KNOWN), end - first, self.lines), np.uint16)
        self._columns.copy_neighbors(KNOWN[:BAND], first, known)
        known[BAND] = self._bands
        return known.reshape(len(KNOWN), -1)


def encode(indices: Bytes, colors: int, to_beat: int) -> bytes | None:
    """The coded indices, or None if this method does not get below `to_beat` bytes."""
    if not suits_columns(indices):
        return None
    columns = Columns.of(indices)
    model = _Model(columns, colors)
    digits = len(model.predictors)

    def predict(digit: int) -> list[Array]:
        """The rANS intervals of one digit of every index. The digits can run in parallel."""
        predictor, shift = model.predictors[digit], model.bits * (digits - 1 - digit)
        # Unlike one large array, small pieces can reuse the memory that fitting the palette freed.
        pieces = []
        for batch in model.batches():
            known = model.known(batch.start, batch.stop)
            own = columns.cells[batch.start : batch.stop].ravel()
            known[HIGH] = own >> model.bits
            symbols, rows = own >> shift & predictor.radix - 1, predictor.rows(known)
            pieces.append(_intervals(predictor.predict(rows), symbols))
            predictor.learn(rows, symbols)
        return pieces

    intervals = run_all((partial(predict, digit) for digit in range(digits)), indices.size)
    size = sum(map(rans.bytes_for, intervals))
    if size > 1.5 * to_beat:
        return None
    lanes = columns.lanes(size / digits, most_steps=3)
    streams = rans.encode(intervals, lanes)
    data = b"".join([lanes.to_bytes(2), *(len(each).to_bytes(4) + each for each in streams)])
    return data if len(data) < to_beat else None


def decode(data: bytes, height: int, width: int, colors: int) -> Bytes:
    """The indices (height, width) uint8 that `encode` coded."""
    lanes = read_lanes(data, height, width)
    decoders = [rans.Decoder(each, lanes) for each in _split(data[2:], len(digit_contexts(colors)))]
    columns = Columns(height, width)
    model = _Model(columns, colors)
    for batch in model.batches():
        seen: list[list[tuple[Array, Bytes]]] = [[] for _ in decoders]
        for column in batch:
            known = model.known(column, column + 1)
            own = columns.cells[column]
            for predictor, decoder, kept in zip(model.predictors, decoders, seen, strict=True):
                rows = predictor.rows(known)
                known[HIGH] = symbols = _read_symbols(predictor.predict(rows), decoder, lanes)
                own[:] = own * predictor.radix + symbols
                kept.append((rows, symbols))
        for predictor, kept in zip(model.predictors, seen, strict=True):
            predictor.learn(*(np.concatenate(part, axis=-1) for part in zip(*kept, strict=True)))
    for decoder in decoders:
        decoder.finish()
    return columns.image()


def _intervals(sums: Array, symbols: Array) -> Array:
    """The symbols' rANS starts and frequencies (2, n) uint16, from cumulative counts (n, radix)."""
    cells = np.arange(0, sums.size, sums.shape[1])
    cells += symbols
    counts = np.empty((2, len(sums)))
    counts[1] = sums.take(cells, mode="wrap")
    cells -= 1
    counts[0] = sums.take(cells, mode="wrap") * symbols.astype(bool)
    # Float division is faster, and for numbers this small it truncates to the integer quotient.
    counts /= sums[:, -1] / rans.TOTAL
    edges = counts.astype(np.uint16)
    edges[1] -= edges[0]
    return edges


def _read_symbols(all_sums: Array, decoder: rans.Decoder, lanes: int) -> Bytes:
    """Decode n symbols, given their cumulative counts (n, radix)."""
    symbols = np.empty(len(all_sums), np.uint8)
    for run in strips((len(symbols), 1), lanes):
        sums = all_sums[run]
        slots = decoder.peek(len(sums))
        # Scale each slot back to counts. The symbol is the number of cumulative counts up to that.
        threshold = ((slots + 1) * sums[:, -1] - 1 >> rans.PRECISION).astype(np.uint16)
        np.add.reduce((sums.T.copy() <= threshold).view(np.uint8), out=symbols[run], dtype=np.uint8)
        starts, frequencies = _intervals(sums, symbols[run])
        decoder.advance(slots - starts, frequencies)
    return symbols


def _split(data: bytes, count: int) -> Iterator[bytes]:
    """The `count` streams in the data, each of which follows its 4-byte length."""
    for remaining in reversed(range(count)):
        end = 4 + int.from_bytes(data[:4])
        if end > len(data) or (end < len(data) and not remaining):
            raise InputError("a coded stream has the wrong length")
        yield data[4:end]
        data = data[end:]
