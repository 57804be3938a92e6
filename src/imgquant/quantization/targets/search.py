"""The search behind `--quality`, `--min-psnr` and `--max-bytes`.

A result has two settings: the number of colors, and the penalty on a pixel that differs from its
neighbors. More colors or less penalty give a better picture in more bytes. The search moves one
setting at a time until the result just keeps the target's limit, which it checks on the very
pixels and bytes that are written.

How good a result looks is measured by the `Judge` of `judge.py`: by its SSIMULACRA 2 score, and by
two *guards* against faults that the score forgives, which are banding and a low PSNR.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from imgquant.errors import UnmetTargetError
from imgquant.model import Histogram, Metadata, Picture
from imgquant.notation import counted
from imgquant.pixels.metrics import mse_at, psnr
from imgquant.quantization.accents import fewest_for_accents
from imgquant.quantization.color_stats import ColorStats
from imgquant.quantization.palette_fitting import fewest_colors
from imgquant.quantization.targets.candidates import Candidate, Candidates, Recipe
from imgquant.quantization.targets.judge import distortion_at
from imgquant.quantization.targets.secant import SearchRange, secant_search
from imgquant.quantization.targets.strategies import (
    Move,
    Strategy,
    strategies_for_look,
    strategies_for_psnr,
)
from imgquant.results import Quantized
from imgquant.settings import QuantizeSettings

SCORE_MARGIN = 0.05  # Other programs' arithmetic moves the score by less than this.
# A search ends when it is within these shares of its limit.
QUALITY_TOLERANCE = 0.11  # This is about 1.4 points, at a quality of 80.
ANIMATION_SLACK = 1.5  # It is this many times wider where a trial has to judge every frame.
PSNR_TOLERANCE = 0.02  # This is 0.1 dB.
BUDGET_TOLERANCE = 0.03
# Bytes and squared error follow the settings smoothly. The judge does not, so more trials would
# only chase its noise.
SMOOTH_TRIALS = 7
NOISY_TRIALS = 4
HOPELESS_RATIO = 2  # The search trusts an estimate this far over the limit, and makes no result.
FEW_COLORS = 12  # Up to here, one color more changes the size by more than the tolerance.
FINAL_SIZE_SHARE = 0.96  # A final file is usually this share of a quickly made one's size.


class Limit(NamedTuple):
    """A constraint on a result. Its *ratio*, of a measure to its limit, must be at most 1."""

    ratio: Callable[[Candidate], float]
    estimated_ratio: Callable[[Candidate], float]  # from a sample, or from quickly made files
    tolerance: float
    trials: int  # A search is content after this many.
    colors_exponent: float  # The ratio goes as about this power of the number of colors,
    penalty_exponent: float  # and as about this power of 1 + the penalty.

    def holds(self, candidate: Candidate) -> bool:
        return self.ratio(candidate) <= 1

    def is_just_kept(self, ratio: float) -> bool:
        """Whether a ratio keeps the limit, and comes within the tolerance of it."""
        return 1 - self.tolerance <= ratio <= 1


def meet_targets(
    pictures: Sequence[Picture],
    stats: ColorStats,
    settings: QuantizeSettings,
    metadata: Metadata | None,
) -> Quantized:
    """The best result within `max_bytes` or, without that, the smallest that meets the floors.

    The *floors* are `quality` and `min_psnr`.
    """
    candidates, budget = Candidates(pictures, stats, metadata), settings.max_bytes
    best = None if budget is None else _best_within(budget, candidates, settings)
    if best is None or _shortfall(best, settings):
        smallest = _smallest_above_floors(candidates, settings)
        if best and budget and smallest.size > budget:
            raise UnmetTargetError(
                f"{budget:,} bytes reach only {_shortfall(best, settings)}, "
                f"which takes {smallest.size:,} bytes"
            )
        best = smallest
    quality = None if settings.quality is None else best.score
    return replace(best.result, quality=quality, trace=())


def _smallest_above_floors(candidates: Candidates, settings: QuantizeSettings) -> Candidate:
    """The smallest result that meets the floors or, if only a guard fails, the closest."""
    limit = _floor(settings, animated=candidates.stats.timing is not None)
    colors = _color_range(candidates.stats.histogram, settings)
    found: list[Candidate] = []
    if settings.quality is None:
        strategies = strategies_for_psnr(candidates, settings)
        first, *others = (_search(candidates, limit, each, colors) for each in strategies)
        if limit.holds(first):  # PSNR is blind to streaks, so the others must look as good.
            others = [each for each in others if each.score >= first.score]
        found = [first, *others]
    else:
        for strategy in strategies_for_look(candidates, settings):
            found.append(_search(candidates, limit, strategy, colors))
            if limit.holds(found[-1]):
                break
    found += _lossless(candidates, found[-1], colors)
    if met := list(filter(limit.holds, found)):
        return min(met, key=lambda each: each.estimated_size) if len(met) > 1 else met[0]
    closest = min(
        found, key=lambda each: (bool(_shortfall(each, settings)), each.distortion(math.inf))
    )
    if shortfall := _shortfall(closest, settings):
        reach = counted(len(closest.remapped.entries), "color reaches", "colors reach")
        raise UnmetTargetError(f"{reach} only {shortfall}")
    return closest


def _best_within(budget: int, candidates: Candidates, settings: QuantizeSettings) -> Candidate:
    """The best-looking result whose files all fit."""
    limit = Limit(
        ratio=lambda candidate: candidate.size / budget,
        estimated_ratio=lambda candidate: FINAL_SIZE_SHARE * candidate.estimated_size / budget,
        tolerance=BUDGET_TOLERANCE,
        trials=SMOOTH_TRIALS,
        colors_exponent=0.4,
        penalty_exponent=-0.7,
    )
    colors = _color_range(candidates.stats.histogram, settings)
    strategies = strategies_for_look(candidates, settings)
    if candidates.sample is not candidates and not strategies[-1].last_resort:
        strategies = _ranked_on_sample(candidates, limit, strategies, colors)
    found: list[Candidate] = []
    for strategy in strategies:
        # A strategy is skipped once a result is lossless, and a last resort once any result fits.
        if not any(limit.holds(each) and (strategy.last_resort or not each.mse) for each in found):
            found.append(_search(candidates, limit, strategy, colors))
            # Among few colors, one more may be far over the budget, and yet fit with a penalty.
            if (k := found[-1].recipe.k + 1) <= min(FEW_COLORS, colors[-1]):
                found.append(_solve(candidates, limit, strategy, range(k, k + 1)))
    found += _lossless(candidates, found[-1], colors)
    if not any(map(limit.holds, found)):  # Even a single color is better than no file.
        found.append(candidates.make(found[0].recipe.with_k(colors[0])))
    if not (fitting := list(filter(limit.holds, found))):
        least = min(each.size for each in found)
        raise UnmetTargetError(f"its smallest output takes {least:,} bytes, not {budget:,}")
    return min(fitting, key=lambda each: each.flaws) if len(fitting) > 1 else fitting[0]


def _ranked_on_sample(
    candidates: Candidates, limit: Limit, strategies: list[Strategy], colors: range
) -> list[Strategy]:
    """The strategies in order of their look on a sample. All but the best become last resorts."""
    if len(strategies) == 1:
        return strategies

    def flaws(strategy: Strategy) -> tuple[bool, float]:
        found = candidates.sample.make(_estimate(candidates, limit, strategy, colors))
        return limit.estimated_ratio(found) > 1, found.flaws

    best, *others = sorted(strategies, key=flaws)
    return [best, *(each._replace(last_resort=True) for each in others)]


def _search(candidates: Candidates, limit: Limit, strategy: Strategy, colors: range) -> Candidate:
    """The result of a strategy that just keeps a limit, with a graphic's accents if it can."""
    most = colors[-1]
    fewest = min(most, max(2, colors[0]))  # One color is no picture.
    found = _solve(candidates, limit, strategy, range(fewest, most + 1))
    needed = fewest_for_accents(
        candidates.stats.histogram,
        range(found.recipe.k, most + 1),
        lambda k: candidates.palette(strategy.start.with_k(k)._replace(penalty=0)).entries,
    )
    if needed > found.recipe.k:
        with_accents = _solve(candidates, limit, strategy, range(needed, most + 1))
        return with_accents if limit.holds(with_accents) else found
    return found


