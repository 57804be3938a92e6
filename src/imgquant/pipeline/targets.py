"""The search behind `--min-psnr` and `--max-bytes`.

There are two dials: the number of colors, and the rate at which error is traded for bytes.
A few numbers of colors are compared, each at about the rate that meets the target. The winner's
rate is then settled on the whole image, so that the promise is checked on the very pixels and
bytes that are written.
"""

import math
from collections.abc import Callable

from imgquant.errors import UnmetTargetError
from imgquant.formats.encoder import Encoder, Encoding
from imgquant.imaging.metrics import psnr
from imgquant.pipeline.quantizing import Quantizer
from imgquant.pipeline.results import Quantized
from imgquant.pipeline.trials import Trial, Trials
from imgquant.settings import Targets

USUAL_RATE = 6.0
SPARE_COLORS = (1.4, 2.0)  # trading pays most with so many times the colors that do without it
BIT_DEPTH_STEPS = (2, 4, 16)  # one more color than these widens every index of a PNG
ROUGHLY = 0.1  # how near the target candidates are compared
CLEAR_GAIN = 0.9  # short of this, as on many graphics, a plain result may be better
SLOPE = 1.5  # near a target, error falls as this power of size


def meet_targets(whole: Quantizer, encoding: Encoding, targets: Targets) -> Quantized:
    """The best result within `max_bytes` or, without that, the smallest at `min_psnr`."""
    min_psnr, budget = targets.min_psnr or 0, targets.max_bytes
    if budget is None:
        return _smallest(whole, encoding, min_psnr)
    best = _best(whole, encoding, budget)
    if best.psnr is None or best.psnr >= min_psnr:
        return best
    smallest = _smallest(whole, encoding, min_psnr)
    if (size := _largest_file(smallest, encoding)) <= budget:
        return smallest
    raise UnmetTargetError(
        f"{min_psnr:g} dB takes {size:,} bytes, and {budget:,} bytes reach only {best.psnr:.2f} dB"
    )


def _smallest(whole: Quantizer, encoding: Encoding, min_psnr: float) -> Quantized:
    trials = Trials(whole, lambda result: result.mse)
    goal = 255**2 * 10 ** (-min_psnr / 10) * (1 - 1e-9)

    def suffices(k: int) -> bool:
        mse = trials.mse(k) if trials.trading else trials.run(k, whole=True).value
        return mse <= goal and trials.keeps_accents(k)

    def size(trial: Trial) -> int:
        return sum(_sizes(trial.result, encoding))

    def size_at_goal(k: int) -> tuple[float, int, float]:
        alike = goal * trials.run(k, whole=False).value / (trials.mse(k) or 1)
        rate = USUAL_RATE * k / needed
        trial = trials.tune(k, rate, alike * (1 + ROUGHLY / 2), ROUGHLY, whole=False)
        missed = max(1 - ROUGHLY, trial.value / alike) if alike else 1
        return size(trial) * missed ** (1 / SLOPE), k, trial.rate

    if trials.trading:
        needed = _fewest(trials, suffices, within=1.1)
    else:
        needed = _fewest(
            trials, suffices, _fewest(trials, lambda k: trials.run(k, whole=False).value <= goal)
        )
    if needed > trials.most:
        best = trials.run(trials.most, whole=True).result
        reached = math.floor(100 * (psnr(best.mse) or 0)) / 100
        raise UnmetTargetError(
            f"{best.colors} colors reach only {reached:.2f} dB, not {min_psnr:g}"
        )
    if not trials.trading or needed == 1:
        return trials.run(needed, whole=True).result

    expected, k, rate = min(map(size_at_goal, filter(suffices, _candidates(trials, needed))))
    trial = trials.settle(k, rate or USUAL_RATE, goal, slack=0.01)
    if expected > CLEAR_GAIN * size(trials.run(needed, whole=False)):
        trial = min(trials.run(_fewest(trials, suffices, needed), whole=True), trial, key=size)
    return trial.result


def _best(whole: Quantizer, encoding: Encoding, budget: int) -> Quantized:
    trials = Trials(whole, lambda result: _largest_file(result, encoding))
    share = trials.sample.picture.pixels.size / whole.picture.pixels.size
    fixed = min(budget, len(whole.picture.appearance.profile or b"") // 2)
    alike = fixed + (budget - fixed) * share  # the sample's budget
    over = _fewest(trials, lambda k: trials.run(k, whole=False).value > alike, within=1.1)

    def error_at_goal(k: int) -> tuple[bool, float, int, float]:
        trial = trials.run(k, whole=False)
        if trial.value > alike:
            rate = USUAL_RATE * k / over / 2
            trial = trials.tune(k, rate, alike * (1 + ROUGHLY / 2), ROUGHLY, whole=False)
        missed = max(1 - ROUGHLY, trial.value / alike)
        return missed > 1 + ROUGHLY, trial.result.mse * missed**SLOPE, k, trial.rate

    def fill(k: int, rate: float = USUAL_RATE) -> Trial:
        plain = trials.run(k, whole=True)
        done = plain.value <= budget or not trials.trading
        return plain if done else trials.settle(k, rate, budget, slack=0.04)

    def rank(trial: Trial) -> tuple[float, bool, float]:
        return max(trial.value, budget), not trials.keeps_accents(trial.k), trial.result.mse

    found = []
    if trials.trading:
        ks = _candidates(trials, min(over, trials.most))
        *_, k, rate = min(map(error_at_goal, ks)) if ks[1:] else (ks[0], 0)
        found.append(first := fill(k, rate or USUAL_RATE))
        spent = 0.95 * budget <= first.value <= budget
        if spent and first.result.mse < CLEAR_GAIN * trials.mse(min(over, trials.most)):
            return first.result
    # Trading has not clearly paid, so weigh the plain results on both sides of the budget too.
    over = _fewest(trials, lambda k: trials.run(k, whole=True).value > budget, over)
    ks = [
        over - 1,
        *(_candidates(trials, over)[:2] if trials.trading and over <= trials.most else []),
    ]
    found += [fill(k, USUAL_RATE / 4) for k in ks if k >= trials.fewest] or [fill(trials.fewest)]
    if (best := min(found, key=rank)).value > budget and trials.trading:
        best = min(best, fill(trials.fewest), key=rank)
    if best.value > budget:
        raise UnmetTargetError(f"its smallest output takes {best.value:,} bytes, not {budget:,}")
    return best.result


def _candidates(trials: Trials, least: int) -> list[int]:
    ks = {least, *(min(trials.most, math.ceil(least * spare)) for spare in SPARE_COLORS)}
    ks |= {step for step in BIT_DEPTH_STEPS if least < step < max(ks)}
    return sorted(filter(trials.keeps_accents, ks)) or [_fewest(trials, trials.keeps_accents)]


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


def _largest_file(result: Quantized, encoding: Encoding) -> int:
    """An .iqz is never larger than its PNG, so beside one it need not be made."""
    formats = encoding.formats
    return max(
        _sizes(
            result,
            encoding._replace(
                formats=tuple(kind for kind in formats if kind != "iqz" or "png" not in formats)
            ),
        )
    )


def _sizes(result: Quantized, encoding: Encoding) -> list[int]:
    return list(map(len, Encoder(result, encoding).files().values()))
