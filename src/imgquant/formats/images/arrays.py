"""Arrays as images: in memory, or in .npy and .mat files."""

import math
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np

from imgquant.errors import InputError, check_size
from imgquant.formats.arrays import declared_shape, read_array
from imgquant.formats.images.stored import Reader, Stored, bands_of, samples_of, without
from imgquant.model import Array
from imgquant.settings import ReadSettings

MOST_CHANNELS = 4  # A picture has at most this many. More are bands of measurements.


class ArrayReader(Reader):
    """(height, width), (height, width, channels), or (frames, height, width, channels)."""

    def __init__(self, source: Any, settings: ReadSettings) -> None:
        try:
            array = np.asarray(source)
        except ValueError:
            raise InputError("an image must be a rectangular array") from None
        holes = np.broadcast_to(getattr(source, "mask", False), array.shape)
        self._holes = holes if hasattr(source, "mask") and holes.any() else None
        self._levels = _holds_levels(array if self._holes is None else array[~holes])
        self._array, self._bands = array, settings.bands
        self.count = len(array) if array.ndim == 4 else 1
        if not self.count:
            raise InputError("the image has no pixels")
        frame_shape: tuple[int, ...] = array.shape[1:] if array.ndim == 4 else array.shape
        self.height, self.width, *_ = *frame_shape, 1, 1  # Too few axes are refused in `read`.
        self.deep = array.dtype != np.uint8

    def read(self, numbers: range) -> Iterator[Stored]:
        for number in numbers:
            place = (number,) if self._array.ndim == 4 else ()
            array, white = self._array[(*place, ...)], 255 if self._levels else None
            many = self._bands and array.ndim == 3 and array.shape[2] > MOST_CHANNELS
            samples = bands_of(array, white) if many else samples_of(array, white=white)
            if self._levels:  # That is only our guess, which the rest of a set may overrule.
                samples = samples._replace(declared=False)
            if self._holes is not None:
                samples = without(
                    samples, np.asarray(np.atleast_3d(self._holes[place]).any(axis=2))
                )
            yield Stored(samples)


class ArrayFileReader(ArrayReader):
    def __init__(self, stream: BinaryIO, settings: ReadSettings) -> None:
        if len(shape := declared_shape(stream)) >= 2:
            sides = shape[:3] if len(shape) == 4 else shape[:2]
            check_size(sides[-1], math.prod(sides[:-1]), settings.max_pixels)
        array = read_array(stream, settings.variable)
        if array.ndim == 4 and not shape:  # MATLAB puts the frames last.
            array = np.moveaxis(array, 3, 0)
        super().__init__(array, settings)


def _holds_levels(values: Array) -> bool:
    """Whether a wide type holds only values from 0 to 255, as arithmetic on 8-bit images leaves."""
    if values.dtype.kind not in "iuf" or values.itemsize == 1 or not values.size:
        return False
    least_top = 2 if values.dtype.kind == "f" else 0  # Floats up to about 1 are shares of white.
    least, most = np.fmin.reduce(values, None), np.fmax.reduce(values, None)
    return bool(least >= 0 and least_top <= most <= 255)
