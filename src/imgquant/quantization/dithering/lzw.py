"""Error diffusion for the frames of a GIF, which follows the dictionary of its LZW compression.

LZW writes one code for the longest string of symbols that its dictionary holds. So a pixel is free
if it continues a known string. We build the dictionary as the compressor will, and give each pixel
a discount on the symbols that continue its string. Known strings are patterns as well as runs, so
this makes grain where a penalty on changing the index makes streaks.

A *symbol* is an entry's index or, last, the transparent index that repeats the frame before.

A dictionary has to be built pixel by pixel, so the file gets one for each band of rows (see
`formats/lzw.py`). Here a *lane* is one band of one frame, and moves on by a pixel in each NumPy
step. The error at the end of a row passes on to the start of the next, which does not show. Each
frame runs one step behind the frame before, whose indices it needs.
"""

import numpy as np

from imgquant.clustering.nearest import factors_of
from imgquant.formats.lzw import band_rows
from imgquant.model import Bytes, Floats, Ints, Mask, Pixels
from imgquant.pixels.rgba import OPAQUE
from imgquant.quantization.dithering.band_meter import BandMeter
from imgquant.quantization.dithering.diffusion import FROM_ABOVE, FROM_WEST, ErrorDiffusion
from imgquant.quantization.dithering.ditherer import Ditherer
from imgquant.quantization.dithering.lifetimes import ERROR_WEIGHTS, UNCHANGED
from imgquant.quantization.dithering.lzw_dictionaries import STRING_WORTH, Dictionaries

MAX_ENTRIES = 127  # Time grows with the entries, and more lie too close together for streaks.
MAX_CHOICES = 1 << 15  # With this many lanes times symbols, the dictionaries take up to 270 MB.
BLOCK_STEPS = 128  # Whatever does not depend on the last step is computed for this many at once.

REPEAT_WORTH = np.float32(0.5 * STRING_WORTH)  # Repeats do not flicker, and make long strings.
DECISIVE = np.float32(1e6)  # A term that is multiplied by this outweighs all others.


