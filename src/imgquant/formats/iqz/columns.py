"""The wavefront order in which indices are coded, so that a decoder can take many in one step.

The pixels, in raster order, are cut into *lines* of the image's width minus two. Each *column* of
that array is a diagonal of the image that wraps around at its edge, and every neighbor that we
predict from lies in an earlier column. A *lane* is one of the interleaved rANS coders.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from imgquant.errors import InputError
from imgquant.model import Array, Bytes
from imgquant.pixels.arrays import strips

# These two limits of the file format bound a decoder's steps per pixel, for any shape of image.
MIN_SIDE = 64
MIN_LANES = 32
MAX_LANES = 8192
MIN_PIXELS = 10_000  # With fewer, storing the lanes' states costs what a context model saves.
BYTES_PER_LANE = 150  # A lane costs about three bytes, so this spends up to 2% on speed.

# The neighbors are named by compass direction, and lie at these offsets (columns back, lines up).
NEIGHBORS = {"W": (1, 0), "NE": (1, 1), "N": (2, 1), "NW": (3, 1), "WW": (2, 0), "NN": (4, 2)}
NEIGHBORS |= {"NNE": (3, 2), "NWW": (4, 1), "NNW": (5, 2), "NNEE": (2, 2), "WWW": (3, 0)}
NEIGHBORS |= {"NNN": (6, 3), "NNWW": (6, 2)}
# The padding of zeros is as wide as the greatest of those offsets.
PAD_LEFT = 6
PAD_TOP = 3


class Columns:
    """An image's indices as `cells` (columns, lines) uint8. Neighbors outside it are zero."""

    def __init__(self, height: int, width: int) -> None:
        self._shape = height, width
        self.count = width - 2
        self.lines = -(-height * width // self.count)
        self._padded = np.zeros((PAD_LEFT + self.count, PAD_TOP + self.lines), np.uint8)
        self.cells = self._padded[PAD_LEFT:, PAD_TOP:]

    @classmethod
    def of(cls, indices: Bytes) -> Columns:
        """Rearrange indices (height, width) into columns."""
        columns, pixels = cls(len(indices), indices.shape[1]), indices.reshape(-1)
        for part in columns._tiles():
            piece = pixels[part.start * columns.count : part.stop * columns.count]
            piece = np.pad(piece, (0, -len(piece) % columns.count))
            columns.cells[:, part] = piece.reshape(-1, columns.count).T
        return columns

    def image(self) -> Bytes:
        """The indices (height, width) in raster order again."""
        lines = np.empty(self.cells.shape[::-1], np.uint8)
        for part in self._tiles():
            lines[part] = self.cells[:, part].T
        return lines.reshape(-1)[: self._shape[0] * self._shape[1]].reshape(self._shape)

    def copy_neighbors(self, names: Sequence[str], first: int, out: Array) -> None:
        """Fill `out` (names, columns, lines) with the neighbors of the columns from `first` on."""
        for row, name in zip(out, names, strict=False):
            back, up = NEIGHBORS[name]
            start = first + PAD_LEFT - back
            row[:] = self._padded[
                start : start + len(row), PAD_TOP - up : PAD_TOP - up + self.lines
            ]

    def lanes(self, stream_bytes: float, most_steps: int) -> int:
        """How many rANS lanes to use for a stream of this size.

        Fewer lanes save bytes, but a column then takes more steps. We aim for `most_steps` at most.
        """
        steps = min(most_steps, int(self.lines * BYTES_PER_LANE / (stream_bytes + 1)) + 1)
        lanes = min(-(-self.lines // steps), MAX_LANES, self._shape[0] * self._shape[1] // 1024)
        return max(MIN_LANES, lanes)

    def _tiles(self) -> Iterator[slice]:
        return strips((self.lines, 1), 128)  # Transposing a few lines at a time stays in the cache.


def suits_columns(indices: Bytes) -> bool:
    """Whether an image is large enough for the methods that code by column."""
    return min(indices.shape) >= MIN_SIDE and indices.size >= MIN_PIXELS


def read_lanes(data: bytes, height: int, width: int) -> int:
    """The number of lanes that a method's data starts with."""
    lanes = int.from_bytes(data[:2])
    if lanes < MIN_LANES or min(height, width) < MIN_SIDE:
        raise InputError("it has too few lanes, or too short a side, for its coding method")
    return lanes
