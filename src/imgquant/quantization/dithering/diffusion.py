"""Floyd-Steinberg error diffusion, with a penalty that trades error for bytes.

A pixel takes the entry nearest to its color plus the error that its neighbors passed on. Under a
penalty it also considers the entries of two neighbors, and pays for differing from each. That
makes runs, which compress well, and the diffused error keeps the runs from becoming flat patches.

The pixels of a diagonal are independent, and are done in one NumPy step. The arrays of a step have
a *lane* for each row of each picture: see `wavefront.py`.
"""

from functools import cached_property

import numpy as np

from imgquant.model import Array, Bytes, Floats, Mask, Pixels
from imgquant.pixels.rgba import OPAQUE, is_gray, pack, unpack, without_hidden_colors
from imgquant.pixels.spaces import TRANSFORMS, XYB, space_for
from imgquant.quantization.dithering.lifetimes import ERROR_WEIGHTS, UNCHANGED
from imgquant.quantization.dithering.lookup import ExhaustiveLookup, GridLookup
from imgquant.quantization.dithering.wavefront import HISTORY, Block, wavefront_blocks
from imgquant.quantization.matching import usable_entries

# These are Floyd and Steinberg's weights, as seen from the pixel that receives the error.
FROM_WEST = 7 / 16
FROM_ABOVE = np.array([1, 5, 3], np.float32) / 7  # northwest, north, northeast; relative to west

# A pixel pays the penalty for differing from the west, and this share of it for differing from the
# north or, in an animation, from the frame before. Without that, pictures streak sideways.
SECOND_PENALTY = np.float32(0.45)
TRANSLUCENT_ERROR_LIMIT = 3  # With more diffused error than this, a shadow would be speckled.

# Each kind of pixel has its own set of allowed entries. An opaque pixel takes an opaque entry, and
# a translucent one any. The "linear" space is used for a few far-apart inks, as on e-paper. There a
# gray pixel takes only gray inks, though a dull green may be nearer.
OPAQUE_KIND, TRANSLUCENT_KIND, GRAY_KIND = range(3)
GRAY_PIXEL_SPREAD = 5  # The channels of a gray pixel differ by at most this many levels.
GRAY_INK_SPREAD = 30  # Those of a gray ink may differ by this many.

FEW_ENTRIES = 4  # This few lie so far apart that the cells of a lookup grid would shift the tone.


