"""From pixels to indices, where each pixel's choice depends on those before it.

A pixel takes the entry of least cost: the squared distance from its color plus the error that
its neighbors left, and a price for differing from those neighbors or the frame before.

Carrying the error is Floyd-Steinberg dithering. The price buys bytes, and the carried error keeps
it from making slabs.
"""

from typing import NamedTuple

import numpy as np

from imgquant.model import OPAQUE, Array, Bytes, Floats, Mask, Pixels, is_gray, pack, unpack
from imgquant.pixels.spaces import TRANSFORMS, XYB, space_for
from imgquant.quantization.dithering.lookup import Grid, Scorer
from imgquant.quantization.dithering.wavefront import MEMORY, Run, runs
from imgquant.quantization.matching import as_seen, usable_entries

FROM_WEST = 7 / 16
FROM_ABOVE = np.array([1, 5, 3], np.float32) / 7  # northwest, north, northeast, as shares of that
NORTH_PRICE = 0.45  # as a share of the west's; without it, the picture streaks sideways
SOFT_LIMIT = 3  # on the error that a translucent pixel takes on: more would speckle a shadow
# The kinds of pixel. An opaque one takes an opaque entry, and a translucent one any. Among a panel's
# inks a gray one takes only grays, though a dull green may be nearer.
SOFT, GRAY = 1, 2
GRAY_PIXEL, GRAY_INK = 5, 30  # how far their channels may differ
FEW_ENTRIES = 4  # lie so far apart that a grid's cells would shift the tone
FEW_LANES = 100  # for up to so many pixels at a time, trying each entry is as quick as a grid


class Mixing(NamedTuple):
    """The mapper's settings. With all at zero, each pixel takes its nearest entry."""

    carry: float = 0.0  # the share of a pixel's error that its neighbors take on
    price: float = 0.0  # in squared distance, for differing from the west


