"""What the search aims at: a floor on the look or the PSNR, or a ceiling on the bytes.

A goal turns a trial into a *load*, which is at most 1 if the goal is met, and a *cost*, which is
to be as low as the goal allows.
"""

import math

from imgquant.imaging.metrics import psnr
from imgquant.pipeline.trials import Trial, Trials

SCORE_MARGIN = 0.03  # other programs' arithmetic moves the score by less than this
ERROR_POWER = 0.1  # how much squared error counts beside the score, and where that is 0
BYTES_POWER = 0.45  # with more colors, the bytes grow as this power of what the load falls by
MOST_RATE, MOST_PSNR_RATE = 100.0, 1.5  # a high one makes streaks, to which PSNR is blind
UNMET = 1e3  # the load where a picture has no score, so that it gets the best there is


class Goal:
    rises_with_colors: bool  # whether the load does. With the rate, it goes the other way.
    most_rate: float

    def load(self, trial: Trial) -> float:
        """For the files that would be written."""
        raise NotImplementedError

    def rough_load(self, trial: Trial) -> float:
        """An estimate of that from a trial on the sample."""
        return self.load(trial)

    def cost(self, trial: Trial) -> float:
        raise NotImplementedError

    def outlook(self, trial: Trial) -> float:
        """The cost to expect of a trial's style, once it has been brought to meet the goal."""
        return self.cost(trial)


class Floor(Goal):
    """The fewest bytes at a score, at a PSNR, or at both."""

    rises_with_colors = False

    def __init__(self, quality: float | None, min_psnr: float | None) -> None:
        self.quality, self.min_psnr = quality, min_psnr
        self.most_rate = MOST_PSNR_RATE if quality is None else MOST_RATE

    def load(self, trial: Trial) -> float:
        """That of the subject, so that a margin changes nothing."""
        loads = []
        if self.min_psnr is not None:
            loads.append(trial.subject_mse / _mse_at(self.min_psnr))
        if self.quality is not None:
            allowed = _distortion_at(self.quality + SCORE_MARGIN) or 1e-9
            score = trial.subject_score
            loads.append(UNMET * trial.mse if score is None else _distortion_at(score) / allowed)
        return max(loads)

    def cost(self, trial: Trial) -> float:
        return sum(trial.rough_sizes)

    def outlook(self, trial: Trial) -> float:
        return float(self.cost(trial) * max(1e-3, self.load(trial)) ** BYTES_POWER)

    def shortfall(self, trial: Trial) -> str | None:
        """What the whole picture reaches, if that breaks the promise."""
        if self.min_psnr is not None and trial.mse > _mse_at(self.min_psnr):
            return f"{_rounded_down(psnr(trial.mse) or 0, 2)} dB, not {self.min_psnr:g}"
        if self.quality is not None and trial.score is not None and trial.score < self.quality:
            return f"a quality of {_rounded_down(trial.score, 1)}, not {self.quality:g}"
        return None


class Ceiling(Goal):
    """The best look within a number of bytes."""

    rises_with_colors = True

    def __init__(self, max_bytes: int, trials: Trials) -> None:
        self.max_bytes, self._share = max_bytes, trials.share
        self.most_rate = MOST_RATE

    def load(self, trial: Trial) -> float:
        return max(trial.sizes) / self.max_bytes

    def rough_load(self, trial: Trial) -> float:
        overhead = trial.overhead
        return (overhead + (max(trial.rough_sizes) - overhead) / self._share) / self.max_bytes

    def cost(self, trial: Trial) -> float:
        """Below 0 the score tells nothing, and would take one flat color over a poor picture."""
        score = max(0, trial.subject_score or 0)
        return float(_distortion_at(score) * trial.subject_mse**ERROR_POWER)


def _mse_at(decibels: float) -> float:
    return max(255**2 * 10 ** (-decibels / 10) * (1 - 1e-9), 1e-30)


def _distortion_at(score: float) -> float:
    """Undo the score's last curve, which leaves something that grows about as the error does."""
    return float((max(0, 100 - score) / 10) ** 1.6)


def _rounded_down(value: float, digits: int) -> str:
    return f"{math.floor(value * 10**digits) / 10**digits:.{digits}f}"