def _solve(candidates: Candidates, limit: Limit, strategy: Strategy, colors: range) -> Candidate:
    """Make a strategy's moves until the estimate keeps the limit, and then the result."""
    start = _estimate(candidates, limit, strategy, colors)
    first_ratio = limit.ratio(candidates.make(start))
    if limit.is_just_kept(first_ratio):
        return candidates.make(start)
    # The first result tells how far off the estimate is, and we correct it by that.
    estimated = limit.estimated_ratio
    bias = max(first_ratio, 0.01) / max(estimated(candidates.sample.make(start)), 0.01)
    corrected = limit._replace(estimated_ratio=lambda candidate: bias * estimated(candidate))

    def ratio(recipe: Recipe) -> float:
        guess = corrected.estimated_ratio(candidates.sample.make(recipe))
        return guess if guess > HOPELESS_RATIO else limit.ratio(candidates.make(recipe))

    if candidates.sample is not candidates:
        start = _estimate(candidates, corrected, strategy._replace(start=start), colors)
    return candidates.make(_after_moves(strategy._replace(start=start), colors, limit, ratio))


def _estimate(candidates: Candidates, limit: Limit, strategy: Strategy, colors: range) -> Recipe:
    """The recipe that just keeps the limit, as far as a sample or quickly made files can tell."""

    def ratio(recipe: Recipe) -> float:
        return limit.estimated_ratio(candidates.sample.make(recipe))

    return _after_moves(strategy, colors, limit, ratio)


