"""A subsample of pictures on which dithering can be tried quickly: every nth pixel each way."""

import math
from typing import NamedTuple

import numpy as np

from imgquant.model import Array, Floats, Ints, Mask, Pixels
from imgquant.pixels.arrays import jitter
from imgquant.quantization.edges import edge_mask, is_drawn
from imgquant.quantization.subject import cut_out, find_subject

# It is cut into tiles, which are dithered side by side, and in which any pictures can be pooled.
TILE_SHAPE = (32, 64)
TILES = 24  # These hold about 50,000 pixels. Half as many lose half a point at 256 colors.
ANIMATION_TILES = 48  # The frames of an animation share this many, but each has at least one.
POOLED_TILES = 96  # A set of pictures ends with at most this many.
HELD_TILES = 384  # While a set is read, its tiles are thinned whenever there are more than this.


class Subsample(NamedTuple):
    pixels: Pixels  # (tiles, height, width); it is transparent beyond a small picture's edge.
    edges: Mask  # The same places of the picture's `edge_mask`.
    weights: Floats  # (tiles,) Each pixel of a tile stands for this many of the picture.


def subsample_of(pixels: Pixels, frame_count: int = 1) -> Subsample:
    """A subsample of a picture's subject. That of one of many frames is smaller."""
    tile_count = min(TILES, math.ceil(ANIMATION_TILES / frame_count))
    # The few fills in the frames of a film are not worth the time that it takes to find them.
    edges = edge_mask(pixels) if frame_count == 1 or is_drawn(pixels, animated=True) else None
    subject = find_subject(pixels)
    pixels = cut_out(pixels, subject)
    height, width = pixels.shape
    step = max(1, math.sqrt(pixels.size / (tile_count * math.prod(TILE_SHAPE))))
    tiles_down = min(tile_count, max(1, round(height / step / TILE_SHAPE[0])))
    rows = min(height, TILE_SHAPE[0] * tiles_down)
    columns = min(width, TILE_SHAPE[1] * (tile_count // math.ceil(rows / TILE_SHAPE[0])))
    down, across = np.ogrid[:rows, :columns]
    places = _spread(down, across, rows, height), _spread(across, down, columns, width)
    tiles = _tiled(pixels[places])
    edge_tiles = (
        np.zeros(tiles.shape, bool) if edges is None else _tiled(cut_out(edges, subject)[places])
    )
    return Subsample(tiles, edge_tiles, np.full(len(tiles), pixels.size / (rows * columns)))


class SubsamplePool:
    """Makes one subsample of any number of them, in bounded memory."""

    def __init__(self) -> None:
        self._parts: list[Subsample] = []

    def add(self, subsample: Subsample) -> None:
        self._parts.append(subsample)
        if sum(len(part.weights) for part in self._parts) > HELD_TILES:
            self._parts = [self._thinned(HELD_TILES // 2)]

    def total(self) -> Subsample | None:
        return self._thinned(POOLED_TILES) if self._parts else None

    def _thinned(self, count: int) -> Subsample:
        """At most this many tiles, by systematic sampling in proportion to their weights."""
        whole = Subsample(*map(np.concatenate, zip(*self._parts, strict=True)))
        if len(whole.weights) <= count:
            return whole
        running = np.cumsum(whole.weights)
        # With even steps, the same tile of every frame might be drawn.
        marks = (np.arange(count) + jitter(np.arange(count))) / count * running[-1]
        drawn, times = np.unique(running.searchsorted(marks), return_counts=True)
        return Subsample(whole.pixels[drawn], whole.edges[drawn], times * running[-1] / count)


def _spread(along: Ints, other: Ints, count: int, side: int) -> Ints:
    """Places for `count` samples of a side. They shift along the other, so no line is missed."""
    if count == side:
        return along
    return np.asarray((along + jitter(other)) * (side / count), np.intp)


def _tiled(image: Array) -> Array:
    tall, wide = TILE_SHAPE
    image = np.pad(image, [(0, -image.shape[0] % tall), (0, -image.shape[1] % wide)])
    grid = image.reshape(-1, tall, image.shape[1] // wide, wide)
    return grid.swapaxes(1, 2).reshape(-1, tall, wide)
