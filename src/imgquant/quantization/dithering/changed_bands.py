"""Error diffusion of only those bands of rows that change, for a clip that is mostly still.

In a screen recording, a few things change here and there, so the box around them is nearly the
whole frame. But most bands of most frames just repeat the frame before. We leave those out, and
line the others up as one long clip: all frames of the first band, then those of the second, and so
on. Each band begins with the stack's first frame, which is fixed, so that none affects the next.
"""

import numpy as np

from imgquant.model import Mask
from imgquant.quantization.dithering.diffusion import ErrorDiffusion
from imgquant.quantization.dithering.lifetimes import UNCHANGED
from imgquant.quantization.dithering.stacks import Stack

BAND_ROWS = 16  # This is about a line of text. Taller bands would change more often.
# No error passes from one band to the next. With entries farther apart than this, the seams would
# show as lines in a gradient.
MOST_SPACING = 10
MOST_CHANGED_SHARE = 0.7  # If more of the bands change, leaving out the rest saves no time.


def diffuse_changes(
    diffusion: ErrorDiffusion, stack: Stack, strength: float, penalty: float
) -> None:
    """Choose the free indices of a stack, in place."""
    seams_would_show = diffusion.spacing > MOST_SPACING
    if seams_would_show or (changed := _changed_bands(stack)).mean() > MOST_CHANGED_SHARE:
        diffusion.run(stack.pixels, stack.indices, stack.free, strength, penalty, stack.lifetimes)
        return
    count, height, width = stack.pixels.shape
    bands, frames = changed.nonzero()
    # If the last band is short, its last row fills it up.
    rows = np.minimum(BAND_ROWS * bands[:, None] + np.arange(BAND_ROWS), height - 1)
    line = frames[:, None], rows
    pixels, indices, free = stack.pixels[line], stack.indices[line], stack.free[line]
    diffusion.run(pixels, indices, free, strength, penalty, stack.lifetimes[line])
    # A band that was left out repeats its latest change, which is found by its place in the line.
    latest_change = changed.cumsum().reshape(changed.shape) - 1
    stack.indices[:] = indices[latest_change.T].reshape(count, -1, width)[:, :height]


def _changed_bands(stack: Stack) -> Mask:
    """For each band and each frame, whether any index may differ from the frame before."""
    free, indices = stack.free, stack.indices
    changes = free & (stack.lifetimes != UNCHANGED)
    # A fixed pixel is sure to stay only if it was fixed to the same index in the frame before.
    changes[1:] |= ~free[1:] & (free[:-1] | (indices[1:] != indices[:-1]))
    changes[0] = True
    first_rows = np.arange(0, free.shape[1], BAND_ROWS)
    return np.asarray(np.logical_or.reduceat(changes.any(axis=2), first_rows, axis=1).T)
