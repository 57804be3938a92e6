"""Which entry each color takes: the nearest of those that keep it clear, or keep it opaque."""

import numpy as np

from imgquant.clustering.cloud import Cloud
from imgquant.imaging.spaces import Space, space_for
from imgquant.model import CLEAR, OPAQUE, Bytes, Floats, Ints, Pixels, strips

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
    """Entries as pixels: a given clear entry may hide any RGB."""
    return np.where(entries >> 24, entries, CLEAR)


class Matcher:
    """Finds entries for colors. There must be a clear or an opaque entry if a color needs one."""

    def __init__(self, entries: Pixels, space: Space) -> None:
        self.space = space
        entries = as_seen(entries)
        self._clear = (entries == CLEAR).argmax()
        # Without soft colors a clear entry takes no part: it would pass for black.
        firsts = np.sort(np.unique(entries, return_index=True)[1])
        self._usable = firsts if space.alpha else firsts[entries[firsts] != CLEAR]
        self._centers = space.points(entries[self._usable])

    def __call__(self, colors: Pixels) -> Bytes:
        labels = np.zeros(len(colors), np.uint8)
        for part in strips((len(colors) if len(self._usable) else 0, 1), MATCH_COLORS):
            found, _ = ColorCloud(colors[part], None, self.space).nearest(self._centers)
            labels[part] = self._usable.take(found)
        labels[colors == CLEAR] = self._clear
        return labels


def match(colors: Pixels, entries: Pixels, space_name: str) -> Bytes:
    """The entry for each color."""
    return Matcher(entries, space_for(space_name, colors, entries))(colors)
