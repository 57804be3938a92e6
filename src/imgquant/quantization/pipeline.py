"""Count, pool, fit, apply: from frames to a palette and indices."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from imgquant.errors import InputError, option
from imgquant.formats.encoder import Encoder, Encoding
from imgquant.formats.images.frames import Frames
from imgquant.model import (
    OPAQUE,
    TRANSPARENT,
    Bytes,
    CompressionLevel,
    Floats,
    Indexed,
    Pixels,
    is_translucent,
    look_up,
    pack,
    stacked,
    unpack,
)
from imgquant.pixels.spaces import luma
from imgquant.pixels.tone import pool_spans
from imgquant.quantization.color_stats import Census, Survey, count, pool_censuses
from imgquant.quantization.palette import Palette, fit_palette, given_palette
from imgquant.quantization.preparing import find_spans, prepare
from imgquant.quantization.remapping import Mapped, Scene, Style
from imgquant.results import FittedPalette, Quantized, SweepPoint
from imgquant.settings import MAX_COLORS, Compression, Dithering, Fitting

SWEEP_COLORS = (2, 4, 8, 16, 32, 64, 128, 256)


class Quantizer:
    """One input, counted, from which any number of results can be made."""

    def __init__(self, frames: Frames, settings: Compression) -> None:
        self.settings, self.style = settings, style_of(settings)
        pictures = prepare(frames, settings.preparing)
        census = count(pictures, len(frames) * _needs_proxy(settings))
        census = census._replace(notes=frames.notes + census.notes)
        self.scene = Scene(pictures, census, frames.plays)

    def run(self, encoding: Encoding) -> Encoder[Quantized]:
        """The result that the settings ask for. Targets hold for the files of the encoding."""
        if self.settings.targets is None:
            return Encoder(self._with(self.settings.fitting.k), encoding)
        from imgquant.quantization.targets.search import meet_targets

        return meet_targets(self, encoding)

    def sweep(self) -> Iterator[tuple[SweepPoint, Quantized]]:
        """Results for doubling numbers of colors."""
        for k in SWEEP_COLORS:
            result = self._with(k)
            files = Encoder(result)
            point = SweepPoint(result.colors, result.psnr, len(files["png"]), len(files["iqz"]))
            yield point, result

    def fit(self, k: int, style: Style, weights: Floats | None = None) -> Palette:
        fitting, census = self.settings.fitting, self.scene.census
        dithers_frames = self.scene.timing and style.refined and fitting.given is None
        if dithers_frames and len(census.colors.values) > k:
            k = min(k, MAX_COLORS - 1)  # which leaves an index to mean "as before"
        return _fit(census, fitting._replace(k=k), style, weights)

    def indexed(self, mapped: Mapped, scene: Scene, care: CompressionLevel) -> Indexed:
        """Mapped pictures as their files hold them."""
        fitting, census = self.settings.fitting, self.scene.census
        entries, indices = mapped.entries, mapped.indices
        if fitting.given is not None:
            entries = given_palette(census.colors, pack(fitting.given)).entries
            if len(mapped.entries) < len(entries):  # those that were chosen keep their indices
                places = (mapped.entries[:, None] == entries).argmax(axis=1).astype(np.uint8)
                indices = stacked(
                    (look_up(places, each) for each in mapped.frames), len(mapped.frames)
                )
            if fitting.device is not None:
                entries = np.append(pack(fitting.device), entries[len(fitting.device) :])
        elif care == CompressionLevel.BEST and indices.ndim == 2:
            from imgquant.formats.png.ordering import reordered

            reserved = int(census.colors.values[0] == TRANSPARENT) + len(fitting.keep)
            indices, entries = reordered(indices, entries, reserved)
        return Indexed(
            indices, _stored(entries, census, fitting), census.appearance, care, scene.timing
        )

    def care(self, least: CompressionLevel) -> CompressionLevel:
        """How much time its files get."""
        return CompressionLevel.BEST if self.settings.fitting.method.effort == "best" else least

    def _with(self, k: int) -> Quantized:
        palette = self.fit(k, self.style)
        mapped = self.scene.apply(palette, self.style)
        image = self.indexed(mapped, self.scene, self.care(CompressionLevel.DEFAULT))
        return replace(self.result(image, self.scene.mse(mapped)), trace=palette.steps)

    def result(self, image: Indexed, mse: float) -> Quantized:
        census = self.scene.census
        # Transparent pixels may hide colors, which are data in a texture.
        kept = census.hidden <= set(pack(image.entries).tolist()) and len(census.hidden) < 2
        flattened = census.colors.values[0] != TRANSPARENT
        lossless = mse == 0 and bool(kept or flattened)
        return Quantized(**vars(image), mse=mse, lossless=lossless, notes=census.notes)


def style_of(settings: Compression) -> Style:
    """The style of a run without a target. Dithering is for the look, and so is perceptual."""
    space, dithering = settings.fitting.space, settings.dithering
    if dithering.method in (None, "none"):
        return Style(space or "rgb", Dithering("none"), refined=False)
    return Style(space or "xyb", dithering, refined=True)


def with_palette(
    settings: Compression, entries: Bytes, k: int | None = None, device: Bytes | None = None
) -> Compression:
    """The settings with sRGB entries in place of a fit, of which the best k are to be used."""
    preparing, pixels = settings.preparing._replace(srgb=True), pack(entries)
    if not is_translucent(pixels).any():
        # The nearest entry to a half-transparent shadow would be an opaque gray.
        has_room = len(entries) < MAX_COLORS or pixels.min() < OPAQUE
        preparing = preparing._replace(opaque_from=128 if has_room else 1)
    if device is not None:
        if len(device) != len(entries):
            raise InputError(
                f"{option('device_palette')} has {len(device)} colors, "
                f"and {option('palette')} {len(entries)}"
            )
        if len(opaque := pixels[pixels >= OPAQUE]):
            dark, light = unpack(opaque[np.argsort(luma(opaque))[[0, -1]]]).tolist()
            preparing = preparing._replace(ends=(tuple(dark), tuple(light)))
    k = MAX_COLORS if k is None or k >= len(entries) else k
    fitting = Fitting(
        k, settings.fitting.space, method=settings.fitting.method, given=entries, device=device
    )
    return settings._replace(preparing=preparing, fitting=fitting)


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
    nearest = palette.nearest_to(colors.values, style.space)
    counts = np.bincount(nearest, colors.counts, len(palette.entries))
    entries = _stored(palette.entries, census, settings.fitting)
    fitted = FittedPalette(entries, counts / counts.sum(), palette.steps, census.notes)
    return fitted, with_palette(settings, entries)


def _count_frames(settings: Compression, frames: Frames) -> Census:
    return Quantizer(frames, settings).scene.census


def _needs_proxy(settings: Compression) -> bool:
    may_choose = settings.targets is not None and settings.dithering.method is None
    return settings.fitting.given is None and (style_of(settings).refined or may_choose)


def _fit(census: Census, fitting: Fitting, style: Style, weights: Floats | None = None) -> Palette:
    if fitting.given is not None:
        return given_palette(census.colors, pack(fitting.given), fitting.k, style.space)
    fitting = fitting._replace(space=style.space)
    few = len(census.colors.values) <= fitting.k and not fitting.bits
    if not style.refined or census.proxy is None or few:
        if style.quick and fitting.method.effort == "balanced":
            fitting = fitting._replace(method=fitting.method._replace(effort="fast"))
        return fit_palette(census.colors, fitting, weights=weights)
    from imgquant.quantization.refining import refine, rough_fit

    palette = rough_fit(census.colors, fitting)
    return refine(palette, census.proxy, census.colors, fitting, style.dithering)


def _stored(entries: Pixels, census: Census, fitting: Fitting) -> Bytes:
    """The entries as files hold them. Our transparent one keeps a color that all transparent pixels share."""
    entries = entries.copy()
    ours = entries[0 if fitting.given is None else len(fitting.given) :]
    if len(census.hidden) == 1:
        ours[ours == TRANSPARENT] = min(census.hidden)
    return unpack(entries)
