"""The search behind `--quality`, `--min-psnr` and `--max-bytes`.

For each style that suits the input, it turns two dials on a sample: first the number of colors,
then the rate at which error is traded for bytes. The best recipe is tried on the whole, and the
dials are corrected by what that shows. So a promise is checked on the very pixels and bytes
that are written.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from imgquant.errors import UnmetTargetError
from imgquant.formats.encoder import Encoder, Encoding
from imgquant.imaging.accents import hue_changes, is_graphic, vivid_fills
from imgquant.imaging.crispness import is_drawn
from imgquant.imaging.palette import fewest_colors
from imgquant.imaging.ssimulacra import SMALLEST_SIDE
from imgquant.model import Mask
from imgquant.pipeline.goals import Ceiling, Floor, Goal
from imgquant.pipeline.quantizing import Quantizer
from imgquant.pipeline.results import Quantized
from imgquant.pipeline.scalar import SLACK, Dial, turn
from imgquant.pipeline.scene import Style
from imgquant.pipeline.trials import Recipe, Trial, Trials
from imgquant.settings import USUAL_COLORS, Dithering, SpaceName

LOOK_RATE = 0.8  # with more, the bytes stay level and Butteraugli worsens
PSNR_RATE, PSNR_CARRY = 0.7, 0.6  # enough carried error against slabs, at little cost in PSNR
FIRST_COLORS = 64  # most searches end within a factor of four of this
BIT_DEPTHS = (2, 4, 16)  # the most colors that each narrow index of a PNG holds
PASSES = 3  # over the whole, once one has met the goal
MOST_PASSES = 8  # until one has
PLAIN = Dithering("none")


def meet_targets(quantizer: Quantizer, encoding: Encoding) -> Encoder[Quantized]:
    """The best result within `max_bytes` or, without that, the smallest that meets the floors."""
    targets = quantizer.settings.targets
    assert targets is not None
    search = _Search(Trials(quantizer, encoding))
    floor, budget = Floor(targets.quality, targets.min_psnr), targets.max_bytes

    best = None if budget is None else search.best_within(budget)
    if best is None or floor.shortfall(best):
        smallest = search.smallest_at(floor)
        if best and budget and max(smallest.sizes) > budget:
            raise UnmetTargetError(
                f"{budget:,} bytes reach only {floor.shortfall(best)}, "
                f"which takes {max(smallest.sizes):,} bytes"
            )
        best = smallest

    notes, quality = quantizer.scene.census.notes, None
    if targets.quality is not None and (quality := best.score) is None:
        notes += (f"a side is under {SMALLEST_SIDE} pixels, too few to score, so it gets the best",)
    result = quantizer.result(best.encoder.image, best.mse)
    result = replace(result, quality=quality, notes=notes)
    return best.encoder.of(result)


class _Start(NamedTuple):
    """A style, with the rate that usually suits it."""

    style: Style
    rate: float


class _Search:
    def __init__(self, trials: Trials) -> None:
        self.trials, self.settings = trials, trials.quantizer.settings
        fitting = self.settings.fitting
        self.colors = trials.quantizer.scene.census.colors
        self.fewest = self.most = fitting.k
        if fitting.given is None:
            self.fewest = min(fitting.k, fewest_colors(self.colors, fitting))
            enough = len(self.colors.values) + len(fitting.keep)
            self.most = max(self.fewest, min(fitting.k, enough))
        self.drawn = is_drawn(next(iter(trials.sample.pictures)).pixels)

    def best_within(self, budget: int) -> Trial:
        goal = Ceiling(budget, self.trials)
        two = min(self.most, max(2, self.fewest))  # one color is no picture, but the last resort
        best = self._for_look(goal, max(two, self._fewest_with_accents))
        plainest = min(self._look_starts(), key=lambda start: start.rate)
        for fewest in two, self.fewest:
            if goal.load(best) > 1:  # then the accents must go
                best = self._settle(goal, plainest, fewest)
        if goal.load(best) > 1:
            raise UnmetTargetError(
                f"its smallest output takes {max(best.sizes):,} bytes, not {budget:,}"
            )
        return best

    def smallest_at(self, floor: Floor) -> Trial:
        fewest = self._fewest_with_accents
        method = self._for_psnr if floor.quality is None else self._for_look
        best = method(floor, fewest)
        if floor.shortfall(best):  # the recipes that come closest to any image
            starts = [*self._look_starts(), self._plain("rgb")]
            finest = [self.trials.on_whole(Recipe(start.style, self.most)) for start in starts]
            best = min(finest, key=lambda trial: (bool(floor.shortfall(trial)), floor.load(trial)))
        if shortfall := floor.shortfall(best):
            raise UnmetTargetError(f"{len(best.mapped.entries)} colors reach only {shortfall}")
        return best

    def _for_look(self, goal: Goal, fewest: int) -> Trial:
        """Solve the style that usually wins, and any other that shows promise in one try."""
        chosen, *others = self._look_starts()
        best = self._solve(goal, chosen, fewest)
        for start in others:
            probe = self.trials.on_sample(Recipe(start.style, best.recipe.k, start.rate))
            if goal.rough_load(best) > 1 or goal.outlook(probe) < goal.outlook(best):
                rival = self._solve(goal, start, fewest)
                if _best([best, rival], goal.rough_load, goal) is rival:
                    chosen, best = start, rival
        return self._settle(goal, chosen, fewest)

    def _for_psnr(self, floor: Floor, fewest: int) -> Trial:
        """The plain result that just reaches it, or a smaller one that looks about as good."""
        space, dithering = self.settings.fitting.space, self.settings.dithering
        if dithering.method not in (None, "none"):
            return self._for_look(floor, fewest)
        plain = self._settle(floor, self._plain("rgb"), fewest, trading=False)
        if plain.score is None or floor.load(plain) > 1:
            return plain
        carrying = dithering if dithering.method else Dithering("auto", PSNR_CARRY)
        start = _Start(Style(space or "rgb", carrying, refined=False), PSNR_RATE)
        traded = self._settle(floor, start, fewest)
        as_good = (traded.subject_score or 0) >= (plain.subject_score or 0)
        return _best([plain, traded], floor.load, floor) if as_good else plain

    def _look_starts(self) -> list[_Start]:
        """The styles that the user leaves open. Graphics mostly win plain, photographs dithered."""
        space, dithering = self.settings.fitting.space, self.settings.dithering
        plain = list(dict.fromkeys([self._plain("xyb"), self._plain("rgb")]))
        if dithering.method == "none":
            return plain
        style = Style(space or "xyb", dithering._replace(method=dithering.method or "auto"), True)
        dithered = _Start(style, 0 if dithering.method == "ordered" else LOOK_RATE)
        if dithering.method:
            return [dithered]
        return [*plain, dithered] if self.drawn else [dithered, *plain]

    def _plain(self, usual_space: SpaceName) -> _Start:
        return _Start(Style(self.settings.fitting.space or usual_space, PLAIN, refined=False), 0)

    def _settle(self, goal: Goal, start: _Start, fewest: int, trading: bool = True) -> Trial:
        """The best trial on the whole. Each pass shows by what factor the sample is off."""
        best, factor, tried = None, 1.0, set[Recipe]()
        for passes in range(1, MOST_PASSES + 1):
            sampled = self._solve(goal, start, fewest, factor, trading)
            if sampled.recipe in tried and best and goal.load(best) <= 1:
                break
            tried.add(sampled.recipe)
            trial = self.trials.on_whole(sampled.recipe)
            best = _best([best or trial, trial], goal.load, goal)
            load, rough_load = goal.load(trial), goal.rough_load(sampled)
            met = goal.load(best) <= 1
            if load == rough_load or 1 - 2 * SLACK <= load <= 1 or (met and passes >= PASSES):
                break
            if not met and factor * rough_load > 1 and load > 1:  # the dials are at their end
                break
            # Ever more room, until the goal is met.
            room = 1 if met else 1 + SLACK * (2 ** (passes - 1) - 1)
            factor = room * load / rough_load if rough_load else factor
        assert best is not None
        return best

    def _solve(
        self, goal: Goal, start: _Start, fewest: int, factor: float = 1.0, trading: bool = True
    ) -> Trial:
        """The best trial on the sample, whose loads are taken to be off by a factor."""
        found: list[Trial] = []

        def load(trial: Trial) -> float:
            return factor * goal.rough_load(trial)

        def attempt(k: float, rate: float) -> Trial:
            found.append(self.trials.on_sample(Recipe(start.style, int(k), rate)))
            return found[-1]

        def turn_rate(k: int) -> None:
            dial = Dial(1, 1 + goal.most_rate, rising=not goal.rises_with_colors)
            turn(dial, lambda each: load(attempt(k, each - 1)), 1 + start.rate)

        trading = trading and start.style.dithering.method != "ordered"
        dial = Dial(fewest, self.most, rising=goal.rises_with_colors, whole=True)
        k = int(turn(dial, lambda each: load(attempt(each, start.rate)), FIRST_COLORS))
        if trading:
            # More colors may cost nothing in width, and the rate can take up what they cost else.
            full = [each for each in BIT_DEPTHS if k < each <= min(2 * k, self.most)]
            for each in k, *full:
                turn_rate(each)
        if self.drawn and start.rate:  # there, a few dithered colors can take more bytes than all
            attempt(self.most, 0)
        return _best(found, load, goal)

    @cached_property
    def _fewest_with_accents(self) -> int:
        """The fewest colors with which a graphic keeps every hue that it keeps in a plain run."""
        vivid = vivid_fills(self.colors) & is_graphic(self.colors)
        low, high = self.fewest, max(self.fewest, min(self.most, USUAL_COLORS))
        if low == high or not vivid.any():
            return low

        def off_hue(k: int) -> Mask:
            palette = self.trials.palette(k, self._plain("rgb").style)
            assert palette.nearest is not None
            return hue_changes(self.colors.values[vivid], palette.entries[palette.nearest[vivid]])

        lost_anyway = off_hue(high)
        while low < high:
            middle = (low + high) // 2
            if (off_hue(middle) & ~lost_anyway).any():
                low = middle + 1
            else:
                high = middle
        return low


def _best(found: Sequence[Trial], load: Callable[[Trial], float], goal: Goal) -> Trial:
    """Of those that meet the goal, the one of least cost; failing that, the closest."""
    least = min(max(1, load(trial)) for trial in found)
    rivals = [trial for trial in dict.fromkeys(found) if max(1, load(trial)) == least]
    return min(rivals, key=goal.cost) if rivals[1:] else rivals[0]
