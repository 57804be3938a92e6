"""Temporal denoising: holding still the pixels of an animation that change only by noise."""

import numpy as np

from imgquant.model import Array, Mask, Pixels
from imgquant.pixels.rgba import OPAQUE, unpack

WINDOW = 5  # The mean of a square of this side averages noise away, and leaves true changes.
MEAN_SHARE = 0.25  # That mean may change by only this share of the tolerance.


def hold_still(frame: Pixels, before: Pixels, tolerance: float, fills: Mask | None) -> Pixels:
    """A frame whose pixels keep their colors from `before`, unless off by over `tolerance` levels.

    A pixel also follows a much smaller change that its neighbors share, such as a fade. Flat
    `fills` have no noise, and are never held: what they replaced would linger as a ghost.
    """
    gaps = np.subtract(unpack(frame), unpack(before), dtype=np.int16)
    too_far = np.abs(gaps) > int(tolerance)
    too_far |= np.abs(_window_sums(gaps)) > int(MEAN_SHARE * tolerance * WINDOW**2)
    same_alpha = (frame & OPAQUE) == (before & OPAQUE)
    # The four flags of a pixel's channels are read as one number.
    is_noise = (too_far.view(np.uint32)[..., 0] == 0) & same_alpha
    return np.where(is_noise if fills is None else is_noise & ~fills, before, frame)


def _window_sums(values: Array) -> Array:
    """The sum of the square around each of `values` (height, width, channels)."""
    down = values.copy()
    for shift in range(1, WINDOW // 2 + 1):
        down[shift:] += values[:-shift]
        down[:-shift] += values[shift:]
    sums = down.copy()
    for shift in range(1, WINDOW // 2 + 1):
        sums[:, shift:] += down[:, :-shift]
        sums[:, :-shift] += down[:, shift:]
    return sums
