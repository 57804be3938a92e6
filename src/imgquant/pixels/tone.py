"""Tone mapping of 16-bit, signed and float data to 8 bits: which values become black and white."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from imgquant.model import Array, Picture, Samples
from imgquant.pixels.arrays import strips
from imgquant.pixels.rgba import PIXEL, TRANSPARENT, unpack

# Rounding and resampling can push values outside the nominal range by this share of it. So little
# is clipped, and does not cause a contrast stretch.
MAX_OVERSHOOT = 0.01
# Data that stays below this share of white, as 14-bit data does in 16 bits, is stretched.
DIM_SHARE = 1 / 4
OUTLIER_SHARE = 0.001  # Hot or dead pixels make up less than this share at each end.
FLOAT_NOISE = 1e-6  # A mean squared error below this is floating-point noise, and counts as 0.


class Span(NamedTuple):
    """The range of the values in some images, without their outliers."""

    least: float
    most: float
    white: float  # the conventional white of their dtype; 0 if there is none

    @property
    def stretched(self) -> bool:
        """Whether the values need a contrast stretch: they exceed [0, white], or are too dim."""
        outside = max(-self.least, self.most - self.white) > MAX_OVERSHOOT * self.white
        dim = self.white != 255 and self.least < self.most < DIM_SHARE * self.white
        return outside or dim


# A set of images has one span for each dtype name, since each dtype has its own units.
Spans = dict[str, Span]


def spans_of(samples: Samples) -> Spans:
    """One frame's span under its dtype's name, or no span if its file declares what white is."""
    if samples.declared:
        return {}
    valid = samples.valid
    values = (samples.bands if valid is None else samples.bands[valid]).ravel()
    if not len(values):
        return {}
    return {values.dtype.name: Span(*_without_outliers(values), samples.white)}


def pool_spans(parts: Iterable[Spans]) -> Spans:
    """Merge spans into one for each dtype that covers them all."""
    pooled: Spans = {}
    for part in parts:
        for unit, span in part.items():
            least, most, white = zip(span, pooled.get(unit, span), strict=True)
            pooled[unit] = Span(min(least), max(most), max(white))
    return pooled


def to_picture(samples: Samples, spans: Spans) -> Picture:
    """Map samples to packed 8-bit pixels (height, width), by the spans of their set of images."""
    bands, valid = samples.bands, samples.valid
    black, white = 0.0, samples.white
    notes: tuple[str, ...] = ()
    if not samples.declared and (span := spans.get(bands.dtype.name)):
        white = span.white
        if span.stretched:
            black, white = span.least, span.most
            notes = (f"the values {black:g} to {white:g} were stretched to 0 to 255",)

    pixels = np.empty(bands.shape[:2], PIXEL)
    loss = samples.rounding_error
    for rows in strips(pixels.shape):
        levels = bands[rows]
        if (black, white) != (0, 255) or levels.dtype != np.uint8:
            levels, errors = _to_levels(levels, black, white)
            loss += float((errors if valid is None else errors[valid[rows]]).sum())
        channels = unpack(pixels[rows])
        for channel in range(3):
            plane = levels[..., channel % levels.shape[2]]
            channels[..., channel] = ~plane if samples.inverted else plane
        channels[..., 3] = 255 if samples.alpha is None else samples.alpha[rows]
    hidden: frozenset[int] = frozenset()
    if valid is not None:
        hidden = frozenset(int(end(pixels[~valid] << 8)) >> 8 for end in (np.min, np.max))
        pixels[~valid] = TRANSPARENT
    loss = loss if loss > FLOAT_NOISE * pixels.size else 0.0
    return Picture(pixels, notes=notes, rounding_error=loss, hidden_colors=hidden)


@np.errstate(over="ignore")
def _to_levels(values: Array, black: float, white: float) -> tuple[Array, Array]:
    """Values (height, width, bands) as uint8 levels, and their float64 squared errors.

    The error of a single gray band counts for three channels. A clipped value counts as one level
    off, so that a hot pixel does not decide the PSNR.
    """
    # The values are halved first, so that their differences cannot overflow.
    shares = (values.astype(np.float64) / 2 - black / 2) / ((white / 2 - black / 2) or 1)
    exact = np.nan_to_num(shares, posinf=0, neginf=0).clip(-1 / 255, 256 / 255) * 255
    levels = np.rint(exact).clip(0, 255)
    if values.dtype.kind != "f" and white - black <= 255:  # No two values share a level.
        exact = np.rint(exact)
    return levels.astype(np.uint8), np.square(exact - levels) * (3 / values.shape[2])


def _without_outliers(values: Array) -> tuple[float, float]:
    """The least and the greatest value, ignoring a few that lie far from all others."""
    max_outliers = int(OUTLIER_SHARE * len(values) + 0.9)
    ordered = np.partition(values, (max_outliers, len(values) - 1 - max_outliers))
    lows = np.sort(ordered[: max_outliers + 1]).astype(np.float64)
    highs = np.sort(ordered[-max_outliers - 1 :]).astype(np.float64)
    if lows[-1] >= highs[0]:  # On a flat background, the outliers are the picture.
        return float(lows[0]), float(highs[-1])
    return -_before_gap(-lows[::-1], -highs[0]), _before_gap(highs, lows[-1])


def _before_gap(rising: Array, start: float) -> float:
    """The last of the ascending values before a gap wider than its own distance from `start`."""
    halves = rising / 2
    wide = np.diff(halves) > halves[:-1] - start / 2
    return float(rising[wide.argmax() if wide.any() else -1])
