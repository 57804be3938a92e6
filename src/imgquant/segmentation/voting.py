"""`--smooth`: letting a pixel's neighbors vote on its class.

Blurring the values alone would turn every edge between dark and bright into the middle class. So
we blur each class's *membership* instead, and weigh that against how well the pixel's own value
fits the class. This is mean-field inference with a Potts prior, as in Zhang, Brady and Smith,
"Segmentation of brain MR images through a hidden Markov random field model", 2001.

The class means and the noise are estimated once, on a sample of patches. The image is then labeled
tile by tile, so that memory does not grow with the number of classes times the image.
"""

import math
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from imgquant.model import Bytes, ClassFit, Floats, Mask, Measurements
from imgquant.pixels.blur import blur
from imgquant.segmentation.patches import Patches
from imgquant.threads import run_all

ROUNDS = 5  # Further rounds of voting change next to nothing.
NEIGHBOR_WEIGHT = 8  # Unanimous neighbors add this much to the log odds of their class.
# A pixel's own value adds at most this, so a lone hot pixel is outvoted and a thin line is not.
MOST_EVIDENCE = 6
BLUR_REACH = 3  # The blur ends after this many standard deviations.
# Tiles overlap by this many standard deviations. Votes from farther off are too faint to matter.
TILE_MARGIN = 6
TILE_CELLS = 1 << 19  # A tile has about this many pixels times classes, which stay in the cache.
LEAST_TILE_SIDE = 64
# A value at a threshold belongs to the class below. This keeps float32's rounding from lifting it.
THRESHOLD_MARGIN = 2e-6
FARTHEST = 1e6  # In units of the means' range, farther values would overflow a float32.


class _Model(NamedTuple):
    """The classes, in units in which their means lie about 0 and span at most 1."""

    origin: Floats  # (bands,)
    unit: Floats  # (bands,)
    means: Floats  # (k, bands)
    thresholds: Floats | None  # (k - 1,) If given, these are the boundaries, and not the midpoints.

    @classmethod
    def of(cls, fit: ClassFit) -> _Model:
        origin = fit.centers.mean(axis=0)
        unit = fit.scale * (np.ptp(fit.centers / fit.scale, axis=0).max() or 1)
        cuts = None
        if fit.thresholds is not None:
            cuts = (np.array(fit.thresholds) - origin) / unit + THRESHOLD_MARGIN
        return cls(origin, unit, (fit.centers - origin) / unit, cuts)

    def planes(self, patches: Patches) -> Floats:
        """Values in these units as (bands, patches, height, width), with 0 where not valid."""
        with np.errstate(over="ignore", invalid="ignore"):
            scaled = ((patches.values - self.origin) / self.unit).clip(-FARTHEST, FARTHEST)
        valid_only: Floats = np.where(patches.valid[..., None], scaled, 0)
        return np.moveaxis(valid_only, 3, 0).astype(np.float32, order="C")

    def closeness(self, planes: Floats) -> Floats:
        """Each class's log likelihood at unit variance (k, ...), less that of the likeliest.

        Given thresholds shift the classes' terms so that neighbors are equally likely there.
        """
        offsets = -0.5 * np.square(self.means).sum(axis=1)
        if self.thresholds is not None:
            offsets = np.append(0, -np.cumsum(np.diff(self.means[:, 0]) * self.thresholds))
        scores = np.einsum("kb,b...->k...", self.means.astype(np.float32), planes)
        scores += offsets.astype(np.float32)[:, None, None, None]
        return np.asarray(scores - scores.max(axis=0))


