"""Dithering the frames of an animation, so that they neither flicker nor take many bytes."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from imgquant.model import Box, Bytes, Pixels
from imgquant.pixels.arrays import bounding_box
from imgquant.quantization.dithering.denoising import hold_still
from imgquant.quantization.dithering.ditherer import Ditherer

# An animation's grain does not last long enough to be seen, so even `auto` trades some for bytes.
AUTO_PENALTY = 16.0  # This is a squared distance.
SPACING_PENALTY = 0.25  # This share of the entries' squared spacing is added to a penalty.
PENALIZED_STRENGTH = 0.75  # Under a penalty, later frames diffuse less error, which saves bytes.
NOISE_PER_ROOT_PENALTY = 1.5  # A change counts as noise up to so many levels for each of those,
MOST_NOISE = 20  # and never beyond this.
STACK_PIXELS = 1 << 21  # Frames of about so many pixels together are dithered side by side.


def dither_animation(
    ditherer: Ditherer, frames: Iterable[Pixels], penalty: float | None
) -> Iterator[Bytes]:
    """The indices of each frame. A pixel whose color does not change keeps its index.

    The `penalty` is a squared distance. Without one, the method of dithering decides.
    """
    if penalty is None:
        penalty = AUTO_PENALTY if ditherer.method == "auto" else 0
    frames = hold_still(frames, min(NOISE_PER_ROOT_PENALTY * penalty**0.5, MOST_NOISE))
    squared_spacing = max(ditherer.diffusion.spacing**2, 1e-3)
    penalty += SPACING_PENALTY * squared_spacing * min(1, penalty / AUTO_PENALTY)
    last = next(frames)
    yield (last_indices := ditherer.dither(last, penalty / squared_spacing))
    while some := list(islice(frames, max(1, STACK_PIXELS // last.size))):
        stack = np.array([last, *some])
        indices = np.array([last_indices] * len(stack))
        if box := bounding_box((stack != last).any(axis=0)):
            indices[:, *box] = _following(ditherer, stack, box, last_indices[box], penalty)
        yield from indices[1:]
        last, last_indices = stack[-1], indices[-1]


def _following(ditherer: Ditherer, stack: Pixels, box: Box, first: Bytes, penalty: float) -> Bytes:
    """The indices within a box for a stack of frames, given those of the first frame."""
    if ditherer.method == "ordered":  # A fixed pattern cannot flicker.
        return np.array([ditherer.dither(frame)[box] for frame in stack])
    pixels = stack[:, *box].copy()
    indices = np.array([first] * len(pixels))
    free, unchanged = np.zeros((2, *pixels.shape), bool)
    unchanged[1:] = pixels[1:] == pixels[:-1]
    for n in range(1, len(pixels)):
        pixels[n], indices[n], free[n] = ditherer.start(pixels[n], penalized=penalty > 0)
    unchanged &= free  # A fill takes its own entry, or what it replaced would linger as a ghost.
    strength = ditherer.strength * (PENALIZED_STRENGTH if penalty and not ditherer.coarse else 1)
    ditherer.diffusion.run(pixels, indices, free, strength, penalty, unchanged)
    return indices