class Mapper:
    """Maps pictures to one palette."""

    def __init__(self, entries: Pixels, space_name: str, translucent: bool, limit: float) -> None:
        """`translucent` is whether any pixel will be. Along no axis is more error carried than `limit`."""
        self.entries = entries = as_seen(entries)
        space = space_for(space_name, len(entries), entries)
        self.space = space._replace(alpha=translucent or space.alpha, exact=False)
        self.centers = np.ascontiguousarray(self.space.points(entries).T)
        self._usable = usable_entries(entries, self.space)
        opaque = self._usable & (entries >= OPAQUE)
        grays = opaque & (_colorfulness(entries) <= GRAY_INK)
        self._keeps_gray = space_name == "light" and 2 <= grays.sum() < opaque.sum()
        self._grays = entries[grays]
        allowed = [opaque, self._usable, grays if self._keeps_gray else opaque]
        self._scorer = Scorer(self.centers, np.array(allowed))
        self.spacing = spacing_of(self.centers.T[self._usable])
        self.gray = is_gray(entries[self._usable]) and not self.space.alpha
        self._limit = np.float32(limit)
        self._grid: Grid | None = None

    def __call__(
        self, pixels: Pixels, indices: Bytes, free: Mask, mixing: Mixing, held: Mask | None = None
    ) -> None:
        """Choose the `free` ones of `indices`, for a stack of pictures (count, height, width).

        The others stay as they are, and take and leave no error. With `held`, the pictures are
        frames, the first of which is not free, and those pixels repeat the frame before,
        though the free ones among them still pass error on.
        """
        count, height, width = pixels.shape
        self._grid = self._grid or self._grid_for(count, height, width)
        source, result = pixels.reshape(-1), indices.reshape(-1)
        errors = np.zeros((MEMORY, len(self.centers), 0), np.float32)
        chosen, top = np.zeros((MEMORY, 0), np.uint8), -1
        for run in runs(count, height, width, lag=int(held is not None)):
            ended, top = (run.top - top) * count, run.top
            errors = _continued(errors[..., ended:], run)
            chosen = _continued(chosen[..., ended:], run)
            if mixing.price or held is not None:
                chosen[MEMORY:] = result.take(run.places, mode="clip")
            cells = written = free.take(run.places, mode="clip") & run.inside
            repeats = None
            if held is not None:
                repeats = held.take(run.places, mode="clip") & run.inside
                written = cells | repeats
            if written.any():
                colors = source.take(run.places, mode="clip")
                self._map_run(colors, cells, repeats, errors, chosen, count, mixing)
                result[run.places[written]] = chosen[MEMORY:][written]

    def _map_run(
        self,
        colors: Pixels,
        free: Mask,
        held: Mask | None,
        errors: Floats,
        chosen: Bytes,
        row: int,
        mixing: Mixing,
    ) -> None:
        """Fill `errors` and `chosen` after their first `MEMORY` steps. A row is `row` lanes."""
        steps, lanes = colors.shape
        planes = self.space.points(colors.ravel()).T
        points = planes.reshape(-1, steps, lanes).swapaxes(0, 1).copy()
        opaque = colors >= OPAQUE
        share = free * np.float32(mixing.carry * FROM_WEST)
        shares = share[:, None].repeat(len(self.centers), axis=1)
        kinds = (~opaque).view(np.uint8) * np.uint8(SOFT)
        if self._keeps_gray:
            gray = opaque & self._is_gray(colors)
            kinds[gray] = GRAY
            shares[:, 1:3] *= ~gray[:, None]
        bends = self._bends(points[:, 0], opaque) if mixing.carry else None
        highs = np.full((1, *points.shape[1:]), self._limit)
        if self.space.alpha:
            highs = np.where(opaque[:, None], highs, np.float32(SOFT_LIMIT))
        lows, highs = (np.broadcast_to(each, points.shape) for each in (-highs, highs))
        grid = self._grid

        # Shifted by a row, each lane lies on the one above it. The first row's get nothing of use.
        above, size = errors.reshape(len(errors), -1), errors[0].size
        shifted = np.zeros(row + size, np.float32)
        wanted, below = shifted[:size].reshape(errors[0].shape), shifted[row:]
        for t, (point, error) in enumerate(zip(points, errors[MEMORY:], strict=True)):
            FROM_ABOVE.dot(above[t : t + MEMORY], out=below)
            wanted += errors[t + MEMORY - 1]
            np.minimum(wanted, highs[t], out=wanted)
            np.maximum(wanted, lows[t], out=wanted)
            wanted += point
            found = grid(wanted) if grid else self._nearest(wanted, free[t], kinds[t])
            before, now = chosen[t : t + MEMORY], chosen[t + MEMORY]
            if mixing.price:
                animated = held is not None
                found = self._cheapest(wanted, found, before, row, kinds[t], mixing.price, animated)
            if held is not None:  # the frame before is one lane and one wavefront back
                np.putmask(found[1:], held[t, 1:], before[-1, :-1])
                np.putmask(now, free[t] | held[t], found)
            elif mixing.price:
                np.putmask(now, free[t], found)
            else:
                now[:] = found
            center = self.centers.take(found, axis=1, mode="wrap")
            np.subtract(wanted, center, out=error)
            if bends is not None:
                gap = center[0] - point[0]
                gap *= gap
                gap *= bends[t]
                error[0] -= gap
            error *= shares[t]

    def _is_gray(self, colors: Pixels) -> Mask:
        """Which colors the gray inks can mix: those in their range, neutral or of their tint."""
        inks, channels = unpack(self._grays).astype(int), unpack(colors)
        inks = inks[np.argsort(inks[:, 1])]
        tinted = np.ones(colors.shape, bool)
        for channel in 0, 2:
            tints = np.interp(np.arange(256), inks[:, 1], inks[:, channel]).astype(np.int16)
            tinted &= np.abs(tints.take(channels[..., 1]) - channels[..., channel]) <= GRAY_PIXEL
        darkest, lightest = inks[0, 1] - GRAY_INK, inks[-1, 1] + GRAY_PIXEL
        in_range = (channels[..., 1] >= darkest) & (channels[..., 1] <= lightest)
        return np.asarray(in_range & (tinted | (_colorfulness(colors) <= GRAY_PIXEL)))

    def _nearest(self, wanted: Floats, free: Mask, kinds: Bytes) -> Bytes:
        found = np.zeros(len(free), np.uint8)
        some = free.nonzero()[0]
        found[some] = self._scorer(wanted.take(some, axis=1), kinds.take(some))
        return found

    def _cheapest(
        self,
        wanted: Floats,
        nearest: Bytes,
        before: Bytes,
        row: int,
        kinds: Bytes,
        price: float,
        animated: bool,
    ) -> Bytes:
        """The nearest entry or a neighbor's, given the entries of the last wavefronts."""
        choices = np.zeros((3, len(nearest)), np.uint8)
        choices[0], choices[1] = nearest, before[-1]
        west, other = choices[1:]
        if animated:
            # A file stores "as in the frame before" as a symbol of its own. Where the west has
            # that symbol, it is the frame before that continues its run.
            other[1:] = before[-1, :-1]
            np.putmask(west[1:], west[1:] == before[-2, :-1], other[1:])
        else:
            other[row:] = before[-2, :-row]  # the north
        gaps = self.centers.take(choices, axis=1, mode="wrap")
        gaps -= wanted[:, None]
        costs = np.einsum("dcn,dcn->cn", gaps, gaps)
        costs += (choices != west) * np.float32(price)
        costs += (choices != other) * np.float32(price * NORTH_PRICE)
        if self._scorer.bars_any:
            costs += self._scorer.barred[kinds, choices]
        return np.asarray((choices * (costs == costs.min(axis=0))).max(axis=0))

    def _bends(self, lightness: Floats, opaque: Mask) -> Floats | None:
        """Dots mix as light does, and so look lighter than their mean lightness.

        To second order, a dot adds its squared gap from the pixel times this.
        """
        eye = TRANSFORMS.get(self.space.name)
        if not (eye and eye.roots):
            return None
        darkest = eye.axes[0].sum() * XYB.bias ** (1 / 3)
        return np.asarray(opaque / (lightness + np.float32(darkest)))

    def _grid_for(self, count: int, height: int, width: int) -> Grid | None:
        """A grid for a stack of pictures, unless trying every entry is needed or as quick."""
        if self.space.alpha or self._keeps_gray or self._usable.sum() <= FEW_ENTRIES:
            return None
        # Single rows are those of ordered dithering, which must get the same answer in each frame.
        if height > 1 and count * min(height, width // 2) <= FEW_LANES:
            return None
        cube = np.indices((6, 6, 6, 1), np.uint8).reshape(4, -1).T * np.uint8(51)
        gamut, reach = self.space.points(pack(cube)), self._limit + 2
        low, high = gamut.min(axis=0) - reach, gamut.max(axis=0) + reach
        numbers = self._usable.nonzero()[0]
        return Grid(self.centers[:, numbers], numbers, low, high, self.spacing, width + 2 * height)


def spacing_of(points: Floats) -> float:
    """The usual distance from one of these points (n, d) to the next."""
    if len(points) < 2:
        return 0.0
    norms = np.einsum("nd,nd->n", points, points)
    distances = norms[:, None] + norms - 2 * points @ points.T
    np.fill_diagonal(distances, np.inf)
    return float(np.sqrt(max(0, np.sort(distances.min(axis=1))[len(points) // 2])))


def _colorfulness(colors: Pixels) -> Bytes:
    red, green, blue = (unpack(colors)[..., channel] for channel in range(3))
    return np.asarray(
        np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
    )


def _continued(history: Array, run: Run) -> Array:
    """Room for a run's wavefronts, after the last `MEMORY` of those before it."""
    steps, lanes = run.places.shape
    grown = np.zeros((MEMORY + steps, *history.shape[1:-1], lanes), history.dtype)
    grown[:MEMORY, ..., : history.shape[-1]] = history[-MEMORY:]
    return grown