def estimate_classes(
    patches: Patches, fit: ClassFit, sigma: float, move_means: bool
) -> tuple[Floats, float]:
    """The class means (k, bands) and the variance of the noise, by expectation-maximization.

    The variance is that of the scaled bands. Unless `move_means`, the means stay those of the fit.
    """
    model = _Model.of(fit)
    planes = model.planes(patches)
    points = planes.reshape(len(planes), -1).T.astype(np.float64)
    memberships = _first_memberships(planes, patches.valid, model, sigma)
    for _ in range(ROUNDS):
        weights = memberships.reshape(len(memberships), -1).astype(np.float64)
        masses, sums = weights.sum(axis=1)[:, None], weights @ points
        if move_means:  # A class that the sample lacks keeps its mean.
            means: Floats = np.where(masses >= 1, sums / np.maximum(masses, 1), model.means)
            model = model._replace(means=means, thresholds=None)
        squares = np.square(points).sum() + (model.means * (masses * model.means - 2 * sums)).sum()
        variance = max(squares / max(1, masses.sum() * len(planes)), 1 / FARTHEST**2)
        evidence = _evidence(planes, model, variance)
        memberships = _softmax(_log_odds(memberships, evidence, sigma), patches.valid)
    means = model.means * model.unit + model.origin
    return means, variance * float(np.square(model.unit / fit.scale).mean())


def vote(image: Measurements, fit: ClassFit, variance: float, sigma: float) -> Bytes:
    """The labels (height, width) of an image. Those of invalid pixels are arbitrary."""
    values, model = np.atleast_3d(image.values), _Model.of(fit)
    variance /= float(np.square(model.unit / fit.scale).mean())
    labels = np.empty(values.shape[:2], np.uint8)
    margin = math.ceil(TILE_MARGIN * sigma)
    side = max(LEAST_TILE_SIDE, math.isqrt(TILE_CELLS // len(fit.centers)), 2 * margin)

    def label_tile(top: int, left: int) -> None:
        first_row, first_column = max(0, top - margin), max(0, left - margin)
        around = np.s_[first_row : top + side + margin, first_column : left + side + margin]
        tile = values[around][None]
        valid = np.ones(tile.shape[:3], bool) if image.valid is None else image.valid[around][None]
        planes = model.planes(Patches(tile, valid))
        evidence = _evidence(planes, model, variance)
        memberships = _first_memberships(planes, valid, model, sigma)
        for _ in range(ROUNDS - 1):
            memberships = _softmax(_log_odds(memberships, evidence, sigma), valid)
        winners = _argmax(_log_odds(memberships, evidence, sigma))[0]
        inner = winners[top - first_row :, left - first_column :]
        labels[top : top + side, left : left + side] = inner[:side, :side]

    corners = product(range(0, len(values), side), range(0, values.shape[1], side))
    run_all((partial(label_tile, *corner) for corner in corners), labels.size)
    return labels


def _first_memberships(planes: Floats, valid: Mask, model: _Model, sigma: float) -> Floats:
    """Each valid pixel wholly in the class of its blurred value: (k, patches, height, width)."""
    blurred = _blur(planes, sigma) / np.maximum(_blur(valid.astype(np.float32), sigma), 1e-20)
    classes = np.arange(len(model.means), dtype=np.uint8)[:, None, None, None]
    return np.asarray((_argmax(model.closeness(blurred)) == classes) & valid, np.float32)


def _evidence(planes: Floats, model: _Model, variance: float) -> Floats:
    """The log likelihood of each class under Gaussian noise, relative to the likeliest's."""
    return np.asarray(np.maximum(model.closeness(planes) / np.float32(variance), -MOST_EVIDENCE))


def _log_odds(memberships: Floats, evidence: Floats, sigma: float) -> Floats:
    odds = _blur(memberships, sigma)
    odds *= NEIGHBOR_WEIGHT
    odds += evidence
    return odds


def _softmax(log_odds: Floats, valid: Mask) -> Floats:
    """Memberships that sum to 1, or to 0 in an invalid pixel, which so has no vote."""
    odds = np.exp(log_odds, out=log_odds)
    odds *= valid / odds.sum(axis=0)
    return odds


def _argmax(scores: Floats) -> Bytes:
    """Like `argmax(axis=0)`, which is many times slower. A tie goes to the last class."""
    classes = np.arange(len(scores), dtype=np.uint8)[:, None, None, None]
    return np.asarray(((scores == scores.max(axis=0)) * classes).max(axis=0))


def _blur(planes: Floats, sigma: float) -> Floats:
    return blur(planes, sigma, min(math.ceil(BLUR_REACH * sigma), max(planes.shape[-2:])))
