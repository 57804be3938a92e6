"""Many LZW dictionaries that grow side by side, just as a compressor's would.

Each is a trie. A string has a row of cells, one for each symbol. A cell is 0 unless the string and
that symbol make a known string. Then its low bits hold that string's number, and its high bits say
how useful the string is: the more continuations it has, the longer a match through it will be. A
whole cell serves as the string's *worth*, since the low bits add too little to matter.
"""

import numpy as np
from numpy.typing import NDArray

from imgquant.formats.lzw import MAX_CODE_BITS
from imgquant.model import Ints
from imgquant.pixels.arrays import index_bits

MAX_STRINGS = 1 << MAX_CODE_BITS
CONTINUATION_WORTH = MAX_STRINGS  # This is the lowest of the high bits.
STRING_WORTH = 2 * CONTINUATION_WORTH  # A string that has no continuation yet is worth this.


class Dictionaries:
    """A dictionary for each lane, and the string that the lane is in the middle of."""

    def __init__(self, lanes: int, symbols: int) -> None:
        # The row of string s in lane n is s * lanes + n, so the rows in use lie together. The first
        # strings are the single symbols, and the next is the empty string, which leads to those.
        self._rows = np.empty((MAX_STRINGS * lanes, symbols), np.uint16)
        self._lanes, self._symbols = np.arange(lanes), symbols
        self._empty_rows = symbols * lanes + self._lanes
        self._rows[: symbols * lanes] = 0
        self._rows[self._empty_rows] = STRING_WORTH + np.arange(symbols)
        self._zeroed_rows = (symbols + 1) * lanes
        # This is the newest string's number, with the high bits that a new cell gets.
        self._newest = np.full(lanes, STRING_WORTH + symbols, np.uint16)
        self._newest_before = self._newest.copy()
        self._row = self._empty_rows.copy()
        # This cell leads to the current string. A single symbol needs none, and gets a dummy.
        self._cell = self._dummy_cell = self._empty_rows * symbols

    def worths(self) -> NDArray[np.uint16]:
        """The worth (lanes, symbols) of going on with each symbol. It is 0 for an unknown one."""
        return self._rows.take(self._row, axis=0, mode="wrap")

    def advance(self, symbols: Ints) -> None:
        """Read a symbol (lanes,). Where it ends the string, learn a longer one and start anew."""
        cells = self._rows.reshape(-1)
        cell = self._row * self._symbols + symbols
        found = cells.take(cell, mode="wrap")
        ends = found == 0
        self._newest += ends
        cells[cell] = found + self._newest * ends
        worth = cells.take(self._cell, mode="wrap")  # The maximum below undoes an overflow.
        cells[self._cell] = np.maximum(worth, worth + ends * np.uint16(CONTINUATION_WORTH))
        self._cell = np.where(ends, self._dummy_cell, cell)
        strings = np.where(ends, symbols, found & (MAX_STRINGS - 1))
        self._row = strings * len(self._lanes) + self._lanes

    def bits_written(self) -> Ints:
        """About the bits (lanes,) of the codes that have been written since `make_room`."""
        strings = self._newest.astype(np.intp) - STRING_WORTH - self._symbols
        widths = np.frexp(strings + (1 << index_bits(self._symbols)))[1]
        return np.asarray((self._newest - self._newest_before) * widths)

    def hold_back(self, first_lane: int) -> None:
        """Keep the lanes from this one on at the empty string, where they learn nothing."""
        self._row[first_lane:] = self._empty_rows[first_lane:]

    def make_room(self, steps: int) -> None:
        """Zero the unused rows that this many calls of `advance` can take.

        A full dictionary uses its last rows again. It then differs from the compressor's, which
        costs some bytes, but few bands are busy enough for that.
        """
        np.minimum(self._newest, STRING_WORTH + MAX_STRINGS - 1 - steps, out=self._newest)
        self._newest_before[:] = self._newest
        needed = (int(self._newest.max()) - STRING_WORTH + 1 + steps) * len(self._lanes)
        self._rows[self._zeroed_rows : needed] = 0
        self._zeroed_rows = max(self._zeroed_rows, needed)
