"""A palette as the stages pass it on."""

from typing import NamedTuple

import numpy as np

from imgquant.model import Bytes, Mask, Pixels, Step
from imgquant.pixels.rgba import OPAQUE
from imgquant.pixels.spaces import luma
from imgquant.quantization.matching import match


class Palette(NamedTuple):
    """Entries, and what later stages may not do to them."""

    entries: Pixels  # (k,)
    pinned: Mask  # (k,) These entries keep their color: they are given, kept, flat or accents.
    reserved: int = 0  # This many entries, from the first, keep their index even if unused.
    labels: Bytes | None = None  # (N,) The entry of each color of the fit, until entries move.
    steps: tuple[Step, ...] = ()
    constrained: bool = False  # If it is given or on a grid, it may lie far from the image.

    def nearest_to(self, colors: Pixels, space: str) -> Bytes:
        """The entry for each color (N,). With `labels`, they must be the colors of the fit."""
        return match(colors, self.entries, space) if self.labels is None else self.labels


def sort_entries(palette: Palette, used: Mask) -> tuple[Palette, Bytes]:
    """Drop the entries that are unused or repeated, and sort the rest, which makes files smaller.

    The reserved entries stay. After them come the translucent ones, which keeps PNG's tRNS chunk
    short, and each kind runs from dark to bright. Also returns the new index of each old one.
    """
    entries, reserved = palette.entries, palette.reserved
    others = reserved + used[reserved:].nonzero()[0]
    distinct, places = np.unique(entries[others], return_inverse=True)
    order = np.lexsort((luma(distinct), distinct >= OPAQUE))
    new_indices = np.arange(len(entries), dtype=np.uint8)
    new_indices[others] = reserved + np.argsort(order)[places]
    kept = np.append(entries[:reserved], distinct[order])
    pinned = np.isin(kept, entries[palette.pinned])
    return palette._replace(entries=kept, pinned=pinned, labels=None), new_indices
