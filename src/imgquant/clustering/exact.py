"""The optimal clusters of points on a line, by dynamic programming.

Clusters are runs of the sorted values, and the best start of the last run never moves left as
its end moves right. So each layer of the program is filled by divide and conquer (Wu, "Optimal
Quantization by Matrix Searching", 1991), here one level of the recursion per NumPy step.
"""

from collections.abc import Callable

import numpy as np

from imgquant.model import Floats, Ints

# With more values than this, we cluster bins of values, and the result may not be optimal.
EXACT_VALUES = 1 << 18
BINS = 1 << 15  # There are this many bins of equal count, and as many of equal width.
MAX_GAP = 1e100  # Wider gaps between values would overflow when squared.
# If a gap is this many times wider than any cluster could span, we narrow it and solve again.
HUGE_GAP_FACTOR = 1000


def optimal_runs(values: Floats, weights: Floats, k: int, whole: bool = False) -> tuple[Ints, bool]:
    """The start index of each of min(k, n) clusters, and whether they are proven optimal.

    `values` (n,) are in ascending order, and have `weights` (n,). With `whole`, the centers are
    restricted to integers.
    """
    if len(values) <= EXACT_VALUES:
        return _solve(values, weights, k, whole), True
    # Bins of equal count follow the bulk, and bins of equal width follow the tails.
    edges = np.union1d(
        np.linspace(0, len(values), BINS, endpoint=False).astype(np.intp),
        np.searchsorted(values, np.linspace(values[0], values[-1], BINS, endpoint=False)),
    )
    cuts = _solve(*run_means(values, weights, edges), k, whole)[1:]
    # Solve again, with the two bins on either side of each cut split into their single values.
    bounds = np.append(edges, len(values))
    refined = [np.arange(bounds[max(cut - 2, 0)], bounds[min(cut + 2, len(edges))]) for cut in cuts]
    edges = np.unique(np.concatenate([edges, *refined]))
    return edges[_solve(*run_means(values, weights, edges), k, whole)], False


def run_means(values: Floats, weights: Floats, starts: Ints) -> tuple[Floats, Floats]:
    """The weighted mean and the total weight of each run."""
    masses = np.add.reduceat(weights, starts)
    offsets = values - np.repeat(values[starts], np.diff(starts, append=len(values)))
    return values[starts] + np.add.reduceat(offsets * weights, starts) / masses, masses


def run_error(values: Floats, weights: Floats, starts: Ints) -> float:
    """The inertia: the weighted sum of squared distances from the means of the runs."""
    means = np.repeat(run_means(values, weights, starts)[0], np.diff(starts, append=len(values)))
    return float((np.square(values - means) * weights).sum())


def _solve(values: Floats, weights: Floats, k: int, whole: bool) -> Ints:
    if k >= len(values):
        return np.arange(len(values))
    gaps = np.diff(values)
    if gaps.max() > MAX_GAP:
        gaps = np.minimum(gaps, MAX_GAP)
        values = _values_from_gaps(gaps)
    while True:
        starts = _partition(_run_gain(values, weights, whole), len(values), k)
        # Cumulative sums lose their precision next to a huge gap, such as that to a no-data value
        # of -3e38. No better clustering can have a cluster that spans a gap of `limit`, so
        # narrowing the wider gaps to that does not change the optimum.
        limit = 2 * np.sqrt(run_error(values, weights, starts) / weights.min())
        if whole or not 0 < HUGE_GAP_FACTOR * limit < gaps.max():
            return starts
        gaps = np.minimum(gaps, limit)
        values = _values_from_gaps(gaps)


def _values_from_gaps(gaps: Floats) -> Floats:
    """Values with these gaps, summed outward from the middle to keep the bulk of them precise."""
    half = len(gaps) // 2
    return np.concatenate([-np.cumsum(gaps[:half][::-1])[::-1], [0.0], np.cumsum(gaps[half:])])


def _run_gain(values: Floats, weights: Floats, whole: bool) -> Callable[[Ints, Ints], Floats]:
    """A function that gives how much one center lowers the sum of squares of runs [start, end)."""
    masses = np.append(0.0, np.cumsum(weights))
    middle = values[np.searchsorted(masses[1:], masses[-1] / 2)]
    moments = np.append(0.0, np.cumsum((values - middle) * weights))

    def gain(starts: Ints, ends: Ints) -> Floats:
        mass = masses.take(ends) - masses.take(starts)
        moment = moments.take(ends) - moments.take(starts)
        center = np.divide(moment, mass, out=np.zeros_like(mass), where=mass > 0)
        if whole:  # A center that is rounded away from the mean gains less.
            center = np.rint(center)
            moment += moment - center * mass
        return np.asarray(center * moment)

    return gain


def _partition(gain: Callable[[Ints, Ints], Floats], n: int, k: int) -> Ints:
    """The starts of the k runs that cover n values with the greatest total gain."""
    best = np.append(0.0, gain(np.zeros(n, np.intp), np.arange(1, n + 1)))
    # For each number of runs and each end, this holds where the last run starts.
    choices = [np.zeros(n + 1, np.int32)]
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
