"""Interleaved rANS (Duda, "Asymmetric numeral systems", 2013; Giesen, 2014), vectorized.

A *lane* is one coder, whose state is one element of an array. Symbol i belongs to lane i mod
`lanes`, so any run of up to `lanes` symbols is one NumPy step. A symbol is given as its interval
[start, start + frequency) of [0, TOTAL).
"""

from collections.abc import Iterator, Sequence

import numpy as np

from imgquant.errors import InputError
from imgquant.model import Array

PRECISION = 14  # bits of a probability
TOTAL = 1 << PRECISION
WORD_BITS = 16
MIN_STATE = 1 << WORD_BITS  # Renormalization keeps a state within [MIN_STATE, 2 ** 32).
SAMPLE_STEP = 29  # The size of a stream is estimated from one in this many symbols.


def encode(streams: Sequence[list[Array]], lanes: int) -> list[bytes]:
    """Code each stream as its lanes' final states, followed by its 16-bit words.

    A stream is a list of pieces (2, symbols) that hold starts and frequencies. The lists are
    emptied. All streams must have pieces of the same lengths.
    """
    states = np.full(len(streams) * lanes, MIN_STATE, np.uint32)
    words: list[list[Array]] = [[] for _ in streams]
    for start, frequency in _reversed_blocks(streams, lanes):
        ceiling = (frequency << 32 - PRECISION) - 1
        before, full = np.empty_like(start), np.empty(start.shape, bool)
        word_bits = np.full_like(states, WORD_BITS)
        rows = (
            array[::-1] for array in (before, full, ceiling, frequency, TOTAL - frequency, start)
        )
        for saved, spills, most, share, rest, offset in zip(*rows, strict=True):
            saved[:] = states
            np.greater(states, most, spills)
            states >>= spills * word_bits
            states += states // share * rest + offset
        for stream, kept in enumerate(words):
            own = slice(stream * lanes, (stream + 1) * lanes)
            kept.append(before[:, own].compress(full[:, own].ravel()).astype("<u2"))
    return [
        final.astype("<u4").tobytes() + np.concatenate(kept[::-1]).tobytes()
        for final, kept in zip(states.reshape(-1, lanes), words, strict=True)
    ]


def _reversed_blocks(streams: Sequence[list[Array]], lanes: int) -> Iterator[Array]:
    """Blocks (2, steps, streams * lanes) from last to first, since rANS is last in, first out."""
    symbols = sum(piece.shape[1] for piece in streams[0])
    rest = np.zeros((2, len(streams), -symbols % lanes), np.uint32)
    rest[1] = TOTAL  # The padding symbols have a probability of 1, so they cost no bits.
    while streams[0]:
        pieces = np.stack([stream.pop() for stream in streams], axis=1)
        joined = np.concatenate([pieces, rest], axis=2)
        rest, whole = np.split(joined, [joined.shape[2] % lanes], axis=2)
        by_step = whole.reshape(2, len(streams), -1, lanes).swapaxes(1, 2)
        yield by_step.reshape(2, -1, len(streams) * lanes)


def bytes_for(pieces: list[Array]) -> float:
    """Estimate a stream's length in bytes from a sample of its symbols."""
    sample = np.concatenate([piece[1, ::SAMPLE_STEP] for piece in pieces]).astype(np.float32)
    symbols = sum(piece.shape[1] for piece in pieces)
    return float(np.log2(TOTAL / sample).mean()) * symbols / 8


class Decoder:
    """Reads one stream, up to `lanes` symbols at a time."""

    def __init__(self, data: bytes, lanes: int) -> None:
        if len(data) < 4 * lanes or len(data) % 2:
            raise InputError("a coded stream has the wrong length")
        # The states are kept rotated, so that the lane of the next symbol comes first.
        self._states = np.frombuffer(data, "<u4", lanes).astype(np.uint32)
        self._words = np.frombuffer(data, "<u2", offset=4 * lanes)

    def peek(self, count: int) -> Array:
        """The slots (count,) of the next symbols. A slot lies within its symbol's interval."""
        return self._states[:count] & TOTAL - 1

    def advance(self, within: Array, frequencies: Array) -> None:
        """Consume the peeked symbols, given each slot's offset `within` its interval."""
        states = (self._states[: len(within)] >> PRECISION) * frequencies + within
        too_low = (states < MIN_STATE).nonzero()[0]
        if len(too_low) > len(self._words):
            raise InputError("a coded stream ends early")
        states[too_low] = states.take(too_low) << WORD_BITS | self._words[: len(too_low)]
        self._words = self._words[len(too_low) :]
        self._states = np.concatenate([self._states[len(within) :], states])

    def finish(self) -> None:
        """Check that the stream ended exactly where its encoder began."""
        if len(self._words) or (self._states != MIN_STATE).any():
            raise InputError("a coded stream does not end where it should")
