"""The compressed pixels of a PNG. An .iqz can hold the same ones, so they are made only once."""

from functools import cached_property

from imgquant.formats.deltas import Delta
from imgquant.formats.png.animation import deflate_deltas
from imgquant.formats.png.rows import Rows, bit_depth, compress_rows
from imgquant.formats.png.tightest import tightest_rows
from imgquant.model import CompressionLevel, Indexed


class PngStreams:
    """Compresses an image's frames when they are first asked for."""

    def __init__(self, image: Indexed) -> None:
        self._image = image

    @cached_property
    def first(self) -> Rows:
        """The stream of the first frame."""
        image, indices = self._image, self._image.frames[0]
        # FFmpeg misplaces frames that have fewer than 8 bits a pixel.
        if image.frame_count > 1:
            return Rows(compress_rows(indices, 8, image.compression), 8)
        depth = bit_depth(image.colors)
        if image.compression > CompressionLevel.DEFAULT:
            return tightest_rows(indices, depth, image.compression)
        return Rows(compress_rows(indices, depth), depth)

    @cached_property
    def later(self) -> list[tuple[Delta, bytes]]:
        """The changed rectangle of each later frame of an animation, with its zlib stream."""
        return deflate_deltas(self._image)
