"""SSIMULACRA 2, Jon Sneyers's measure of how like its original a picture looks.

Both pictures are halved five times in linear light. At each scale and in each channel of XYB,
three maps are made: of structure that differs, of edges that were added, and of edges that were
lost. The mean and the 4-norm of each map go into a weighted sum, which a curve turns into the
score. Rows stream through the scales, so memory does not grow with the height.
"""

from collections.abc import Iterable

import numpy as np

from imgquant.imaging.blur import blur_inside
from imgquant.imaging.spaces import XYB
from imgquant.model import OPAQUE, SRGB_TO_LINEAR, Floats, Pixels, strips, unpack

SMALLEST_SIDE = 8
SCALES = 6
SIGMA, RADIUS = 1.5, 5
STABILIZER = 0.0009
PAGES = (0.1, 0.9)  # the dark and the light gray that transparency is judged on
STRIP_PIXELS, STRIP_ROWS = 1 << 15, 32

# From the cones' roots to the metric's own scaling of X, Y and B - Y.
AXES = np.array([[7, -7, 0], [0.5, 0.5, 0], [-0.5, -0.5, 1]], np.float32)
OFFSETS = np.array([0.42, 0.01 - XYB.bias ** (1 / 3), 0.55], np.float32)
# A row for each channel and scale: the means of the three maps, then their 4-norms. The published
# weights below 0.005 are left out, which moves no score by 0.1 and saves half of the work.
WEIGHTS = np.array([
    # X
    [0, 0, 0, 0, 0, 0],
    [0, 0, 0, 1.1042, 0, 0],
    [0, 0, 0, 1.8422, 11.4412, 0],
    [0, 0, 0, 1.8788, 10.9491, 0],
    [0, 0.9678, 0, 0, 0.9982, 0],
    [0, 0, 0, 0, 0, 0],
    # Y
    [0, 0, 0, 7.4669, 0, 17.4458],
    [0, 0, 0, 6.6837, 0, 1.0279],
    [225.2052, 0, 0, 19.2132, 0, 0],
    [176.3932, 0, 0, 24.4330, 0.2852, 0],
    [0, 0, 0, 34.7791, 44.8356, 0],
    [0, 0, 0, 0, 0, 0],
    # B - Y
    [0, 0, 0, 0, 0, 0],
    [0, 0, 0, 0, 0, 0],
    [0, 0, 0, 0, 0, 0],
    [0, 0, 0, 8.8270, 23.1924, 0],
    [95.1080, 0.9864, 0.9834, 0, 171.2667, 0.9808],
    [0, 0, 0, 0, 0, 0],
])  # fmt: skip


def ssimulacra2(original: Pixels, entries: Pixels, indices: Pixels) -> float:
    """The score of an indexed picture, 100 at best. With transparency, the worse of two pages."""
    pages = PAGES if min(original.min(), entries.min()) < OPAQUE else PAGES[:1]
    return min(_score(_pairs(original, entries, indices, page), original.shape) for page in pages)


def _pairs(original: Pixels, entries: Pixels, indices: Pixels, page: float) -> Iterable[Floats]:
    """Strips (2, 3, rows, width) of what the cones get from both pictures."""
    of_entries = _cones(entries, page)
    width = original.shape[1]
    for rows in strips(original.shape, max(STRIP_PIXELS, STRIP_ROWS * width)):
        pair = np.empty((2, 3, (rows.stop - rows.start) * width), np.float32)
        pair[0] = _cones(original[rows].ravel(), page)
        of_entries.take(indices[rows].ravel(), axis=1, out=pair[1], mode="wrap")
        yield pair.reshape(2, 3, -1, width)


def _cones(colors: Pixels, page: float) -> Floats:
    channels = unpack(colors).T
    levels = channels[:3]
    if colors.min() < OPAQUE:
        cover = channels[3] / np.float32(255)
        levels = (levels * cover + (255 * page * (1 - cover) + 0.5)).astype(np.uint8)
    light = SRGB_TO_LINEAR.astype(np.float32).take(levels, mode="wrap")
    return np.asarray(XYB.cones.astype(np.float32) @ light + np.float32(XYB.bias))


