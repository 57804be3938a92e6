"""Moving a palette's entries to where dithering needs them.

K-means puts entries at the middles of clusters, so no mix of them reaches the colors beyond. Here
we dither a subsample and then, holding its indices, move the entries to lessen the error that is
left after the eye's blur. The idea is from Puzicha and others, "On spatial quantization of color
images", 2000.
"""

from dataclasses import replace

import numpy as np

from imgquant.clustering.cloud import sum_by_label
from imgquant.model import Floats, Histogram, Ints, Mask, Pixels
from imgquant.pixels.blur import blur
from imgquant.pixels.histogram import draw, merge
from imgquant.pixels.rgba import GRAY_STEP, OPAQUE, TRANSPARENT, is_gray
from imgquant.pixels.spaces import gray_levels
from imgquant.quantization.accents import LEAST_AREA
from imgquant.quantization.dithering.ditherer import Ditherer
from imgquant.quantization.kmeans import ICON_PIXELS
from imgquant.quantization.palette import Palette, sort_entries
from imgquant.quantization.subsample import Subsample
from imgquant.settings import QuantizeSettings

ROUNDS = 4  # Each round dithers the subsample and moves the entries.
ICON_ROUNDS = 1  # On an icon, further rounds gain a tenth of a point, and double the run's time.
SOLVER_STEPS = 2  # The indices change in the next round, so an exact solution would be wasted.
BLUR_SIGMA = 1.4  # This is the eye's blur, in pixels of the subsample.
BLUR_RADIUS = 3
# The unblurred error counts too, or the grain would grow. Its weights are for the lightness, the
# two axes of chroma, and alpha.
GRAIN_WEIGHTS = np.array([0.25, 0.1, 0.1, 0.25], np.float32)
UNDITHERED_GRAIN_WEIGHT = np.float32(1)  # On edges and in translucent pixels, all of it shows.
# People notice the worst places. So a place counts this much more for each multiple of the mean
# blurred error that it has.
WORST_PLACE_WEIGHT = 0.7

START_COLORS = 20_000  # This many of an image's rare colors are enough to fit a start to.
RARE_AREA = LEAST_AREA // 2  # A color of fewer pixels than this is no part of an accent.


