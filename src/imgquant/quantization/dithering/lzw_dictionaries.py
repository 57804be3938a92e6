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
DUMMY_CELL = -1  # No string uses the table's last cell, so it takes the updates that do not count.


class Dictionaries:
    """A dictionary for each lane, and the string that the lane is in the middle of."""

    def __init__(self, lanes: int, symbols: int) -> None:
        # The row of string s in lane n is s * lanes + n, so the rows in use lie together, and the
        # others never take memory. The first strings are the single symbols, and the next is the
        # empty string, which leads to those. One more row holds the dummy cell.
        self._rows = np.zeros((MAX_STRINGS * lanes + 1, symbols), np.uint16)
        self._cells = self._rows.reshape(-1)
        self._lanes, self._symbols = np.arange(lanes), symbols
        self._empty_rows = symbols * lanes + self._lanes
        self._rows[self._empty_rows] = STRING_WORTH + np.arange(symbols)
        # This is the newest string's number, with the high bits that a new cell gets.
        self._newest = np.full(lanes, STRING_WORTH + symbols, np.uint16)
        self._newest_before = self._newest.copy()
        self._row = self._empty_rows.copy()
        # This cell leads to the current string. A single symbol needs none, and gets the dummy.
        self._cell = np.full(lanes, DUMMY_CELL)

    def begin_block(self, steps: int) -> None:
        """Make room for this many calls of `advance`.

        A full dictionary uses its last rows again. It then differs from the compressor's, which
        costs some bytes, but few bands are busy enough for that.
        """
        np.minimum(self._newest, STRING_WORTH + MAX_STRINGS - 1 - steps, out=self._newest)
        self._newest_before[:] = self._newest

    def block_bits(self) -> Ints:
        """About the bits (lanes,) of the codes that this block has written, one for each string."""
        learned = self._newest.astype(np.intp) - STRING_WORTH - self._symbols
        code_bits = np.frexp(learned + (1 << index_bits(self._symbols)))[1]
        return np.asarray((self._newest - self._newest_before) * code_bits)

    def worths(self) -> NDArray[np.uint16]:
        """The worth (lanes, symbols) of going on with each symbol. It is 0 for an unknown one."""
        return self._rows.take(self._row, axis=0, mode="wrap")

    def advance(self, symbols: Ints) -> None:
        """Read a symbol (lanes,). Where it ends the string, learn a longer one and start anew."""
        cell = self._row * self._symbols + symbols
        found = self._cells.take(cell, mode="wrap").astype(np.intp)
        ended = np.logical_not(found).nonzero()[0]
        self._cells[cell.take(ended)] = self._newest[ended] = self._newest.take(ended) + 1
        continued = self._cell.take(ended)
        worth = self._cells.take(continued)  # The maximum below undoes an overflow.
        self._cells[continued] = np.maximum(worth, worth + CONTINUATION_WORTH)

        strings = found & (MAX_STRINGS - 1)
        strings[ended], cell[ended] = symbols.take(ended), DUMMY_CELL
        self._row, self._cell = strings * len(self._lanes) + self._lanes, cell

    def hold_back(self, first_lane: int) -> None:
        """Keep the lanes from this one on at the empty string, where they learn nothing."""
        self._row[first_lane:] = self._empty_rows[first_lane:]
