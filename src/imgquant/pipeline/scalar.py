"""Turning one dial until a measure just keeps within its limit."""

import math
from collections.abc import Callable
from typing import NamedTuple

MOST_TRIES = 7
SLACK = 0.03  # how far below 1 a load may stay
FLATTEST = 0.15  # of the powers that we believe: a secant through noise can even point backwards


class Dial(NamedTuple):
    """A positive number on which a measure depends, roughly as a power."""

    least: float
    most: float
    rising: bool  # whether the measure rises with it
    whole: bool = False  # whether it takes only whole numbers


def turn(dial: Dial, load: Callable[[float], float], start: float) -> float:
    """A setting at which the load is at most 1, and within `SLACK` of that.

    Failing that, the setting that was closest below 1 or, if none was, closest above.
    """
    aim = math.log(1 - SLACK / 2)
    loads: dict[float, float] = {}
    sign = 1 if dial.rising else -1
    setting, power = _allowed(dial, start), float(sign)
    for _ in range(MOST_TRIES):
        before = next(reversed(loads), None)
        loads[setting] = here = max(load(setting), 1e-3)
        if 1 - SLACK <= here <= 1:
            break
        if before is not None:
            secant = math.log(here / loads[before]) / math.log(setting / before)
            power = sign * max(FLATTEST, sign * secant)
        guess = _allowed(dial, setting * math.exp((aim - math.log(here)) / power))
        upward = (here > 1) != dial.rising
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
    return min(loads, key=lambda each: (loads[each] > 1, abs(loads[each] - 1), each * -sign))


def _allowed(dial: Dial, setting: float) -> float:
    setting = min(max(setting, dial.least), dial.most)
    return round(setting) if dial.whole else setting