def thin_rare_colors(colors: Histogram) -> Histogram:
    """Fewer colors that give as good a start, since refining moves every entry anyway.

    Those that could be accents stay. The rare ones are sampled, and so finely that none of the
    sampled ones stands for enough pixels to pass for an accent.
    """
    rare = (colors.counts < RARE_AREA) & (colors.values >= OPAQUE)
    size = max(START_COLORS, int(colors.counts[rare].sum()) // (RARE_AREA - 4))
    if np.count_nonzero(rare) <= size:
        return colors
    drawn = draw(Histogram(colors.values[rare], colors.counts[rare]), size)
    return merge([Histogram(colors.values[~rare], colors.counts[~rare]), drawn])


def refine(
    palette: Palette, subsample: Subsample, colors: Histogram, settings: QuantizeSettings
) -> Palette:
    """The palette, with the entries that are not pinned moved for the settings' dithering."""
    stays_gray = is_gray(palette.entries) and not settings.bits
    if settings.dither == "ordered":  # It mixes about the same entries as error diffusion does.
        settings = replace(settings, dither="fs")
    for _ in range(ICON_ROUNDS if subsample.pixels.size <= ICON_PIXELS else ROUNDS):
        moved = _moved_entries(Ditherer(palette, colors, settings), subsample, settings)
        if stays_gray:
            moved = (gray_levels(moved) * GRAY_STEP | moved & OPAQUE).astype(moved.dtype)
        # An entry that would become the twin of another, or vanish, stays where it was.
        twins = (moved[:, None] == np.append(moved, palette.entries)).sum(axis=1) > 1
        stays = palette.pinned | twins | (moved == TRANSPARENT)
        palette = palette._replace(entries=np.where(stays, palette.entries, moved))
    return sort_entries(palette, np.ones(len(palette.entries), bool))[0]


def _moved_entries(ditherer: Ditherer, subsample: Subsample, settings: QuantizeSettings) -> Pixels:
    """One round: dither the subsample, and find the entries that suit those indices best."""
    palette, diffusion, tiles = ditherer.palette, ditherer.diffusion, subsample.pixels
    rows = tiles.reshape(-1, tiles.shape[2])
    indices, free = ditherer.fixed_indices(rows, subsample.edges.reshape(rows.shape))
    diffusion.run(tiles, indices.reshape(tiles.shape), free.reshape(tiles.shape), ditherer.strength)

    space = diffusion.space._replace(bits=settings.bits)
    movable = np.tile(~palette.pinned, (len(diffusion.centers), 1))
    movable[3:] &= palette.entries < OPAQUE  # An opaque entry keeps its alpha.
    labels = indices.ravel().astype(np.intp)
    problem = _LeastSquares(subsample, labels, free.ravel(), space.name == "rgb", movable)
    moves = problem.solve(diffusion.centers, space.points(rows.ravel()).T)
    return space.colors((diffusion.centers + moves).T)


class _LeastSquares:
    """The moves of the entries that lessen the blurred error most, with each pixel's entry held."""

    def __init__(
        self, subsample: Subsample, labels: Ints, free: Mask, rgb: bool, movable: Mask
    ) -> None:
        """`labels` and `free` are (pixels,), and `movable` is (axes, entries)."""
        self._tiles_shape, self._labels, self._movable = subsample.pixels.shape, labels, movable
        visible = subsample.pixels != TRANSPARENT
        self._visible = visible.ravel()
        tile_weights = (subsample.weights / subsample.weights.mean()).astype(np.float32)
        self._weights = (visible * tile_weights[:, None, None]).ravel()
        grain = GRAIN_WEIGHTS[: 1 if rgb else len(movable), None]
        dithered = free & (subsample.pixels >= OPAQUE).ravel()
        self._grain = np.where(dithered, grain, UNDITHERED_GRAIN_WEIGHT) * self._weights

    def solve(self, centers: Floats, points: Floats) -> Floats:
        """The moves (axes, entries), by conjugate gradients with a diagonal preconditioner."""
        errors = (centers.take(self._labels, axis=1, mode="wrap") - points) * self._visible
        blurred = self._blur(errors)
        squares = np.einsum("dn,dn->n", blurred, blurred)
        mean = np.average(squares, weights=self._weights + 1e-9) + 1e-9
        weights = self._weights * (1 + np.float32(WORST_PLACE_WEIGHT / mean) * squares)
        weights = weights / np.float32(1 + WORST_PLACE_WEIGHT)

        diagonal = self._sum_by_entry(0.5 * weights + self._grain) + 1e-6
        residual = -self._sum_by_entry(self._blur(blurred * weights) + self._grain * errors)
        moves, direction = np.zeros_like(residual), np.zeros_like(residual)
        last_size: Floats | float = 1.0
        for _ in range(SOLVER_STEPS):
            descent = residual / diagonal
            size = (residual * descent).sum(axis=1, keepdims=True)
            direction, last_size = descent + size / last_size * direction, size + 1e-9
            shifts = direction.astype(np.float32).take(self._labels, 1, mode="wrap") * self._visible
            response = self._blur(self._blur(shifts) * weights) + self._grain * shifts
            response = self._sum_by_entry(response)
            length = size / ((direction * response).sum(axis=1, keepdims=True) + 1e-9)
            moves += length * direction
            residual -= length * response
        return moves

    def _blur(self, values: Floats) -> Floats:
        tiles = values.reshape(-1, *self._tiles_shape)
        return blur(tiles, BLUR_SIGMA, BLUR_RADIUS).reshape(len(values), -1)

    def _sum_by_entry(self, values: Floats) -> Floats:
        sums = sum_by_label(values, self._labels, self._movable.shape[1])
        return np.asarray(sums * self._movable)
