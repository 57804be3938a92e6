"""Distinct values and their counts. We cluster these, as they are far fewer than the pixels."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from imgquant.model import Array, Histogram, Mask, Pixels
from imgquant.pixels.arrays import STRIP_PIXELS, strips
from imgquant.pixels.rgba import OPAQUE, RGB, TRANSPARENT, is_translucent
from imgquant.threads import LARGE_PIXELS, run_all

# Integers are tallied in a table if their range is at most this. A larger table, which can hold all
# opaque colors, takes so long to set up that only a large image repays it.
SMALL_TABLE = 1 << 16
LARGE_TABLE = 1 << 24
SORT_PIXELS = 1 << 19  # This many are sorted at a time. More are no faster, and take more memory.
PENDING_VALUES = 1 << 22  # The histograms of an image's parts are merged once they hold this many.
POOLED_VALUES = 1 << 16  # So are those of frames, of which there may be thousands.
ARRAY_OVERHEAD = 1000  # Each histogram counts as this many values more, for its arrays' own memory.
BOUNDED_VALUES = 1 << 21  # A histogram over any number of images is thinned to this size.


def histogram(image: Array, valid: Mask | None = None) -> Histogram:
    """Count the values of a (height, width) array, or only the `valid` ones."""
    is_large = image.size >= LARGE_PIXELS
    if image.dtype.kind in "iu" and image.size:
        least = image.min()
        span = int(image.max()) - int(least) + 1
        if span <= (LARGE_TABLE if is_large else SMALL_TABLE):
            tally = _Tally(least, span, image.size)
            tally.add(image, valid)
            return tally.total()
    if not is_large or len(image) < 2:
        return _count_by_sorting(image, valid)
    halves = slice(len(image) // 2), slice(len(image) // 2, None)
    tasks = (
        partial(_count_by_sorting, image[rows], None if valid is None else valid[rows])
        for rows in halves
    )
    return merge(run_all(tasks, image.size))


def _pieces(image: Array, valid: Mask | None, pixels: int) -> Iterator[Array]:
    """The valid values of an image, in flat pieces of up to about this many."""
    for rows in strips(image.shape, pixels):
        yield image[rows].ravel() if valid is None else image[rows][valid[rows]]


class _Tally:
    """Counts up to `most` integers in a table with a cell for each of `span` values."""

    def __init__(self, least: np.integer, span: int, most: int) -> None:
        self._least, self._table = least, np.zeros(span, np.min_scalar_type(most))

    def add(self, image: Array, valid: Mask | None = None) -> None:
        for piece in _pieces(image, valid, STRIP_PIXELS):
            cells = np.subtract(piece, self._least, dtype=np.intp)
            np.add.at(self._table, cells, self._table.dtype.type(1))

    def total(self) -> Histogram:
        cells = np.flatnonzero(self._table > 0)
        values = cells.astype(self._least.dtype) + self._least
        return Histogram(values, self._table[cells].astype(np.int64))


def _count_by_sorting(image: Array, valid: Mask | None) -> Histogram:
    parts: list[Histogram] = []
    for piece in _pieces(image, valid, SORT_PIXELS):
        ordered = np.sort(piece)
        starts = _run_starts(ordered)
        parts.append(Histogram(ordered[starts], np.diff(starts, append=len(ordered))))
        if sum(len(part.values) for part in parts[1:]) > max(PENDING_VALUES, len(parts[0].values)):
            parts = [merge(parts)]
    return merge(parts)


def merge(parts: Sequence[Histogram]) -> Histogram:
    """The histogram of everything that the parts count."""
    if len(parts) == 1:
        return parts[0]
    values = np.concatenate([part.values for part in parts])
    order = np.argsort(values, kind="stable")  # This merge sort exploits the sorted runs.
    values, counts = values[order], np.concatenate([part.counts for part in parts])[order]
    starts = _run_starts(values)
    return Histogram(values[starts], np.add.reduceat(counts, starts))


class HistogramPool:
    """Merges any number of histograms as they come."""

    def __init__(self, bounded: bool = False) -> None:
        """If `bounded`, memory has a limit, beyond which the counts are approximate."""
        self._bounded, self._size = bounded, 0
        self._parts: list[Histogram] = []

    @property
    def is_empty(self) -> bool:
        return not self._parts

    def add(self, part: Histogram) -> None:
        self._parts.append(part)
        self._size += len(part.values) + ARRAY_OVERHEAD
        if self._size > max(POOLED_VALUES, 2 * len(self._parts[0].values)):
            self._parts = [self.total()]
            self._size = len(self._parts[0].values)

    def total(self) -> Histogram:
        whole = merge(self._parts)
        return _thin(whole) if self._bounded else whole


class FrameColors:
    """Counts the colors of an input's frames as they come."""

    def __init__(self, frame_count: int) -> None:
        self._frame_count, self._pool = frame_count, HistogramPool()
        self._opaque: _Tally | None = None  # Small frames can repay a large table by sharing it.

    def add(self, frame: Pixels) -> None:
        pixels = frame.size * self._frame_count
        if self._frame_count > 1 and pixels >= LARGE_PIXELS and frame.min() >= OPAQUE:
            self._opaque = self._opaque or _Tally(np.uint32(OPAQUE), LARGE_TABLE, pixels)
            self._opaque.add(frame)
        else:
            self._pool.add(histogram(frame))

    def total(self) -> Histogram:
        if self._opaque:
            self._pool.add(self._opaque.total())
        return self._pool.total()


