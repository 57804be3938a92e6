"""Where a target search starts, and which settings it moves, for each kind of input."""

import math
from typing import Literal, NamedTuple

from imgquant.quantization.edges import is_drawn
from imgquant.quantization.remapping import Style
from imgquant.quantization.subject import cut_out, find_subject
from imgquant.quantization.targets.candidates import Candidates, Recipe
from imgquant.settings import MAX_COLORS, Dithering

ICON_PIXELS = 128 * 128  # Up to this size, dithering shows as specks and saves nothing.
MOST_STRETCH = 3  # A linear gamma stretches the dark levels more than this, and usual tags less.

# These are the usual answers at a quality of 80, so that most searches take few steps.
UNDITHERED_COLORS = 64  # Graphics of few colors start lower, at the root of their number.
DITHERED_COLORS = 96
ANIMATION_COLORS = 127  # With the transparent index, these fill seven bits.
ANIMATION_PENALTY = 30

# On photographs, fewer colors save more than a penalty above this one, at the same score.
DITHERED_PENALTY = 0.8
# Weaker error diffusion costs little PSNR, and still keeps a penalty from making flat patches.
PSNR_DITHERING = Dithering("auto", strength=0.6)


class Move(NamedTuple):
    """A setting of a `Recipe` to search, and its range."""

    setting: Literal["k", "penalty"]
    low: float
    high: float


COLORS = Move("k", 1, MAX_COLORS)
PENALTY = Move("penalty", 0, 100)
MILD_PENALTY = Move("penalty", 0, 1.5)  # More would save bytes with streaks that PSNR misses.
# An animation's bytes follow the penalty far more than the colors. Streaks begin above the
# first range, so the second applies only once the colors can do no more.
ANIMATION_MOVES = Move("penalty", 4, 200), COLORS, Move("penalty", 0, 10_000)


class Strategy(NamedTuple):
    """A recipe to start from, and the moves to make in turn until it just keeps the limit."""

    start: Recipe
    moves: tuple[Move, ...]
    last_resort: bool = False  # If so, it is tried only when those before it fail.


def strategies_for_look(candidates: Candidates) -> list[Strategy]:
    """The strategies for a quality or a budget, the most promising first."""
    method = candidates.quantizer.settings.dithering.method
    undithered, dithered = _undithered(candidates), _dithered(candidates)
    if method is not None:
        return [undithered if method == "none" else dithered]
    first_frame = next(iter(candidates.scene.pictures)).pixels
    subject = cut_out(first_frame, find_subject(first_frame))
    if is_drawn(subject) or (subject.size <= ICON_PIXELS and not candidates.scene.timing):
        return [undithered, dithered]
    return [dithered, undithered._replace(last_resort=candidates.scene.timing is not None)]


def strategies_for_psnr(candidates: Candidates) -> list[Strategy]:
    """The strategies for a PSNR: plain k-means, and then more colors with a penalty."""
    settings = candidates.quantizer.settings
    space, dithering = settings.fitting.space or "rgb", settings.dithering
    if dithering.method not in (None, "none"):
        return [_dithered(candidates)]
    plain = Style(space, Dithering("none"), refined=False)
    penalized = Style(space, dithering if dithering.method else PSNR_DITHERING, refined=False)
    return [
        Strategy(Recipe(plain, UNDITHERED_COLORS, 0), (COLORS,)),
        Strategy(Recipe(penalized, UNDITHERED_COLORS, DITHERED_PENALTY), (COLORS, MILD_PENALTY)),
    ]


def _undithered(candidates: Candidates) -> Strategy:
    settings = candidates.quantizer.settings
    has_budget = settings.targets is not None and settings.targets.max_bytes is not None
    space = settings.fitting.space or "rgb"
    style = Style(space, Dithering("none"), refined=False, weighted=True, quick=not has_budget)
    # Under a floor, a penalty takes more time than its bytes are worth, if the colors can move.
    moves = (COLORS, PENALTY) if has_budget or settings.fitting.given is not None else (COLORS,)
    k = min(UNDITHERED_COLORS, math.isqrt(len(candidates.scene.census.colors.values)))
    return Strategy(Recipe(style, k, 0), moves)


def _dithered(candidates: Candidates) -> Strategy:
    settings = candidates.quantizer.settings
    dithering = settings.dithering._replace(method=settings.dithering.method or "auto")
    # Refining takes stored levels for sRGB. Where a tag says otherwise, only weights can tell.
    like_srgb = bool(candidates.level_stretch.max() < MOST_STRETCH)
    space = settings.fitting.space or "xyb"
    style = Style(space, dithering, refined=like_srgb, weighted=not like_srgb)
    if dithering.method == "ordered":  # A fixed pattern has no use for a penalty.
        return Strategy(Recipe(style, DITHERED_COLORS, 0), (COLORS,))
    if candidates.scene.timing:
        return Strategy(Recipe(style, ANIMATION_COLORS, ANIMATION_PENALTY), ANIMATION_MOVES)
    return Strategy(Recipe(style, DITHERED_COLORS, DITHERED_PENALTY), (COLORS, PENALTY))
