"""Rate control: steering the penalty while a clip is dithered, so that one pass meets a budget.

A preview gives a *plan*, which is the bytes that each frame should take at the starting
penalty. The pass reports what it really spends. From the two we know how far off the plan is, and
so which penalty will make the rest of the clip fill the rest of the budget.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from imgquant.formats.deltas import box_of
from imgquant.formats.lzw import compress
from imgquant.model import Bytes, Floats

# Bytes go as (this offset + the penalty) to the power of minus this exponent.
PENALTY_OFFSET = 0.5
PENALTY_EXPONENT = 0.37
LEAST_FACTOR, MOST_FACTOR = 0.1, 6.0  # A penalty that is further off calls for other colors.
MOST_PENALTY = 60  # Under a greater one, whatever moves dissolves into the grain.

# These are shares of the whole plan.
TRUST_IN_PLAN = 0.02  # At first, the plan counts as much as the reports on this much of it.
MEMORY = 0.25  # Reports fade over this much.
SOFT_LANDING = 0.02  # We steer as if this much more were to come, so the end has no sharp turn.

NO_INDEX = 255  # A dithered animation never uses this one, so it stands for an empty canvas.


class RateControl:
    """Holds the `factor` on the starting penalty for the next part of a pass."""

    def __init__(self, budget: float, plan: Floats, penalty: float) -> None:
        """The `budget` and the `plan` (frames,) count only the compressed pixels.

        The starting `penalty` is in units of the entries' squared spacing.
        """
        self._plan, self.factor, self.frame_count = plan, 1.0, len(plan)
        self.spent = 0.0
        # The starting penalty would have spent about this much on each frame.
        self.unsteered = np.zeros(len(plan))
        self._budget, self._offset = budget, PENALTY_OFFSET / penalty
        self._frames = slice(0, 0)  # These are under way.
        self._whole_plan = self._plan_left = float(plan.sum())
        self._recently_planned = self._recently_spent = TRUST_IN_PLAN * self._whole_plan
        self._most_factor = min(MOST_FACTOR, MOST_PENALTY / penalty)
        self._steer()

    def begin_frames(self, count: int) -> Floats:
        """The plan for this many further frames."""
        self._frames = slice(self._frames.stop, self._frames.stop + count)
        return self._plan[self._frames]

    def measure(self, frames: Sequence[Bytes] | Bytes) -> None:
        """Report on finished frames, which follow the first of these."""
        planned = self.begin_frames(len(frames) - 1)
        self.report(float(change_sizes(frames).sum()), float(planned.sum()))

    def report(self, spent: float, planned: float) -> None:
        """Take note that a part of the plan took this many bytes, at the current factor."""
        growth = (self._offset + self.factor) / (self._offset + 1)
        unsteered = spent * growth**PENALTY_EXPONENT
        self.spent += spent
        plan = self._plan[self._frames]
        self.unsteered[self._frames] += unsteered * plan / plan.sum()
        self._plan_left -= planned
        fading = math.exp(-planned / (MEMORY * self._whole_plan))
        self._recently_planned = fading * self._recently_planned + planned
        self._recently_spent = fading * self._recently_spent + unsteered
        self._steer()

    def _steer(self) -> None:
        plan_left = self._plan_left + SOFT_LANDING * self._whole_plan
        expected = plan_left * self._recently_spent / self._recently_planned
        allowed = max(1.0, (1 + SOFT_LANDING) * self._budget - self.spent)
        growth = (expected / allowed) ** (1 / PENALTY_EXPONENT)
        factor = growth * (self._offset + 1) - self._offset
        self.factor = min(max(factor, LEAST_FACTOR), self._most_factor)


def change_sizes(frames: Iterable[Bytes]) -> Floats:
    """About the bytes that a GIF takes for the pixels of each frame but the first."""
    sizes = []
    for before, indices in pairwise(frames):
        box = box_of(changed := before != indices)
        symbols = (indices[box] + 1) * changed[box]  # Here a repeat is the symbol 0.
        sizes.append(len(compress(symbols, max(2, int(symbols.max()).bit_length()))))
    return np.array(sizes, np.float64)
