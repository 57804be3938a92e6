"""Making a strategy's moves: searching one setting after another until a limit is just kept."""

from collections.abc import Callable

from imgquant.quantization.targets.candidates import Recipe
from imgquant.quantization.targets.limits import Limit
from imgquant.quantization.targets.secant import SearchRange, secant_search
from imgquant.quantization.targets.strategies import Move, Strategy


def after_moves(
    strategy: Strategy, colors: range, limit: Limit, ratio: Callable[[Recipe], float]
) -> Recipe:
    """The recipe at which the moves end. `ratio` measures or estimates a recipe for the limit."""
    recipe = strategy.start.with_k(min(max(strategy.start.k, colors[0]), colors[-1]))
    ratios: dict[Recipe, float] = {}

    def record_ratio(each: Recipe) -> float:
        ratios[each] = ratio(each)
        return ratios[each]

    for move in strategy.moves:
        recipe = _moved(recipe, move, colors, limit, record_ratio)
        if limit.is_just_kept(record_ratio(recipe)):
            break
        # If many trials fall on both sides of the limit and none just keeps it, the ratio jumps
        # there. Further moves would only meet the same jump.
        is_bracketed = ratios[recipe] <= 1 < max(ratios.values())
        if limit.jumps and is_bracketed and len(ratios) >= limit.trials:
            break
    return recipe


def _moved(
    recipe: Recipe, move: Move, colors: range, limit: Limit, ratio: Callable[[Recipe], float]
) -> Recipe:
    """The recipe with one of its settings moved to where the ratio is just below 1."""

    def with_setting(setting: float) -> Recipe:
        if move.setting == "penalty":
            return recipe._replace(penalty=round(setting - 1, 3))
        penalty = recipe.penalty * (setting / recipe.k) ** move.penalty_power
        return recipe.with_k(int(setting))._replace(penalty=round(penalty, 3))

    if not move.low <= getattr(recipe, move.setting) <= move.high:
        return recipe
    if move.setting == "k":
        fewest, most = max(move.low, colors[0]), min(move.high, colors[-1])
        # A penalty that rises as k falls makes the measure steeper. A positive power does not: it
        # only makes up for the entries' wider spacing, which is the penalty's unit.
        exponent = limit.colors_exponent + min(0, move.penalty_power) * limit.penalty_exponent
        span = SearchRange(fewest, most, exponent, limit.trials, whole=True)
        start = float(recipe.k)
    else:
        # The search works on logarithms, and a penalty may be 0. So it moves 1 + the penalty.
        span = SearchRange(1 + move.low, 1 + move.high, limit.penalty_exponent, limit.trials)
        start = 1 + recipe.penalty

    # The secant search ends just below 1, so a slack shifts its range up as well as widening it.
    def ratio_at(setting: float) -> float:
        return ratio(with_setting(setting)) / (1 + move.slack)

    return with_setting(secant_search(ratio_at, span, start, limit.tolerance + 2 * move.slack))
