"""From a histogram to a palette: given, lossless, or fitted."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from imgquant.errors import InputError, option
from imgquant.model import (
    OPAQUE,
    PIXEL,
    TRANSPARENT,
    Bytes,
    Floats,
    Histogram,
    Mask,
    Pixels,
    Step,
    pack,
    strips,
)
from imgquant.pixels.spaces import luma, space_for
from imgquant.quantization.fitting import Fitter, flat_colors
from imgquant.quantization.matching import as_seen, match
from imgquant.settings import MAX_COLORS, Fitting


class Palette(NamedTuple):
    """Entries, and what later stages may not do to them."""

    entries: Pixels
    pinned: Mask  # the entries that stay where they are: given, kept, flat or accents
    reserved: int = 0  # how many entries, from the first, keep their index even if unused
    nearest: Bytes | None = None  # for each color that it was fitted to, until the entries move
    steps: tuple[Step, ...] = ()
    confined: bool = False  # given or on a grid, and so perhaps far from the image's colors

    def nearest_to(self, colors: Pixels, space: str) -> Bytes:
        """The entry for each color. If it has `nearest`, they must be those it was fitted to."""
        return match(colors, self.entries, space) if self.nearest is None else self.nearest


def given_palette(
    colors: Histogram, entries: Pixels, k: int = MAX_COLORS, space: str = "rgb"
) -> Palette:
    """The best k of the user's entries, and of a transparent one at the end if the image needs it."""
    if colors.values[0] == TRANSPARENT and TRANSPARENT not in as_seen(entries):
        if len(entries) == MAX_COLORS:
            raise InputError("it has transparent pixels, and the palette has no room for them")
        entries = np.append(entries, PIXEL.type(TRANSPARENT))
    if colors.values[-1] >= OPAQUE > entries.max():
        raise InputError("it has opaque pixels, and the palette has no opaque color")
    if k < len(entries):
        from imgquant.quantization.choosing import choose_entries

        _require_room(colors, Fitting(k))
        entries = choose_entries(colors, entries, k, space)
    return Palette(entries, np.ones(len(entries), bool), len(entries), confined=True)


def fewest_colors(colors: Histogram, fitting: Fitting) -> int:
    """The entries needed to keep the given colors, and transparent and opaque pixels as they are."""
    keeps_opaque = any(color[3] == 255 for color in fitting.keep)
    unserved = not keeps_opaque if colors.values[-1] >= OPAQUE else not fitting.keep
    transparent, visible = colors.values[0] == TRANSPARENT, colors.values[-1] != TRANSPARENT
    return len(fitting.keep) + int(transparent) + int(visible and unserved)


def fit_palette(
    colors: Histogram, fitting: Fitting, careful: bool = True, weights: Floats | None = None
) -> Palette:
    """Up to k entries: the transparent one, those to keep, then the rest from dark to bright.

    Without `careful`, flat and accent colors get no special treatment. Each color weighs as much
    as its count, unless `weights` are given.
    """
    transparent = colors.values[:1][colors.values[:1] == TRANSPARENT]
    keep = pack(np.array(fitting.keep, np.uint8).reshape(-1, 4))
    reserved = np.concatenate([transparent, keep])
    visible = Histogram(colors.values[len(transparent) :], colors.counts[len(transparent) :])
    _require_room(colors, fitting)

    steps: tuple[Step, ...] = ()
    if (entries := _every_color(visible.values, reserved, fitting)) is not None:
        nearest = match(visible.values, entries, fitting.space or "rgb")
        exempt = flat_colors(visible)
    else:
        fitter = Fitter(visible, reserved, fitting)
        entries, nearest, exempt, steps = fitter.run(
            careful and not fitting.method.init,
            None if weights is None else weights[len(transparent) :],
        )
    pinned = np.arange(len(entries)) < len(reserved)
    pinned[nearest[exempt]] = True
    nearest = np.concatenate([np.zeros(len(transparent), np.uint8), nearest])
    palette = Palette(entries, pinned, len(reserved), steps=steps, confined=bool(fitting.bits))
    palette, renumbered = tidy(palette, used_entries([nearest[None]], len(entries)))
    return palette._replace(nearest=renumbered.take(nearest))


def _require_room(colors: Histogram, fitting: Fitting) -> None:
    if fewest_colors(colors, fitting) > fitting.k:
        transparent = colors.values[0] == TRANSPARENT
        what = "transparent pixels need an entry of their own" if transparent else "it is opaque"
        raise InputError(f"{what}, and {option('k', fitting.k)} leaves no room for that")


def _every_color(colors: Pixels, reserved: Pixels, fitting: Fitting) -> Pixels | None:
    """The reserved entries and all other colors, on the grid if there is one; None if over k."""
    if fitting.bits:
        grid = space_for("rgb", fitting.k, colors, bits=fitting.bits)
        colors = np.unique(grid.colors(grid.points(colors)))
    if len(colors) > fitting.k:
        return None
    entries = np.concatenate([reserved, colors[(colors[:, None] != reserved).all(axis=1)]])
    return entries if len(entries) <= fitting.k else None


def used_entries(frames: Iterable[Bytes], count: int) -> Mask:
    """Which of so many entries some pixel takes."""
    used = np.zeros(count, bool)
    for indices in frames:
        for rows in strips(indices.shape):
            used[indices[rows].astype(np.intp)] = True
            if used.all():
                return used
    return used


def tidy(palette: Palette, used: Mask) -> tuple[Palette, Bytes]:
    """Drop the entries that are unused or repeated, and sort the rest for smaller files.

    The reserved ones stay. Also returns the new index of each old one.
    """
    entries, reserved = palette.entries, palette.reserved
    others = reserved + used[reserved:].nonzero()[0]
    distinct, places = np.unique(entries[others], return_inverse=True)
    order = np.lexsort((luma(distinct), distinct >= OPAQUE))
    renumbered = np.arange(len(entries), dtype=np.uint8)
    renumbered[others] = reserved + np.argsort(order)[places]
    tidied = np.append(entries[:reserved], distinct[order])
    pinned = np.isin(tidied, entries[palette.pinned])
    return palette._replace(entries=tidied, pinned=pinned, nearest=None), renumbered
