"""The optimal clusters of points on a line, by dynamic programming.

Clusters are runs of the sorted values, and the best start of the last run never moves left as
its end moves right. So each layer of the program is filled by divide and conquer (Wu, "Optimal
Quantization by Matrix Searching", 1991), here one level of the recursion per NumPy step.
"""

from collections.abc import Callable

import numpy as np

from imgquant.model import Floats, Ints

EXACT_VALUES = 1 << 18
BINS = 1 << 15
WIDEST = 1e100  # wider gaps would overflow when squared
VAST = 1000  # a gap this many times wider than it need be is worth a second pass


def optimal_runs(values: Floats, weights: Floats, k: int, whole: bool = False) -> tuple[Ints, bool]:
    """Where each of min(k, n) clusters starts among n rising values, and if that is proven best.

    With `whole`, centers are confined to integers.
    """
    if len(values) <= EXACT_VALUES:
        return _solve(values, weights, k, whole), True
    # Bins of equal count follow the bulk, and bins of equal width follow the tails.
    edges = np.union1d(
        np.linspace(0, len(values), BINS, endpoint=False).astype(np.intp),
        np.searchsorted(values, np.linspace(values[0], values[-1], BINS, endpoint=False)),
    )
    cuts = _solve(*run_means(values, weights, edges), k, whole)[1:]
    bounds = np.append(edges, len(values))
    opened = [np.arange(bounds[max(cut - 2, 0)], bounds[min(cut + 2, len(edges))]) for cut in cuts]
    edges = np.unique(np.concatenate([edges, *opened]))
    return edges[_solve(*run_means(values, weights, edges), k, whole)], False


def run_means(values: Floats, weights: Floats, starts: Ints) -> tuple[Floats, Floats]:
    """The weighted mean and the total weight of each run."""
    masses = np.add.reduceat(weights, starts)
    offsets = values - np.repeat(values[starts], np.diff(starts, append=len(values)))
    return values[starts] + np.add.reduceat(offsets * weights, starts) / masses, masses


def run_error(values: Floats, weights: Floats, starts: Ints) -> float:
    """The weighted squared distance of the values from the means of their runs."""
    means = np.repeat(run_means(values, weights, starts)[0], np.diff(starts, append=len(values)))
    return float((np.square(values - means) * weights).sum())


def _solve(values: Floats, weights: Floats, k: int, whole: bool) -> Ints:
    if k >= len(values):
        return np.arange(len(values))
    gaps = np.diff(values)
    if gaps.max() > WIDEST:
        gaps = np.minimum(gaps, WIDEST)
        values = _from_middle(gaps)
    while True:
        starts = _partition(_run_gain(values, weights, whole), len(values), k)
        # Running sums lose the detail beside a vast gap, as next to a no-data value of -3e38.
        # No better cluster can span a gap of `limit`, so narrowing wider ones changes nothing.
        limit = 2 * np.sqrt(run_error(values, weights, starts) / weights.min())
        if whole or not 0 < VAST * limit < gaps.max():
            return starts
        gaps = np.minimum(gaps, limit)
        values = _from_middle(gaps)


def _from_middle(gaps: Floats) -> Floats:
    """Values with these gaps, summed outward from the middle to keep the bulk of them precise."""
    half = len(gaps) // 2
    return np.concatenate([-np.cumsum(gaps[:half][::-1])[::-1], [0.0], np.cumsum(gaps[half:])])


def _run_gain(values: Floats, weights: Floats, whole: bool) -> Callable[[Ints, Ints], Floats]:
    """How much of the sum of squares one center removes from each run [start, end)."""
    masses = np.append(0.0, np.cumsum(weights))
    middle = values[np.searchsorted(masses[1:], masses[-1] / 2)]
    moments = np.append(0.0, np.cumsum((values - middle) * weights))

    def gain(starts: Ints, ends: Ints) -> Floats:
        mass = masses.take(ends) - masses.take(starts)
        moment = moments.take(ends) - moments.take(starts)
        center = np.divide(moment, mass, out=np.zeros_like(mass), where=mass > 0)
        if whole:  # a center off the mean removes less
            center = np.rint(center)
            moment += moment - center * mass
        return np.asarray(center * moment)

    return gain


def _partition(gain: Callable[[Ints, Ints], Floats], n: int, k: int) -> Ints:
    """The starts of the k runs that cover n values with the greatest total gain."""
    best = np.append(0.0, gain(np.zeros(n, np.intp), np.arange(1, n + 1)))
    choices = [np.zeros(n + 1, np.int32)]  # per layer and end, where the last run starts
    for runs in range(2, k + 1):
        first, last = n if runs == k else runs, n - (k - runs)
        previous, best = best, np.zeros(n + 1)
        choice = np.full(n + 1, runs - 1, np.int32)
        stride = 1 << (last - first + 1).bit_length()
        while stride := stride // 2:
            ends = np.arange(first - 1 + stride, last + 1, 2 * stride)
            above = np.where(ends + stride <= last, choice.take(ends + stride, mode="clip"), n)
            highs = np.minimum(above, ends - 1)
            lows = np.minimum(np.maximum(choice[ends - stride], choices[-1][ends]), highs)
            sizes = highs - lows + 1
            offsets = np.cumsum(sizes) - sizes
            starts = np.arange(sizes.sum()) + np.repeat(lows - offsets, sizes)
            totals = previous.take(starts) + gain(starts, np.repeat(ends, sizes))
            best[ends] = np.maximum.reduceat(totals, offsets)
            winners = (totals == np.repeat(best[ends], sizes)).nonzero()[0]
            choice[ends] = starts[winners[np.searchsorted(winners, offsets)]]
        choices.append(choice)
    cuts = [n]
    for choice in reversed(choices):
        cuts.append(int(choice[cuts[-1]]))
    return np.array(cuts[:0:-1])
