"""Making an animation's frames ready for error diffusion, which takes several at a time."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from imgquant.formats.deltas import box_of
from imgquant.formats.lzw import whole_bands
from imgquant.model import Box, Bytes, Mask, Pixels
from imgquant.quantization.dithering.denoising import hold_still
from imgquant.quantization.dithering.ditherer import Ditherer
from imgquant.quantization.dithering.lifetimes import lifetimes_of
from imgquant.quantization.edges import edge_mask, is_drawn

SURROUNDINGS = 16  # To tell whether a change lies on a fill, we look this many pixels around it.


class Stack(NamedTuple):
    """Frames that are ready for error diffusion. The first is the last of the stack before."""

    box: Box  # The frames differ only in here, and the arrays cover only this.
    pixels: Pixels  # (frames, height, width), like the others
    indices: Bytes
    free: Mask
    lifetimes: Bytes


def stacks_of(
    ditherer: Ditherer,
    last: Pixels,
    frames: Iterator[Pixels],
    size: int,
    noise: float,
    penalized: bool,
    in_bands: bool,
) -> Iterator[Stack]:
    """The frames that follow `last`, `size` at a time, denoised, with their fixed indices set."""
    for first in frames:
        denoised, fills, changed = [last], [], np.zeros(last.shape, bool)
        for frame in chain([first], islice(frames, size - 1)):
            held, fill_mask = _denoised(frame, last, noise)
            changed |= held != last
            denoised.append(last := held)
            fills.append(fill_mask)
        box = whole_bands(box_of(changed), last.shape[1]) if in_bands else box_of(changed)
        pixels = np.array([frame[box] for frame in denoised])
        del denoised  # A stack may have millions of pixels.

        indices = np.zeros(pixels.shape, np.uint8)
        free, unchanged = np.zeros((2, *pixels.shape), bool)
        unchanged[1:] = pixels[1:] == pixels[:-1]
        for n, fill_mask in enumerate(fills, 1):
            pixels[n] = ditherer.within_gamut(pixels[n])
            edges = None if fill_mask is None else fill_mask[box]
            indices[n], free[n] = ditherer.fixed_indices(pixels[n], edges, penalized)
        unchanged &= free  # A fill takes its own entry, or what it replaced would linger.
        yield Stack(box, pixels, indices, free, lifetimes_of(unchanged))


def _denoised(frame: Pixels, before: Pixels, noise: float) -> tuple[Pixels, Mask | None]:
    """A frame that is held still where it changes only by noise, and its fills if it is drawn."""
    box = tuple(
        slice(max(0, side.start - SURROUNDINGS), side.stop + SURROUNDINGS)
        for side in box_of(frame != before)
    )
    held, fills = frame.copy(), None
    fills_in_box = edge_mask(frame[box]) if is_drawn(frame, animated=True) else None
    if fills_in_box is not None:
        fills = np.zeros(frame.shape, bool)
        fills[box] = fills_in_box
    if noise >= 1:
        held[box] = hold_still(frame[box], before[box], noise, fills_in_box)
    return held, fills
