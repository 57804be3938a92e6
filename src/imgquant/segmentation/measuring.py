"""Frames to the values that are classified."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from imgquant.errors import InputError, option
from imgquant.formats.images.frames import Frames, held, open_frames
from imgquant.formats.images.pictures import as_values
from imgquant.formats.images.stored import holds_no_data
from imgquant.model import Array, Mask, Measurements, Source
from imgquant.pixels.arrays import strips
from imgquant.pixels.spaces import LUMA
from imgquant.settings import ReadSettings, SegmentSettings
lazy from imgquant.segmentation.flat_field import correct_illumination


def measure(frames: Frames, settings: SegmentSettings) -> Sequence[Measurements]:
    """An input's frames, ready for k classes. They can be gone through any number of times."""
    mask = settings.mask
    if mask is not None and len(mask) not in (1, len(frames)):
        raise InputError(f"it has {len(frames)} frames, and the {option('mask')} {len(mask)}")
    # A color image that happens to be gray counts as gray, unless its bands are needed.
    fit_has_bands = settings.given_fit is not None and settings.given_fit.centers.shape[1] > 1
    keep_bands = settings.channel is not None or fit_has_bands

    def decode() -> Iterable[Measurements]:
        images = frames.each(partial(as_values, keep_bands=keep_bands))
        for number, image in enumerate(images):
            included = None if mask is None else mask[number % len(mask)]
            chosen = _chosen(image, settings, included)
            yield correct_illumination(chosen, settings) if settings.flat_field else chosen

    return held(frames, decode())


def read_mask(source: Source) -> tuple[Mask, ...]:
    """For each frame of an image, the pixels that are neither zero nor transparent."""

    def included(image: Measurements) -> Mask:
        nonzero = np.atleast_3d(image.values).any(axis=2)
        return np.asarray(nonzero if image.valid is None else nonzero & image.valid)

    with open_frames(source, ReadSettings()) as frames:
        return tuple(map(included, frames.each(as_values)))


def _chosen(image: Measurements, settings: SegmentSettings, included: Mask | None) -> Measurements:
    """The bands and the pixels that are asked for."""
    values, valid = image.values, image.valid
    bands = np.atleast_3d(values)
    if settings.channel is not None:
        if settings.channel >= bands.shape[2]:
            wanted = option("channel", settings.channel)
            raise InputError(f"there is no {wanted}: the last is {bands.shape[2] - 1}")
        values = np.ascontiguousarray(bands[..., settings.channel])
    if included is not None and included.shape != values.shape[:2]:
        sizes = (f"{each.shape[1]}x{each.shape[0]}" for each in (values, included))
        raise InputError("it is {}, and the {mask} {}".format(*sizes, mask=option("mask")))
    if settings.nodata is not None:
        present = ~holds_no_data(np.atleast_3d(values), settings.nodata)
        included = present if included is None else included & present
    if included is not None and not included.all():
        valid = included if valid is None else valid & included
    if settings.gray and values.ndim == 3:
        values = _luma(values)
    return image._replace(values=values, valid=valid)


def _luma(values: Array) -> Array:
    """Rec. 601 brightness, in the values' own units and type."""
    if values.shape[2] != 3:
        raise InputError(
            f"{values.shape[2]} bands have no luma; choose one with {option('channel')}"
        )
    levels = np.empty(values.shape[:2], values.dtype)
    weights = (np.array(LUMA) / 65536).astype(np.float32 if values.itemsize == 1 else np.float64)
    for rows in strips(levels.shape):
        exact = values[rows] @ weights
        levels[rows] = exact if values.dtype.kind == "f" else np.floor(exact + 0.5)
    return levels
