"""Quantizing, from frames to a palette and indices. The commands and the API both come here."""

from collections.abc import Iterator
from dataclasses import replace

from imgquant.formats.encoding import encode_all
from imgquant.formats.images.frames import Frames
from imgquant.formats.registry import DEFAULT_FORMATS
from imgquant.model import Metadata
from imgquant.pixels.tone import Spans
from imgquant.quantization.color_stats import count_colors
from imgquant.quantization.finishing import as_result
from imgquant.quantization.palette_fitting import fit_palette
from imgquant.quantization.preparing import prepare
from imgquant.quantization.remapping import remap
from imgquant.results import Quantized, SweepPoint
from imgquant.settings import QuantizeSettings
lazy from imgquant.quantization.targets.search import meet_targets

SWEEP_COLORS = (2, 4, 8, 16, 32, 64, 128, 256)


def quantize_frames(
    frames: Frames,
    settings: QuantizeSettings,
    spans: Spans | None = None,
    metadata: Metadata | None = None,
) -> Quantized:
    """Reduce an input's frames to one palette of at most `settings.k` colors.

    If the input shares its palette with others, `spans` are the ranges of their 16-bit or float
    values, so that all are scaled to 8 bits alike. `metadata` is what the result carries over if
    it is to overwrite its input's file.
    """
    pictures = prepare(frames, settings, spans)  # Orient, resize, and apply any background.
    stats = count_colors(pictures, frames, settings)  # Find the N distinct colors, with counts.
    if settings.has_target:
        return meet_targets(pictures, stats, settings, metadata)  # Repeat the three steps below.
    palette = fit_palette(stats, settings)  # Run weighted k-means on the N x 3 matrix of colors.
    remapped = remap(pictures, stats, palette, settings)  # Take the nearest entries, or dither.
    return as_result(remapped, stats, settings, metadata)


def sweep_frames(
    frames: Frames, settings: QuantizeSettings
) -> Iterator[tuple[SweepPoint, Quantized]]:
    """Quantize to 2, 4 ... 256 colors, and measure the PSNR and the file sizes of each."""
    pictures = prepare(frames, settings)
    stats = count_colors(pictures, frames, settings)
    for k in SWEEP_COLORS:
        palette = fit_palette(stats, replace(settings, k=k))
        result = as_result(remap(pictures, stats, palette, settings), stats, settings)
        files = encode_all(result, DEFAULT_FORMATS)
        sizes = (len(files[name]) for name in DEFAULT_FORMATS)
        yield SweepPoint(result.colors, result.psnr, *sizes), result