def _score(pairs: Iterable[Floats], shape: tuple[int, ...]) -> float:
    count = sum(-(-min(shape) // 2**scale) >= SMALLEST_SIDE for scale in range(SCALES))
    # The reference takes its weights in order, so with fewer scales they shift.
    weights = WEIGHTS[: 3 * count].reshape(3, count, 6).swapaxes(0, 1)
    first = None
    for each in weights[::-1]:
        first = _Scale(each, first) if first or each.any() else None
    if first is None:
        return 100.0
    for pair in pairs:
        first.add(pair)
    total = 0.95623826 * first.finish()
    total = 2.32676564 * total - 0.02088452 * total**2 + 6.2484966e-5 * total**3
    return float(100 - 10 * total**0.62763365)


class _Scale:
    """One size of the two pictures. It takes their rows in order, and passes them on halved."""

    def __init__(self, weights: Floats, smaller: "_Scale | None") -> None:
        self._channels = np.flatnonzero(weights.any(axis=1))
        self._weights, self._smaller = weights[self._channels], smaller
        self._sums, self._pixels = np.zeros(self._weights.shape), 0
        self._waiting: list[Floats] = []
        self._above: Floats | None = None  # the rows that the next ones' blur reaches back to

    def add(self, pair: Floats) -> None:
        self._waiting.append(pair)
        rows = sum(each.shape[2] for each in self._waiting)
        if rows >= STRIP_ROWS and rows * pair.shape[3] >= STRIP_PIXELS // 2:
            self._take(rows - rows % 2)

    def finish(self) -> float:
        """The weighted sum of this scale and all smaller ones."""
        self._take(sum(each.shape[2] for each in self._waiting))
        assert self._above is not None
        self._compare(self._above[:, :, : -RADIUS - 1 : -1])  # the bottom is mirrored
        norms = (self._sums / self._pixels) ** np.repeat([1, 1 / 4], 3)
        return float((self._weights * norms).sum()) + (
            self._smaller.finish() if self._smaller else 0
        )

    def _take(self, rows: int) -> None:
        if not rows:
            return
        waiting = self._waiting
        joined = waiting[0] if len(waiting) == 1 else np.concatenate(waiting, axis=2)
        pair, rest = joined[:, :, :rows], joined[:, :, rows:]
        self._waiting = [rest] if rest.size else []
        if self._smaller:
            self._smaller.add(_halved(pair))
        planes = AXES[self._channels] @ np.cbrt(pair).reshape(2, 3, -1)
        planes += OFFSETS[self._channels, None]
        planes = planes.reshape(2, len(self._channels), *pair.shape[2:])
        if self._above is None:
            self._above = planes[:, :, RADIUS - 1 :: -1]  # the top is mirrored
        self._compare(planes)

    def _compare(self, planes: Floats) -> None:
        """Add the maps of all rows that these complete."""
        assert self._above is not None
        planes = np.concatenate([self._above, planes], axis=2)
        self._above = planes[:, :, -2 * RADIUS :]
        self._pixels += (planes.shape[2] - 2 * RADIUS) * planes.shape[3]
        for channel, weights in enumerate(self._weights):
            maps = _maps(planes[0, channel], planes[1, channel], weights.reshape(2, 3).any(axis=0))
            for kind, values in maps.items():
                squares = np.square(values)
                self._sums[channel, kind] += values.sum()
                self._sums[channel, 3 + kind] += np.square(squares, out=squares).sum()


def _maps(one: Floats, other: Floats, wanted: Floats) -> dict[int, Floats]:
    """The wanted ones of the three maps of a channel, for all rows but a margin."""
    # Sums and differences keep their precision in float32, where products of the two would not.
    inputs = np.zeros((4, len(one), one.shape[1] + 2 * RADIUS), np.float32)
    np.add(one, other, out=inputs[0, :, RADIUS:-RADIUS])
    np.subtract(one, other, out=inputs[1, :, RADIUS:-RADIUS])
    np.square(inputs[:2], out=inputs[2:])
    blurred = blur_inside(inputs, SIGMA, RADIUS)
    mean_sum, mean_gap = blurred[:2]
    maps = {}
    if wanted[0]:
        squares = np.square(blurred[:2])
        sum_variance, gap_variance = blurred[2:] - squares
        unlike = gap_variance / ((sum_variance + gap_variance) * 0.5 + STABILIZER)
        maps[0] = np.maximum(unlike + squares[1] * (1 - unlike), 0)
    if wanted[1:].any():
        before = np.abs(one[RADIUS:-RADIUS] - (mean_sum + mean_gap) * 0.5)
        after = np.abs(other[RADIUS:-RADIUS] - (mean_sum - mean_gap) * 0.5)
        growth = (after - before) / (1 + before)
        maps |= {
            kind: np.maximum(sign * growth, 0) for kind, sign in ((1, 1), (2, -1)) if wanted[kind]
        }
    return maps


def _halved(pair: Floats) -> Floats:
    """The means of 2x2 pixels. An odd last row or column stands for two."""
    if pair.shape[2] % 2 or pair.shape[3] % 2:
        pair = np.pad(
            pair, ((0, 0), (0, 0), (0, pair.shape[2] % 2), (0, pair.shape[3] % 2)), "edge"
        )
    rows = pair[:, :, ::2] + pair[:, :, 1::2]
    return np.asarray((rows[..., ::2] + rows[..., 1::2]) * np.float32(0.25))
