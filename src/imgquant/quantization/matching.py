"""Which entry each color takes: the nearest of those that keep it transparent, or keep it opaque."""

from itertools import count

import numpy as np

from imgquant.clustering.cloud import Cloud
from imgquant.model import OPAQUE, TRANSPARENT, Bytes, Floats, Ints, Mask, Pixels, strips
from imgquant.pixels.spaces import Space, space_for

MATCH_COLORS = 1 << 18


class ColorCloud(Cloud):
    """Visible colors as a cloud in which opaque points take only opaque centers."""

    def __init__(self, colors: Pixels, weights: Floats | None, space: Space) -> None:
        super().__init__(space.points(colors), weights, space.precision)
        self.opaque = colors >= OPAQUE if space.alpha else None
        self.solid = space.solid

    def nearest(self, centers: Floats) -> tuple[Ints, Floats]:
        labels, distances = super().nearest(centers)
        if self.opaque is not None:
            solid = centers[:, 3] == self.solid
            strays = (self.opaque & ~solid.take(labels)).nonzero()[0]
            if len(strays):
                found, distances[strays] = Cloud(self.points[strays]).nearest(centers[solid])
                labels[strays] = solid.nonzero()[0][found]
        return labels, distances

    def means(self, labels: Ints, k: int) -> tuple[Floats, Floats]:
        means, masses = super().means(labels, k)
        if self.opaque is not None:
            means[labels[self.opaque], 3] = self.solid
        return means, masses


def as_seen(entries: Pixels) -> Pixels:
    """Entries as pixels: a given transparent entry may hide any RGB."""
    return np.where(entries >> 24, entries, TRANSPARENT)


def usable_entries(entries: Pixels, space: Space) -> Mask:
    """The entries that a visible pixel can take.

    One that repeats an earlier one is never chosen. Nor is a transparent one in a space without alpha,
    where it would pass for black.
    """
    usable = np.zeros(len(entries), bool)
    usable[np.unique(entries, return_index=True)[1]] = True
    return usable if space.alpha else usable & (entries != TRANSPARENT)


class Matcher:
    """Finds entries for colors. There must be a transparent or an opaque entry if a color needs one."""

    def __init__(self, entries: Pixels, space: Space) -> None:
        self.space = space
        entries = as_seen(entries)
        self._transparent = (entries == TRANSPARENT).argmax()
        self._usable = usable_entries(entries, space).nonzero()[0]
        self._centers = space.points(entries[self._usable])

    def __call__(self, colors: Pixels) -> Bytes:
        labels = np.zeros(len(colors), np.uint8)
        for part in strips((len(colors) if len(self._usable) else 0, 1), MATCH_COLORS):
            found, _ = ColorCloud(colors[part], None, self.space).nearest(self._centers)
            labels[part] = self._usable.take(found)
        labels[colors == TRANSPARENT] = self._transparent
        return labels


def match(colors: Pixels, entries: Pixels, space_name: str) -> Bytes:
    """The entry for each color."""
    return Matcher(entries, space_for(space_name, len(entries), colors, entries))(colors)


def find_exactly(pixels: Pixels, entries: Pixels, wanted: Mask) -> tuple[Bytes, Mask]:
    """Which pixels (height, width) equal one of the `wanted` entries, and the first such entry."""
    colors, firsts = np.unique(as_seen(entries)[wanted], return_index=True)
    indices, found = np.zeros(pixels.shape, np.uint8), np.zeros(pixels.shape, bool)
    if not len(colors):
        return indices, found
    # Hash the colors into slots of their own. About every second odd factor manages that.
    factors = (np.uint32(0x9E3779B1 * turn % 2**32) for turn in count(1, 2))
    factor = next(each for each in factors if len(np.unique(colors * each >> 16)) == len(colors))
    table = np.full(1 << 16, wanted.nonzero()[0][firsts[0]], np.uint8)
    table[colors * factor >> 16] = wanted.nonzero()[0][firsts]
    in_slot = as_seen(entries).take(table)
    for rows in strips(pixels.shape):
        slots = (pixels[rows] * factor >> 16).astype(np.intp)
        table.take(slots, out=indices[rows], mode="wrap")
        np.equal(in_slot.take(slots), pixels[rows], out=found[rows])
    return indices, found
