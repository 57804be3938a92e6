"""Classes of pixels with several bands: colors, or measurements in their own units."""

from collections.abc import Iterable

import numpy as np

from imgquant.clustering.cloud import LARGEST, Cloud, sum_by_label
from imgquant.clustering.kmeans import cluster_points
from imgquant.errors import InputError
from imgquant.model import (
    OPAQUE,
    PIXEL,
    Bytes,
    Floats,
    Measurements,
    Pixels,
    scattered,
    strips,
    unpack,
)
from imgquant.pixels.histogram import histogram, pool, remap
from imgquant.pixels.spaces import LUMA, Space
from imgquant.quantization.palette import fit_palette
from imgquant.segmentation.thresholds import Classes
from imgquant.settings import Fitting, Method

FITTED_PIXELS = 300_000  # of more, an even draw is clustered


class ColorClasses:
    """Of 8-bit color, by its distinct colors."""

    def __init__(self, images: Iterable[Measurements], k: int, method: Method) -> None:
        colors = pool((histogram(_packed(each.values), each.valid) for each in images), exact=True)
        assert colors is not None
        palette = fit_palette(colors, Fitting(k, method=method), careful=False)
        assert palette.nearest is not None
        cloud = Cloud(
            Space("rgb", False).points(colors.values), colors.counts.astype(np.float64), np.float32
        )
        means, counts = cloud.means(palette.nearest, len(palette.entries))
        order = np.argsort(means @ LUMA, kind="stable")
        self.classes = Classes(
            means[order], counts[order].astype(np.int64), cloud.error(means, palette.nearest)
        )
        self.steps, self._colors = palette.steps, colors.values
        self._labels = np.argsort(order).astype(np.uint8).take(palette.nearest)

    def label(self, image: Measurements) -> Bytes:
        pixels = _packed(image.values)
        if image.valid is not None:
            pixels[~image.valid] = self._colors[0]
        return remap(pixels, self._colors, self._labels)


class BandClasses:
    """Of any bands, as points. `classes` holds the pixels that have been labelled."""

    def __init__(
        self, images: Iterable[Measurements], pixels: int, k: int, method: Method, standardize: bool
    ) -> None:
        """`pixels` is how many the images hold."""
        points = np.concatenate([_drawn(each, pixels // FITTED_PIXELS + 1) for each in images])
        if np.abs(points).max() > LARGEST:
            raise InputError("its values are too large to square")
        self._fit = cluster_points(points, k, method, standardize=standardize, at_most=True)
        centers = self._fit.centers
        brightness = (centers / self._fit.scale).sum(axis=1)
        if centers.shape[1] == 3:
            brightness = centers @ LUMA
        self._order = np.argsort(brightness, kind="stable")
        self.steps = self._fit.trace
        self._counts = np.zeros(len(centers), np.int64)
        self._sums, self._squares = np.zeros((2, *centers.shape))  # of the gaps from the centers

    def label(self, image: Measurements) -> Bytes:
        labels, k = np.zeros(image.values.shape[:2], np.uint8), len(self._counts)
        ranks = np.argsort(self._order).astype(np.uint8)
        for rows in strips(labels.shape):
            some = ... if image.valid is None else image.valid[rows]
            points = image.values[rows][some].reshape(-1, image.values.shape[2]).astype(np.float64)
            if len(points):
                found = self._fit.predict(points)
                labels[rows][some] = ranks.take(found).reshape(labels[rows][some].shape)
                gaps = (points - self._fit.centers.take(found, axis=0)).T
                self._counts += np.bincount(found, minlength=k)
                self._sums += sum_by_label(gaps, found, k).T
                self._squares += sum_by_label(np.square(gaps), found, k).T
        return labels

    @property
    def classes(self) -> Classes:
        counts, order = self._counts, self._order
        shifts = self._sums / np.maximum(counts, 1)[:, None]
        errors = np.maximum(self._squares - shifts * self._sums, 0) / np.square(self._fit.scale)
        means = self._fit.centers + shifts
        return Classes(means[order], counts[order], float(errors.sum()), scale=self._fit.scale)


def _packed(values: Bytes) -> Pixels:
    pixels = np.full(values.shape[:2], OPAQUE, PIXEL)
    for channel in range(3):
        unpack(pixels)[..., channel] = values[..., channel]
    return pixels


def _drawn(image: Measurements, step: int) -> Floats:
    """About one valid pixel in `step`, at uneven distances so that no pattern is followed."""
    points = image.values.reshape(-1, image.values.shape[2])
    places = np.arange(len(points)) if image.valid is None else np.flatnonzero(image.valid)
    if step > 1 and len(places) > 10_000:
        turns = np.arange(len(places) // step)
        places = places[((turns + scattered(turns)) * step).astype(np.intp)]
    return points[places].astype(np.float64)
