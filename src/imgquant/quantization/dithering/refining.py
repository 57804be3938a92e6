"""Moving a palette's entries to where dithering needs them.

K-means puts entries at the middles of clusters, so no mix of them reaches the colors beyond.
Here we dither a proxy and, holding its indices, move the entries to lessen the error that is
left after the eye's blur. The idea is from Puzicha and others, "On spatial quantization of color
images", 2000.
"""

import numpy as np

from imgquant.clustering.cloud import sum_by_label
from imgquant.model import OPAQUE, TRANSPARENT, Floats, Histogram, Ints, Mask, is_gray
from imgquant.pixels.blur import blur
from imgquant.pixels.histogram import draw, merge
from imgquant.pixels.spaces import gray_levels
from imgquant.quantization import accents
from imgquant.quantization.dithering.ditherer import Ditherer
from imgquant.quantization.palette import Palette, fit_palette, tidy
from imgquant.quantization.subsample import Proxy
from imgquant.settings import Dithering, Fitting

ROUNDS = 4  # of dithering and moving
SIGMA, RADIUS = 1.4, 3  # of the eye's blur, in the proxy's pixels
# What the unblurred error counts, which keeps grain down: in lightness, in two hues, in alpha.
GRAIN = np.array([0.25, 0.1, 0.1, 0.25], np.float32)
UNMIXED_GRAIN = 1.0  # where pixels are crisp or translucent, all of it shows
STRESS = 0.7  # how much more a place counts for each mean blurred error that it has
SOLVER_STEPS = 2
CAREFUL_COLORS = 64  # among more entries, a careful start is lost on the refining
SKETCH_COLORS = 20_000  # the rare colors that a start needs
RARE = accents.PIXELS // 2  # a color of fewer pixels is no part of an accent


def _sketch(colors: Histogram) -> Histogram:
    """Fewer colors that are as good a start, since refining moves every entry anyway.

    Those that could be accents stay. The rare ones are drawn, each for too few to pass for one.
    """
    rare = (colors.counts < RARE) & (colors.values >= OPAQUE)
    size = max(SKETCH_COLORS, int(colors.counts[rare].sum()) // (RARE - 4))
    if np.count_nonzero(rare) <= size:
        return colors
    drawn = draw(Histogram(colors.values[rare], colors.counts[rare]), size)
    return merge([Histogram(colors.values[~rare], colors.counts[~rare]), drawn])


def rough_fit(colors: Histogram, fitting: Fitting) -> Palette:
    """A palette to start from."""
    if fitting.k > CAREFUL_COLORS and fitting.method.effort == "balanced":
        fitting = fitting._replace(method=fitting.method._replace(effort="fast"))
    return fit_palette(_sketch(colors), fitting)


def refine(
    palette: Palette, proxy: Proxy, colors: Histogram, fitting: Fitting, dithering: Dithering
) -> Palette:
    """The palette, with the entries that are not pinned moved for this dithering."""
    assert fitting.space is not None
    pixels = proxy.pixels.reshape(-1, proxy.pixels.shape[2])
    gray = is_gray(palette.entries) and not fitting.bits
    if dithering.method == "ordered":  # which mixes about the same entries as diffusion
        dithering = dithering._replace(method="fs")
    for _ in range(ROUNDS):
        ditherer = Ditherer(palette, fitting.space, dithering, colors)
        space = ditherer.mapper.space._replace(bits=fitting.bits)
        indices, free = ditherer.settled(pixels, proxy.crisp.reshape(pixels.shape))
        ditherer.map(
            proxy.pixels, indices.reshape(proxy.pixels.shape), free.reshape(proxy.pixels.shape)
        )
        points = space.points(pixels.ravel()).T
        centers = ditherer.mapper.centers
        movable = np.tile(~palette.pinned, (len(centers), 1))
        movable[3:] &= palette.entries < OPAQUE
        problem = _Problem(
            proxy, indices.ravel().astype(np.intp), free.ravel(), space.name == "rgb", movable
        )
        moved = space.colors((centers + problem.solve(centers, points)).T)
        if gray:
            moved = (gray_levels(moved) * 0x010101 | moved & OPAQUE).astype(moved.dtype)
        # An entry that would become another's twin, or vanish, stays where it was.
        twins = (moved[:, None] == np.append(moved, palette.entries)).sum(axis=1) > 1
        stays = palette.pinned | twins | (moved == TRANSPARENT)
        palette = palette._replace(entries=np.where(stays, palette.entries, moved))
    return tidy(palette, np.ones(len(palette.entries), bool))[0]


class _Problem:
    """Least squares for the entries' moves, with each pixel of a proxy held to its entry."""

    def __init__(self, proxy: Proxy, labels: Ints, free: Mask, rgb: bool, movable: Mask) -> None:
        self._tiles, self._labels, self._movable = proxy.pixels.shape, labels, movable
        visible = proxy.pixels != TRANSPARENT
        self._visible = visible.ravel()
        weights = (proxy.weights / proxy.weights.mean()).astype(np.float32)
        self._weights = (visible * weights[:, None, None]).ravel()
        grain = GRAIN[: len(movable), None]
        mixed = free & (proxy.pixels >= OPAQUE).ravel()
        self._grain = (
            np.where(mixed, grain[:1] if rgb else grain, np.float32(UNMIXED_GRAIN)) * self._weights
        )

    def solve(self, centers: Floats, points: Floats) -> Floats:
        """The moves (channels, entries), by conjugate gradients."""
        errors = (centers.take(self._labels, axis=1, mode="wrap") - points) * self._visible
        blurred = self._blur(errors)
        squares = np.einsum("dn,dn->n", blurred, blurred)
        mean = np.average(squares, weights=self._weights + 1e-9) + 1e-9
        stress = self._weights * (1 + np.float32(STRESS / mean) * squares) / np.float32(1 + STRESS)

        scales = self._by_entry(0.5 * stress + self._grain) + 1e-6
        residual = -self._by_entry(self._blur(blurred * stress) + self._grain * errors)
        moves, direction, before = np.zeros_like(residual), np.zeros_like(residual), 1.0
        for _ in range(SOLVER_STEPS):
            descent = residual / scales
            size = (residual * descent).sum(axis=1, keepdims=True)
            direction, before = descent + size / before * direction, size + 1e-9
            shifts = direction.astype(np.float32).take(self._labels, 1, mode="wrap") * self._visible
            response = self._by_entry(
                self._blur(self._blur(shifts) * stress) + self._grain * shifts
            )
            length = size / ((direction * response).sum(axis=1, keepdims=True) + 1e-9)
            moves += length * direction
            residual -= length * response
        return moves

    def _blur(self, rows: Floats) -> Floats:
        return blur(rows.reshape(-1, *self._tiles), SIGMA, RADIUS).reshape(len(rows), -1)

    def _by_entry(self, rows: Floats) -> Floats:
        return np.asarray(sum_by_label(rows, self._labels, self._movable.shape[1]) * self._movable)
