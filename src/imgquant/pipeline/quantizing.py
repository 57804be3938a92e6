"""Picture to histogram to palette to indices."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from imgquant.formats.export import Encoder
from imgquant.formats.images.pictures import Source, read_picture
from imgquant.formats.profiles import srgb_picture
from imgquant.imaging.histogram import histogram, remap
from imgquant.imaging.metrics import histogram_mse, image_sse, samples
from imgquant.imaging.palette import Palette, fit_palette, given_palette
from imgquant.model import OPAQUE, Bytes, Histogram, Picture, Pixels, pack, strips, unpack
from imgquant.notation import Color
from imgquant.options import CompressOptions, PaletteOptions
from imgquant.pipeline.results import FittedPalette, Quantized, SweepPoint

SWEEP_COLORS = (2, 4, 8, 16, 32, 64, 128, 256)


def prepare(source: Source, options: PaletteOptions, srgb: bool = False) -> Picture:
    """Read an image and flatten it if asked. Colors that users give or share are sRGB."""
    picture = read_picture(source, options)
    background = (
        options.background if options.background and picture.pixels.min() < OPAQUE else None
    )
    # Black and white are the same numbers under every gamma.
    plain = background is None or (
        set(background[:3]) in ({0}, {255}) and not picture.appearance.profile
    )
    if srgb or options.keep or not plain:
        picture = srgb_picture(picture)
    if background:
        _flatten(picture.pixels, background)
    return picture


def _flatten(pixels: Pixels, background: Color) -> None:
    for rows in strips(pixels.shape):
        channels = unpack(pixels[rows])
        alpha = channels[..., 3].astype(np.uint16)
        for channel, level in enumerate(background[:3]):
            blend = channels[..., channel] * alpha + level * (255 - alpha)
            channels[..., channel] = (blend + 127) // 255
        channels[..., 3] = 255


class Quantizer(NamedTuple):
    """One picture and its histogram, from which any number of results can be made."""

    picture: Picture
    colors: Histogram
    options: CompressOptions

    @classmethod
    def of(cls, source: Source, options: CompressOptions) -> "Quantizer":
        """`options.palette` must be None or RGBA entries."""
        picture = prepare(source, options, srgb=options.palette is not None)
        return cls(picture, histogram(picture.pixels), options)

    def fit(self, k: int) -> Palette:
        if self.options.palette is not None:
            return given_palette(self.colors, pack(self.options.palette), self.options.space)
        return fit_palette(self.colors, k, self.options)

    def render(self, palette: Palette) -> Quantized:
        """Give each pixel its nearest entry, or dither."""
        pixels, colors, options = self.picture.pixels, self.colors, self.options
        if options.dither == "none":
            mse = histogram_mse(colors, palette.entries, palette.labels)
            return self.result(palette, remap(pixels, colors.values, palette.labels), mse)
        from imgquant.imaging.dither import dither

        strength = 1.0 if options.dither_strength is None else options.dither_strength
        indices = dither(
            pixels, colors.values, palette.entries, palette.labels,
            method=options.dither, strength=strength, space=options.space,
        )  # fmt: skip
        return self.result(palette, indices)

    def result(self, palette: Palette, indices: Bytes, mse: float | None = None) -> Quantized:
        picture = self.picture
        if mse is None:
            mse = image_sse(picture.pixels, palette.entries, indices) / samples(self.colors)
        entries = unpack(palette.entries)
        return Quantized(
            indices, entries, picture.appearance, mse=mse, notes=picture.notes, trace=palette.steps
        )

    def sweep(self) -> Iterator[tuple[SweepPoint, Quantized]]:
        """Results for doubling numbers of colors."""
        for k in SWEEP_COLORS:
            result = self.render(self.fit(k))
            files = Encoder(result)
            yield (
                SweepPoint(result.colors, result.psnr, len(files["png"]), len(files["iqz"])),
                result,
            )


def count_colors(source: Source, options: PaletteOptions) -> Histogram:
    """The first pass of a palette that stands apart from its images, and so is in sRGB."""
    return histogram(prepare(source, options, srgb=True).pixels)


def fit_colors(colors: Histogram, options: PaletteOptions) -> FittedPalette:
    """The palette of counted colors."""
    palette = fit_palette(colors, options.colors, options)
    shares = np.bincount(palette.labels, colors.counts, len(palette.entries)) / colors.counts.sum()
    return FittedPalette(unpack(palette.entries), shares, palette.steps)
