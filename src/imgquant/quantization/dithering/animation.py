"""Dithering the frames of an animation, so that they neither flicker nor take many bytes."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from imgquant.formats.lzw import whole_bands
from imgquant.model import Box, Bytes, Mask, Pixels
from imgquant.pixels.arrays import bounding_box
from imgquant.quantization.dithering.denoising import hold_still
from imgquant.quantization.dithering.ditherer import Ditherer
from imgquant.quantization.dithering.lifetimes import lifetimes_of
from imgquant.quantization.dithering.lzw import LzwDiffusion
from imgquant.quantization.edges import edge_mask, is_drawn
from imgquant.threads import prefetched

# An animation's grain does not last long enough to be seen, so even `auto` trades some for bytes.
# Its penalty is this squared distance, plus this share of the entries' squared spacing.
AUTO_PENALTY = 12.0
AUTO_SPACING_SHARE = 0.25
PENALIZED_STRENGTH = 0.85  # Under a penalty, later frames diffuse less error, which saves bytes.
FIRST_PENALTY_SHARE = 0.5  # The first frame may stay in view, and so gets a smaller penalty.
# A change counts as noise up to this many levels times the square root of the penalty.
NOISE_PER_ROOT_PENALTY = 1.3
MOST_NOISE = 20  # A change of more levels than this never does.
# Beyond this squared distance a penalty makes streaks, and `LzwDiffusion` is worth its time.
STREAKY_PENALTY = 45
# At this share of the penalty, `LzwDiffusion` makes a file about as large as plain error diffusion
# does. So a search can estimate sizes with plain diffusion, which is quicker.
LZW_PENALTY_SHARE = 0.45
LZW_STRENGTH = 0.73  # Its grain hides contours, so it needs less diffused error.
STACK_PIXELS = 1 << 21  # Frames of about this many pixels together are dithered side by side.


class _Stack(NamedTuple):
    """Frames that are ready for error diffusion. The first is the last of the stack before."""

    new_frames: int  # This does not count the first.
    box: Box | None  # The frames differ only in here, and the arrays cover only this.
    pixels: Pixels  # (frames, height, width), like the others
    indices: Bytes
    free: Mask
    lifetimes: Bytes


def dither_animation(
    ditherer: Ditherer, frames: Iterator[Pixels], relative_penalty: float | None, for_lzw: bool
) -> Iterator[Bytes]:
    """The indices of each frame. A pixel whose color does not change keeps its index.

    The `relative_penalty` is in units of the entries' squared spacing. If None, the method decides.
    With `for_lzw`, it is charged for what a GIF's compression will take, where that is possible.
    """
    if ditherer.method == "ordered":  # A fixed pattern cannot flicker.
        yield from map(ditherer.dither, frames)
        return
    squared_spacing = max(ditherer.diffusion.spacing**2, 1e-3)
    if relative_penalty is not None:
        penalty = relative_penalty * squared_spacing  # This is a squared distance.
    elif ditherer.method == "auto":
        penalty = AUTO_PENALTY + AUTO_SPACING_SHARE * squared_spacing
    else:
        penalty = 0
    strength = ditherer.strength * (PENALIZED_STRENGTH if penalty and not ditherer.coarse else 1)

    lzw = None
    if for_lzw and penalty > STREAKY_PENALTY and LzwDiffusion.suits(ditherer):
        lzw = LzwDiffusion(ditherer.diffusion)
        penalty, strength = LZW_PENALTY_SHARE * penalty, LZW_STRENGTH * ditherer.strength
    noise = min(NOISE_PER_ROOT_PENALTY * penalty**0.5, MOST_NOISE)

    start = next(frames)
    if lzw:  # It takes the first frame too, after an empty canvas with no entry to repeat.
        frames, start = chain([start], frames), np.zeros_like(start)
        last = np.full(start.shape, lzw.repeat_symbol, np.uint8)
    else:
        yield (last := ditherer.dither(start, FIRST_PENALTY_SHARE * penalty / squared_spacing))
    for stack in prefetched(_stacks(ditherer, start, frames, noise, penalty > 0, lzw)):
        indices = np.array([last] * stack.new_frames)
        if stack.box:
            stack.indices[0] = last[stack.box]
            (lzw or ditherer.diffusion).run(
                stack.pixels, stack.indices, stack.free, strength, penalty, stack.lifetimes
            )
            indices[:, *stack.box] = stack.indices[1:]
        yield from indices
        last = indices[-1]


def _stacks(
    ditherer: Ditherer,
    last: Pixels,
    frames: Iterable[Pixels],
    noise: float,
    penalized: bool,
    lzw: LzwDiffusion | None,
) -> Iterator[_Stack]:
    """The frames that follow `last`, denoised, with their fixed indices set."""
    size = lzw.frames_at_once(*last.shape) if lzw else max(1, STACK_PIXELS // last.size)
    while some := list(islice(frames, size)):
        box = bounding_box(np.any([frame != last for frame in some], axis=0))
        if box and lzw:
            box = whole_bands(box, last.shape[1])
        within = box or np.s_[:1, :1]
        pixels = np.array([frame[within] for frame in (last, *some)])
        indices = np.zeros(pixels.shape, np.uint8)
        free, unchanged = np.zeros((2, *pixels.shape), bool)
        before = pixels[0]
        for n in range(1, len(pixels)):
            fills = edge_mask(pixels[n]) if is_drawn(some[n - 1], animated=True) else None
            frame = hold_still(pixels[n], before, noise, fills) if noise >= 1 else pixels[n].copy()
            pixels[n] = ditherer.within_gamut(frame)
            indices[n], free[n] = ditherer.fixed_indices(pixels[n], fills, penalized)
            # A fill takes its own entry, or what it replaced would linger as a ghost.
            unchanged[n], before = (frame == before) & free[n], frame
        last = last.copy()
        last[within] = before
        yield _Stack(len(some), box, pixels, indices, free, lifetimes_of(unchanged))
