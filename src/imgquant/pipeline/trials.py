"""Trying recipes on one input, or on a sample of it, and measuring what comes out."""

import math
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from imgquant.formats.encoder import Encoder, Encoding
from imgquant.imaging.metrics import image_sse
from imgquant.imaging.ssimulacra import SMALLEST_SIDE, ssimulacra2
from imgquant.imaging.subject import Subject, cut_out, find_subject
from imgquant.model import Indexed, Picture, Pixels
from imgquant.pipeline.counting import count
from imgquant.pipeline.quantizing import Quantizer
from imgquant.pipeline.scene import Scene, Style

TILE = (128, 128)  # large enough for the coarser scales of the score
TILES = (4, 6)


class Recipe(NamedTuple):
    style: Style
    k: int
    rate: float = 0.0  # the price of differing from a neighbor, by the palette's squared spacing


class Trials:
    """Makes each recipe's result once. The sample is the input itself, unless that is large."""

    def __init__(self, quantizer: Quantizer, encoding: Encoding) -> None:
        self.quantizer, self.encoding = quantizer, encoding
        whole = quantizer.scene
        self.first = next(iter(whole.pictures))
        self.subject = find_subject(self.first.pixels)
        shown = cut_out(self.first.pixels, self.subject)
        part = _mosaic(shown)
        self.sample = whole
        if part is not self.first.pixels:
            loss = whole.census.loss * np.count_nonzero(part) / np.count_nonzero(self.first.pixels)
            pictures = [Picture(part, loss=float(loss))]
            self.sample = Scene(pictures, count(pictures))
        self.share = part.size / shown.size  # of the input's bytes that the sample will take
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
        self._subject = trials.subject if whole else None
        palette = trials.palette(recipe.k, recipe.style)
        palette = palette if whole else palette._replace(nearest=None)
        self.mapped = scene.apply(palette, recipe.style, recipe.rate)

    @cached_property
    def mse(self) -> float:
        return self._scene.mse(self.mapped)

    @cached_property
    def subject_mse(self) -> float:
        """The same without any wide margin, if that is more."""
        if self._subject is None:
            return self.mse
        sse, samples = self._scene.census.loss, 0
        for picture, indices in zip(self._scene.pictures, self.mapped.frames, strict=True):
            pixels = cut_out(picture.pixels, self._subject)
            sse += image_sse(pixels, self.mapped.entries, cut_out(indices, self._subject))
            samples += 3 * int(np.count_nonzero(pixels))
        return max(self.mse, sse / max(1, samples))

    @cached_property
    def score(self) -> float | None:
        """SSIMULACRA 2 of the worst frame; None if the input is too small to have one."""
        return self._score(None)

    @cached_property
    def subject_score(self) -> float | None:
        """The same without any wide margin, if that is less."""
        alone = self._subject and self._score(self._subject)
        return self.score if alone is None or self.score is None else min(alone, self.score)

    @cached_property
    def rough_sizes(self) -> list[int]:
        """Of the file of each format, made quickly."""
        return _sizes(Encoder(self._image, self._trials.encoding))

    @cached_property
    def overhead(self) -> int:
        """The bytes that the largest file would take with a single pixel."""
        dot = replace(self._image, indices=self.mapped.frames[0][:1, :1])
        return max(_sizes(Encoder(dot, self._trials.encoding)))

    @cached_property
    def encoder(self) -> Encoder[Indexed]:
        """Of the files that would be written."""
        return Encoder(replace(self._image, thorough=True), self._trials.encoding)

    @property
    def sizes(self) -> list[int]:
        return _sizes(self.encoder)

    @cached_property
    def _image(self) -> Indexed:
        return self._trials.quantizer.indexed(self.mapped, thorough=False)

    def _score(self, subject: Subject | None) -> float | None:
        scores = []
        for picture, indices in zip(self._scene.pictures, self.mapped.frames, strict=True):
            pixels = cut_out(picture.pixels, subject)
            if min(pixels.shape) >= SMALLEST_SIDE:
                scores.append(ssimulacra2(pixels, self.mapped.entries, cut_out(indices, subject)))
        return min(scores, default=None)


def _sizes(encoder: Encoder[Indexed]) -> list[int]:
    """An .iqz is never larger than its PNG and shrinks with it, so beside one it is not made."""
    formats = encoder.encoding.formats
    return [len(encoder[name]) for name in formats if not (name == "iqz" and "png" in formats)]


def _mosaic(pixels: Pixels) -> Pixels:
    """Tiles from all over a large picture; a small one as it is."""
    tiles = math.prod(TILES)
    if pixels.size < 2 * tiles * math.prod(TILE) or min(pixels.shape) < max(TILE):
        return pixels
    # Evenly down, and by the golden ratio across, so that no row or column is met twice.
    tops = np.linspace(0, len(pixels) - TILE[0], tiles).astype(int)
    lefts = (np.arange(tiles) * 0.618034 % 1 * (pixels.shape[1] - TILE[1])).astype(int)
    cut = [pixels[y : y + TILE[0], x : x + TILE[1]] for y, x in zip(tops, lefts, strict=True)]
    return np.block([cut[row :: TILES[0]] for row in range(TILES[0])])
