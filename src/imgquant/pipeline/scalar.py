"""Turning one dial until a measure just keeps within its limit."""

import math
from collections.abc import Callable
from typing import NamedTuple

MOST_TRIES = 7
FLATTEST = 0.25  # as a share of the usual slope: a secant through noise can be far flatter


class Dial(NamedTuple):
    """A positive number on which a measure depends, roughly as a power."""

    least: float
    most: float
    power: float  # as it usually is; its sign must be right
    whole: bool = False  # whether it takes only whole numbers


def turn(dial: Dial, load: Callable[[float], float], start: float, slack: float) -> float:
    """A setting at which the load is at most 1, and within `slack` of that.

    Failing that, the setting that was closest below 1 or, if none was, closest above.
    """
    aim = math.log(1 - slack / 2)
    loads: dict[float, float] = {}
    setting, power = _allowed(dial, start), dial.power
    for _ in range(MOST_TRIES):
        before = next(reversed(loads), None)
        loads[setting] = here = max(load(setting), 1e-3)
        if 1 - slack <= here <= 1:
            break
        if before is not None:
            secant = math.log(here / loads[before]) / math.log(setting / before)
            power = dial.power * max(FLATTEST, secant / dial.power)
        guess = _allowed(dial, setting * math.exp((aim - math.log(here)) / power))
        upward = (here > 1) == (dial.power < 0)
        if dial.whole and guess == setting:
            guess = _allowed(dial, setting + (1 if upward else -1))
        # Stay short of the nearest setting that has been tried in that direction.
        beyond = [each for each in loads if each != setting and (each > setting) == upward]
        if beyond:
            wall = min(beyond) if upward else max(beyond)
            if not min(setting, wall) < guess < max(setting, wall):
                guess = _allowed(dial, math.sqrt(setting * wall))
        if guess in loads:
            break
        setting = guess
    return min(loads, key=lambda each: (loads[each] > 1, abs(loads[each] - 1), each * -dial.power))


def _allowed(dial: Dial, setting: float) -> float:
    setting = min(max(setting, dial.least), dial.most)
    return round(setting) if dial.whole else setting
