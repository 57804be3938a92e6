"""One palette for a set of inputs."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from imgquant.formats.images.frames import Frames, MapInputs
from imgquant.pixels.tone import Spans, pool_spans
from imgquant.quantization.color_stats import ColorStats, count_colors, pool_stats
from imgquant.quantization.finishing import stored_entries
from imgquant.quantization.palette_fitting import fit_palette
from imgquant.quantization.preparing import find_spans, prepare
from imgquant.results import FittedPalette
from imgquant.settings import MAX_COLORS, QuantizeSettings


class SharedPalette(NamedTuple):
    """A palette in sRGB, and the arguments with which `quantize_frames` applies it."""

    fitted: FittedPalette
    settings: QuantizeSettings
    spans: Spans


def share_palette(map_inputs: MapInputs, settings: QuantizeSettings) -> SharedPalette | None:
    """Fit one palette to the colors of all inputs together. None if there are no inputs."""
    spans = pool_spans(map_inputs(find_spans))
    stats = pool_stats(map_inputs(partial(_count_colors, settings, spans)))
    if stats is None:
        return None
    palette, colors = fit_palette(stats, settings), stats.histogram
    labels = palette.nearest_to(colors.values, settings.color_space)
    counts = np.bincount(labels, colors.counts, len(palette.entries))
    entries = stored_entries(palette.entries, stats, settings)
    fitted = FittedPalette(entries, counts / counts.sum(), palette.steps, stats.notes)
    given = tuple(map(tuple, entries.tolist()))
    applying = replace(settings, k=MAX_COLORS, palette=given, keep=(), bits=None)
    return SharedPalette(fitted, applying, spans)


def _count_colors(settings: QuantizeSettings, spans: Spans, frames: Frames) -> ColorStats:
    return count_colors(prepare(frames, settings, spans), frames, settings)
