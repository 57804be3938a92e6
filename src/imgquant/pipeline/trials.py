"""Trying one image at many numbers of colors and prices, on a sample if it is large."""

import math
from collections.abc import Callable
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from imgquant.imaging.accents import hue_changes, is_graphic, vivid_fills
from imgquant.imaging.metrics import histogram_mse, samples
from imgquant.imaging.palette import Palette, fewest_colors
from imgquant.imaging.spaces import space_for
from imgquant.imaging.tradeoff import trade
from imgquant.model import Mask
from imgquant.pipeline.quantizing import Quantizer
from imgquant.pipeline.results import Quantized
from imgquant.settings import USUAL_COLORS

TILE = (64, 128)
TILES = (8, 6)
# A rate is a price in units of the plain result's error; 0 is no trade.
LEAST_RATE = 0.01
SMEARING_RATE = 30.0  # beyond both this and
SMEARING_PRICE = 1000.0  # this, fewer colors look better than smeared ones
LAST_RESORT_RATE = 3000.0
MAX_TRIALS = 12
COSTLY_TRIALS = 3  # on a large image, once one has kept the promise
ROUGH_TRIALS = 4  # on a sample, or to compare
SMALL_SHARE = 0.01


class Trial(NamedTuple):
    k: int
    rate: float
    value: float  # of the measure that the target is on
    result: Quantized


class Trials:
    """Makes results and takes one measure of each: its error, or its size."""

    def __init__(self, whole: Quantizer, measure: Callable[[Quantized], float]) -> None:
        options = whole.settings.fitting
        self.whole, self.sample, self._measure = whole, _sample(whole), measure
        self.trading = whole.settings.dithering.method == "none"
        self.fewest = self.most = options.k
        if options.given is None:
            self.fewest = min(self.most, fewest_colors(whole.colors, options))
            enough = len(whole.colors.values) + len(options.keep)
            self.most = max(self.fewest, min(self.most, enough))
        self._vivid = vivid_fills(whole.colors) & is_graphic(whole.colors)
        self._fit = cache(self._guarded_fit)
        self.mse = cache(self._mse)
        self._of_sample = cache(lambda k, rate: self._make(self.sample, k, rate))
        self._of_whole = lru_cache(2)(lambda k, rate: self._make(whole, k, rate))

    def run(self, k: int, rate: float = 0, *, whole: bool) -> Trial:
        """One result, of the whole image or of the sample."""
        apart = whole and self.sample is not self.whole
        return (self._of_whole if apart else self._of_sample)(k, rate)

    def settle(self, k: int, rate: float, goal: float, slack: float) -> Trial:
        """`tune` on the whole image, from the rate that the sample suggests."""
        if self.sample is not self.whole and (plain := self.run(k, whole=True).value):
            # A sample is easier or harder than the whole by about as much at any rate.
            alike = goal * self.run(k, whole=False).value / plain
            rate = self.tune(k, rate, alike, slack, whole=False).rate or rate
        return self.tune(k, rate, goal, slack, whole=True)

    def tune(self, k: int, rate: float, goal: float, slack: float, *, whole: bool) -> Trial:
        """Search from `rate` for a value that is within the goal by no more than `slack`.

        Failing that, returns the closest within it or, if none is, the closest beyond.
        """
        best = plain = self.run(k, whole=whole)
        aim = goal * (1 - slack / 2)
        if plain.result.colors == 1 or aim == plain.value:
            return plain
        top = max(SMEARING_RATE, SMEARING_PRICE / max(self.mse(k), 0.1))
        top = max(top, LAST_RESORT_RATE) if k <= self.fewest + 1 else top
        low, high, last = 0.0, math.inf, None
        costly = whole and self.sample is not self.whole and plain.value <= goal
        for done in range(MAX_TRIALS if whole else ROUGH_TRIALS):
            if costly and done >= COSTLY_TRIALS and best is not plain:
                break
            rate = min(top, max(LEAST_RATE, rate))
            if goal * (1 - slack) <= best.value <= goal or not low * 1.003 < rate < high / 1.003:
                break
            trial = self.run(k, rate, whole=whole)
            best = min(best, trial, key=lambda each: (each.value > goal, abs(each.value - goal)))
            # The way gone from the plain result to the aim is close to a power of the rate.
            gone = math.log(max(1e-3, (trial.value - plain.value) / (aim - plain.value)))
            low, high = (rate, high) if gone < 0 else (low, rate)
            power = 1.2 if aim > plain.value else 0.45  # as errors rise, and as sizes fall
            if last:
                power = max(0.05, (gone - last[1]) / math.log(rate / last[0]))
            last = rate, gone
            rate *= math.exp(min(2, max(-2, -gone / power)))
            if low and high < math.inf and not low * 1.01 < rate < high / 1.01:
                rate = math.sqrt(low * high)
        return best

    def keeps_accents(self, k: int) -> bool:
        """Whether k colors keep every hue of a graphic that a plain run would keep."""
        usual = min(self.most, USUAL_COLORS)
        return (
            k >= usual
            or not self._vivid.any()
            or not (self._off_hue(k) & ~self._off_hue(usual)).any()
        )

    def _off_hue(self, k: int) -> Mask:
        palette = self._fit(k)
        return hue_changes(
            self.whole.colors.values[self._vivid], palette.entries[palette.labels[self._vivid]]
        )

    def _guarded_fit(self, k: int) -> Palette:
        """The plain fit, with a graphic's small, vivid fills kept out of the trade."""
        palette, (colors, counts) = self.whole.fit(k), self.whole.colors
        small = self._vivid & (counts < SMALL_SHARE * counts.sum())
        held = np.append(palette.held, palette.entries[palette.labels[small]])
        return palette._replace(held=held, guarded=np.append(palette.guarded, colors[small]))

    def _mse(self, k: int) -> float:
        """The error of the nearest entries, which the histogram alone tells."""
        palette = self._fit(k)
        return histogram_mse(
            self.whole.colors, palette.entries, palette.labels
        ) + self.whole.census.loss / samples(self.whole.colors)

    def _make(self, on: Quantizer, k: int, rate: float) -> Trial:
        palette, colors = self._fit(k), on.colors.values
        if on is not self.whole:
            palette = palette._replace(
                labels=palette.labels[self.whole.colors.values.searchsorted(colors)]
            )
        if rate:
            space = space_for(
                on.settings.fitting.space, colors, palette.entries, bits=on.settings.fitting.bits
            )
            traded = trade(on.picture.pixels, colors, palette, space, self.mse(k), rate)
            result = on.result(traded, traded.labels)
        else:
            result = on.render(palette)
        return Trial(k, rate, self._measure(result), result)


def _sample(whole: Quantizer) -> Quantizer:
    """A mosaic of tiles from all over a large picture."""
    pixels = whole.picture.pixels
    if pixels.size < 2 * math.prod(TILE + TILES) or min(pixels.shape) < max(TILE):
        return whole
    count = math.prod(TILES)
    # Evenly down, and by the golden ratio across, so that no row or column is met twice.
    tops = np.linspace(0, len(pixels) - TILE[0], count).astype(int)
    lefts = (np.arange(count) * 0.618034 % 1 * (pixels.shape[1] - TILE[1])).astype(int)
    tiles = [pixels[y : y + TILE[0], x : x + TILE[1]] for y, x in zip(tops, lefts, strict=True)]
    mosaic = np.block([tiles[row :: TILES[0]] for row in range(TILES[0])])
    return Quantizer([whole.picture._replace(pixels=mosaic)], whole.settings)
