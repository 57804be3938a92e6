"""Counting the values that classes are fitted to, over one input and over a set of inputs."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from imgquant.errors import InputError, option
from imgquant.formats.images.frames import Frames
from imgquant.model import Appearance, Array, Bytes, Floats, Histogram, Measurements, Pixels
from imgquant.pixels.arrays import jitter
from imgquant.pixels.histogram import HistogramPool, histogram, merge
from imgquant.pixels.rgba import GRAY_STEP, OPAQUE, PIXEL, unpack
from imgquant.settings import SegmentSettings

SAMPLE_PIXELS = 300_000  # Values with several bands are nearly all distinct, so we sample these.
UNSAMPLED_PIXELS = 10_000  # A frame with so few valid pixels is taken whole.


@dataclass(frozen=True, kw_only=True)
class ValueStats:
    """The valid pixels of some frames, in one of three forms."""

    levels: Histogram | None = None  # This counts gray values.
    colors: Histogram | None = None  # This counts 8-bit colors, as packed pixels.
    sample: Floats | None = None  # (n, bands) This stands for any other values.

    # These describe a single input, and are not pooled over a set.
    durations: tuple[float, ...] = ()
    appearance: Appearance = field(default=Appearance())
    is_8_bit: bool = True
    notes: tuple[str, ...] = ()

    def require_gray(self) -> None:
        if self.levels is None:
            raise InputError(
                "it has colors or bands, and thresholds are for gray values; "
                f"add {option('gray', True)} or {option('channel')}"
            )


def count_values(
    images: Iterable[Measurements], frames: Frames, settings: SegmentSettings
) -> ValueStats:
    """The statistics of an input's measured frames."""
    levels, colors, samples = HistogramPool(), HistogramPool(), []
    band_counts, durations, first = set(), [], None
    for image in images:
        values = image.values
        band_counts.add(values.shape[2:])
        durations.append(image.duration)
        first = first or image._replace(values=np.empty(0), valid=None)
        if values.ndim == 2:
            levels.add(histogram(values, image.valid))
        elif values.dtype == np.uint8 and values.shape[2] == 3 and not settings.standardize:
            colors.add(histogram(pack_rgb(values), image.valid))
        else:
            samples.append(_sample(image, frames.pixels // SAMPLE_PIXELS + 1))
    if len(band_counts) > 1 and band_counts != {(), (3,)}:
        raise InputError(f"its pages differ in their bands; choose one with {option('frame')}")
    assert first is not None
    return ValueStats(
        **_in_one_form(levels, colors, samples, frames.pixels // SAMPLE_PIXELS + 1),
        durations=tuple(durations),
        appearance=first.appearance,
        is_8_bit=first.is_8_bit,
        notes=frames.notes + first.notes,
    )


def pool_values(inputs: Iterable[ValueStats]) -> ValueStats | None:
    """The statistics of a set of inputs together, in bounded memory. None if there are none."""
    levels = HistogramPool(bounded=True)
    for stats in inputs:
        assert stats.levels is not None
        levels.add(stats.levels)
    return None if levels.is_empty else ValueStats(levels=levels.total())


def pack_rgb(values: Bytes) -> Pixels:
    """8-bit values (height, width, 3), or gray ones (height, width), as opaque pixels."""
    pixels = np.full(values.shape[:2], OPAQUE, PIXEL)
    for channel in range(3):
        unpack(pixels)[..., channel] = values[..., channel] if values.ndim == 3 else values
    return pixels


def _in_one_form(
    levels: HistogramPool, colors: HistogramPool, samples: list[Floats], step: int
) -> dict[str, Any]:
    """The fields of `ValueStats`. Some frames of a film in color may happen to be gray."""
    grays = Histogram(np.empty(0), np.empty(0, np.int64)) if levels.is_empty else levels.total()
    if sum(map(len, samples)):
        gray_sample = grays.values.repeat(grays.counts // step)[:, None]
        return {"sample": np.concatenate([*samples, gray_sample.repeat(samples[0].shape[1], 1)])}
    if not colors.is_empty and len(colors.total().values):
        packed: Array = grays.values.astype(PIXEL) * GRAY_STEP | OPAQUE
        return {"colors": merge([colors.total(), Histogram(packed, grays.counts)])}
    return {"levels": grays}


def _sample(image: Measurements, step: int) -> Floats:
    """About one valid pixel in `step`, at uneven distances so that no pattern is followed."""
    points = image.values.reshape(-1, image.values.shape[2])
    places = np.arange(len(points)) if image.valid is None else np.flatnonzero(image.valid)
    if step > 1 and len(places) > UNSAMPLED_PIXELS:
        turns = np.arange(len(places) // step)
        places = places[((turns + jitter(turns)) * step).astype(np.intp)]
    return points[places].astype(np.float64)