def _after_moves(
    strategy: Strategy, colors: range, limit: Limit, ratio: Callable[[Recipe], float]
) -> Recipe:
    recipe = strategy.start.with_k(min(max(strategy.start.k, colors[0]), colors[-1]))
    for move in strategy.moves:
        recipe = _moved(recipe, move, colors, limit, ratio)
        if limit.is_just_kept(ratio(recipe)):
            break
    return recipe


def _moved(
    recipe: Recipe, move: Move, colors: range, limit: Limit, ratio: Callable[[Recipe], float]
) -> Recipe:
    """The recipe with one of its settings moved to where the ratio is just below 1."""

    def with_setting(setting: float) -> Recipe:
        if move.setting == "k":
            return recipe.with_k(int(setting))
        return recipe._replace(penalty=round(setting - 1, 3))

    if move.setting == "k":
        span = SearchRange(colors[0], colors[-1], limit.colors_exponent, limit.trials, whole=True)
        start = float(recipe.k)
    elif move.low <= recipe.penalty <= move.high:
        # The search works on logarithms, and a penalty may be 0. So it moves 1 + the penalty.
        span = SearchRange(1 + move.low, 1 + move.high, limit.penalty_exponent, limit.trials)
        start = 1 + recipe.penalty
    else:
        return recipe

    # The secant search ends just below 1, so a slack shifts its range up as well as widening it.
    def ratio_at(setting: float) -> float:
        return ratio(with_setting(setting)) / (1 + move.slack)

    return with_setting(secant_search(ratio_at, span, start, limit.tolerance + 2 * move.slack))


def _color_range(colors: Histogram, settings: QuantizeSettings) -> range:
    """From the fewest colors allowed, to the most of any use. A given palette is used as it is."""
    if settings.palette is not None:
        return range(settings.k, settings.k + 1)
    fewest = min(settings.k, fewest_colors(colors, settings))
    most = min(settings.k, len(colors.values) + len(settings.keep))
    return range(fewest, max(fewest, most) + 1)


def _lossless(candidates: Candidates, found: Candidate, colors: range) -> list[Candidate]:
    """The result with as many entries as colors, which may be smaller than a few dithered ones."""
    if found.recipe.settings.dithers and colors[-1] >= len(candidates.stats.histogram.values):
        return [candidates.make(found.recipe.with_k(colors[-1])._replace(penalty=0))]
    return []


def _floor(settings: QuantizeSettings, animated: bool) -> Limit:
    """The floors, which we try to keep for each frame, and for its subject alone."""

    def ratio(candidate: Candidate) -> float:
        ratios = []
        if settings.min_psnr is not None:
            ratios.append(max(candidate.mse, *candidate.subject_errors) / mse_at(settings.min_psnr))
        if settings.quality is not None:
            allowed = distortion_at(settings.quality + SCORE_MARGIN) or 1e-9
            ratios.append(candidate.distortion(allowed) / allowed)
        return max(ratios)

    tolerance, trials = PSNR_TOLERANCE, SMOOTH_TRIALS
    if settings.quality is not None:  # Below 80, a point is a smaller share of the distortion.
        tolerance = QUALITY_TOLERANCE * min(1.5, 20 / max(1, 100 - settings.quality))
        tolerance *= ANIMATION_SLACK if animated else 1
        trials = NOISY_TRIALS
    return Limit(ratio, ratio, tolerance, trials, colors_exponent=-1.2, penalty_exponent=0.5)


def _shortfall(candidate: Candidate, settings: QuantizeSettings) -> str | None:
    """What a result reaches, if the whole of it falls below a floor. Only that fails an input."""
    if settings.min_psnr is not None and candidate.mse > mse_at(settings.min_psnr):
        return f"{_rounded_down(psnr(candidate.mse) or 0, 2)} dB, not {settings.min_psnr:g}"
    if settings.quality is not None and candidate.score < settings.quality:
        return f"a quality of {_rounded_down(candidate.score, 1)}, not {settings.quality:g}"
    return None


def _rounded_down(value: float, digits: int) -> str:
    return f"{math.floor(value * 10**digits) / 10**digits:.{digits}f}"
