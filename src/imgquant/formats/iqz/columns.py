"""The order in which indices are coded, so that a decoder can take many in one step.

Cut the pixels, in reading order, into lines two short of the image's width. Each column of that
array is a diagonal of the image that wraps around at its edge, and every neighbor that we predict
from lies in an earlier column.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from imgquant.errors import InputError
from imgquant.model import Array, Bytes
from imgquant.pixels.arrays import strips

# Together these bound a decoder's steps per pixel, whatever the image's shape.
MIN_SIDE = 64
MIN_LANES = 32
MAX_LANES = 8192
MIN_PIXELS = 10_000  # below this, the lanes' states cost what a model saves
BYTES_PER_LANE = 150  # a lane wastes about three bytes, so this spends up to 2% on speed

# Where each neighbor lies, as (columns back, lines up), and the most of each.
NEIGHBORS = {"W": (1, 0), "NE": (1, 1), "N": (2, 1), "NW": (3, 1), "WW": (2, 0), "NN": (4, 2)}
NEIGHBORS |= {"NNE": (3, 2), "NWW": (4, 1), "NNW": (5, 2), "NNEE": (2, 2), "WWW": (3, 0)}
NEIGHBORS |= {"NNN": (6, 3), "NNWW": (6, 2)}
BACK, UP = 6, 3


class Columns:
    """An image's indices by column, with margins of zeros for the neighbors that are missing."""

    def __init__(self, height: int, width: int) -> None:
        self._shape = height, width
        self.count = width - 2
        self.lines = -(-height * width // self.count)
        self._padded = np.zeros((BACK + self.count, UP + self.lines), np.uint8)
        self.cells = self._padded[BACK:, UP:]

    @classmethod
    def of(cls, indices: Bytes) -> "Columns":
        columns, pixels = cls(len(indices), indices.shape[1]), indices.reshape(-1)
        for part in columns._tiles():
            piece = pixels[part.start * columns.count : part.stop * columns.count]
            piece = np.pad(piece, (0, -len(piece) % columns.count))
            columns.cells[:, part] = piece.reshape(-1, columns.count).T
        return columns

    def image(self) -> Bytes:
        lines = np.empty(self.cells.shape[::-1], np.uint8)
        for part in self._tiles():
            lines[part] = self.cells[:, part].T
        return lines.reshape(-1)[: self._shape[0] * self._shape[1]].reshape(self._shape)

    def copy_neighbors(self, names: Sequence[str], first: int, out: Array) -> None:
        """Fill `out` (names, columns, lines) with the neighbors of the columns from `first` on."""
        for row, name in zip(out, names, strict=False):
            back, up = NEIGHBORS[name]
            start = first + BACK - back
            row[:] = self._padded[start : start + len(row), UP - up : UP - up + self.lines]

    def lanes(self, stream_bytes: float, most_steps: int) -> int:
        """How many rANS lanes a stream of this size can afford, at so many steps a column."""
        steps = min(most_steps, int(self.lines * BYTES_PER_LANE / (stream_bytes + 1)) + 1)
        lanes = min(-(-self.lines // steps), MAX_LANES, self._shape[0] * self._shape[1] // 1024)
        return max(MIN_LANES, lanes)

    def _tiles(self) -> Iterator[slice]:
        return strips((self.lines, 1), 128)  # transposing a few lines at a time stays in the cache


def suits_columns(indices: Bytes) -> bool:
    return min(indices.shape) >= MIN_SIDE and indices.size >= MIN_PIXELS


def read_lanes(data: bytes, height: int, width: int) -> int:
    """The number of lanes that a method's data starts with."""
    lanes = int.from_bytes(data[:2])
    if lanes < MIN_LANES or min(height, width) < MIN_SIDE:
        raise InputError("it has too few lanes, or too short a side, for its coding method")
    return lanes
