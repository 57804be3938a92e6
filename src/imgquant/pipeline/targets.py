"""The search behind `--min-psnr` and `--max-bytes`.

There are two dials: the number of colors, and the rate at which error is traded for bytes.
A few numbers of colors are compared, each at about the rate that meets the target. The winner's
rate is then settled on the whole image, so that the promise is checked on the very pixels and
bytes that are written.
"""

import math
from collections.abc import Callable, Sequence

from imgquant.errors import UnmetTargetError
from imgquant.formats.export import Encoder
from imgquant.imaging.metrics import psnr
from imgquant.pipeline.quantizing import Quantizer
from imgquant.pipeline.results import Quantized
from imgquant.pipeline.trials import Trial, Trials

USUAL_RATE = 6.0
SPARE_COLORS = (1.4, 2.0)  # trading pays most with so many times the colors that do without it
BIT_DEPTH_STEPS = (2, 4, 16)  # one more color than these widens every index of a PNG
ROUGHLY = 0.1  # how near the target candidates are compared
SLOPE = 1.5  # near a target, error falls as this power of size


def meet_targets(whole: Quantizer) -> Quantized:
    """The best result within `max_bytes` or, without that, the smallest at `min_psnr`."""
    min_psnr, budget = whole.options.min_psnr or 0, whole.options.max_bytes
    if budget is None:
        return _smallest(whole, min_psnr)
    best = _best(whole, budget)
    if best.psnr is None or best.psnr >= min_psnr:
        return best
    smallest = _smallest(whole, min_psnr)
    if (size := _largest_file(smallest, whole.options.formats)) <= budget:
        return smallest
    raise UnmetTargetError(
        f"{min_psnr:g} dB takes {size:,} bytes, and {budget:,} bytes reach only {best.psnr:.2f} dB"
    )


def _smallest(whole: Quantizer, min_psnr: float) -> Quantized:
    trials = Trials(whole, lambda result: result.mse)
    goal = 255**2 * 10 ** (-min_psnr / 10) * (1 - 1e-9)
    if trials.trading:
        needed = _fewest(trials, lambda k: trials.mse(k) <= goal, within=1.1)
    else:
        guess = _fewest(trials, lambda k: trials.run(k, whole=False).value <= goal)
        needed = _fewest(trials, lambda k: trials.run(k, whole=True).value <= goal, guess)
    if needed > trials.most:
        best = trials.run(trials.most, whole=True).result
        reached = math.floor(100 * (psnr(best.mse) or 0)) / 100
        raise UnmetTargetError(
            f"{best.colors} colors reach only {reached:.2f} dB, not {min_psnr:g}"
        )
    if not trials.trading:
        return trials.run(needed, whole=True).result

    def size_at_goal(k: int) -> tuple[float, int, float]:
        alike = goal * trials.run(k, whole=False).value / (trials.mse(k) or 1)
        trial = trials.tune(
            k, USUAL_RATE * k / needed, alike * (1 + ROUGHLY / 2), ROUGHLY, whole=False
        )
        size = sum(_sizes(trial.result, whole.options.formats))
        missed = max(1 - ROUGHLY, trial.value / alike) if alike else 1
        return size * missed ** (1 / SLOPE), k, trial.rate

    options = [k for k in _candidates(trials, needed) if trials.mse(k) <= goal]
    _, k, rate = min(map(size_at_goal, options)) if options[1:] else (0, needed, 0)
    return trials.settle(k, rate or USUAL_RATE, goal, slack=0.01).result


def _best(whole: Quantizer, budget: int) -> Quantized:
    trials = Trials(whole, lambda result: _largest_file(result, whole.options.formats))
    share = trials.sample.picture.pixels.size / whole.picture.pixels.size
    fixed = min(budget, len(whole.picture.appearance.profile or b"") // 2)
    alike = fixed + (budget - fixed) * share  # the sample's budget
    within = 1.1 if trials.trading else 1
    over = _fewest(trials, lambda k: trials.run(k, whole=False).value > alike, within=within)

    def error_at_goal(k: int) -> tuple[bool, float, int, float]:
        rate = USUAL_RATE * k / over / 2
        trial = trials.run(k, whole=False)
        if trial.value > alike:
            trial = trials.tune(k, rate, alike * (1 + ROUGHLY / 2), ROUGHLY, whole=False)
        missed = max(1 - ROUGHLY, trial.value / alike)
        return missed > 1 + ROUGHLY, trial.result.mse * missed**SLOPE, k, trial.rate

    def fill(k: int, rate: float = USUAL_RATE) -> Trial:
        plain = trials.run(k, whole=True)
        return plain if plain.value <= budget else trials.settle(k, rate, budget, slack=0.04)

    if trials.trading:
        options = _candidates(trials, min(over, trials.most))
        *_, k, rate = min(map(error_at_goal, options)) if options[1:] else (options[0], 0)
        trial = fill(k, rate or USUAL_RATE)
        while trial.value < 0.95 * budget and trial.k < trials.most:  # the sample misled us
            bolder = fill(min(trials.most, trial.k * 3 // 2 + 1))
            if bolder.value > budget or bolder.result.mse >= trial.result.mse:
                break
            trial = bolder
        while trial.value > budget and trial.k > trials.fewest:
            trial = fill(max(trials.fewest, trial.k * 2 // 3))
    else:
        over = _fewest(trials, lambda k: trials.run(k, whole=True).value > budget, over)
        trial = trials.run(max(trials.fewest, over - 1), whole=True)
    if trial.value > budget:
        raise UnmetTargetError(f"its smallest output takes {trial.value:,} bytes, not {budget:,}")
    return trial.result


def _candidates(trials: Trials, least: int) -> list[int]:
    ks = {least, *(min(trials.most, math.ceil(least * spare)) for spare in SPARE_COLORS)}
    return sorted(ks | {step for step in BIT_DEPTH_STEPS if least < step < max(ks)})


def _fewest(
    trials: Trials, holds: Callable[[int], bool], guess: int | None = None, within: float = 1
) -> int:
    """The fewest colors for which something holds, to `within` a factor; past the most if none."""
    below, above, stride = trials.fewest - 1, trials.most + 1, 1
    while above - below > 1 and (above > below * within or above > trials.most):
        probe = round(math.sqrt(max(below, 1) * above)) if guess is None else guess
        probe = min(max(probe, below + 1), above - 1)
        if guess is None and above > trials.most and probe * 2 > trials.most:
            probe = trials.most  # close in from the top: if it fails, all do
        below, above = (below, probe) if holds(probe) else (probe, above)
        if guess is not None:  # gallop away from it until both sides are known
            guess = probe + (stride if probe == below else -stride)
            guess, stride = guess if below < guess < above else None, stride * 2
    return above


def _largest_file(result: Quantized, formats: Sequence[str]) -> int:
    """An .iqz is never larger than its PNG, so beside one it need not be made."""
    return max(_sizes(result, [kind for kind in formats if kind != "iqz" or "png" not in formats]))


def _sizes(result: Quantized, formats: Sequence[str]) -> list[int]:
    files = Encoder(result)
    return [len(files[kind]) for kind in formats]