class LzwDiffusion:
    """Takes the place of an `ErrorDiffusion` for the frames of an animation."""

    def __init__(self, diffusion: ErrorDiffusion) -> None:
        self._space, self.repeat_symbol = diffusion.space, len(diffusion.entries)
        self._max_lanes = MAX_CHOICES // (self.repeat_symbol + 1)
        # All points here are homogeneous, [x, 1]. The repeat symbol's center is never used.
        self._centers = np.ones((4, self.repeat_symbol + 1), np.float32)
        self._centers[:3, :-1] = diffusion.centers

    @staticmethod
    def suits(ditherer: Ditherer) -> bool:
        """Whether it dithers to a fine, small palette that leaves GIF's transparent index free."""
        entries = ditherer.palette.entries
        is_opaque = entries.min() >= OPAQUE and not ditherer.diffusion.space.alpha
        is_fine_and_small = not ditherer.coarse and len(entries) <= MAX_ENTRIES
        return bool(ditherer.strength and is_opaque and is_fine_and_small)

    def frames_at_once(self, height: int, width: int) -> int:
        """How many frames of this size fit into the lanes side by side."""
        return max(1, self._max_lanes // -(-height // band_rows(width)))

    def run(
        self,
        pixels: Pixels,
        indices: Bytes,
        free: Mask,
        strength: float,
        penalty: float,
        lifetimes: Bytes,
        meter: BandMeter | None,
    ) -> None:
        """As `ErrorDiffusion.run`, with the `penalty` as the discount on a new string.

        The frames must have their full width, and begin with a band. A `meter` steers the penalty.
        """
        count, height, width = pixels.shape
        # Costs are scaled so that the worth of a string can be subtracted from them as it is.
        scale = np.float32(STRING_WORTH / penalty)
        factors = (scale * factors_of(self._centers[:3].T, np.float32)).T.copy()
        share = np.float32(strength * FROM_WEST)
        tops = np.arange(0, height, band_rows(width))
        for some in np.array_split(tops, -(-len(tops) * (count - 1) // self._max_lanes)):
            self._run_bands(some, pixels, indices, free, lifetimes, factors, share, meter)

    def _run_bands(
        self,
        tops: Ints,
        pixels: Pixels,
        indices: Bytes,
        free: Mask,
        lifetimes: Bytes,
        factors: Floats,
        share: np.float32,
        meter: BandMeter | None,
    ) -> None:
        """Dither the bands that begin at these rows, in all frames but the first."""
        count, height, width = pixels.shape
        # The lanes are in order of frame, and then of band.
        delays, lane_tops = np.arange(count - 1).repeat(len(tops)), np.tile(tops, count - 1)
        starts = ((delays + 1) * height + lane_tops) * width
        lengths = np.minimum(band_rows(width), height - lane_tops) * width
        lanes = _Lanes(self._centers, factors, len(tops), len(delays))
        # This ring holds the errors of the last row of steps, back to the northwest neighbor.
        errors = np.zeros((width + 1, 3, len(delays)), np.float32)
        block = max(1, min(BLOCK_STEPS, width - 1))
        for first in range(0, int((delays + lengths).max()), block):
            steps = np.arange(first, first + block)
            along = steps[:, None] - delays
            places, inside = starts + along, (along >= 0) & (along < lengths)
            is_free = free.take(places, mode="clip") & inside

            wanted = np.ones((block, 4, len(delays)), np.float32)
            planes = self._space.points(pixels.take(places, mode="clip").ravel()).T
            wanted[:, :3] = planes.reshape(3, *places.shape).swapaxes(0, 1)
            above = errors.take(np.arange(first, first + block + 2), axis=0, mode="wrap")
            for offset, weight in enumerate(FROM_ABOVE):
                wanted[:, :3] += weight * above[offset : offset + block]
            lives = lifetimes.take(places, mode="clip")
            steering = meter.control.factor if meter else 1
            weights = (ERROR_WEIGHTS / steering).take(lives, mode="wrap")
            # A fixed pixel wants its own entry, and with such a weight that this is sure to win.
            fixed = (inside & ~is_free).nonzero()
            wanted[fixed[0], :, fixed[1]] = self._centers.T[indices.take(places[fixed])]
            weights[fixed] = DECISIVE

            chosen, errors[steps % len(errors)] = lanes.take_steps(
                wanted,
                weights,
                repeat_worths=REPEAT_WORTH * (1 + DECISIVE * (lives == UNCHANGED)),
                shares=is_free * share,
                first_frame=indices.take(places[:, : len(tops)] - height * width, mode="clip"),
            )
            indices.put(places[is_free], chosen[is_free])
            if meter:
                meter.record(places, inside, lanes.dictionaries.block_bits())


class _Lanes:
    """What the lanes carry from one step to the next."""

    def __init__(self, centers: Floats, factors: Floats, bands: int, lanes: int) -> None:
        self._centers, self._factors, self._bands = centers, factors, bands
        self.dictionaries = Dictionaries(lanes, centers.shape[1])
        self._started = 0  # This many lanes have reached their first pixel.
        self._west_error: Floats = np.zeros((3, lanes), np.float32)
        # This has each band's last index in every frame, the first frame included.
        self._last = np.zeros(bands + lanes, np.intp)

    def take_steps(
        self,
        wanted: Floats,
        weights: Floats,
        repeat_worths: Floats,
        shares: Floats,
        first_frame: Bytes,
    ) -> tuple[Bytes, Floats]:
        """The indices (steps, lanes) of a block, and the errors (steps, 3, lanes) to pass on.

        `wanted` (steps, 4, lanes) includes the errors from the row above. A pixel's squared error
        is multiplied by its weight, and its share of the error is passed on. `first_frame`
        (steps, bands) has the indices that come before all others.
        """
        steps, lanes = weights.shape
        centers, repeat = self._centers[:3], self._centers.shape[1] - 1
        chosen, errors = np.empty((steps, lanes), np.uint8), np.empty((steps, 3, lanes), np.float32)
        row_starts, before = np.arange(lanes) * (repeat + 1), self._last[:lanes]
        self.dictionaries.begin_block(len(wanted))
        for t, (point, error) in enumerate(zip(wanted, errors, strict=True)):
            if self._started < lanes:
                self.dictionaries.hold_back(self._started)
                self._started += self._bands
            self._last[: self._bands] = first_frame[t]
            color = point[:3]
            color += self._west_error
            # Scaling a homogeneous point scales all its squared distances.
            costs = (point * weights[t]).T @ self._factors
            # The entry of the frame before is always written as a repeat.
            costs_before = row_starts + before
            np.subtract(costs.take(costs_before), repeat_worths[t], out=costs[:, repeat])
            costs.ravel()[costs_before] = np.inf
            costs -= self.dictionaries.worths()
            symbols = costs.argmin(axis=1)
            self.dictionaries.advance(symbols)
            self._last[self._bands :] = chosen[t] = np.where(symbols == repeat, before, symbols)
            np.subtract(
                color, centers.take(self._last[self._bands :], axis=1, mode="wrap"), out=error
            )
            error *= shares[t]
            self._west_error = error
        return chosen, errors
