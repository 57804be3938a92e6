"""A secant search for the setting at which a measure just stays within its limit."""

import math
from collections.abc import Callable
from typing import NamedTuple

MOST_TRIALS = 40  # This bounds the worst case; a search usually takes two to four.
SMALLEST_STEP = 1.02  # Closer settings differ by noise alone.
LONGEST_STEP = 3  # A far-off measure tells little about the place of the limit.


class SearchRange(NamedTuple):
    """The positive values that a setting may take, and how the measure follows it."""

    low: float
    high: float
    exponent: float  # The measure is expected to go as the setting to this power.
    enough_trials: int  # After this many, any setting that keeps the limit will do.
    whole: bool = False  # Whether the setting is a whole number.

    def nearest(self, setting: float) -> float:
        setting = min(max(setting, self.low), self.high)
        return round(setting) if self.whole else setting


class Trial(NamedTuple):
    setting: float
    ratio: float  # of the measure to its limit


def secant_search(
    ratio: Callable[[float], float], span: SearchRange, start: float, tolerance: float
) -> float:
    """Find a setting whose `ratio`, of the measure to its limit, is from 1 - tolerance to 1.

    Failing that, it returns the setting that strains the limit most while keeping it or, if
    there is none, the end of the range that comes closest. The steps are taken on logarithms.
    """
    trials: list[Trial] = []
    within: Trial | None = None  # The last trial that kept the limit,
    beyond: Trial | None = None  # and the last that broke it.
    setting = span.nearest(start)
    while len(trials) < MOST_TRIALS and all(setting != each.setting for each in trials):
        trials.append(trial := Trial(setting, min(max(ratio(setting), 0.01), 100)))
        within, beyond = (trial, beyond) if trial.ratio <= 1 else (within, trial)
        if within and (within.ratio >= 1 - tolerance or len(trials) >= span.enough_trials):
            break
        aim = 1 - tolerance / 2
        if within and beyond:
            if abs(span.exponent * math.log(within.setting / beyond.setting)) <= tolerance / 2:
                break  # The measure jumps between two settings that are as good as equal.
            setting = _between(within, beyond, aim, span)
        else:
            # While no setting keeps the limit, aim ever farther inside it.
            setting = _onward(trials, aim if within else aim**2 ** (len(trials) - 1), span)
    return (within or trials[-1]).setting


def _between(within: Trial, beyond: Trial, aim: float, span: SearchRange) -> float:
    """The next setting to try, by interpolation. It keeps away from the ends, which are known."""
    share = math.log(aim / within.ratio) / math.log(beyond.ratio / within.ratio)
    setting = within.setting * (beyond.setting / within.setting) ** min(max(share, 0.15), 0.85)
    low, high = sorted([within.setting, beyond.setting])
    return min(max(round(setting), low + 1), high - 1) if span.whole else setting


def _onward(trials: list[Trial], aim: float, span: SearchRange) -> float:
    """The next setting to try, by extrapolation, when all trials lie on one side of the limit."""
    last, exponent = trials[-1], span.exponent
    if len(trials) > 1:
        before = trials[-2]
        secant = math.log(last.ratio / before.ratio) / math.log(last.setting / before.setting)
        # The measure is noisy, so a secant may be far off, or even point backwards. But the more
        # steps have fallen short, the more we believe that it is flat.
        exponent *= min(max(secant / exponent, 0.5 ** (len(trials) - 1)), 2)
    step = math.log(max(aim, 0.001) / last.ratio) / exponent
    size = min(max(abs(step), math.log(SMALLEST_STEP)), len(trials) * math.log(LONGEST_STEP))
    setting = span.nearest(last.setting * math.exp(math.copysign(size, step)))
    if span.whole and setting == last.setting:
        return span.nearest(setting + math.copysign(1, step))
    return setting
