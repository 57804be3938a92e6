"""The limits that a target search keeps: a budget of bytes, and the floors on quality and PSNR."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from imgquant.pixels.metrics import mse_at
from imgquant.quantization.targets.candidates import Candidate
from imgquant.quantization.targets.judge import distortion_at
from imgquant.quantization.targets.look import Look
from imgquant.settings import QuantizeSettings

SCORE_MARGIN = 0.05  # Other programs' arithmetic moves the score by less than this.
# A search ends when it is within these shares of its limit.
QUALITY_TOLERANCE = 0.11  # This is about 1.4 points, at a quality of 80.
CLIP_QUALITY_TOLERANCE = 0.165  # An animation's worst frame varies this much between like recipes.
PSNR_TOLERANCE = 0.02  # This is 0.1 dB.
BUDGET_TOLERANCE = 0.03
CLIP_BUDGET_TOLERANCE = 0.05  # This saves a fifth of an animation's trials, for 1% of its bytes.
# Bytes and squared error follow the settings smoothly. The judge does not, so more trials would
# only chase its noise.
SMOOTH_TRIALS = 7
NOISY_TRIALS = 4
CLIP_SAMPLE_BIAS = 1.2  # An animation is usually this much more distorted than its sample.
FINAL_SIZE_SHARE = 0.96  # A final file is usually this share of a quickly made one's size.


class Limit(NamedTuple):
    """A constraint on a result. Its *ratio*, of a measure to its limit, must be at most 1."""

    ratio: Callable[[Candidate], float]
    screened_ratio: Callable[[Candidate], float]  # a lower bound, from a few frames
    estimated_ratio: Callable[[Candidate], float]  # from a sample, or from quickly made files
    tolerance: float
    trials: int  # A search is content after this many.
    colors_exponent: float  # The ratio goes as about this power of the number of colors,
    penalty_exponent: float  # and as about this power of 1 + the penalty.
    budget: int | None = None  # If the limit is on bytes, there are this many.
    jumps: bool = False  # Whether the ratio may leap over the tolerance, by a flaw in one frame.

    def holds(self, candidate: Candidate) -> bool:
        return self.ratio(candidate) <= 1

    def is_just_kept(self, ratio: float) -> bool:
        """Whether a ratio keeps the limit, and comes within the tolerance of it."""
        return 1 - self.tolerance <= ratio <= 1


def budget_limit(budget: int, animated: bool) -> Limit:
    """The bytes that the largest of a result's files may take."""

    def ratio(candidate: Candidate) -> float:
        return candidate.size / budget

    return Limit(
        ratio=ratio,
        screened_ratio=ratio,
        estimated_ratio=lambda candidate: FINAL_SIZE_SHARE * candidate.estimated_size / budget,
        tolerance=CLIP_BUDGET_TOLERANCE if animated else BUDGET_TOLERANCE,
        trials=SMOOTH_TRIALS,
        colors_exponent=0.4,
        penalty_exponent=-0.7,
        budget=budget,
    )


def floor_limit(settings: QuantizeSettings, animated: bool) -> Limit:
    """The floors, which we try to keep for each frame, and for its subject alone."""

    def ratio(candidate: Candidate, distortion: Callable[[Look, float], float]) -> float:
        ratios = []
        if settings.min_psnr is not None:
            mse = max(candidate.mse, candidate.look.subject_error)
            ratios.append(mse / mse_at(settings.min_psnr))
        if settings.quality is not None:
            allowed = distortion_at(settings.quality + SCORE_MARGIN) or 1e-9
            ratios.append(distortion(candidate.look, allowed) / allowed)
        return max(ratios)

    exact = partial(ratio, distortion=Look.distortion)
    screened = partial(ratio, distortion=Look.screened_distortion)
    penalty_exponent = 0.8 if animated else 0.5  # There a penalty also holds more pixels still.
    limit = Limit(exact, screened, screened, PSNR_TOLERANCE, SMOOTH_TRIALS, -1.2, penalty_exponent)
    if settings.quality is None:
        return limit
    if not animated:  # Below 80, a point is a smaller share of the distortion.
        tolerance = QUALITY_TOLERANCE * min(1.5, 20 / max(1, 100 - settings.quality))
        return limit._replace(tolerance=tolerance, trials=NOISY_TRIALS)
    return limit._replace(
        estimated_ratio=lambda each: screened(each) * (CLIP_SAMPLE_BIAS if each.is_sample else 1),
        tolerance=CLIP_QUALITY_TOLERANCE,
        trials=NOISY_TRIALS,
        colors_exponent=-0.75,  # These two were measured on films and on screen recordings.
        penalty_exponent=0.6,
        jumps=True,
    )