class ErrorDiffusion:
    """Maps stacks of pictures to one palette."""

    def __init__(self, entries: Pixels, space_name: str, translucent: bool, limit: float) -> None:
        """`translucent` is whether any pixel will be. `limit` bounds an opaque one's error."""
        self.entries = entries = without_hidden_colors(entries)
        space = space_for(space_name, len(entries), entries)
        self.space = space._replace(alpha=translucent or space.alpha, exact=False)
        self.centers = np.ascontiguousarray(self.space.points(entries).T)  # (axes, k)
        self._usable = usable_entries(entries, self.space)
        opaque = self._usable & (entries >= OPAQUE)
        grays = opaque & (_channel_spread(entries) <= GRAY_INK_SPREAD)
        self._keeps_gray = space_name == "linear" and 2 <= grays.sum() < opaque.sum()
        self._gray_inks = entries[grays]
        allowed_by_kind = [opaque, self._usable, grays if self._keeps_gray else opaque]
        self._exhaustive = ExhaustiveLookup(self.centers, np.array(allowed_by_kind))
        self._limit = np.float32(limit)
        self.spacing = _median_spacing(self.centers.T[self._usable])
        self.gray = is_gray(entries[self._usable]) and not self.space.alpha

    def run(
        self,
        pixels: Pixels,
        indices: Bytes,
        free: Mask,
        strength: float,
        penalty: float = 0.0,
        lifetimes: Bytes | None = None,
    ) -> None:
        """Choose the `free` ones of `indices`, in place. All arrays are (count, height, width).

        The other pixels keep their indices, and neither take nor pass on error. `strength` is the
        share of a pixel's error that is passed on, and `penalty` is a squared distance.

        With `lifetimes`, the pictures are the frames of an animation, and the first has no free
        pixels. An unchanged pixel repeats the frame before, but still passes error on. One that
        lasts long pays less of the penalty.
        """
        count, height, width = pixels.shape
        source, result = pixels.reshape(-1), indices.reshape(-1)
        errors = np.zeros((HISTORY, len(self.centers), 0), np.float32)
        chosen, top = np.zeros((HISTORY, 0), np.uint8), -1
        # Each frame runs one step behind the frame before, whose indices it needs.
        for block in wavefront_blocks(count, height, width, lag=int(lifetimes is not None)):
            ended_lanes, top = (block.top - top) * count, block.top
            errors = _continued(errors[..., ended_lanes:], block)
            chosen = _continued(chosen[..., ended_lanes:], block)
            if penalty or lifetimes is not None:  # Then the indices of fixed neighbors matter.
                chosen[HISTORY:] = result.take(block.places, mode="clip")
            cells = free.take(block.places, mode="clip") & block.inside
            if cells.any():
                colors = source.take(block.places, mode="clip")
                lives = None if lifetimes is None else lifetimes.take(block.places, mode="clip")
                self._run_block(colors, cells, lives, errors, chosen, count, strength, penalty)
                result[block.places[cells]] = chosen[HISTORY:][cells]

    def _run_block(
        self,
        colors: Pixels,
        free: Mask,
        lifetimes: Bytes | None,
        errors: Floats,
        chosen: Bytes,
        row_lanes: int,
        strength: float,
        penalty: float,
    ) -> None:
        """Take the steps of one block, whose `colors` and masks are (steps, lanes).

        This fills `errors` (steps, axes, lanes) and `chosen` (steps, lanes), which each begin
        with `HISTORY` earlier steps. A pixel's upper neighbors lie `row_lanes` lanes before it.
        """
        steps, lanes = colors.shape
        planes = self.space.points(colors.ravel()).T
        points = planes.reshape(-1, steps, lanes).swapaxes(0, 1).copy()
        opaque = colors >= OPAQUE
        shares = (free * np.float32(strength * FROM_WEST))[:, None].repeat(len(planes), axis=1)
        kinds = (~opaque).view(np.uint8) * np.uint8(TRANSLUCENT_KIND)
        if self._keeps_gray:
            gray = opaque & self._is_gray(colors)
            kinds[gray] = GRAY_KIND
            shares[:, 1:3] *= ~gray[:, None]
        gamma = self._gamma_correction(points[:, 0], opaque) if strength else None
        highs = np.full((1, *points.shape[1:]), self._limit)
        if self.space.alpha:
            highs = np.where(opaque[:, None], highs, np.float32(TRANSLUCENT_ERROR_LIMIT))
        lows, highs = (np.broadcast_to(each, points.shape) for each in (-highs, highs))
        grid, animated = self._grid, lifetimes is not None
        penalties: Floats = np.full(steps, penalty, np.float32)
        if lifetimes is not None:
            penalties = (np.float32(penalty) / ERROR_WEIGHTS).take(lifetimes, mode="wrap")
            unchanged = lifetimes == UNCHANGED

        # `wanted` and `from_above` are two views of one buffer, a row of lanes apart. So the error
        # of the upper neighbors is summed right into the lanes below them.
        flat_errors, size = errors.reshape(len(errors), -1), errors[0].size
        buffer = np.zeros(row_lanes + size, np.float32)
        wanted, from_above = buffer[:size].reshape(errors[0].shape), buffer[row_lanes:]
        for t, (point, error) in enumerate(zip(points, errors[HISTORY:], strict=True)):
            FROM_ABOVE.dot(flat_errors[t : t + HISTORY], out=from_above)
            wanted += errors[t + HISTORY - 1]
            np.minimum(wanted, highs[t], out=wanted)
            np.maximum(wanted, lows[t], out=wanted)
            wanted += point
            found = grid(wanted) if grid else self._nearest(wanted, free[t], kinds[t])
            before, now = chosen[t : t + HISTORY], chosen[t + HISTORY]
            if penalty:
                found = self._cheapest(
                    wanted, found, before, row_lanes, kinds[t], penalties[t], animated
                )
            if animated:  # The frame before lies one lane and one step back.
                np.putmask(found[1:], unchanged[t, 1:], before[-1, :-1])
            if penalty or animated:
                np.putmask(now, free[t], found)
            else:
                now[:] = found
            center = self.centers.take(found, axis=1, mode="wrap")
            np.subtract(wanted, center, out=error)
            if gamma is not None:
                gap = center[0] - point[0]
                gap *= gap
                gap *= gamma[t]
                error[0] -= gap
            error *= shares[t]

    def _nearest(self, wanted: Floats, free: Mask, kinds: Bytes) -> Bytes:
        found = np.zeros(len(free), np.uint8)
        some = free.nonzero()[0]
        found[some] = self._exhaustive(wanted.take(some, axis=1), kinds.take(some))
        return found

    def _cheapest(
        self,
        wanted: Floats,
        nearest: Bytes,
        before: Bytes,
        row_lanes: int,
        kinds: Bytes,
        penalty: np.float32 | Floats,
        animated: bool,
    ) -> Bytes:
        """For each lane, the nearest entry or a neighbor's, given the steps `before`.

        The neighbors are the west, and the north or, in an animation, the frame before.
        """
        choices = np.zeros((3, len(nearest)), np.uint8)
        choices[0], choices[1] = nearest, before[-1]
        west, second = choices[1:]
        if animated:
            # A file stores "as in the frame before" as a symbol of its own. Where the west has
            # that symbol, it is the frame before that continues its run.
            second[1:] = before[-1, :-1]
            np.putmask(west[1:], west[1:] == before[-2, :-1], second[1:])
        else:
            second[row_lanes:] = before[-2, :-row_lanes]
        gaps = self.centers.take(choices, axis=1, mode="wrap")
        gaps -= wanted[:, None]
        costs = np.einsum("dcn,dcn->cn", gaps, gaps)
        # The nearest entry pays in full. If it is a neighbor's, that choice has its true cost.
        costs[0] += (1 + SECOND_PENALTY) * penalty
        disagreement = (west != second) * penalty
        costs[1] += SECOND_PENALTY * disagreement
        costs[2] += disagreement
        if self._exhaustive.forbids_any:
            costs += self._exhaustive.surcharges[kinds, choices]
        return np.asarray((choices * (costs == costs.min(axis=0))).max(axis=0))

    def _is_gray(self, colors: Pixels) -> Mask:
        """Which colors the gray inks can mix: those in their range, neutral or of their tint."""
        inks, channels = unpack(self._gray_inks).astype(int), unpack(colors)
        inks, green = inks[np.argsort(inks[:, 1])], channels[..., 1]
        tinted = np.ones(colors.shape, bool)
        for channel in 0, 2:
            tints = np.interp(np.arange(256), inks[:, 1], inks[:, channel]).astype(np.int16)
            tinted &= np.abs(tints.take(green) - channels[..., channel]) <= GRAY_PIXEL_SPREAD
        darkest, lightest = inks[0, 1] - GRAY_INK_SPREAD, inks[-1, 1] + GRAY_PIXEL_SPREAD
        neutral = _channel_spread(colors) <= GRAY_PIXEL_SPREAD
        return np.asarray((green >= darkest) & (green <= lightest) & (tinted | neutral))

    def _gamma_correction(self, lightness: Floats, opaque: Mask) -> Floats | None:
        """Dots mix in linear light, and so look lighter than the mean of their lightness.

        To second order, a dot adds its squared difference from the pixel, times this factor.
        """
        transform = TRANSFORMS.get(self.space.name)
        if not (transform and transform.cube_roots):
            return None
        black = transform.axes[0].sum() * XYB.bias ** (1 / 3)
        return np.asarray(opaque / (lightness + np.float32(black)))

    @cached_property
    def _grid(self) -> GridLookup | None:
        """A quick lookup, unless some pixels may not take every entry, or the entries are few."""
        if self.space.alpha or self._keeps_gray or self._usable.sum() <= FEW_ENTRIES:
            return None
        rgb_cube = np.indices((6, 6, 6, 1), np.uint8).reshape(4, -1).T * np.uint8(51)
        gamut, reach = self.space.points(pack(rgb_cube)), self._limit + 2
        low, high = gamut.min(axis=0) - reach, gamut.max(axis=0) + reach
        numbers = self._usable.nonzero()[0]
        return GridLookup(self.centers[:, numbers], numbers, low, high, self.spacing)


def _median_spacing(points: Floats) -> float:
    """The median distance from one of these points (n, d) to its nearest neighbor."""
    if len(points) < 2:
        return 0.0
    norms = np.einsum("nd,nd->n", points, points)
    distances = norms[:, None] + norms - 2 * points @ points.T
    np.fill_diagonal(distances, np.inf)
    return float(np.sqrt(max(0, np.sort(distances.min(axis=1))[len(points) // 2])))


def _channel_spread(colors: Pixels) -> Bytes:
    """How far apart each color's greatest and least channel lie."""
    red, green, blue = (unpack(colors)[..., channel] for channel in range(3))
    return np.asarray(
        np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
    )


def _continued(history: Array, block: Block) -> Array:
    """Room for a block's steps, after the last `HISTORY` steps of the block before."""
    steps, lanes = block.places.shape
    grown = np.zeros((HISTORY + steps, *history.shape[1:-1], lanes), history.dtype)
    grown[:HISTORY, ..., : history.shape[-1]] = history[-HISTORY:]
    return grown
