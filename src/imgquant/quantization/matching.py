"""Which entry each color takes: the nearest, except that alpha 0 and alpha 255 never change."""

from itertools import count

import numpy as np

from imgquant.clustering.cloud import Cloud
from imgquant.model import Bytes, Floats, Ints, Mask, Pixels
from imgquant.pixels.arrays import strips
from imgquant.pixels.rgba import OPAQUE, TRANSPARENT, without_hidden_colors
from imgquant.pixels.spaces import Space, space_for

COLORS_AT_ONCE = 1 << 18  # This bounds the memory of their points.
HASH_FACTOR = 0x9E3779B1  # This is Knuth's multiplicative hash: 2^32 over the golden ratio.


class ColorCloud(Cloud):
    """Visible colors as a cloud in which opaque points take only opaque centers."""

    def __init__(self, colors: Pixels, weights: Floats | None, space: Space) -> None:
        super().__init__(space.points(colors), weights, space.precision)
        self.opaque = colors >= OPAQUE if space.alpha else None
        self.full_alpha = space.full_alpha

    def nearest(self, centers: Floats) -> tuple[Ints, Floats]:
        labels, distances = super().nearest(centers)
        if self.opaque is not None:
            is_opaque = centers[:, 3] == self.full_alpha
            strays = (self.opaque & ~is_opaque.take(labels)).nonzero()[0]
            if len(strays):
                found, distances[strays] = Cloud(self.points[strays]).nearest(centers[is_opaque])
                labels[strays] = is_opaque.nonzero()[0][found]
        return labels, distances

    def means(self, labels: Ints, k: int) -> tuple[Floats, Floats]:
        means, masses = super().means(labels, k)
        if self.opaque is not None:
            means[labels[self.opaque], 3] = self.full_alpha
        return means, masses


def usable_entries(entries: Pixels, space: Space) -> Mask:
    """The entries that a visible pixel can take.

    One that repeats an earlier one is never chosen. Nor is a transparent one in a space without
    alpha, where it would pass for black.
    """
    usable = np.zeros(len(entries), bool)
    usable[np.unique(entries, return_index=True)[1]] = True
    return usable if space.alpha else usable & (entries != TRANSPARENT)


class Matcher:
    """Finds entries for colors. A transparent or an opaque color must have one of its kind."""

    def __init__(self, entries: Pixels, space: Space) -> None:
        self.space = space
        entries = without_hidden_colors(entries)
        self._transparent = (entries == TRANSPARENT).argmax()
        self._usable = usable_entries(entries, space).nonzero()[0]
        self._centers = space.points(entries[self._usable])

    def __call__(self, colors: Pixels) -> Bytes:
        labels = np.zeros(len(colors), np.uint8)
        for part in strips((len(colors) if len(self._usable) else 0, 1), COLORS_AT_ONCE):
            found, _ = ColorCloud(colors[part], None, self.space).nearest(self._centers)
            labels[part] = self._usable.take(found)
        labels[colors == TRANSPARENT] = self._transparent
        return labels


def match(colors: Pixels, entries: Pixels, space_name: str) -> Bytes:
    """The index (n,) of the entry for each color (n,)."""
    return Matcher(entries, space_for(space_name, len(entries), colors, entries))(colors)


def find_exactly(pixels: Pixels, entries: Pixels, wanted: Mask) -> tuple[Bytes, Mask]:
    """The first `wanted` entry that each pixel (height, width) equals, and whether any does."""
    colors, firsts = np.unique(without_hidden_colors(entries)[wanted], return_index=True)
    indices, found = np.zeros(pixels.shape, np.uint8), np.zeros(pixels.shape, bool)
    if not len(colors):
        return indices, found
    # We look for a perfect hash, which gives each entry a slot of its own among 2^16. About every
    # second odd factor is one.
    factors = (np.uint32(HASH_FACTOR * turn % 2**32) for turn in count(1, 2))
    factor = next(each for each in factors if len(np.unique(colors * each >> 16)) == len(colors))
    table = np.full(1 << 16, wanted.nonzero()[0][firsts[0]], np.uint8)
    table[colors * factor >> 16] = wanted.nonzero()[0][firsts]
    in_slot = without_hidden_colors(entries).take(table)
    for rows in strips(pixels.shape):
        slots = (pixels[rows] * factor >> 16).astype(np.intp)
        table.take(slots, out=indices[rows], mode="wrap")
        np.equal(in_slot.take(slots), pixels[rows], out=found[rows])
    return indices, found
