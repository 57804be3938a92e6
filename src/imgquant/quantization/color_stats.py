"""Counting colors, over the frames of one input and over a set of inputs."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from imgquant.formats.images.frames import Frames
from imgquant.model import Appearance, Histogram, Picture, Timing
from imgquant.pixels.histogram import FrameColors, HistogramPool
from imgquant.quantization.subsample import Subsample, SubsamplePool, subsample_of
from imgquant.settings import QuantizeSettings


@dataclass(frozen=True, kw_only=True)
class ColorStats:
    """All that a palette needs to know of some pictures, gathered in one pass over them."""

    histogram: Histogram  # Its values are the N distinct colors, as packed pixels.
    subsample: Subsample | None  # This is taken if a palette may be refined for dithering.
    hidden_colors: frozenset[int]  # These lie under transparent pixels. Of many, a few are kept.
    notes: tuple[str, ...]

    # These describe a single input, and are not pooled over a set.
    frame_count: int = 1
    timing: Timing | None = None
    appearance: Appearance = field(default=Appearance())
    rounding_error: float = 0.0  # This is summed over the pictures.
    altered: bool = False  # Whether the colors of any picture are not those of its `reference`.


def count_colors(
    pictures: Iterable[Picture], frames: Frames, settings: QuantizeSettings
) -> ColorStats:
    """The statistics of an input's prepared pictures."""
    may_dither = settings.dithers or (settings.has_target and settings.dither is None)
    colors, subsamples = FrameColors(len(frames)), SubsamplePool()
    hidden_colors: set[int] = set()
    notes, durations, appearances = list(frames.notes), [], list[Appearance]()
    rounding_error, altered = 0.0, False
    for picture in pictures:
        colors.add(picture.pixels)
        if may_dither and settings.palette is None:
            subsamples.add(subsample_of(picture.pixels, len(frames)))
        hidden_colors |= picture.hidden_colors
        notes += picture.notes
        durations.append(picture.duration)
        appearances = appearances or [picture.appearance]
        rounding_error += picture.rounding_error
        altered |= picture.original is not None
    return ColorStats(
        histogram=colors.total(),
        subsample=subsamples.total(),
        hidden_colors=frozenset(hidden_colors),
        notes=tuple(dict.fromkeys(notes)),
        frame_count=len(frames),
        timing=None if frames.plays is None else Timing(tuple(durations), frames.plays),
        appearance=appearances[0],
        rounding_error=rounding_error,
        altered=altered,
    )


def pool_stats(inputs: Iterable[ColorStats]) -> ColorStats | None:
    """The statistics of a set of inputs together, in bounded memory. None if there are none."""
    colors, subsamples = HistogramPool(bounded=True), SubsamplePool()
    hidden_colors: set[int] = set()
    notes: dict[str, None] = {}
    for stats in inputs:
        colors.add(stats.histogram)
        if stats.subsample:
            subsamples.add(stats.subsample)
        hidden_colors |= stats.hidden_colors
        notes |= dict.fromkeys(stats.notes)
    if colors.is_empty:
        return None
    return ColorStats(
        histogram=colors.total(),
        subsample=subsamples.total(),
        hidden_colors=frozenset(hidden_colors),
        notes=tuple(notes),
    )
