"""Temporal denoising: holding still the pixels of an animation that change only by noise."""

import numpy as np

from imgquant.model import Mask, Pixels
from imgquant.pixels.blur import blur
from imgquant.pixels.rgba import unpack

BLUR_SIGMA = 1.5  # This blur averages noise away, and leaves true changes.
BLUR_RADIUS = 3
BLURRED_SHARE = 0.25  # After it, a change may be only this share of the tolerance.


def hold_still(frame: Pixels, before: Pixels, tolerance: float, fills: Mask | None) -> Pixels:
    """A frame whose pixels keep their colors from `before`, unless off by over `tolerance` levels.

    A pixel also follows a much smaller change that its neighbors share, such as a fade. Flat
    `fills` have no noise, and are never held: what they replaced would linger as a ghost.
    """
    gaps = np.moveaxis(unpack(frame), 2, 0).astype(np.int16, order="C")
    gaps -= np.moveaxis(unpack(before), 2, 0)
    blurred = blur(gaps[:3].astype(np.float32), BLUR_SIGMA, BLUR_RADIUS)
    is_noise = (np.abs(gaps[:3]).max(axis=0) <= int(tolerance)) & (gaps[3] == 0)
    is_noise &= np.abs(blurred, out=blurred).max(axis=0) <= BLURRED_SHARE * tolerance
    return np.where(is_noise if fills is None else is_noise & ~fills, before, frame)