def _thin(whole: Histogram) -> Histogram:
    """Shrink a huge histogram: every second rare value hands its count to the one before it."""
    values, counts = whole
    while len(values) > BOUNDED_VALUES:
        rare = 1 + np.flatnonzero(counts[1:-1] <= np.median(counts[1:-1]))
        givers = rare[1::2]
        counts[rare[: 2 * len(givers) : 2]] += counts[givers]
        values, counts = np.delete(values, givers), np.delete(counts, givers)
    return Histogram(values, counts)


def _run_starts(ordered: Array) -> Array:
    changes = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=changes[1:])
    return changes.nonzero()[0]


class ColorTable:
    """A value for each distinct color of an image, to be looked up pixel by pixel.

    A table of all 2^24 opaque colors is the quickest to read, but allocating it takes longer than
    looking up a small image. So a small image gets a compact one, which holds for each green and
    blue only the reds from the least to the greatest. Other colors are found by binary search.
    """

    def __init__(self, colors: Pixels, values: Array, pixels: int) -> None:
        """`colors` (n,) are sorted, and `values` is (n,). `pixels` is the size of the image."""
        self._colors, self._values = colors, values
        first = colors.searchsorted(np.uint32(OPAQUE))
        self._shifts = _shifts(colors[first:]) if pixels < LARGE_PIXELS else None
        places = self._places(colors[first:])
        self._table = np.zeros(int(places.max(initial=0)) + 1, values.dtype)
        self._table[places.astype(np.intp)] = values[first:]

    def _places(self, pixels: Pixels) -> Array:
        """Where the table holds these, if they are opaque."""
        if self._shifts is None:
            return pixels & RGB
        return np.asarray(pixels - self._shifts.take(pixels >> 8 & 0xFFFF, mode="wrap"))

    def __getitem__(self, pixels: Pixels) -> Array:
        values = self._table.take(self._places(pixels), mode="clip")
        if self._colors[0] < OPAQUE:
            np.putmask(values, pixels == TRANSPARENT, self._values[0])
            translucent = is_translucent(pixels)
            values[translucent] = self._values.take(self._colors.searchsorted(pixels[translucent]))
        return values


def _shifts(colors: Pixels) -> Array:
    """For each green and blue, how far its rising opaque colors move down to close the gaps."""
    firsts = _run_starts(colors >> 8)
    ends = np.append(np.uint32(0), colors + 1)[firsts]  # of the run before
    shifts = np.zeros(1 << 16, np.uint32)
    shifts[colors[firsts] >> 8 & 0xFFFF] = np.cumsum(colors[firsts] - ends)
    return shifts


def map_colors(pixels: Pixels, colors: Pixels, values: Array) -> Array:
    """An image of the value that belongs to each pixel's color, of the rising `colors` (n,)."""
    return next(map_colors_of_each([pixels], colors, values))


def map_colors_of_each(frames: Iterable[Pixels], colors: Pixels, values: Array) -> Iterator[Array]:
    """The same for any number of frames."""
    table = None
    for pixels in frames:
        table = table or ColorTable(colors, values, pixels.size)
        result = np.empty(pixels.shape, values.dtype)
        for rows in strips(pixels.shape):
            result[rows] = table[pixels[rows]]
        yield result


def draw(colors: Histogram, size: int) -> Histogram:
    """A systematic sample of at most this many values, whose counts have the same total."""
    if len(colors.values) <= size:
        return colors
    running = np.cumsum(colors.counts)
    step = running[-1] / size
    times = np.diff(np.floor(running / step + 0.5), prepend=0)
    drawn = times.nonzero()[0]
    return Histogram(colors.values[drawn], times[drawn] * step)
