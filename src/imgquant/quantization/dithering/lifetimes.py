"""For how many frames each pixel of an animation stays in view.

A pixel is paid for once, and its error shows until it changes again. So one that lasts deserves
more bytes: a still background, or what a moving object uncovers. Video encoders do the same, as
in the macroblock tree of x264.
"""

import numpy as np

from imgquant.model import Bytes, Mask

UNCHANGED = 0  # This is the lifetime of a pixel that repeats the frame before.
LONGEST_LIFETIME = 10  # Counting further would starve the parts that move, where people look.
# By lifetime, the factor on a pixel's squared error. The power is below 1 for the same reason.
ERROR_WEIGHTS = np.arange(LONGEST_LIFETIME + 1, dtype=np.float32).clip(1) ** np.float32(0.6)


def lifetimes_of(unchanged: Mask) -> Bytes:
    """The lifetime of each pixel (frames, height, width), as far as these frames tell."""
    lifetimes = np.ones(unchanged.shape, np.uint8)
    for n in reversed(range(len(unchanged) - 1)):
        lifetimes[n] += unchanged[n + 1] * np.minimum(lifetimes[n + 1], LONGEST_LIFETIME - 1)
    lifetimes *= ~unchanged
    return lifetimes
