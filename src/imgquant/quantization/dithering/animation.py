"""Dithering the frames of an animation, so that they neither flicker nor take many bytes."""

import math
from collections.abc import Iterator
from itertools import chain

import numpy as np

from imgquant.model import Bytes, Pixels
from imgquant.quantization.dithering.band_meter import BandMeter
from imgquant.quantization.dithering.changed_bands import diffuse_changes
from imgquant.quantization.dithering.ditherer import Ditherer
from imgquant.quantization.dithering.lifetimes import UNCHANGED
from imgquant.quantization.dithering.lzw import LzwDiffusion
from imgquant.quantization.dithering.rate_control import NO_INDEX, RateControl
from imgquant.quantization.dithering.stacks import stacks_of
from imgquant.threads import prefetched

# An animation's grain does not last long enough to be seen, so even `auto` trades some for bytes.
# Its penalty is this squared distance, plus this share of the entries' squared spacing.
AUTO_PENALTY = 14.0
AUTO_SPACING_SHARE = 0.28
PENALIZED_STRENGTH = 0.85  # Under a penalty, later frames diffuse less error, which saves bytes.
FIRST_PENALTY_SHARE = 0.5  # The first frame may stay in view, and so gets a smaller penalty.
# A change counts as noise up to this many levels times the square root of the penalty.
NOISE_PER_ROOT_PENALTY = 1.2
MOST_NOISE = 20  # A change of more levels than this never does.
# Beyond this squared distance a penalty makes streaks, and `LzwDiffusion` is worth its time.
STREAKY_PENALTY = 45
# At this share of the penalty, `LzwDiffusion` makes a file about as large as plain error diffusion
# does. So a search can estimate sizes with plain diffusion, which is quicker.
LZW_PENALTY_SHARE = 0.45
# Its grain hides contours, so it diffuses less error. Between these penalties the share falls
# further, since that error would turn into specks.
LZW_PENALTIES = (400, 2500)
LZW_STRENGTHS = (0.75, 0.4)
STACK_PIXELS = 1 << 22  # Frames of about this many pixels together are dithered side by side.
STEERED_STACKS = 4  # Rate control acts between stacks, so then a clip has at least this many.


def dither_animation(
    ditherer: Ditherer,
    frames: Iterator[Pixels],
    relative_penalty: float | None,
    for_lzw: bool,
    control: RateControl | None,
) -> Iterator[Bytes]:
    """The indices of each frame. A pixel whose color does not change keeps its index.

    The `relative_penalty` is in units of the entries' squared spacing. If None, the method decides.
    With `for_lzw`, it is charged for what a GIF's compression will take, where that is possible.
    A `control` steers it from there.
    """
    if ditherer.method == "ordered":  # A fixed pattern cannot flicker.
        yield from map(ditherer.dither, frames)
        return
    squared_spacing = max(ditherer.diffusion.spacing**2, 1e-3)
    penalty = (relative_penalty or 0) * squared_spacing  # This is a squared distance.
    if relative_penalty is None and ditherer.method == "auto":
        penalty = AUTO_PENALTY + AUTO_SPACING_SHARE * squared_spacing
    strength = ditherer.strength * (PENALIZED_STRENGTH if penalty and not ditherer.coarse else 1)

    lzw = None
    if for_lzw and penalty > STREAKY_PENALTY and LzwDiffusion.suits(ditherer):
        lzw = LzwDiffusion(ditherer.diffusion)
        penalty *= LZW_PENALTY_SHARE
        strength = ditherer.strength * float(np.interp(penalty, LZW_PENALTIES, LZW_STRENGTHS))
    noise = min(NOISE_PER_ROOT_PENALTY * penalty**0.5, MOST_NOISE)

    start = next(frames)
    if lzw:  # It takes the first frame too, after an empty canvas with no entry to repeat.
        frames, start = chain([start], frames), np.zeros_like(start)
        last = np.full(start.shape, lzw.repeat_symbol, np.uint8)
        size = lzw.frames_at_once(*start.shape)
    else:
        yield (last := ditherer.dither(start, FIRST_PENALTY_SHARE * penalty / squared_spacing))
        size = max(1, STACK_PIXELS // start.size)
        if control:
            control.measure([np.full_like(last, NO_INDEX), last])
            size = min(size, math.ceil(control.frame_count / STEERED_STACKS))

    stacks = stacks_of(ditherer, start, frames, size, noise, penalty > 0, in_bands=bool(lzw))
    for stack in prefetched(stacks):
        stack.indices[0] = last[stack.box]
        if lzw:
            meter = BandMeter(control, stack.lifetimes != UNCHANGED) if control else None
            arrays = stack.pixels, stack.indices, stack.free
            lzw.run(*arrays, strength, penalty, stack.lifetimes, meter)
        else:
            steered = penalty * (control.factor if control else 1)
            diffuse_changes(ditherer.diffusion, stack, strength, steered)
            if control:
                control.measure(stack.indices)
        indices = np.array([last] * (len(stack.indices) - 1))
        indices[:, *stack.box] = stack.indices[1:]
        yield from indices
        last = indices[-1]
