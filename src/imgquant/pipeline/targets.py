"""The search behind `--min-psnr` and `--max-bytes`.

There are two dials: the number of colors, and the price at which error is traded for bytes.
A few numbers of colors are compared, on a sample if the image is large, each at the price that
meets the target. The winner's price is then settled on the whole image, so that the promise is
checked on the very pixels and bytes that are written.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from imgquant.errors import UnmetTargetError
from imgquant.formats.export import Encoder
from imgquant.imaging.fitting import Palette, fewest_colors
from imgquant.imaging.histogram import histogram
from imgquant.imaging.metrics import histogram_mse, psnr
from imgquant.imaging.spaces import space_for
from imgquant.imaging.tradeoff import trade
from imgquant.model import Pixels
from imgquant.pipeline.quantizing import Quantizer
from imgquant.pipeline.results import Quantized

TILE = (64, 128)
TILES = (8, 6)
USUAL_RATE = 6.0  # a rate is a price in units of the plain result's error
RATES = (0.01, 3000.0)
MAX_TRIALS = 12
PSNR_SPARE = (1.35, 1.8)  # how many times the colors that the target needs are worth trying
BYTES_SPARE = (1.6, 2.6)
BIT_DEPTH_STEPS = (2, 4, 16)  # one more color than these widens every index of a PNG


def meet_targets(whole: Quantizer) -> Quantized:
    """The best result within `max_bytes` or, without that, the smallest at `min_psnr`."""
    options, search = whole.options, _Search(whole)
    if options.max_bytes is None:
        return search.smallest(options.min_psnr or 0)
    result = search.best(options.max_bytes)
    if options.min_psnr is None or (result.psnr or math.inf) >= options.min_psnr:
        return result
    smallest = search.smallest(options.min_psnr)
    if (size := search.size(smallest)) <= options.max_bytes:
        return smallest
    raise UnmetTargetError(
        f"{options.min_psnr:g} dB takes {size:,} bytes, "
        f"and {options.max_bytes:,} bytes reach only {result.psnr:.2f} dB"
    )


class _Trial(NamedTuple):
    k: int
    rate: float
    value: float  # of the measure that the target is on
    result: Quantized


class _Search:
    def __init__(self, whole: Quantizer) -> None:
        self.whole, self.sample, self.options = whole, _sample(whole), whole.options
        self.most = self.options.colors
        self.fewest = self.most
        if self.options.palette is None:
            self.fewest = min(self.most, fewest_colors(whole.colors, self.options))
            self.most = max(
                self.fewest, min(self.most, len(whole.colors.values) + len(self.options.keep))
            )
        self.trading = self.options.dither == "none"
        self.fit = cache(whole.fit)

    def smallest(self, min_psnr: float) -> Quantized:
        target = 255**2 * 10 ** (-min_psnr / 10) * (1 - 1e-9)

        @cache
        def error(k: int, on_sample: bool = False) -> float:
            if self.trading:
                return self.plain_mse(k)
            return self.make(self.sample if on_sample else self.whole, k, 0).mse

        guess = _first(
            lambda k: error(k, self.sample is not self.whole) <= target, self.fewest, self.most
        )
        needed = _first(lambda k: error(k, False) <= target, self.fewest, self.most, guess)
        if needed > self.most:
            reached = math.floor(100 * (psnr(error(self.most, False)) or 0)) / 100
            colors = len(self.fit(self.most).entries)
            raise UnmetTargetError(f"{colors} colors reach only {reached:.2f} dB, not {min_psnr:g}")
        if not self.trading:
            return self.make(self.whole, needed, 0)

        def tune(on: Quantizer, k: int, rate: float, slack: float) -> _Trial:
            # A sample is easier or harder than the whole by about as much at any price.
            plain = self.make(on, k, 0)
            goal = target * plain.mse / error(k, False) if error(k, False) else target
            return self.tune(on, _Trial(k, 0, plain.mse, plain), lambda r: r.mse, goal, rate, slack)

        trials = (
            tune(self.sample, k, USUAL_RATE * k / needed, 0.03)
            for k in self.candidates(needed, PSNR_SPARE)
            if error(k, False) <= target
        )
        winner = min(trials, key=lambda trial: sum(self.sizes(trial.result, self.options.formats)))
        return tune(self.whole, winner.k, winner.rate or USUAL_RATE, 0.008).result

    def best(self, budget: int) -> Quantized:
        share = self.sample.picture.pixels.size / self.whole.picture.pixels.size
        header = len(self.whole.picture.appearance.profile or b"") // 2
        scaled = budget if share == 1 else header + (budget - header) * share

        @cache
        def size(k: int, on_sample: bool) -> int:
            return self.size(self.make(self.sample if on_sample else self.whole, k, 0))

        def tune(on_sample: bool, k: int, rate: float, slack: float) -> _Trial:
            on, goal = (self.sample, scaled) if on_sample else (self.whole, budget)
            plain = _Trial(k, 0, size(k, on_sample), self.make(on, k, 0))
            if plain.value <= goal or not self.trading:
                return plain
            return self.tune(on, plain, self.size, goal, rate, slack)

        over = _first(lambda k: size(k, share < 1) > scaled, self.fewest, self.most)
        k, rate = min(over, self.most), USUAL_RATE
        if not self.trading:
            over = _first(lambda k: size(k, False) > budget, self.fewest, self.most, over)
            k = max(self.fewest, over - 1)
        elif len(candidates := self.candidates(k, BYTES_SPARE)) > 1:
            trials = (
                tune(share < 1, each, USUAL_RATE * each / over / 2, 0.03) for each in candidates
            )
            k, rate, *_ = min(trials, key=lambda trial: (trial.value > scaled, trial.result.mse))

        trial = tune(False, k, rate or USUAL_RATE, 0.025)
        while self.trading and trial.rate == 0 and trial.value <= budget and trial.k < self.most:
            bolder = tune(False, min(self.most, trial.k * 3 // 2 + 1), USUAL_RATE, 0.025)
            if bolder.value > budget or bolder.result.mse >= trial.result.mse:
                break
            trial = bolder
        while trial.value > budget and trial.k > self.fewest:
            trial = tune(False, max(self.fewest, trial.k * 2 // 3), USUAL_RATE, 0.025)
        if trial.value > budget:
            raise UnmetTargetError(
                f"its smallest output takes {trial.value:,} bytes, not {budget:,}"
            )
        return trial.result

    def candidates(self, least: int, spares: tuple[float, ...]) -> list[int]:
        ks = {least, *(min(self.most, math.ceil(least * spare)) for spare in spares)}
        return sorted(ks | {step for step in BIT_DEPTH_STEPS if least < step < max(ks)})

    def tune(
        self, on: Quantizer, plain: _Trial, measure: Callable[[Quantized], float],
        goal: float, rate: float, slack: float,
    ) -> _Trial:  # fmt: skip
        """The trial whose measure is highest within the goal or, if none is within, lowest."""
        aim = goal * (1 - slack / 2)
        rising = plain.value <= goal  # the price raises error and lowers size
        best, (low, high), last = plain, RATES, None
        for _ in range(MAX_TRIALS):
            if goal * (1 - slack) <= best.value <= goal or high < low * 1.001 or aim == plain.value:
                break
            result = self.make(on, plain.k, rate)
            trial = _Trial(plain.k, rate, measure(result), result)
            best = min(best, trial, key=lambda t: (t.value > goal, abs(t.value - goal)))
            # The way gone from the plain result to the aim is close to a power of the rate.
            gone = math.log(max(1e-3, (trial.value - plain.value) / (aim - plain.value)))
            low, high = (rate, high) if gone < 0 else (low, rate)
            power = (gone - last[1]) / math.log(rate / last[0]) if last else 1.1 if rising else 0.5
            last = rate, gone
            rate *= math.exp(np.clip(-gone / max(power, 0.05), -2.5, 2.5))
            if not low < rate < high:
                rate = math.sqrt(low * high)
        return best

    def make(self, on: Quantizer, k: int, rate: float) -> Quantized:
        palette: Palette = self.fit(k)
        if on is not self.whole:
            places = self.whole.colors.values.searchsorted(on.colors.values)
            palette = palette._replace(labels=palette.labels[places])
        if not rate:
            return on.render(palette)
        options, colors = self.options, on.colors.values
        space = space_for(options.space, colors, palette.entries, bits=options.bits)
        price = rate * max(self.plain_mse(k), 0.1)
        traded = trade(on.picture.pixels, colors, palette, space, price)
        return on.result(traded, traded.labels)

    def plain_mse(self, k: int) -> float:
        palette = self.fit(k)
        return histogram_mse(self.whole.colors, palette.entries, palette.labels)

    def size(self, result: Quantized) -> int:
        """The bytes of the largest output. An .iqz is never larger than its PNG."""
        formats = self.options.formats
        return max(self.sizes(result, [f for f in formats if f != "iqz" or "png" not in formats]))

    def sizes(self, result: Quantized, formats: Sequence[str]) -> list[int]:
        files = Encoder(result)
        return [len(files[kind]) for kind in formats]


def _first(holds: Callable[[int], bool], low: int, high: int, guess: int | None = None) -> int:
    """The least number from `low` to `high` for which something holds, or `high` + 1."""
    below, above, stride = low - 1, high + 1, 1
    while above - below > 1:
        probe = round(math.sqrt(max(below, 1) * above)) if guess is None else guess
        probe = min(max(probe, below + 1), above - 1)
        below, above = (below, probe) if holds(probe) else (probe, above)
        if guess is not None:  # gallop away from it until both sides are known
            guess = probe + (stride if probe == below else -stride)
            guess, stride = guess if below < guess < above else None, stride * 2
    return above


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
    mosaic: Pixels = np.block([tiles[row :: TILES[0]] for row in range(TILES[0])])
    return Quantizer(whole.picture._replace(pixels=mosaic), histogram(mosaic), whole.options)
