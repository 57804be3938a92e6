"""Following one strategy to its result, with as few trials on the whole input as possible.

There are three ways to measure a recipe, each slower and surer than the last: an estimate from a
sample, a real result that is screened on its worst frames, and that result measured whole.
"""

from imgquant.quantization.targets.candidates import Candidate, Candidates, Recipe
from imgquant.quantization.targets.limits import Limit
from imgquant.quantization.targets.moves import after_moves
from imgquant.quantization.targets.steering import steered_result
from imgquant.quantization.targets.strategies import Strategy

HOPELESS_RATIO = 2  # The search trusts an estimate this far over the limit, and makes no result.
CLIP_SAMPLE_ERROR = 0.12  # A clip's sample is off by about this, so a first estimate may be too.
CLOSE_TOLERANCES = 2  # A trial within this many tolerances of the limit spares a further search.


def solve(candidates: Candidates, limit: Limit, strategy: Strategy, colors: range) -> Candidate:
    """The result at which a strategy's moves just keep the limit."""
    if strategy.start.for_lzw and (steered := steered_result(candidates, limit, strategy, colors)):
        return steered
    screened_ratios: dict[Recipe, float] = {}

    def screen(candidate: Candidate) -> float:
        screened_ratios[candidate.recipe] = ratio = limit.screened_ratio(candidate)
        return ratio

    found = _by_trials(candidates, limit._replace(ratio=screen), strategy, colors)
    if screen(found) > 1 or limit.holds(found):
        return found
    # Screening missed the worst frame. So we judge the trials that came close to the limit on all
    # frames, and if none of them keeps it, search on from the last.
    for recipe in _close_to_limit(screened_ratios, limit):
        if limit.holds(found := candidates.make(recipe)):
            return found
    onward = strategy._replace(start=found.recipe)
    recipe = after_moves(onward, colors, limit, lambda each: limit.ratio(candidates.make(each)))
    return candidates.make(recipe)


def estimate(candidates: Candidates, limit: Limit, strategy: Strategy, colors: range) -> Recipe:
    """The recipe that just keeps the limit, as far as a sample or quickly made files can tell."""

    def ratio(recipe: Recipe) -> float:
        return limit.estimated_ratio(candidates.preview(recipe))

    recipe = after_moves(strategy, colors, limit, ratio)
    if limit.budget is None and candidates.is_sampled_clip:
        # Less penalty costs an animation many bytes, so only a real result may call for it.
        return recipe._replace(penalty=max(recipe.penalty, strategy.start.penalty))
    return recipe


def _close_to_limit(ratios: dict[Recipe, float], limit: Limit) -> list[Recipe]:
    """The recipes whose ratios keep the limit with little to spare, the closest first."""
    lenient = limit._replace(tolerance=CLOSE_TOLERANCES * limit.tolerance)
    close = [recipe for recipe, ratio in ratios.items() if lenient.is_just_kept(ratio)]
    return sorted(close, key=lambda recipe: -ratios[recipe])


def _by_trials(
    candidates: Candidates, limit: Limit, strategy: Strategy, colors: range
) -> Candidate:
    """Make the result of the estimate, and if that misses, go on from what it shows."""
    rough = limit
    if candidates.is_sampled_clip:
        rough = limit._replace(tolerance=max(limit.tolerance, CLIP_SAMPLE_ERROR))
    start = estimate(candidates, rough, strategy, colors)
    first_ratio = limit.ratio(candidates.make(start))
    if limit.is_just_kept(first_ratio):
        return candidates.make(start)
    # The first result tells how far off the estimate is, and we correct it by that.
    estimated = limit.estimated_ratio
    bias = max(first_ratio, 0.01) / max(estimated(candidates.preview(start)), 0.01)
    corrected = limit._replace(estimated_ratio=lambda candidate: bias * estimated(candidate))

    def ratio(recipe: Recipe) -> float:
        guess = corrected.estimated_ratio(candidates.preview(recipe))
        return guess if guess > HOPELESS_RATIO else limit.ratio(candidates.make(recipe))

    # With `for_lzw`, a preview is dithered another way, so we step from the real result instead.
    if candidates.sample is not candidates and not start.for_lzw:
        # An animation's moves trace one path, and would stray from it if they began midway.
        anew = strategy if candidates.stats.timing else strategy._replace(start=start)
        start = estimate(candidates, corrected, anew, colors)
    return candidates.make(after_moves(strategy._replace(start=start), colors, limit, ratio))
