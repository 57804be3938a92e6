"""Counting the values that classes are fitted to, over one input and over a set of inputs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from imgquant.errors import InputError, option
from imgquant.formats.images.frames import Frames
from imgquant.model import Appearance, Bytes, Floats, Histogram, Measurements, Pixels
from imgquant.pixels.arrays import jitter
from imgquant.pixels.histogram import HistogramPool, draw, histogram
from imgquant.pixels.rgba import GRAY_STEP, OPAQUE, PIXEL, unpack
from imgquant.segmentation.blurring import blur_valid
from imgquant.segmentation.patches import Patches, PatchPool
from imgquant.settings import SegmentSettings

SAMPLE_PIXELS = 300_000  # Values with several bands are nearly all distinct, so we sample these.
HELD_SAMPLE_POINTS = 4 * SAMPLE_PIXELS  # Beyond this, the sample of a set is thinned.
NO_LEVELS = Histogram(np.empty(0), np.empty(0, np.int64))


@dataclass(frozen=True, kw_only=True)
class ValueStats:
    """The valid pixels of some frames, in one of three forms. With `smooth`, they are blurred."""

    levels: Histogram | None = None  # This counts gray values.
    colors: Histogram | None = None  # This counts 8-bit colors, as packed pixels.
    sample: Histogram | None = None  # Other values are sampled points (n, bands) with weights.
    patches: Patches | None = None  # With `smooth`, these hold some pixels as they are.

    # These describe a single input, and are not pooled over a set.
    durations: tuple[float, ...] = ()
    appearance: Appearance = field(default=Appearance())
    is_8_bit: bool = True
    notes: tuple[str, ...] = ()
    removed_sse: Floats | None = None  # (bands,) Flat-field correction took out this variation.

    @property
    def bands(self) -> int:
        return self.sample.values.shape[1] if self.sample else 3 if self.colors else 1

    @property
    def is_empty(self) -> bool:
        return self.levels is not None and not len(self.levels.values)

    def weighted_points(self) -> tuple[Floats, Floats]:
        """Any of the forms as points (n, bands), with weights (n,)."""
        if self.sample:
            return self.sample
        values, counts = self.colors or self.levels or NO_LEVELS
        points = unpack(values)[:, :3] if self.colors else values[:, None]
        return points.astype(np.float64), counts.astype(np.float64)


class _Pool:
    """Merges statistics of the same bands. Gray may join color, as a film's black frame does."""

    def __init__(self, bounded: bool) -> None:
        self._levels, self._colors = HistogramPool(bounded), HistogramPool(bounded)
        self._samples: list[Histogram] = []
        self.patches = PatchPool()

    def add(self, stats: ValueStats) -> None:
        if stats.levels and len(stats.levels.values):
            self._levels.add(stats.levels)
        if stats.colors and len(stats.colors.values):
            self._colors.add(stats.colors)
        if stats.sample and len(stats.sample.values):
            self._samples.append(stats.sample)
            if sum(len(each.values) for each in self._samples) > HELD_SAMPLE_POINTS:
                self._samples = [draw(_joined(self._samples), HELD_SAMPLE_POINTS // 2)]

    def total(self) -> ValueStats:
        levels = NO_LEVELS if self._levels.is_empty else self._levels.total()
        is_8_bit = self._levels.is_empty or levels.values.dtype == np.uint8
        if self._colors.is_empty and not self._samples:
            stats = ValueStats(levels=levels)
        elif is_8_bit and not self._samples:
            grays = levels.values.astype(PIXEL) * GRAY_STEP | OPAQUE
            self._colors.add(Histogram(grays, levels.counts))
            stats = ValueStats(colors=self._colors.total())
        else:
            parts = [*self._samples, ValueStats(levels=levels).weighted_points()]
            if not self._colors.is_empty:
                parts.append(ValueStats(colors=self._colors.total()).weighted_points())
            stats = ValueStats(sample=_joined(parts))
        return replace(stats, patches=self.patches.total())


def _joined(parts: Sequence[tuple[Floats, Floats]]) -> Histogram:
    """Several sets of weighted points as one. A gray point has its value in every band."""
    bands = max(points.shape[1] for points, _ in parts)
    widened = [np.broadcast_to(points, (len(points), bands)) for points, _ in parts]
    return Histogram(np.concatenate(widened), np.concatenate([weights for _, weights in parts]))


def count_values(
    images: Iterable[Measurements], frames: Frames, settings: SegmentSettings
) -> ValueStats:
    """The statistics of an input's measured frames."""
    pool, band_counts, durations, first = _Pool(bounded=False), set(), [], None
    removed_sse = None
    for image in images:
        band_counts.add(image.values.shape[2:])
        if len(band_counts) > 1 and band_counts != {(), (3,)}:
            raise InputError(f"its pages differ in their bands; choose one with {option('frame')}")
        first = first or image._replace(values=np.empty(0), valid=None)
        durations.append(image.duration)
        if image.illumination:
            removed_sse = image.illumination.removed_sse + (
                0 if removed_sse is None else removed_sse
            )
        if settings.smooth:
            pool.patches.add_image(image)
            image = image._replace(values=blur_valid(image.values, image.valid, settings.smooth))
        pool.add(_count_frame(image, frames.pixels, settings))
    assert first is not None
    return replace(
        pool.total(),
        durations=tuple(durations),
        appearance=first.appearance,
        is_8_bit=first.is_8_bit,
        notes=frames.notes + first.notes,
        removed_sse=removed_sse,
    )


def pool_values(inputs: Iterable[ValueStats]) -> ValueStats | None:
    """The statistics of a set of inputs together, in bounded memory. None if there are none.

    If they differ in their bands, those of the most usual kind are taken.
    """
    pools: dict[int, _Pool] = defaultdict(lambda: _Pool(bounded=True))
    inputs_by_bands: Counter[int] = Counter()
    for stats in inputs:
        inputs_by_bands[stats.bands] += not stats.is_empty
        pools[stats.bands].add(stats)
        if stats.patches:
            pools[stats.bands].patches.add(stats.patches)
    return pools[max(sorted(pools), key=inputs_by_bands.__getitem__)].total() if pools else None


def pack_rgb(values: Bytes) -> Pixels:
    """8-bit values (height, width, 3), or gray ones (height, width), as opaque pixels."""
    pixels = np.full(values.shape[:2], OPAQUE, PIXEL)
    for channel in range(3):
        unpack(pixels)[..., channel] = values[..., channel] if values.ndim == 3 else values
    return pixels


def _count_frame(image: Measurements, all_pixels: int, settings: SegmentSettings) -> ValueStats:
    values = image.values
    if values.ndim == 2:
        return ValueStats(levels=histogram(values, image.valid))
    if values.dtype == np.uint8 and values.shape[2] == 3 and not settings.standardize:
        return ValueStats(colors=histogram(pack_rgb(values), image.valid))
    # We take about one valid pixel in `step`, at uneven distances so that no pattern is followed.
    points = values.reshape(-1, values.shape[2])
    places = np.arange(len(points)) if image.valid is None else np.flatnonzero(image.valid)
    step = all_pixels * len(places) // len(points) // SAMPLE_PIXELS + 1
    numbers = np.arange(len(places) // step)
    places = places[((numbers + jitter(numbers)) * step).astype(np.intp)]
    weights = np.full(len(places), float(step))
    return ValueStats(sample=Histogram(points[places].astype(np.float64), weights))
