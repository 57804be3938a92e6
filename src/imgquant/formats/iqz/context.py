"""The context-modelling method: indices in wavefront order, predicted, then rANS-coded.

Cut the pixels, in reading order, into lines two short of the image's width. Each column of
that array is a diagonal of the image that wraps around at its edge, and every neighbor that we
predict from lies in an earlier column. So the decoder takes a whole column in one step, and
the encoder, which knows every pixel, a whole batch of them. Both use integer arithmetic only.
"""

from collections.abc import Iterator

import numpy as np

from imgquant.errors import InputError
from imgquant.formats.iqz import rans
from imgquant.formats.iqz.predictor import Predictor, digit_bits, digit_contexts
from imgquant.model import Array, Bytes, strips

# Together these bound a decoder's steps per pixel, whatever the image's shape.
MIN_SIDE = 64
MIN_LANES = 32
MAX_LANES = 8192
MIN_PIXELS = 10_000  # below this, the lanes' states cost what the model saves
BYTES_PER_LANE = 300  # a lane wastes about three bytes, so this spends 1% on speed
BATCH_PIXELS = 40_000  # between two updates of the model

NEIGHBORS = {"W": (1, 0), "NE": (1, 1), "N": (2, 1), "NW": (3, 1), "WW": (2, 0), "NN": (4, 2)}
BACK, UP = 4, 2  # each neighbor is so many (columns back, lines up), and these are the most


