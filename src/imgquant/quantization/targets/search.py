"""The search behind `--quality`, `--min-psnr` and `--max-bytes`.

A result has two settings: the number of colors, and the penalty on a pixel that differs from its
neighbors. More colors or less penalty give a better picture in more bytes. The search moves one
setting at a time until the result just keeps the target's limit, which it checks on the very
pixels and bytes that are written.

How good a result looks is measured by the `Judge` of `judge.py`: by its SSIMULACRA 2 score, and by
two *guards* against faults that the score forgives, which are banding and a low PSNR.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from imgquant.errors import UnmetTargetError
from imgquant.model import Histogram, Metadata, Picture
from imgquant.notation import counted
from imgquant.pixels.metrics import mse_at, psnr
from imgquant.quantization.accents import fewest_for_accents
from imgquant.quantization.color_stats import ColorStats
from imgquant.quantization.palette_fitting import fewest_colors
from imgquant.quantization.targets.candidates import Candidate, Candidates
from imgquant.quantization.targets.limits import Limit, budget_limit, floor_limit
from imgquant.quantization.targets.strategies import (
    Strategy,
    strategies_for_look,
    strategies_for_psnr,
)
from imgquant.quantization.targets.trials import estimate, solve
from imgquant.results import Quantized
from imgquant.settings import QuantizeSettings

FEW_COLORS = 12  # Up to here, one color more changes the size by more than the tolerance.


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
    quality = None if settings.quality is None else best.look.score
    files = {} if budget is None else best.files
    return replace(best.result, quality=quality, trace=(), measured_files=files)


def _smallest_above_floors(candidates: Candidates, settings: QuantizeSettings) -> Candidate:
    """The smallest result that meets the floors or, if only a guard fails, the closest."""
    limit = floor_limit(settings, animated=candidates.stats.timing is not None)
    colors = _color_range(candidates.stats.histogram, settings)
    found: list[Candidate] = []
    if settings.quality is None:
        strategies = strategies_for_psnr(candidates, settings)
        first, *others = (_search(candidates, limit, each, colors) for each in strategies)
        if limit.holds(first):  # PSNR is blind to streaks, so the others must look as good.
            others = [each for each in others if each.look.score >= first.look.score]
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
        found, key=lambda each: (bool(_shortfall(each, settings)), each.look.distortion(math.inf))
    )
    if shortfall := _shortfall(closest, settings):
        reach = counted(len(closest.remapped.entries), "color reaches", "colors reach")
        raise UnmetTargetError(f"{reach} only {shortfall}")
    return closest


def _best_within(budget: int, candidates: Candidates, settings: QuantizeSettings) -> Candidate:
    """The best-looking result whose files all fit."""
    limit = budget_limit(budget, animated=candidates.stats.timing is not None)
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
                found.append(solve(candidates, limit, strategy, range(k, k + 1)))
    found += _lossless(candidates, found[-1], colors)
    if not any(map(limit.holds, found)):  # Even a single color is better than no file.
        found.append(candidates.make(found[0].recipe.with_k(colors[0])))
    if not (fitting := list(filter(limit.holds, found))):
        least = min(each.size for each in found)
        raise UnmetTargetError(f"its smallest output takes {least:,} bytes, not {budget:,}")
    return min(fitting, key=lambda each: each.look.flaws) if len(fitting) > 1 else fitting[0]


def _ranked_on_sample(
    candidates: Candidates, limit: Limit, strategies: list[Strategy], colors: range
) -> list[Strategy]:
    """The strategies in order of their look on a sample. All but the best become last resorts."""
    if len(strategies) == 1:
        return strategies

    def flaws(strategy: Strategy) -> tuple[bool, float]:
        found = candidates.preview(estimate(candidates, limit, strategy, colors))
        return limit.estimated_ratio(found) > 1, found.look.flaws

    best, *others = sorted(strategies, key=flaws)
    return [best, *(each._replace(last_resort=True) for each in others)]


def _search(candidates: Candidates, limit: Limit, strategy: Strategy, colors: range) -> Candidate:
    """The result of a strategy that just keeps a limit, with a graphic's accents if it can."""
    most = colors[-1]
    fewest = min(most, max(2, colors[0]))  # One color is no picture.
    found = solve(candidates, limit, strategy, range(fewest, most + 1))
    needed = fewest_for_accents(
        candidates.stats.histogram,
        range(found.recipe.k, most + 1),
        lambda k: candidates.palette(strategy.start.with_k(k)._replace(penalty=0)).entries,
    )
    if needed > found.recipe.k:
        with_accents = solve(candidates, limit, strategy, range(needed, most + 1))
        return with_accents if limit.holds(with_accents) else found
    return found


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


def _shortfall(candidate: Candidate, settings: QuantizeSettings) -> str | None:
    """What a result reaches, if the whole of it falls below a floor. Only that fails an input."""
    if settings.min_psnr is not None and candidate.mse > mse_at(settings.min_psnr):
        return f"{_rounded_down(psnr(candidate.mse) or 0, 2)} dB, not {settings.min_psnr:g}"
    if settings.quality is not None and candidate.look.score < settings.quality:
        return f"a quality of {_rounded_down(candidate.look.score, 1)}, not {settings.quality:g}"
    return None


def _rounded_down(value: float, digits: int) -> str:
    return f"{math.floor(value * 10**digits) / 10**digits:.{digits}f}"
