"""How good a quantized picture looks beside its original. Every target relies on this.

SSIMULACRA 2 alone forgives two faults that people see at once: rings in a smooth shadow, and
jagged outlines. So two guards stand beside it. All three are put on one scale of *distortion*,
which is 1 at their limits for a quality of 80 and grows about as the squared error does. A
picture's distortion is the greatest of the three.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from imgquant.model import Bytes, Floats, Pixels
from imgquant.pixels.histogram import histogram, map_colors
from imgquant.pixels.rgba import OPAQUE, unpack
from imgquant.quantization.subject import Subject, cut_out, find_subject
from imgquant.quantization.targets.banding import banding, flat_fills, smoothness
from imgquant.quantization.targets.ssimulacra import pyramid, ssimulacra2

BACKGROUNDS = (230, 25)  # Transparency is judged on the worse of a light and a dark page.
# At a quality of 80, a false contour may be a step of this many levels. It shows from about 1.5 up.
BANDING_LIMIT = 1.46
# At a quality of 80, the mean squared error may be that of 33 dB. Below, outlines turn jagged.
MSE_LIMIT = 32.5
MSE_EXPONENT = 0.88  # With this power, distortion by that error keeps pace with the score's.
DITHERING_ALLOWANCE = 2  # Dithering doubles the squared error, with grain that the eye averages.
SMOOTH_WEIGHT = 4  # A smooth pixel counts this much more in a fit, since bands show there.


class Scores(NamedTuple):
    """SSIMULACRA 2, from 100 down."""

    whole: float
    # A wide margin would dilute the score. So this is the lower of the scores of the whole and of
    # the subject alone.
    with_subject: float


def distortion_at(score: float) -> float:
    """Undo the last curve of SSIMULACRA 2."""
    return float((max(0, 100 - score) / 20) ** 1.6)


class Judge:
    """Compares any number of results with one picture."""

    def __init__(self, pixels: Pixels, as_shown: Callable[[Pixels], Pixels]) -> None:
        """`as_shown` converts colors (n,) from the picture's color space to sRGB."""
        colors = histogram(pixels).values
        self._as_shown, self._subject = as_shown, find_subject(pixels)
        self._backgrounds = BACKGROUNDS if colors[0] < OPAQUE else BACKGROUNDS[:1]
        numbers = map_colors(pixels, colors, np.arange(len(colors), dtype=np.int32))
        self._original = self._on_backgrounds(colors), numbers

    def scores(self, entries: Pixels, indices: Bytes) -> Scores:
        """The scores of indices (height, width) into entries."""
        colors = self._on_backgrounds(entries)
        scores = [
            ssimulacra2(original, pyramid(colors, cut_out(indices, part)))
            for part, original in self._pyramids
        ]
        return Scores(scores[0], min(scores))

    def guard_distortion(
        self, entries: Pixels, indices: Bytes, mse: float, dithered: bool
    ) -> float:
        """The greater of the distortions by banding and by a squared error that is known."""
        result = self._on_backgrounds(entries), indices
        allowed_mse = MSE_LIMIT * (DITHERING_ALLOWANCE if dithered else 1)
        by_banding = banding(self._original, result, self._smoothness) / BANDING_LIMIT
        return float(max(by_banding, (mse / allowed_mse) ** MSE_EXPONENT))

    def color_weights(self) -> Floats:
        """For each distinct color, its pixels, with those of gradients counted several times."""
        numbers = self._original[1]
        weights = 1 + SMOOTH_WEIGHT * self._smoothness.max(axis=0) * ~flat_fills(numbers)
        return np.asarray(np.bincount(numbers.ravel(), weights.ravel()), np.float64)

    @cached_property
    def _pyramids(self) -> list[tuple[Subject | None, list[Floats]]]:
        colors, numbers = self._original
        parts = [None, self._subject] if self._subject else [None]
        return [(part, pyramid(colors, cut_out(numbers, part))) for part in parts]

    @cached_property
    def _smoothness(self) -> Floats:
        return smoothness(*self._original)

    def _on_backgrounds(self, colors: Pixels) -> Floats:
        """Colors (n,) as they are shown: sRGB levels (backgrounds, 3, n)."""
        channels = unpack(self._as_shown(colors)).T.astype(np.float32)
        alpha = channels[3] / 255
        return np.array([channels[:3] * alpha + page * (1 - alpha) for page in self._backgrounds])