class _Columns:
    """An image's indices by column, with margins of zeros for the neighbors that are missing."""

    def __init__(self, height: int, width: int, colors: int) -> None:
        self.count = width - 2
        self.lines = -(-height * width // self.count)
        self._padded = np.zeros((BACK + self.count, UP + self.lines), np.uint8)
        self.cells = self._padded[BACK:, UP:]
        self._bands = (np.arange(self.lines) >> 7).astype(np.uint16)
        self.bits = digit_bits(colors)
        self.predictors = [Predictor(each, 1 << self.bits) for each in digit_contexts(colors)]

    def batches(self) -> Iterator[range]:
        """The columns between updates: few at first, while the model knows little."""
        done = 0
        while done < self.count:
            size = max(1, min(done // 4, BATCH_PIXELS // self.lines, self.count - done))
            yield range(done, done + size)
            done += size

    def neighbors(self, first: int, end: int) -> dict[str, Array]:
        """What the contexts are made of, for these columns' pixels in order."""
        block = self._padded[first : end + BACK].astype(np.uint16)
        return {"band": np.concatenate([self._bands] * (end - first))} | {
            name: block[BACK - back : -back, UP - up : UP - up + self.lines].ravel()
            for name, (back, up) in NEIGHBORS.items()
        }


def encode(indices: Bytes, colors: int, to_beat: int) -> bytes | None:
    """The coded indices, or None if this method does not get below `to_beat` bytes."""
    if min(indices.shape) < MIN_SIDE or indices.size < MIN_PIXELS:
        return None
    columns = _Columns(*indices.shape, colors)
    pixels, lines = indices.reshape(-1), columns.lines
    for part in _tiles(lines):
        piece = pixels[part.start * columns.count : part.stop * columns.count]
        columns.cells[:, part] = (
            np.pad(piece, (0, -len(piece) % columns.count)).reshape(-1, columns.count).T
        )

    digits = len(columns.predictors)
    starts, frequencies = np.empty((2, digits, columns.cells.size), np.uint16)
    for batch in columns.batches():
        neighbors = columns.neighbors(batch.start, batch.stop)
        own = columns.cells[batch.start : batch.stop].ravel()
        run = slice(batch.start * lines, batch.stop * lines)
        for digit, predictor in enumerate(columns.predictors):
            symbols = own >> columns.bits * (digits - 1 - digit) & predictor.radix - 1
            rows = predictor.rows(neighbors)
            starts[digit, run], frequencies[digit, run] = _intervals(
                predictor.predict(rows), symbols
            )
            predictor.learn(rows, symbols)
            neighbors["high"] = symbols

    sample = frequencies[:, ::97].astype(np.float32)
    stream_bytes = float(np.log2(rans.TOTAL / sample).mean()) * indices.size / 8
    if stream_bytes * digits > 1.5 * to_beat:
        return None
    steps_per_column = min(3, int(lines * BYTES_PER_LANE / (stream_bytes + 1)) + 1)
    lanes = max(MIN_LANES, min(-(-lines // steps_per_column), MAX_LANES))
    lanes = min(lanes, max(MIN_LANES, indices.size // 1024))
    streams = rans.encode(starts, frequencies, lanes)
    data = b"".join([lanes.to_bytes(2), *(len(each).to_bytes(4) + each for each in streams)])
    return data if len(data) < to_beat else None


def decode(data: bytes, height: int, width: int, colors: int) -> Bytes:
    """The indices that `encode` coded."""
    lanes = int.from_bytes(data[:2])
    if lanes < MIN_LANES or min(height, width) < MIN_SIDE:
        raise InputError("it has too few lanes, or too short a side, for its coding method")
    decoders = [rans.Decoder(each, lanes) for each in _split(data[2:], len(digit_contexts(colors)))]
    columns = _Columns(height, width, colors)
    for batch in columns.batches():
        seen: list[list[tuple[Array, Bytes]]] = [[] for _ in decoders]
        for column in batch:
            neighbors = columns.neighbors(column, column + 1)
            own = columns.cells[column]
            for predictor, decoder, kept in zip(columns.predictors, decoders, seen, strict=True):
                rows = predictor.rows(neighbors)
                neighbors["high"] = symbols = _read_symbols(predictor.predict(rows), decoder, lanes)
                own[:] = own * predictor.radix + symbols
                kept.append((rows, symbols))
        for predictor, kept in zip(columns.predictors, seen, strict=True):
            predictor.learn(*(np.concatenate(part, axis=-1) for part in zip(*kept, strict=True)))
    for decoder in decoders:
        decoder.finish()
    lines = np.empty(columns.cells.shape[::-1], np.uint8)
    for part in _tiles(columns.lines):
        lines[part] = columns.cells[:, part].T
    return lines.reshape(-1)[: height * width].reshape(height, width)


def _tiles(lines: int) -> Iterator[slice]:
    return strips((lines, 1), 128)  # transposing a few lines at a time stays in the cache


def _intervals(sums: Array, symbols: Bytes) -> tuple[Array, Array]:
    """Each symbol's start and frequency, from running sums (n, radix) of its counts."""
    totals = sums[:, -1].astype(np.uint32)
    cells = np.arange(0, sums.size, sums.shape[1])
    cells += symbols
    ends = sums.take(cells) * np.uint32(rans.TOTAL) // totals
    cells -= 1
    starts = sums.take(cells) * symbols.astype(bool) * np.uint32(rans.TOTAL) // totals
    return starts, ends - starts


def _read_symbols(all_sums: Array, decoder: rans.Decoder, lanes: int) -> Bytes:
    symbols = np.empty(len(all_sums), np.uint8)
    for run in strips((len(symbols), 1), lanes):
        sums = all_sums[run]
        points = decoder.peek(len(sums))
        # The greatest running sum whose interval starts at or before the point.
        reach = ((points + 1) * sums[:, -1] - 1 >> rans.PRECISION).astype(np.uint16)
        np.add.reduce((sums.T.copy() <= reach).view(np.uint8), out=symbols[run], dtype=np.uint8)
        starts, frequencies = _intervals(sums, symbols[run])
        decoder.advance(points - starts, frequencies)
    return symbols


def _split(data: bytes, count: int) -> Iterator[bytes]:
    for remaining in reversed(range(count)):
        end = 4 + int.from_bytes(data[:4])
        if end > len(data) or (end < len(data) and not remaining):
            raise InputError("a coded stream has the wrong length")
        yield data[4:end]
        data = data[end:]
