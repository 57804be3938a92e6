"""Where a target search starts, and which settings it moves, for each kind of input."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from imgquant.formats.registry import format_of
from imgquant.model import Picture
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
# rest, down to the fewest that keep its hues. The fine adjustment falls to the penalty again, whose
# trials need no new fit.
ROUGH_SLACK = 0.07
FEWEST_FOR_HUES = 16
ANIMATION_MOVES = (
    Move("penalty", DITHERED_PENALTY, 1.3, ROUGH_SLACK),
    Move("k", FEWEST_FOR_HUES, MAX_COLORS, ROUGH_SLACK),
    Move("penalty", 0, 3),  # A greater one would smear what moves.
    COLORS,
    PENALTY,
)
# A penalty that follows a GIF's dictionary makes no streaks, and so may go further. It goes on
# rising as the colors fall, since a tight GIF looks better with grain than with wrong hues.
LZW_PENALTY = 2.5
# If a greater share of the pixels than this repeat the frame before, as in a screen recording, a
# dictionary for each band costs about what following it gains. Nor could rate control steer there,
# since the penalty hardly moves the bytes.
LZW_MOST_REPEATS = 0.7
LZW_MOVES = (
    Move("penalty", DITHERED_PENALTY, LZW_PENALTY, ROUGH_SLACK),
    Move("k", FEWEST_FOR_HUES, ANIMATION_COLORS, ROUGH_SLACK, penalty_power=-0.7),
    Move("penalty", DITHERED_PENALTY, MOST_PENALTY),
    Move("k", ANIMATION_COLORS, MAX_COLORS),
    Move("penalty", 0, MOST_PENALTY),
)
# A budget that is too small for those is better spent undithered. But if dithering was asked for,
# the colors fall further, and this power keeps the grain as it is.
LZW_FEWER_COLORS = Move("k", 1, FEWEST_FOR_HUES, penalty_power=1.3)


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
    must_dither = settings.dither is not None
    settings = replace(settings, k=DITHERED_COLORS, dither=settings.dither or "auto")
    # Refining takes stored levels for sRGB. Where a tag says otherwise, only weights can tell.
    like_srgb = candidates.level_stretch.max() < MOST_STRETCH
    start = Recipe(settings, "usual" if like_srgb else "weighted")
    if settings.dither == "ordered":  # A fixed pattern has no use for a penalty.
        return Strategy(start, (COLORS,))
    start = start._replace(penalty=DITHERED_PENALTY)
    if candidates.stats.timing:
        return _dithered_animation(candidates, start.with_k(ANIMATION_COLORS), must_dither)
    return Strategy(start, (COLORS, PENALTY))


def _dithered_animation(candidates: Candidates, start: Recipe, must_dither: bool) -> Strategy:
    is_gif = all(format_of(name).lzw for name in start.settings.formats)
    is_opaque_gif = is_gif and candidates.stats.histogram.values[0] >= OPAQUE
    if not is_opaque_gif or _repeated_share(candidates.sample.pictures) > LZW_MOST_REPEATS:
        return Strategy(start, ANIMATION_MOVES)
    if start.settings.max_bytes is not None:  # Most budgets are tight.
        start = start._replace(penalty=LZW_PENALTY)
    moves = (*LZW_MOVES, LZW_FEWER_COLORS) if must_dither else LZW_MOVES
    return Strategy(start._replace(for_lzw=True), moves)


def _repeated_share(frames: Sequence[Picture]) -> float:
    """The share of all pixels that are as in the frame before."""
    shares = (np.mean(one.pixels == other.pixels) for one, other in pairwise(frames))
    return float(sum(shares) / len(frames))
