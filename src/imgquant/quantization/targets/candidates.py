"""The results among which a target search chooses. Each is made once, and measured on demand."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from itertools import count
from typing import Literal, NamedTuple

import numpy as np

from imgquant import progress
from imgquant.formats.encoding import largest_files
from imgquant.formats.profiles import level_stretch
from imgquant.model import CompressionLevel, Floats, Metadata, Picture, frames_of
from imgquant.pixels.histogram import histogram, merge
from imgquant.quantization.color_stats import ColorStats
from imgquant.quantization.dithering.rate_control import NO_INDEX, RateControl, change_sizes
from imgquant.quantization.finishing import as_result
from imgquant.quantization.palette import Palette
from imgquant.quantization.palette_fitting import fit_palette, kmeans_palette
from imgquant.quantization.remapping import remap
from imgquant.quantization.targets.look import Look, Originals
from imgquant.results import Quantized
from imgquant.settings import QuantizeSettings

SAMPLED_PIXELS = 2_000_000  # An input with more is first searched on a sample.
SAMPLED_CLIP_PIXELS = 500_000  # So is an animation with more than this, whose trials take longer.
SAMPLE_STRIDE = 8  # The sample is one band of rows in this many.
SAMPLE_BAND_ROWS = (8, 64)  # A band has a number of rows in this range.
HELD_CANDIDATES = 4  # This bounds the memory that their indices take. A sample's take less.


class Recipe(NamedTuple):
    """How to make one result."""

    settings: QuantizeSettings
    # "usual" is the palette of a run without a target. "plain" is never refined for dithering.
    # "weighted" is not either, and favors the colors whose errors would show most.
    fit: Literal["usual", "plain", "weighted"]
    penalty: float = 0.0  # A pixel pays this for differing from its neighbors, which saves bytes.
    for_lzw: bool = False  # If so, a strong penalty follows the dictionary of a GIF's compression.

    @property
    def k(self) -> int:
        return self.settings.k

    def with_k(self, k: int) -> Recipe:
        return self._replace(settings=replace(self.settings, k=k))


class Candidates:
    """Makes the result of any recipe, for one input or for a sample of it."""

    def __init__(
        self,
        pictures: Sequence[Picture],
        stats: ColorStats,
        metadata: Metadata | None,
        whole: Candidates | None = None,
    ) -> None:
        """If the pictures are a sample, `whole` has the input, and fits the palettes."""
        self.pictures, self.stats, self.metadata = pictures, stats, metadata
        self.whole = whole or self
        self.pixels = int(stats.histogram.counts.sum())
        self.share_of_input = self.pixels / self.whole.pixels
        self.palette: Callable[[Recipe], Palette] = whole.palette if whole else cache(self._fit)
        self.make = lru_cache(HELD_CANDIDATES * (SAMPLE_STRIDE if whole else 1))(self._make)
        self._trials: Iterator[int] = whole._trials if whole else progress.tracked(count(), "trial")

    @cached_property
    def sample(self) -> Candidates:
        """Candidates that are quick to make, and tell roughly what these would give."""
        height = len(self.pictures[0].pixels)
        least = SAMPLED_CLIP_PIXELS if self.stats.timing else SAMPLED_PIXELS
        if (
            self is not self.whole
            or self.pixels < least
            or height < SAMPLE_STRIDE * SAMPLE_BAND_ROWS[0]
        ):
            return self
        pictures = list(map(_bands_of, self.pictures))
        colors = merge([histogram(picture.pixels) for picture in pictures])
        stats = replace(self.stats, histogram=colors, rounding_error=0.0, altered=False)
        return Candidates(pictures, stats, self.metadata, self)

    @property
    def is_sampled_clip(self) -> bool:
        return self.stats.timing is not None and self.sample is not self

    @cached_property
    def originals(self) -> Originals:
        return Originals(self.pictures, None if self.sample is self else self.sample.originals)

    def preview(self, recipe: Recipe) -> Candidate:
        """A result on the sample. It follows no dictionary, which is slow even on few pixels."""
        return self.sample.make(recipe._replace(for_lzw=False))

    def steered(self, recipe: Recipe, control: RateControl) -> Candidate:
        """The result of a recipe whose penalty is steered to a budget."""
        next(self._trials)
        return Candidate(self, recipe, control)

    @cached_property
    def level_stretch(self) -> Floats:
        """For each color, how far the color tags move it from its neighbors when it is shown."""
        return level_stretch(self.stats.histogram.values, self.stats.appearance)

    @cached_property
    def _color_weights(self) -> Floats:
        counts = self.stats.histogram.counts
        if self.stats.frame_count == 1:
            counts = self.originals.judge(0).color_weights()
        return np.asarray(counts * np.square(self.level_stretch))

    def _make(self, recipe: Recipe) -> Candidate:
        next(self._trials)
        return Candidate(self, recipe)

    def _fit(self, recipe: Recipe) -> Palette:
        if recipe.fit == "usual" or recipe.settings.palette is not None:
            return fit_palette(self.stats, recipe.settings)
        weights = self._color_weights if recipe.fit == "weighted" else None
        return kmeans_palette(self.stats.histogram, recipe.settings, weights)


class Candidate:
    """The result of one recipe."""

    def __init__(
        self, source: Candidates, recipe: Recipe, control: RateControl | None = None
    ) -> None:
        self.recipe, self._source = recipe, source
        palette = source.palette(recipe._replace(penalty=0.0, for_lzw=False))
        self.is_sample = source is not source.whole
        if self.is_sample:  # The labels are for the colors of the whole input.
            palette = palette._replace(labels=None)
        settings, penalty = recipe.settings, recipe.penalty
        self.remapped = remap(
            source.pictures, source.stats, palette, settings, penalty, recipe.for_lzw, control
        )
        self.mse = self.remapped.mse

    @cached_property
    def look(self) -> Look:
        return Look(self._source.originals, self.remapped, self.recipe.settings.dithers)

    @cached_property
    def result(self) -> Quantized:
        """The image as it would be written."""
        return self._as_result(None)

    @cached_property
    def files(self) -> dict[str, bytes]:
        """Those of its files that may be the largest."""
        return largest_files(self.result, self.recipe.settings.formats)

    @property
    def size(self) -> int:
        """The bytes of the largest of its files."""
        return max(map(len, self.files.values()))

    @cached_property
    def estimated_size(self) -> float:
        """The same for the whole input, from files that are made quickly."""
        quick = self._as_result(CompressionLevel.DEFAULT)
        files = largest_files(quick, self.recipe.settings.formats)
        return max(map(len, files.values())) / self._source.share_of_input

    @cached_property
    def estimated_frame_sizes(self) -> Floats:
        """About the bytes that the pixels of each frame of the whole input take in a GIF."""
        frames = frames_of(self.remapped.indices)
        canvas = np.full_like(frames[0], NO_INDEX)
        return change_sizes([canvas, *frames]) / self._source.share_of_input

    def _as_result(self, compression: CompressionLevel | None) -> Quantized:
        whole, settings = self._source.whole, self.recipe.settings
        return as_result(self.remapped, whole.stats, settings, whole.metadata, compression)


def _bands_of(picture: Picture) -> Picture:
    """Bands of a frame's rows. They keep its runs of pixels, and its changes in time."""
    height = len(picture.pixels)
    band_rows = int(np.clip(height // (4 * SAMPLE_STRIDE), *SAMPLE_BAND_ROWS))
    turns = np.arange(height) // band_rows % SAMPLE_STRIDE
    pixels = picture.pixels[turns == min(SAMPLE_STRIDE // 2, turns.max())]
    return picture._replace(pixels=pixels, original=None, rounding_error=0.0)
