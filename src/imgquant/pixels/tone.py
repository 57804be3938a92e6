"""Showing deep data (16-bit, signed, float) in 8 bits: which values become black and white."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from imgquant.model import Array, Picture, Samples
from imgquant.pixels.arrays import strips
from imgquant.pixels.rgba import PIXEL, TRANSPARENT, unpack

OVERSHOOT = 0.01  # of the range: rounding and resampling leave this much, and it is clipped
NEARLY_BLACK = 1 / 4  # as 14-bit data is in 16 bits
OUTLIER_SHARE = 0.001  # at each end: hot and dead pixels are fewer than this
FLOAT_NOISE = 1e-6  # a mean squared error below this is the arithmetic's, and no lost level


class Span(NamedTuple):
    """The values that some images hold, without their outliers."""

    least: float
    most: float
    white: float  # by the custom for their type of number; 0 if there is none

    @property
    def stretched(self) -> bool:
        """Whether the values make no picture between zero and the customary white."""
        outside = max(-self.least, self.most - self.white) > OVERSHOOT * self.white
        dim = self.white != 255 and self.least < self.most < NEARLY_BLACK * self.white
        return outside or dim


# One span for each type of number in a set of images, since each type has its own units.
Spans = dict[str, Span]


def spans_of(samples: Samples) -> Spans:
    """What one frame adds to its set. Nothing, if its file says what white is."""
    if samples.declared:
        return {}
    valid = samples.valid
    values = (samples.bands if valid is None else samples.bands[valid]).ravel()
    if not len(values):
        return {}
    return {values.dtype.name: Span(*_without_outliers(values), samples.white)}


def pool_spans(parts: Iterable[Spans]) -> Spans:
    """The spans that hold all of these."""
    pooled: Spans = {}
    for part in parts:
        for unit, span in part.items():
            least, most, white = zip(span, pooled.get(unit, span), strict=True)
            pooled[unit] = Span(min(least), max(most), max(white))
    return pooled


def to_picture(samples: Samples, spans: Spans) -> Picture:
    """The image with 8 bits a channel, by the spans of the set that it belongs to."""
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
            levels, errors = _rounded(levels, black, white)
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
def _rounded(values: Array, black: float, white: float) -> tuple[Array, Array]:
    """Values as 8-bit levels, and each one's share of its pixel's squared error.

    A clipped value counts as one level off, so that a hot pixel does not decide the PSNR.
    """
    # Halves cannot overflow when subtracted.
    shares = (values.astype(np.float64) / 2 - black / 2) / ((white / 2 - black / 2) or 1)
    exact = np.nan_to_num(shares, posinf=0, neginf=0).clip(-1 / 255, 256 / 255) * 255
    levels = np.rint(exact).clip(0, 255)
    if values.dtype.kind != "f" and white - black <= 255:  # every value keeps a level of its own
        exact = np.rint(exact)
    return levels.astype(np.uint8), np.square(exact - levels) * (3 / values.shape[2])


def _without_outliers(values: Array) -> tuple[float, float]:
    """The least and the greatest value, passing over a few that lie far from all others."""
    few = int(OUTLIER_SHARE * len(values) + 0.9)
    ordered = np.partition(values, (few, len(values) - 1 - few))
    lows = np.sort(ordered[: few + 1]).astype(np.float64)
    highs = np.sort(ordered[-few - 1 :]).astype(np.float64)
    if lows[-1] >= highs[0]:  # on a flat ground, the few are the picture
        return float(lows[0]), float(highs[-1])
    return -_before_gap(-lows[::-1], -highs[0]), _before_gap(highs, lows[-1])


def _before_gap(rising: Array, start: float) -> float:
    """The last of some rising values before a gap that is wider than the way from `start`."""
    halves = rising / 2
    wide = np.diff(halves) > halves[:-1] - start / 2
    return float(rising[wide.argmax() if wide.any() else -1])
