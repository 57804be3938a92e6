"""From a histogram to a palette: given, lossless, or fitted."""

from typing import NamedTuple

import numpy as np

from imgquant.errors import InputError, option
from imgquant.imaging.fitting import Fitter
from imgquant.imaging.matching import as_seen, match
from imgquant.imaging.spaces import luma, space_for
from imgquant.model import (
    CLEAR,
    OPAQUE,
    PIXEL,
    Bytes,
    Histogram,
    Pixels,
    Step,
    look_up,
    pack,
    strips,
)
from imgquant.settings import MAX_COLORS, Fitting

NO_COLORS = np.empty(0, PIXEL)


class Palette(NamedTuple):
    """Entries, and the one that each color of a histogram, or each pixel, takes."""

    entries: Pixels
    labels: Bytes
    held: Pixels = NO_COLORS  # entries that later refits must not move
    guarded: Pixels = NO_COLORS  # source colors that must keep their entry
    fixed: int = 0  # how many entries, from the first, keep their place even if unused
    steps: tuple[Step, ...] = ()


def given_palette(colors: Histogram, entries: Pixels, space: str) -> Palette:
    """The user's entries, verbatim, plus a clear one at the end if the image needs it."""
    seen = as_seen(entries)
    if colors.values[0] == CLEAR and CLEAR not in seen:
        if len(entries) == MAX_COLORS:
            raise InputError("it has transparent pixels, and the palette has no room for them")
        entries, seen = (np.append(each, PIXEL.type(CLEAR)) for each in (entries, seen))
    if colors.values[-1] >= OPAQUE > entries.max():
        raise InputError("it has opaque pixels, and the palette has no opaque color")
    return Palette(entries, match(colors.values, entries, space), entries, seen, len(entries))


def fewest_colors(colors: Histogram, fitting: Fitting) -> int:
    """The entries needed to keep the given colors, and clear and opaque pixels as they are."""
    keeps_opaque = any(color[3] == 255 for color in fitting.keep)
    unserved = not keeps_opaque if colors.values[-1] >= OPAQUE else not fitting.keep
    clear, visible = colors.values[0] == CLEAR, colors.values[-1] != CLEAR
    return len(fitting.keep) + int(clear) + int(visible and unserved)


def fit_palette(colors: Histogram, k: int, fitting: Fitting, careful: bool = True) -> Palette:
    """Up to k entries: the clear one, those to keep, then the rest from dark to bright.

    Without `careful`, flat and accent colors get no special treatment.
    """
    clear = colors.values[:1][colors.values[:1] == CLEAR]
    keep = pack(np.array(fitting.keep, np.uint8).reshape(-1, 4))
    pinned = np.concatenate([clear, keep])
    visible = Histogram(colors.values[len(clear) :], colors.counts[len(clear) :])
    if fewest_colors(colors, fitting) > k:
        what = "transparent pixels need an entry of their own" if len(clear) else "it is opaque"
        raise InputError(f"{what}, and {option('k', k)} leaves no room for that")

    held = guarded = pinned
    steps: tuple[Step, ...] = ()
    if (entries := _every_color(visible.values, pinned, k, fitting)) is not None:
        labels = match(visible.values, entries, fitting.space)
    else:
        fitter = Fitter(visible, k, pinned, fitting)
        entries, labels, special, steps = fitter.run(careful and not fitting.method.init)
        held = np.append(pinned, entries[labels[special]])
        guarded = np.append(pinned, visible.values[special])
    labels = np.concatenate([np.zeros(len(clear), np.uint8), labels])
    return tidy(Palette(entries, labels, held, guarded, len(pinned), steps))


def _every_color(colors: Pixels, pinned: Pixels, k: int, fitting: Fitting) -> Pixels | None:
    """The pinned entries and all other colors, on the grid if there is one; None if over k."""
    if fitting.bits:
        grid = space_for("rgb", colors, bits=fitting.bits)
        colors = np.unique(grid.colors(grid.points(colors)))
    if len(colors) > k:
        return None
    entries = np.concatenate([pinned, colors[(colors[:, None] != pinned).all(axis=1)]])
    return entries if len(entries) <= k else None


def tidy(palette: Palette) -> Palette:
    """Drop the free entries that are unused or repeated, and sort the rest for smaller files."""
    entries, labels, pinned = palette.entries, palette.labels, palette.fixed
    image = labels.reshape(len(labels), -1)
    used = np.zeros(len(entries), bool)
    for rows in strips(image.shape):
        used[image[rows].astype(np.intp)] = True
    free = pinned + used[pinned:].nonzero()[0]
    distinct, places = np.unique(entries[free], return_inverse=True)
    order = np.lexsort((luma(distinct), distinct >= OPAQUE))
    renumbered = np.arange(256, dtype=np.uint8)
    renumbered[free] = pinned + np.argsort(order)[places]
    labels = look_up(renumbered, image).reshape(labels.shape)
    return palette._replace(entries=np.append(entries[:pinned], distinct[order]), labels=labels)
