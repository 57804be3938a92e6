"""Where a target search starts, and which settings it moves, for each kind of input."""

import math
from dataclasses import replace
from typing import Literal, NamedTuple

from imgquant.formats.registry import format_of
from imgquant.pixels.rgba import OPAQUE
from imgquant.quantization.dithering.rate_control import MOST_PENALTY
from imgquant.quantization.edges import is_drawn
from imgquant.quantization.subject import cut_out, find_subject
from imgquant.quantization.targets.candidates import Candidates, Recipe
from imgquant.settings import MAX_COLORS, QuantizeSettings

UNDITHERED_PIXELS = 128 * 128  # Up to this size, dithering shows as specks and saves nothing.
MOST_STRETCH = 3  # A linear gamma stretches the dark levels more than this, and usual tags less.

# These are the usual answers at a quality of 80, so that most searches take few steps.
UNDITHERED_COLORS = 64  # Graphics of few colors start lower, at the root of their number.
DITHERED_COLORS = 96
ANIMATION_COLORS = 127  # With the transparent index, these fill seven bits.

# In photographs and films, fewer colors save more than a greater penalty, at the same score.
DITHERED_PENALTY = 0.8
# Weaker error diffusion costs little PSNR, and still keeps a penalty from making flat patches.
PSNR_DITHER_STRENGTH = 0.6


class Move(NamedTuple):
    """A setting of a `Recipe` to search."""

    setting: Literal["k", "penalty"]
    low: float  # A move keeps its setting in this range, and is skipped if it lies outside.
    high: float
    slack: float = 0.0  # A rough move ends within this share of the limit, on either side.
    penalty_power: float = 0.0  # As k moves, the penalty follows k to this power.


COLORS = Move("k", 1, MAX_COLORS)
PENALTY = Move("penalty", 0, 100)
MILD_PENALTY = Move("penalty", 0, 1.5)  # More would save bytes with streaks that PSNR misses.
# An animation looks best for its bytes within the first range of penalties, so the colors do the
# rest. The fine adjustment falls to the penalty again, whose trials need no new fit.
ROUGH_SLACK = 0.07
ANIMATION_MOVES = (
    Move("penalty", DITHERED_PENALTY, 1.3, ROUGH_SLACK),
    Move("k", 1, MAX_COLORS, ROUGH_SLACK),
    PENALTY,
    COLORS,
)
# A penalty that follows a GIF's dictionary makes no streaks, and so may go further. It goes on
# rising as the colors fall, since a tight GIF looks better with grain than with wrong hues.
LZW_PENALTY = 2.5
LZW_FEWEST_COLORS = 16  # A budget that is too small for this many is better spent undithered.
LZW_MOVES = (
    Move("penalty", DITHERED_PENALTY, LZW_PENALTY, ROUGH_SLACK),
    Move("k", LZW_FEWEST_COLORS, ANIMATION_COLORS, ROUGH_SLACK, penalty_power=-0.7),
    Move("penalty", DITHERED_PENALTY, MOST_PENALTY, ROUGH_SLACK),
    Move("k", ANIMATION_COLORS, MAX_COLORS),
    Move("penalty", 0, MOST_PENALTY),
)
# If dithering was asked for, the colors fall further. This power keeps the grain as it is.
LZW_FEWER_COLORS = Move("k", 1, LZW_FEWEST_COLORS, penalty_power=1.3)


class Strategy(NamedTuple):
    """A recipe to start from, and the moves to make in turn until it just keeps the limit."""

    start: Recipe
    moves: tuple[Move, ...]
    last_resort: bool = False  # If so, it is tried only when those before it fail.


def strategies_for_look(candidates: Candidates, settings: QuantizeSettings) -> list[Strategy]:
    """The strategies for a quality or a budget, the most promising first."""
    undithered, dithered = _undithered(candidates, settings), _dithered(candidates, settings)
    if settings.dither is not None:
        return [dithered if settings.dithers else undithered]
    if candidates.stats.timing:  # A trial takes too long to make any that is unlikely to win.
        if all(is_drawn(each.pixels, animated=True) for each in candidates.sample.pictures):
            return [undithered, dithered._replace(last_resort=True)]
        return [dithered, undithered._replace(last_resort=True)]
    pixels = candidates.pictures[0].pixels
    subject = cut_out(pixels, find_subject(pixels))
    is_graphic = is_drawn(subject) or subject.size <= UNDITHERED_PIXELS
    return [undithered, dithered] if is_graphic else [dithered, undithered]


def strategies_for_psnr(candidates: Candidates, settings: QuantizeSettings) -> list[Strategy]:
    """The strategies for a PSNR: plain k-means, and then more colors with a penalty."""
    if settings.dithers:
        return [_dithered(candidates, settings)]
    plain = penalized = replace(settings, k=UNDITHERED_COLORS, space=settings.color_space)
    if settings.dither is None:
        penalized = replace(plain, dither="auto", dither_strength=PSNR_DITHER_STRENGTH)
    return [
        Strategy(Recipe(plain, "plain"), (COLORS,)),
        Strategy(Recipe(penalized, "plain", DITHERED_PENALTY), (COLORS, MILD_PENALTY)),
    ]


def _undithered(candidates: Candidates, settings: QuantizeSettings) -> Strategy:
    k = min(UNDITHERED_COLORS, math.isqrt(len(candidates.stats.histogram.values)))
    settings = replace(settings, k=k, dither="none")
    if settings.max_bytes is None and settings.palette is None:
        # Under a floor, neither a careful fit nor a penalty saves bytes that are worth its time.
        if settings.method.effort == "balanced":
            settings = replace(settings, method=replace(settings.method, effort="fast"))
        return Strategy(Recipe(settings, "weighted"), (COLORS,))
    return Strategy(Recipe(settings, "weighted"), (COLORS, PENALTY))


def _dithered(candidates: Candidates, settings: QuantizeSettings) -> Strategy:
    may_go_undithered = settings.dither is None
    settings = replace(settings, k=DITHERED_COLORS, dither=settings.dither or "auto")
    # Refining takes stored levels for sRGB. Where a tag says otherwise, only weights can tell.
    like_srgb = candidates.level_stretch.max() < MOST_STRETCH
    start = Recipe(settings, "usual" if like_srgb else "weighted")
    if settings.dither == "ordered":  # A fixed pattern has no use for a penalty.
        return Strategy(start, (COLORS,))
    if candidates.stats.timing:
        start = start.with_k(ANIMATION_COLORS)._replace(penalty=DITHERED_PENALTY)
        is_opaque = candidates.stats.histogram.values[0] >= OPAQUE
        if is_opaque and {format_of(name).lzw for name in settings.formats} == {True}:
            penalty = DITHERED_PENALTY if settings.max_bytes is None else LZW_PENALTY
            moves = LZW_MOVES if may_go_undithered else (*LZW_MOVES, LZW_FEWER_COLORS)
            return Strategy(start._replace(penalty=penalty, for_lzw=True), moves)
        return Strategy(start, ANIMATION_MOVES)
    return Strategy(start._replace(penalty=DITHERED_PENALTY), (COLORS, PENALTY))
