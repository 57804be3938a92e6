"""From a histogram to a palette: the one that is given, every color, or a k-means fit."""

from dataclasses import replace

import numpy as np

from imgquant.errors import InputError, option
from imgquant.model import Floats, Histogram, Pixels, Step
from imgquant.pixels.arrays import used_entries
from imgquant.pixels.rgba import OPAQUE, PIXEL, TRANSPARENT, pack_colors, without_hidden_colors
from imgquant.pixels.spaces import space_for
from imgquant.quantization.color_stats import ColorStats
from imgquant.quantization.kmeans import ColorKMeans, flat_colors
from imgquant.quantization.matching import match
from imgquant.quantization.palette import Palette, sort_entries
from imgquant.settings import MAX_COLORS, QuantizeSettings
lazy from imgquant.quantization.choosing import choose_entries
lazy from imgquant.quantization.dithering.grid import mixed_from_grid
lazy from imgquant.quantization.dithering.refining import refine, thin_rare_colors


def fit_palette(stats: ColorStats, settings: QuantizeSettings) -> Palette:
    """The palette that the settings ask for. One that is to be dithered is refined for that."""
    colors = stats.histogram
    if settings.palette is not None:
        return given_palette(colors, settings)
    has_room_for_all = len(colors.values) <= settings.k and not settings.bits
    if not settings.dithers or stats.subsample is None or has_room_for_all:
        return kmeans_palette(colors, settings)

    if stats.timing:  # An animation needs a spare index that means "as in the frame before".
        settings = replace(settings, k=min(settings.k, MAX_COLORS - 1))
    start = kmeans_palette(thin_rare_colors(colors), settings)
    if settings.bits and len(start.entries) < settings.k:
        # The nearest grid colors leave room, which goes to those on the far side of each color.
        start = kmeans_palette(mixed_from_grid(colors, settings.bits), settings)
    return refine(start, stats.subsample, colors, settings)


def kmeans_palette(
    colors: Histogram, settings: QuantizeSettings, weights: Floats | None = None
) -> Palette:
    """Up to k entries of least squared error: the transparent one, those to keep, then the rest.

    Each of the N colors weighs as much as its count, unless `weights` (N,) are given.
    """
    _require_room(colors, settings)
    transparent = colors.values[:1][colors.values[:1] == TRANSPARENT]
    reserved = np.concatenate([transparent, pack_colors(settings.keep)])
    first_visible = len(transparent)
    visible = Histogram(colors.values[first_visible:], colors.counts[first_visible:])

    steps: tuple[Step, ...] = ()
    if (entries := _every_color(visible.values, reserved, settings)) is not None:
        labels = match(visible.values, entries, settings.color_space)
        protected = flat_colors(visible, settings)
    else:
        weights = None if weights is None else weights[first_visible:]
        entries, labels, protected, steps = ColorKMeans(visible, reserved, settings).run(weights)
    pinned = np.arange(len(entries)) < len(reserved)
    pinned[labels[protected]] = True
    labels = np.concatenate([np.zeros(first_visible, np.uint8), labels])
    palette = Palette(entries, pinned, len(reserved), steps=steps, constrained=bool(settings.bits))
    palette, new_indices = sort_entries(palette, used_entries([labels[None]], len(entries)))
    return palette._replace(labels=new_indices.take(labels))


def given_palette(colors: Histogram, settings: QuantizeSettings) -> Palette:
    """The best k of the user's entries, and of a transparent one if the image needs it."""
    entries = all_given_entries(colors, settings)
    if colors.values[-1] >= OPAQUE > entries.max():
        raise InputError("it has opaque pixels, and the palette has no opaque color")
    if settings.k < len(entries):
        _require_room(colors, settings)
        entries = choose_entries(colors, entries, settings.k, settings.color_space)
    return Palette(entries, np.ones(len(entries), bool), len(entries), constrained=True)


def all_given_entries(colors: Histogram, settings: QuantizeSettings) -> Pixels:
    """The user's entries, with a transparent one added at the end if the image needs it."""
    entries = pack_colors(settings.palette or ())
    if colors.values[0] != TRANSPARENT or TRANSPARENT in without_hidden_colors(entries):
        return entries
    if len(entries) == MAX_COLORS:
        raise InputError("it has transparent pixels, and the palette has no room for them")
    return np.append(entries, PIXEL.type(TRANSPARENT))


def fewest_colors(colors: Histogram, settings: QuantizeSettings) -> int:
    """The entries that it takes to hold the kept colors, and to leave alpha 0 and 255 alone."""
    has_transparent = colors.values[0] == TRANSPARENT
    if colors.values[-1] >= OPAQUE:
        needs_another = not any(color[3] == 255 for color in settings.keep)
    else:
        needs_another = colors.values[-1] != TRANSPARENT and not settings.keep
    return len(settings.keep) + int(has_transparent) + int(needs_another)


def _require_room(colors: Histogram, settings: QuantizeSettings) -> None:
    if fewest_colors(colors, settings) > settings.k:
        what = "it is opaque"
        if colors.values[0] == TRANSPARENT:
            what = "transparent pixels need an entry of their own"
        raise InputError(f"{what}, and {option('k', settings.k)} leaves no room for that")


def _every_color(colors: Pixels, reserved: Pixels, settings: QuantizeSettings) -> Pixels | None:
    """The reserved entries and all other colors, on the grid if there is one. None if over k."""
    if settings.bits:
        grid = space_for("rgb", settings.k, colors, bits=settings.bits)
        colors = np.unique(grid.colors(grid.points(colors)))
    if len(colors) > settings.k:
        return None
    entries = np.concatenate([reserved, colors[(colors[:, None] != reserved).all(axis=1)]])
    return entries if len(entries) <= settings.k else None
