"""The results among which a target search chooses. Each is made once, and measured on demand."""

from collections.abc import Callable, Iterable
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from imgquant.formats.encoder import Encoder, Encoding
from imgquant.formats.profiles import level_stretch, srgb_pixels
from imgquant.model import CompressionLevel, Floats, Indexed, Picture, Pixels
from imgquant.pixels.metrics import image_sse
from imgquant.quantization.color_stats import count
from imgquant.quantization.palette import Palette
from imgquant.quantization.pipeline import Quantizer
from imgquant.quantization.remapping import Scene, Style
from imgquant.quantization.subject import cut_out, find_subject
from imgquant.quantization.targets.judge import Judge, Scores, distortion_at

SAMPLED_PIXELS = 2_000_000  # with more, the search first runs on a sample
SAMPLE_STRIDE = 8  # the sample is one band of rows in so many
SAMPLE_BAND_ROWS = (8, 64)
HELD_CANDIDATES = 6  # which bounds the memory of their indices


class Recipe(NamedTuple):
    style: Style
    k: int
    penalty: float  # on a pixel that differs from its neighbors, which saves bytes


class Candidates:
    """Makes the result of any recipe, for one input or for a sample of it."""

    def __init__(
        self, quantizer: Quantizer, encoding: Encoding, whole: "Candidates | None" = None
    ) -> None:
        self.quantizer, self.encoding, self.whole = quantizer, encoding, whole or self
        self.scene = _sample_of(quantizer.scene) if whole else quantizer.scene
        self.palette: Callable[[int, Style], Palette] = whole.palette if whole else cache(self._fit)
        self.make = lru_cache(HELD_CANDIDATES)(lambda recipe: Candidate(self, recipe))
        self.pixels = int(self.scene.census.colors.counts.sum())

    @cached_property
    def sample(self) -> "Candidates":
        """Candidates that are quick to make, and tell roughly what these would give."""
        height = len(next(iter(self.scene.pictures)).pixels)
        if self.pixels < SAMPLED_PIXELS or height < SAMPLE_STRIDE * SAMPLE_BAND_ROWS[0]:
            return self
        return Candidates(self.quantizer, self.encoding, self)

    def judges(self) -> Iterable[Judge]:
        """One for each frame. Only a still's is kept, so that memory stays flat."""
        return self._kept_judges or map(self._judge_of, self.scene.pictures)

    @cached_property
    def _kept_judges(self) -> list[Judge]:
        is_still = len(self.scene.census.durations) == 1
        return [self._judge_of(picture) for picture in self.scene.pictures] if is_still else []

    def _judge_of(self, picture: Picture) -> Judge:
        def as_shown(colors: Pixels) -> Pixels:
            return srgb_pixels(colors[None], picture.appearance).ravel()

        return Judge(picture.reference, as_shown)

    @cached_property
    def level_stretch(self) -> Floats:
        """For each color, how far a color tag moves it from its neighbors when it is shown."""
        return level_stretch(self.scene.census.colors.values, self.scene.census.appearance)

    @cached_property
    def _color_weights(self) -> Floats:
        judges = self._kept_judges
        counts = judges[0].color_weights() if judges else self.scene.census.colors.counts
        return np.asarray(counts * np.square(self.level_stretch))

    def _fit(self, k: int, style: Style) -> Palette:
        weighted = style.weighted and self.quantizer.settings.fitting.given is None
        return self.quantizer.fit(k, style, self._color_weights if weighted else None)


class Candidate:
    """One recipe's result."""

    def __init__(self, source: Candidates, recipe: Recipe) -> None:
        self.recipe, self._source, self._scene = recipe, source, source.scene
        palette = source.palette(recipe.k, recipe.style)
        if source is not source.whole:  # the sample has other colors than the palette knows
            palette = palette._replace(nearest=None)
        self.mapped = self._scene.apply(palette, recipe.style, recipe.penalty)

    @cached_property
    def mse(self) -> float:
        return self._scene.mse(self.mapped)

    @cached_property
    def subject_errors(self) -> list[float]:
        """The mean squared error of each frame, without any wide margin."""
        errors = []
        for picture, indices in zip(self._scene.pictures, self.mapped.frames, strict=True):
            subject = find_subject(picture.reference)
            if subject is None and self.mapped.indices.ndim == 2:
                return [self.mse]
            pixels = cut_out(picture.reference, subject)
            sse = image_sse(pixels, self.mapped.entries, cut_out(indices, subject))
            errors.append((sse + picture.loss) / max(1, 3 * int(np.count_nonzero(pixels))))
        return errors

    @cached_property
    def scores(self) -> Scores:
        """Those of the worst frames."""
        frames = zip(self._source.judges(), self.mapped.frames, strict=True)
        scores = [judge.scores(self.mapped.entries, indices) for judge, indices in frames]
        return Scores(min(each.whole for each in scores), min(each.least for each in scores))

    @cached_property
    def guards(self) -> float:
        """The distortion of the worst frame by the guards alone, which are quicker to measure."""
        entries, dithered = self.mapped.entries, self.recipe.style.dithering.method != "none"
        frames = zip(self._source.judges(), self.mapped.frames, self.subject_errors, strict=True)
        return max(judge.guards(entries, indices, mse, dithered) for judge, indices, mse in frames)

    @property
    def distortion(self) -> float:
        """The judge's verdict, which is 1 at a quality of 80."""
        return max(self.guards, distortion_at(self.scores.least))

    @cached_property
    def encoder(self) -> Encoder[Indexed]:
        """Of the files that would be written."""
        return self._encoder(self._source.quantizer.care(CompressionLevel.HIGH))

    @property
    def size(self) -> int:
        """Of the largest of those files."""
        return self.encoder.largest_size()

    @cached_property
    def estimated_size(self) -> float:
        """The same for the whole input, from files that are made quickly."""
        share = self._source.pixels / self._source.whole.pixels
        return self._encoder(CompressionLevel.DEFAULT).largest_size() / share

    def _encoder(self, care: CompressionLevel) -> Encoder[Indexed]:
        image = self._source.quantizer.indexed(self.mapped, self._scene, care)
        return Encoder(image, self._source.encoding)


def _sample_of(scene: Scene) -> Scene:
    """Bands of rows from every frame, which keep its runs of pixels and its changes in time."""
    pictures = []
    for picture in scene.pictures:
        height = len(picture.pixels)
        band = int(np.clip(height // (4 * SAMPLE_STRIDE), *SAMPLE_BAND_ROWS))
        turns = np.arange(height) // band % SAMPLE_STRIDE
        pixels = picture.pixels[turns == min(SAMPLE_STRIDE // 2, turns.max())]
        pictures.append(picture._replace(pixels=pixels, original=None, loss=0.0))
    return Scene(pictures, count(pictures), scene.timing and scene.timing.plays)
