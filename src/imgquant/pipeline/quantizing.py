"""Count, pool, fit, apply: from frames to a palette and indices."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from imgquant.formats.encoder import Encoder, Encoding
from imgquant.formats.images.frames import Frames
from imgquant.imaging.matching import match
from imgquant.imaging.palette import Palette, fit_palette, given_palette
from imgquant.imaging.tone import pool_spans
from imgquant.model import CLEAR, Bytes, Indexed, Picture, Pixels, pack, unpack
from imgquant.pipeline.counting import Census, Survey, count, pool_censuses
from imgquant.pipeline.preparing import Pictures, find_spans
from imgquant.pipeline.results import FittedPalette, Quantized, SweepPoint
from imgquant.pipeline.scene import Mapped, Scene, Style
from imgquant.settings import Compression, Dithering, Fitting

SWEEP_COLORS = (2, 4, 8, 16, 32, 64, 128, 256)


class Quantizer:
    """One input, counted, from which any number of results can be made."""

    def __init__(self, pictures: Iterable[Picture], settings: Compression) -> None:
        self.settings, self.style = settings, style_of(settings)
        self.scene = Scene(pictures, count(pictures, _needs_proxy(settings)))
        self._appearance = next(iter(pictures)).appearance

    @classmethod
    def of(cls, frames: Frames, settings: Compression) -> "Quantizer":
        return cls(Pictures(frames, settings.preparing), settings)

    def run(self, encoding: Encoding) -> Encoder[Quantized]:
        """The result that the settings ask for. Targets hold for the files of the encoding."""
        if self.settings.targets is None:
            return Encoder(self._with(self.settings.fitting.k), encoding)
        from imgquant.pipeline.targets import meet_targets

        return meet_targets(self, encoding)

    def sweep(self) -> Iterator[tuple[SweepPoint, Quantized]]:
        """Results for doubling numbers of colors."""
        for k in SWEEP_COLORS:
            result = self._with(k)
            files = Encoder(result)
            point = SweepPoint(result.colors, result.psnr, len(files["png"]), len(files["iqz"]))
            yield point, result

    def fit(self, k: int, style: Style) -> Palette:
        return _fit(self.scene.census, self.settings.fitting._replace(k=k), style)

    def indexed(self, mapped: Mapped, thorough: bool) -> Indexed:
        """Mapped pictures as their files hold them."""
        entries = _stored(mapped.entries, self.scene.census, self.settings.fitting)
        return Indexed(mapped.frames[0], entries, self._appearance, thorough)

    def _with(self, k: int) -> Quantized:
        palette = self.fit(k, self.style)
        mapped = self.scene.apply(palette, self.style)
        image = self.indexed(mapped, thorough=self.settings.fitting.method.effort == "best")
        notes = self.scene.census.notes
        return Quantized(
            **vars(image), mse=self.scene.mse(mapped), notes=notes, trace=palette.steps
        )


def style_of(settings: Compression) -> Style:
    """The style of a run without a target. Dithering is for the look, and so is perceptual."""
    space, dithering = settings.fitting.space, settings.dithering
    if dithering.method in (None, "none"):
        return Style(space or "rgb", Dithering("none"), refined=False)
    return Style(space or "xyb", dithering, refined=True)


def share_palette(
    survey: Survey, settings: Compression
) -> tuple[FittedPalette, Compression] | None:
    """One palette for a set of inputs, and the settings that apply it. None without inputs.

    It stands apart from its images, and so is in sRGB.
    """
    preparing = settings.preparing._replace(srgb=True, spans=pool_spans(survey(find_spans)))
    settings = settings._replace(preparing=preparing)
    census = pool_censuses(survey(partial(_count_frames, settings)))
    if census is None:
        return None
    style, colors = style_of(settings), census.colors
    palette = _fit(census, settings.fitting, style)
    nearest = palette.nearest
    if nearest is None:
        nearest = match(colors.values, palette.entries, style.space)
    counts = np.bincount(nearest, colors.counts, len(palette.entries))
    entries = _stored(palette.entries, census, settings.fitting)
    fitted = FittedPalette(entries, counts / counts.sum(), palette.steps, census.notes)
    return fitted, settings.with_palette(entries)


def _count_frames(settings: Compression, frames: Frames) -> Census:
    return count(Pictures(frames, settings.preparing), _needs_proxy(settings))


def _needs_proxy(settings: Compression) -> bool:
    may_choose = settings.targets is not None and settings.dithering.method is None
    return settings.fitting.given is None and (style_of(settings).refined or may_choose)


def _fit(census: Census, fitting: Fitting, style: Style) -> Palette:
    if fitting.given is not None:
        return given_palette(census.colors, pack(fitting.given))
    fitting = fitting._replace(space=style.space)
    palette = fit_palette(census.colors, fitting)
    lossless = len(census.colors.values) <= len(palette.entries)
    if not style.refined or census.proxy is None or (lossless and not fitting.bits):
        return palette
    from imgquant.imaging.refining import refine

    return refine(palette, census.proxy, census.colors, fitting, style.dithering)


def _stored(entries: Pixels, census: Census, fitting: Fitting) -> Bytes:
    """The entries as files hold them. Our clear one keeps a color that all clear pixels share."""
    entries = entries.copy()
    ours = entries[0 if fitting.given is None else len(fitting.given) :]
    if len(census.hidden) == 1:
        ours[ours == CLEAR] = min(census.hidden)
    return unpack(entries)
