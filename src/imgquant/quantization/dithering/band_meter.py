"""Telling rate control what `LzwDiffusion` spends, while its frames are still under way.

All bands of many frames are dithered side by side, so no frame is done before the rest. Instead,
each frame's plan is spread over its rows, and the reports go by the rows that are done.
"""

import numpy as np

from imgquant.formats.deltas import box_of
from imgquant.formats.lzw import band_rows, whole_bands
from imgquant.model import Ints, Mask
from imgquant.quantization.dithering.rate_control import RateControl

BASE_WEIGHT = 0.15  # Every pixel weighs this much in its row's bytes, and a changed one 1 more.
DEPTH_EXPONENT = 0.11  # Down a band the dictionary grows, so rows take fewer bytes by this power.


class BandMeter:
    """Reports on one stack of frames."""

    def __init__(self, control: RateControl, changed: Mask) -> None:
        """The frames are all but the first of `changed` (frames, height, width)."""
        self.control, self._width = control, changed.shape[2]
        row_plan = np.zeros(changed.shape[:2])
        for n, planned in enumerate(control.begin_frames(len(changed) - 1), 1):
            rows, _ = whole_bands(box_of(changed[n]), self._width)  # The file holds only these.
            weights = np.count_nonzero(changed[n, rows], axis=1) + BASE_WEIGHT * self._width
            depth_in_band = np.arange(len(weights)) % band_rows(self._width) + 0.5
            weights *= depth_in_band**-DEPTH_EXPONENT
            row_plan[n, rows] = planned * weights / weights.sum()
        self._pixel_plan = row_plan.ravel() / self._width  # This is for one pixel of each row.

    def record(self, places: Ints, inside: Mask, bits: Ints) -> None:
        """Report the `bits` (lanes,) that the pixels at `places` (steps, lanes) took."""
        planned = self._pixel_plan.take(places // self._width, mode="clip") * inside
        self.control.report(float(bits @ (planned > 0).mean(axis=0)) / 8, float(planned.sum()))
