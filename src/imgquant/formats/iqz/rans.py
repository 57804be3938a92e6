"""Interleaved rANS (Duda, "Asymmetric numeral systems", 2013; Giesen, 2014), a lane per element.

Symbol i belongs to lane i mod `lanes`, so any run of up to `lanes` symbols is one NumPy step.
A symbol is given as its interval [start, start + frequency) of [0, TOTAL).
"""

import numpy as np

from imgquant.errors import InputError
from imgquant.model import STRIP_PIXELS, Array, strips

PRECISION = 14
TOTAL = 1 << PRECISION
WORD_BITS = 16
LOWEST = 1 << WORD_BITS  # a state stays within [LOWEST, 2 ** 32)


def encode(starts: Array, frequencies: Array, lanes: int) -> list[bytes]:
    """Code each row of two (streams, symbols) arrays as its lanes' states, then its words."""
    streams, symbols = starts.shape
    states = np.full(streams * lanes, LOWEST, np.uint32)
    words: list[list[Array]] = [[] for _ in range(streams)]

    def by_step(values: Array, steps: slice, filler: int) -> Array:
        block = np.full((streams, (steps.stop - steps.start) * lanes), filler, np.uint32)
        part = values[:, steps.start * lanes : steps.stop * lanes]
        block[:, : part.shape[1]] = part
        return block.reshape(streams, -1, lanes).swapaxes(0, 1).reshape(-1, streams * lanes)

    # The decoder pops what the encoder pushed last, so the encoder runs backwards.
    for steps in reversed(list(strips((-(-symbols // lanes), lanes), STRIP_PIXELS // 8))):
        start = by_step(starts, steps, 0)
        frequency = by_step(frequencies, steps, TOTAL)  # padding of certain symbols costs nothing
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
        for final, kept in zip(states.reshape(streams, lanes), words, strict=True)
    ]


class Decoder:
    """Reads one stream, up to `lanes` symbols at a time."""

    def __init__(self, data: bytes, lanes: int) -> None:
        if len(data) < 4 * lanes or len(data) % 2:
            raise InputError("a coded stream has the wrong length")
        self._states = np.frombuffer(data, "<u4", lanes).astype(np.uint32)  # next to be used first
        self._words = np.frombuffer(data, "<u2", offset=4 * lanes)

    def peek(self, count: int) -> Array:
        """For each of the next symbols, a point within its interval."""
        return self._states[:count] & TOTAL - 1

    def advance(self, within: Array, frequencies: Array) -> None:
        """Consume those symbols, given how far into its interval each point lay."""
        states = (self._states[: len(within)] >> PRECISION) * frequencies + within
        hungry = (states < LOWEST).nonzero()[0]
        if len(hungry) > len(self._words):
            raise InputError("a coded stream ends early")
        states[hungry] = states.take(hungry) << WORD_BITS | self._words[: len(hungry)]
        self._words = self._words[len(hungry) :]
        self._states = np.concatenate([self._states[len(within) :], states])

    def finish(self) -> None:
        """Check that the stream ended exactly where its encoder began."""
        if len(self._words) or (self._states != LOWEST).any():
            raise InputError("a coded stream does not end where it should")
