"""Remapping: giving every pixel the index of an entry."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from imgquant.model import Bytes, Picture, Pixels, Step, frames_of
from imgquant.pixels.arrays import look_up, stack_frames, used_entries
from imgquant.pixels.histogram import map_colors_of_each
from imgquant.pixels.metrics import histogram_sse, image_sse, visible_samples
from imgquant.pixels.rgba import without_hidden_colors
from imgquant.quantization.color_stats import ColorStats
from imgquant.quantization.palette import Palette, sort_entries
from imgquant.settings import QuantizeSettings
lazy from imgquant.quantization.dithering.animation import dither_animation
lazy from imgquant.quantization.dithering.ditherer import Ditherer
lazy from imgquant.quantization.dithering.rate_control import RateControl


class Remapped(NamedTuple):
    """Pictures as indices into entries."""

    entries: Pixels  # (k,)
    indices: Bytes  # (height, width), or (frames, height, width)
    mse: float  # This is the mean squared error that we report, with that of rounding to 8 bits.
    steps: tuple[Step, ...]  # These are the iterations of the palette's fit.


def remap(
    pictures: Iterable[Picture],
    stats: ColorStats,
    palette: Palette,
    settings: QuantizeSettings,
    penalty: float | None = None,
    for_lzw: bool = False,
    control: RateControl | None = None,
) -> Remapped:
    """Map every frame to a palette.

    A `penalty` makes pixels repeat their neighbors' indices, which saves bytes. Without one, the
    method of dithering decides. With `for_lzw`, an animation's penalty is charged for ending a
    string that a GIF's LZW dictionary holds. A `control` steers it to a budget.
    """
    if (settings.dithers or penalty) and not _holds_every_color(palette, stats):
        indices, sse = _dithered(pictures, stats, palette, settings, penalty, for_lzw, control)
        palette = _without_unused_entries(palette, indices)
    else:
        indices, sse = _nearest(pictures, stats, palette, settings)
    samples = visible_samples(stats.histogram)
    if stats.altered:
        sse, samples = _error_from_originals(pictures, palette, indices)
    return Remapped(palette.entries, indices, (sse + stats.rounding_error) / samples, palette.steps)


def _nearest(
    pictures: Iterable[Picture], stats: ColorStats, palette: Palette, settings: QuantizeSettings
) -> tuple[Bytes, float]:
    """Find the nearest entry once for each distinct color, and look the pixels up."""
    colors = stats.histogram
    labels = palette.nearest_to(colors.values, settings.color_space)
    frames = map_colors_of_each((picture.pixels for picture in pictures), colors.values, labels)
    sse = histogram_sse(colors, without_hidden_colors(palette.entries), labels)
    return stack_frames(frames, stats.frame_count), sse


def _dithered(
    pictures: Iterable[Picture],
    stats: ColorStats,
    palette: Palette,
    settings: QuantizeSettings,
    penalty: float | None,
    for_lzw: bool,
    control: RateControl | None,
) -> tuple[Bytes, float]:
    """Dither the frames, and take each one's error while its pixels are still at hand."""
    in_progress: deque[Pixels] = deque()
    errors: list[float] = []

    def sources() -> Iterator[Pixels]:
        for picture in pictures:
            in_progress.append(picture.pixels)
            yield picture.pixels

    def measured(indices: Bytes) -> Bytes:
        entries = without_hidden_colors(palette.entries)
        errors.append(image_sse(in_progress.popleft(), entries, indices))
        return indices

    ditherer = Ditherer(palette, stats.histogram, settings)
    if stats.timing:
        frames = dither_animation(ditherer, sources(), penalty, for_lzw, control)
    else:
        frames = (ditherer.dither(pixels, penalty or 0) for pixels in sources())
    indices = stack_frames(map(measured, frames), stats.frame_count)
    return indices, sum(errors)


def _holds_every_color(palette: Palette, stats: ColorStats) -> bool:
    """If it does, there is no error to dither or to trade for bytes."""
    colors, entries = stats.histogram.values, without_hidden_colors(palette.entries)
    return len(colors) <= len(entries) and bool(np.isin(colors, entries).all())


def _without_unused_entries(palette: Palette, indices: Bytes) -> Palette:
    """The palette without the entries that no pixel took. The indices are renumbered in place."""
    used = used_entries(frames_of(indices), len(palette.entries))
    if used[palette.reserved :].all():
        return palette
    palette, new_indices = sort_entries(palette, used)
    for frame in frames_of(indices):
        frame[:] = look_up(new_indices, frame)
    return palette


def _error_from_originals(
    pictures: Iterable[Picture], palette: Palette, indices: Bytes
) -> tuple[float, int]:
    """The summed squared error and its number of samples, for pictures that were altered."""
    sse, visible = 0.0, 0
    for picture, frame in zip(pictures, frames_of(indices), strict=True):
        sse += image_sse(picture.reference, without_hidden_colors(palette.entries), frame)
        visible += int(np.count_nonzero(picture.reference))
    return sse, 3 * visible
