"""Trying recipes on one input, or on a sample of it, and measuring what comes out."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from imgquant.formats.encoder import Encoder, Encoding
from imgquant.formats.registry import format_named
from imgquant.imaging.metrics import image_sse
from imgquant.imaging.ssimulacra import SMALLEST_SIDE, ssimulacra2
from imgquant.imaging.subject import cut_out, find_subject
from imgquant.model import Bytes, Care, Indexed, Picture, Pixels, scattered
from imgquant.pipeline.counting import count
from imgquant.pipeline.quantizing import Quantizer
from imgquant.pipeline.scene import Scene, Style

TILE = (128, 128)  # large enough for the coarser scales of the score
TILES = (4, 6)
SAMPLE_FRAMES = 4


class Recipe(NamedTuple):
    style: Style
    k: int
    rate: float = 0.0  # the price of differing from a neighbor, by the palette's squared spacing


class Trials:
    """Makes each recipe's result once. The sample is the input itself, unless that is large."""

    def __init__(self, quantizer: Quantizer, encoding: Encoding) -> None:
        self.quantizer, self.encoding = quantizer, encoding
        whole = quantizer.scene
        self.sample, self.share = _sample(whole)
        self.palette = cache(quantizer.fit)
        self.on_sample = cache(lambda recipe: Trial(self, self.sample, recipe))
        self.on_whole = lru_cache(2)(lambda recipe: Trial(self, whole, recipe))
        if self.sample is whole:
            self.on_whole = self.on_sample


class Trial:
    """One recipe's result. Each measure is taken when it is first asked for."""

    def __init__(self, trials: Trials, scene: Scene, recipe: Recipe) -> None:
        self.recipe, self._trials, self._scene = recipe, trials, scene
        whole = scene is trials.quantizer.scene
        palette = trials.palette(recipe.k, recipe.style)
        palette = palette if whole else palette._replace(nearest=None)
        self.mapped = scene.apply(palette, recipe.style, recipe.rate)

    @cached_property
    def mse(self) -> float:
        return self._scene.mse(self.mapped)

    @cached_property
    def subject_mse(self) -> float:
        """That of the worst frame, without any wide margin."""
        worst = self.mse
        for picture, indices in self._frames():
            subject = find_subject(picture.pixels)
            if subject or self.mapped.indices.ndim != 2:
                pixels = cut_out(picture.reference, subject)
                sse = image_sse(pixels, self.mapped.entries, cut_out(indices, subject))
                worst = max(worst, (sse + picture.loss) / max(1, 3 * int(np.count_nonzero(pixels))))
        return worst

    @cached_property
    def score(self) -> float | None:
        """SSIMULACRA 2 of the worst frame; None if the input is too small to have one."""
        return self._score((picture.reference, indices) for picture, indices in self._frames())

    @cached_property
    def subject_score(self) -> float | None:
        """The same without any wide margin, if that is less."""
        alone = self._score(
            (cut_out(picture.reference, subject), cut_out(indices, subject))
            for picture, indices in self._frames()
            if (subject := find_subject(picture.pixels))
        )
        return self.score if alone is None or self.score is None else min(alone, self.score)

    @cached_property
    def rough_sizes(self) -> list[int]:
        """Of the file of each format, made quickly."""
        return _sizes(Encoder(self._image, self._trials.encoding))

    @cached_property
    def overhead(self) -> int:
        """The bytes that the largest file would take with a single pixel."""
        dot = replace(self._image, indices=self.mapped.frames[0][:1, :1], timing=None)
        return max(_sizes(Encoder(dot, self._trials.encoding)))

    @cached_property
    def encoder(self) -> Encoder[Indexed]:
        """Of the files that would be written."""
        quantizer = self._trials.quantizer
        image = quantizer.indexed(self.mapped, self._scene, quantizer.care(Care.MORE))
        return Encoder(image, self._trials.encoding)

    @property
    def sizes(self) -> list[int]:
        return _sizes(self.encoder)

    @cached_property
    def _image(self) -> Indexed:
        return self._trials.quantizer.indexed(self.mapped, self._scene, Care.USUAL)

    def _frames(self) -> Iterator[tuple[Picture, Bytes]]:
        return zip(self._scene.pictures, self.mapped.frames, strict=True)

    def _score(self, pairs: Iterable[tuple[Pixels, Bytes]]) -> float | None:
        scores = (
            ssimulacra2(pixels, self.mapped.entries, indices)
            for pixels, indices in pairs
            if min(pixels.shape) >= SMALLEST_SIDE
        )
        return min(scores, default=None)


def _sample(whole: Scene) -> tuple[Scene, float]:
    """A part that is quick to try things on, and about what share of the bytes it takes."""
    frames = len(whole.census.durations)
    first = max(0, frames - SAMPLE_FRAMES) // 2
    parts, shares = [], []
    for picture in islice(whole.pictures, first, first + SAMPLE_FRAMES):
        pixels = picture.pixels
        # The frames of an animation must stay alike in size, and so keep their margins.
        shown = pixels if whole.timing else cut_out(pixels, find_subject(pixels))
        part = _mosaic(shown)
        visible = np.count_nonzero(part) / max(1, int(np.count_nonzero(pixels)))
        parts.append(
            picture._replace(pixels=part, original=None, loss=float(picture.loss * visible))
        )
        shares.append(part.size / shown.size)
    if sum(part.pixels.size for part in parts) == whole.census.colors.counts.sum():
        return whole, 1.0
    plays = whole.timing and whole.timing.plays
    return Scene(parts, count(parts), plays), sum(shares) / frames


def _sizes(encoder: Encoder[Indexed]) -> list[int]:
    """An .iqz is never larger than its PNG and shrinks with it, so beside one it is not made."""
    formats = list(map(format_named, encoder.encoding.formats))
    return [len(encoder[name]) for name in formats if not (name == "iqz" and "png" in formats)]


def _mosaic(pixels: Pixels) -> Pixels:
    """Tiles from all over a large picture; a small one as it is."""
    tiles = math.prod(TILES)
    if pixels.size < 2 * tiles * math.prod(TILE) or min(pixels.shape) < max(TILE):
        return pixels
    # Evenly down, and scattered across, so that no row or column is met twice.
    tops = np.linspace(0, len(pixels) - TILE[0], tiles).astype(int)
    lefts = (scattered(np.arange(tiles)) * (pixels.shape[1] - TILE[1])).astype(int)
    cut = [pixels[y : y + TILE[0], x : x + TILE[1]] for y, x in zip(tops, lefts, strict=True)]
    return np.block([cut[row :: TILES[0]] for row in range(TILES[0])])
