"""Fitting an animated GIF to a budget, usually in a single pass over its frames.

A search makes several results, and a film takes long to dither. So previews choose the recipe only
roughly, and rate control does the rest while the frames are dithered.
"""

import numpy as np

from imgquant.model import Floats
from imgquant.quantization.dithering.rate_control import RateControl
from imgquant.quantization.targets.candidates import Candidate, Candidates, Recipe
from imgquant.quantization.targets.limits import Limit
from imgquant.quantization.targets.moves import after_moves
from imgquant.quantization.targets.strategies import Strategy

PREVIEW_BIAS = 0.92  # A whole frame usually takes this share of the bytes that a preview foretells.
LEAST_PLAN, MOST_PLAN = 0.92, 1.17  # A plan may take from this to that share of the budget.
AIM = 0.98  # Rate control aims at this share of the budget, since it may miss by a little.
MOST_PASSES = 2
# A GIF takes about this many bytes besides its pixels.
HEADER_BYTES = 400
FRAME_HEADER_BYTES = 20


def steered_result(
    candidates: Candidates, limit: Limit, strategy: Strategy, colors: range
) -> Candidate | None:
    """A result that nearly fills the limit's budget. None if steering cannot make one."""
    if limit.budget is None:
        return None
    aim = AIM * limit.budget
    pixel_bytes = aim - HEADER_BYTES - FRAME_HEADER_BYTES * candidates.stats.frame_count
    # In the last pass, each frame took this many times the bytes that a preview foretold.
    bias = np.full(candidates.stats.frame_count, PREVIEW_BIAS)
    rough = limit._replace(tolerance=1 - LEAST_PLAN / MOST_PLAN)
    strategy = strategy._replace(moves=tuple(move._replace(slack=0) for move in strategy.moves))

    def plan_for(recipe: Recipe) -> Floats:
        return np.asarray(bias * candidates.preview(recipe).estimated_frame_sizes)

    def ratio(recipe: Recipe) -> float:
        return float(plan_for(recipe).sum()) / max(1, pixel_bytes) / MOST_PLAN

    for _ in range(MOST_PASSES):
        recipe = after_moves(strategy, colors, rough, ratio)
        if not (recipe.penalty and rough.is_just_kept(ratio(recipe))):
            break
        control = RateControl(pixel_bytes, plan_for(recipe), recipe.penalty)
        found = candidates.steered(recipe, control)
        if limit.is_just_kept(limit.ratio(found)):
            return found
        if not control.spent:  # The palette held every color, so nothing was dithered.
            break
        strategy = strategy._replace(start=recipe)
        bias = control.unsteered / candidates.preview(recipe).estimated_frame_sizes
        pixel_bytes = aim * control.spent / found.size
    return None
