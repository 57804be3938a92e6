"""Temporal denoising: holding still the pixels of an animation that change only by noise."""

from collections.abc import Iterable, Iterator

import numpy as np

from imgquant.model import Pixels
from imgquant.pixels.blur import blur
from imgquant.pixels.rgba import unpack
from imgquant.quantization.edges import edge_mask

SIGMA, RADIUS = 1.5, 3  # of the blur that averages noise away, and leaves true changes
LOCAL_SHARE = 0.25  # of the tolerance, which is what a change may be after that blur


def hold_still(frames: Iterable[Pixels], tolerance: float) -> Iterator[Pixels]:
    """Frames in which a pixel keeps its color until that is off by over `tolerance` levels.

    It also follows a much smaller change that its neighbors share, such as a fade. A flat fill
    has no noise, and is never held: what it replaced would linger in it as a ghost.
    """
    shown = None
    for frame in frames:
        if shown is not None and tolerance >= 1:
            gaps = np.moveaxis(unpack(frame), 2, 0).astype(np.float32, order="C")
            gaps -= np.moveaxis(unpack(shown), 2, 0)
            local = np.abs(blur(gaps[:3], SIGMA, RADIUS)).max(axis=0)
            still = (np.abs(gaps[:3]).max(axis=0) <= tolerance) & (gaps[3] == 0)
            if (fills := edge_mask(frame)) is not None:
                still &= ~fills
            frame = np.where(still & (local <= LOCAL_SHARE * tolerance), shown, frame)
        yield (shown := frame)
