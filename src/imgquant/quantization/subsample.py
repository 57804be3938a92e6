"""A small stand-in for pictures, on which dithering can be tried: every nth pixel each way."""

import math
from typing import NamedTuple

import numpy as np

from imgquant.model import Floats, Ints, Mask, Pixels, scattered
from imgquant.quantization.subject import cut_out, find_subject

TILE = (32, 64)  # tiles share the mapper's steps, and pictures of any size pool as tiles
TILES = 24  # about 50,000 pixels. Half as many lose half a point at 256 colors.
POOLED_TILES = 2 * TILES


class Proxy(NamedTuple):
    pixels: Pixels  # (tiles, height, width); transparent beyond a small picture's edge
    crisp: Mask  # the same shape: those in fills, or in outlines on fills
    weights: Floats  # (tiles,) how many pixels each of a tile's stands for


def proxy_of(pixels: Pixels, crisp: Mask | None, frames: int = 1) -> Proxy:
    """The proxy of a picture's subject. That of one of many frames is smaller."""
    count = min(TILES, -(-POOLED_TILES // frames))
    subject = find_subject(pixels)
    pixels = cut_out(pixels, subject)
    height, width = pixels.shape
    step = max(1, math.sqrt(pixels.size / (count * math.prod(TILE))))
    rows = min(height, TILE[0] * min(count, max(1, round(height / step / TILE[0]))))
    columns = min(width, TILE[1] * (count // -(-rows // TILE[0])))
    down, across = np.ogrid[:rows, :columns]
    places = _spread(down, across, rows, height), _spread(across, down, columns, width)
    tiles = _tiled(pixels[places])
    if crisp is None:
        crisp = np.zeros(tiles.shape, bool)
    else:
        crisp = _tiled(cut_out(crisp, subject)[places])
    return Proxy(tiles, crisp, np.full(len(tiles), pixels.size / (rows * columns)))


class ProxyPool:
    """One proxy for any number of them, in bounded memory."""

    MOST_TILES = 16 * TILES

    def __init__(self) -> None:
        self._parts: list[Proxy] = []

    def add(self, proxy: Proxy) -> None:
        self._parts.append(proxy)
        if sum(len(part.weights) for part in self._parts) > self.MOST_TILES:
            self._parts = [self._thinned(self.MOST_TILES // 2)]

    def result(self) -> Proxy | None:
        return self._thinned(2 * POOLED_TILES) if self._parts else None

    def _thinned(self, count: int) -> Proxy:
        """At most so many tiles, drawn evenly by their weights."""
        whole = Proxy(*map(np.concatenate, zip(*self._parts, strict=True)))
        if len(whole.weights) <= count:
            return whole
        running = np.cumsum(whole.weights)
        # Uneven steps, or the same tile of every frame might be drawn.
        marks = (np.arange(count) + scattered(np.arange(count))) / count * running[-1]
        drawn, times = np.unique(running.searchsorted(marks), return_counts=True)
        return Proxy(whole.pixels[drawn], whole.crisp[drawn], times * running[-1] / count)


def _spread(along: Ints, other: Ints, count: int, size: int) -> Ints:
    """Places for `count` samples of a side. They shift along the other, so no line is missed."""
    if count == size:
        return along
    return np.asarray((along + scattered(other)) * (size / count), np.intp)


def _tiled(image: Pixels) -> Pixels:
    image = np.pad(image, [(0, -side % step) for side, step in zip(image.shape, TILE, strict=True)])
    grid = image.reshape(-1, TILE[0], image.shape[1] // TILE[1], TILE[1])
    return grid.swapaxes(1, 2).reshape(-1, *TILE)
