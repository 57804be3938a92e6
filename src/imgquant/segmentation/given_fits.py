"""The classes that a user gives: thresholds, a saved fit, or centers to start from."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from imgquant.clustering.cloud import as_points
from imgquant.errors import InputError, naming
from imgquant.files import as_file, is_file
from imgquant.formats.tables.fits import Centers, read_centers
from imgquant.model import ClassFit
from imgquant.segmentation.fitting import midpoints
from imgquant.settings import MAX_COLORS


def read_fit(thresholds: Sequence[float] | None, source: Any) -> tuple[ClassFit, bool]:
    """The fit of thresholds, or else of a file or an array of centers, and whether it is final.

    A saved fit, which is known by its scale, is final. Bare centers are a start to iterate from.
    """
    if thresholds is not None:
        return ClassFit(tuple(thresholds)), True
    source = as_file(source)
    centers = read_centers(source) if is_file(source) else Centers(as_points(source))
    points, cuts = centers.points, centers.thresholds
    if len(points) > MAX_COLORS:
        with naming(source if is_file(source) else None):
            raise InputError(
                f"it has {len(points):,} centers, and an image at most {MAX_COLORS} classes"
            )
    if points.shape[1] == 1:  # Gray classes run from dark to bright.
        points = np.sort(points, axis=0)
        cuts = midpoints(points[:, 0]) if cuts is None else cuts
    scale = np.ones(points.shape[1]) if centers.scale is None else centers.scale
    return ClassFit(cuts, points, scale), centers.scale is not None
