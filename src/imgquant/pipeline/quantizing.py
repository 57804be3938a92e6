"""Count, pool, fit, apply: from frames to a palette and indices."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from imgquant.formats.encoder import Encoder, Encoding
from imgquant.formats.images.frames import Frames
from imgquant.imaging.histogram import remap
from imgquant.imaging.metrics import histogram_mse, image_sse, samples
from imgquant.imaging.palette import Palette, fit_palette, given_palette
from imgquant.imaging.tone import pool_spans
from imgquant.model import CLEAR, Bytes, Picture, pack, unpack
from imgquant.pipeline.counting import Census, Survey, count, pool_censuses
from imgquant.pipeline.preparing import Pictures, find_spans
from imgquant.pipeline.results import FittedPalette, Quantized, SweepPoint
from imgquant.settings import Compression, Fitting, Preparing

SWEEP_COLORS = (2, 4, 8, 16, 32, 64, 128, 256)


class Quantizer:
    """Pictures and their census, from which any number of results can be made."""

    def __init__(self, pictures: Iterable[Picture], settings: Compression) -> None:
        self.pictures, self.settings = pictures, settings
        self.census = count(pictures)
        self.picture, self.colors = next(iter(pictures)), self.census.colors

    @classmethod
    def of(cls, frames: Frames, settings: Compression) -> "Quantizer":
        return cls(Pictures(frames, settings.preparing), settings)

    def run(self, encoding: Encoding) -> Encoder[Quantized]:
        """The result that the settings ask for. Targets hold for the files of the encoding."""
        if self.settings.targets is None:
            return Encoder(self.render(self.fit(self.settings.fitting.k)), encoding)
        from imgquant.pipeline.targets import meet_targets

        return Encoder(meet_targets(self, encoding, self.settings.targets), encoding)

    def fit(self, k: int) -> Palette:
        fitting = self.settings.fitting
        if fitting.given is not None:
            return given_palette(self.colors, pack(fitting.given), fitting.space)
        return fit_palette(self.colors, k, fitting)

    def render(self, palette: Palette) -> Quantized:
        """Give each pixel its nearest entry, or dither."""
        pixels, colors, dithering = self.picture.pixels, self.colors, self.settings.dithering
        if dithering.method == "none":
            mse = histogram_mse(colors, palette.entries, palette.labels)
            return self.result(palette, remap(pixels, colors.values, palette.labels), mse)
        from imgquant.imaging.dither import dither

        indices = dither(
            pixels, colors.values, palette.entries, palette.labels,
            method=dithering.method, strength=dithering.strength, space=self.settings.fitting.space,
        )  # fmt: skip
        return self.result(palette, indices)

    def result(self, palette: Palette, indices: Bytes, mse: float | None = None) -> Quantized:
        picture, census = self.picture, self.census
        if mse is None:
            mse = image_sse(picture.pixels, palette.entries, indices) / samples(self.colors)
        return Quantized(
            indices,
            _entries(palette, census, self.settings.fitting),
            picture.appearance,
            mse=mse + census.loss / samples(self.colors),
            notes=census.notes,
            trace=palette.steps,
        )

    def sweep(self) -> Iterator[tuple[SweepPoint, Quantized]]:
        """Results for doubling numbers of colors."""
        for k in SWEEP_COLORS:
            result = self.render(self.fit(k))
            files = Encoder(result)
            point = SweepPoint(result.colors, result.psnr, len(files["png"]), len(files["iqz"]))
            yield point, result


def share_palette(
    survey: Survey, settings: Compression
) -> tuple[FittedPalette, Compression] | None:
    """One palette for a set of inputs, and the settings that apply it. None without inputs.

    It stands apart from its images, and so is in sRGB.
    """
    preparing = settings.preparing._replace(srgb=True, spans=pool_spans(survey(find_spans)))
    census = pool_censuses(survey(partial(_count_frames, preparing)))
    if census is None:
        return None
    palette = fit_palette(census.colors, settings.fitting.k, settings.fitting)
    counts = np.bincount(palette.labels, census.colors.counts, len(palette.entries))
    entries = _entries(palette, census, settings.fitting)
    fitted = FittedPalette(entries, counts / counts.sum(), palette.steps, census.notes)
    return fitted, settings._replace(preparing=preparing).with_palette(entries)


def _count_frames(preparing: Preparing, frames: Frames) -> Census:
    return count(Pictures(frames, preparing))


def _entries(palette: Palette, census: Census, fitting: Fitting) -> Bytes:
    """The entries as they are stored. Our clear one keeps a color that all clear pixels share."""
    entries = palette.entries.copy()
    ours = entries[0 if fitting.given is None else len(fitting.given) :]
    if len(census.hidden) == 1:
        ours[ours == CLEAR] = min(census.hidden)
    return unpack(entries)
