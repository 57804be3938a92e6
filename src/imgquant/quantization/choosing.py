"""The best few of a given palette's entries."""

import numpy as np

from imgquant.model import Floats, Histogram, Pixels
from imgquant.pixels.histogram import draw
from imgquant.pixels.rgba import OPAQUE, TRANSPARENT, without_hidden_colors
from imgquant.pixels.spaces import space_for
from imgquant.quantization.matching import usable_entries

SAMPLE_COLORS = 4000  # This many of the image's colors are enough to rank the choices.
FORBIDDEN = 1e7  # This cost is beyond any squared distance.


def choose_entries(colors: Histogram, entries: Pixels, k: int, space_name: str) -> Pixels:
    """The k entries of least error, in their order.

    This is k-medoids as in PAM (Kaufman and Rousseeuw, 1990): add the best entry k times, and then
    swap entries for as long as that helps.
    """
    seen = without_hidden_colors(entries)
    chosen = [int((seen == TRANSPARENT).argmax())] if colors.values[0] == TRANSPARENT else []
    visible = Histogram(colors.values[len(chosen) :], colors.counts[len(chosen) :])
    if not len(visible.values):
        return entries[chosen]
    values, weights = draw(visible, SAMPLE_COLORS)
    space = space_for(space_name, k, values, seen)
    costs = np.square(space.points(values)[:, None] - space.points(seen)).sum(axis=2)
    costs[(values >= OPAQUE)[:, None] & (seen < OPAQUE) | ~usable_entries(seen, space)] = FORBIDDEN
    costs = (costs * weights[:, None]).astype(np.float32)

    def totals_beside(others: list[int]) -> Floats:
        """The error with these entries and one more, for each that it could be."""
        best = costs[:, others].min(axis=1, initial=np.inf)
        return np.asarray(np.minimum(costs, best[:, None]).sum(axis=0, dtype=np.float64))

    first = len(chosen)
    while len(chosen) < k:
        chosen.append(int(totals_beside(chosen).argmin()))
    for _ in range(k):
        before = list(chosen)
        for place in range(first, k):
            totals = totals_beside(chosen[:place] + chosen[place + 1 :])
            if totals.min() < totals[chosen[place]]:
                chosen[place] = int(totals.argmin())
        if chosen == before:
            break
    return entries[sorted(set(chosen))]
