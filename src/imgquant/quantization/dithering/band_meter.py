"""Telling rate control what `LzwDiffusion` spends, while its frames are still under way.

All bands of many frames are dithered side by side, so no frame is done before the rest. Instead,
each frame's plan is spread over its rows, and the reports go by the rows that are done.
"""

import numpy as np

from imgquant.formats.deltas import box_of
from imgquant.formats.lzw import band_rows, whole_bands
from imgquant.model import Ints, Mask
from imgquant.quantization.dithering.rate_control import RateControl

UNCHANGED_WORK = 0.15  # A pixel takes about this share of a changed one's bytes in any case.
AGE_EXPONENT = 0.11  # As a band's dictionary grows, its rows take fewer bytes by this power.


class BandMeter:
    """Reports on one stack of frames."""

    def __init__(self, control: RateControl, changed: Mask) -> None:
        """The frames are all but the first of `changed` (frames, height, width)."""
        self.control, self._width = control, changed.shape[2]
        rows = np.zeros(changed.shape[:2])
        for n, planned in enumerate(control.begin_frames(len(changed) - 1), 1):
            box, _ = whole_bands(box_of(changed[n]), self._width)  # The file holds only these.
            work = np.count_nonzero(changed[n, box], axis=1) + UNCHANGED_WORK * self._width
            age = np.arange(len(work)) % band_rows(self._width) + 0.5
            work *= age**-AGE_EXPONENT
            rows[n, box] = planned * work / work.sum()
        self._pixel_plan = rows.ravel() / self._width  # This is for one pixel of each row.

    def record(self, places: Ints, inside: Mask, bits: Ints) -> None:
        """Report the `bits` (lanes,) that the pixels at `places` (steps, lanes) took."""
        planned = self._pixel_plan.take(places // self._width, mode="clip") * inside
        self.control.report(float(bits @ (planned > 0).mean(axis=0)) / 8, float(planned.sum()))
