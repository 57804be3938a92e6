"""Dithering to one palette: in which color space, how strongly, and which pixels."""

import numpy as np

from imgquant.model import Array, Bytes, Floats, Histogram, Mask, Pixels
from imgquant.pixels.histogram import ColorTable, draw, histogram
from imgquant.pixels.rgba import (
    GRAY_STEP,
    OPAQUE,
    TRANSPARENT,
    is_translucent,
    without_hidden_colors,
)
from imgquant.pixels.spaces import Space, gray_levels
from imgquant.quantization.dithering.diffusion import ErrorDiffusion
from imgquant.quantization.dithering.gamut import Gamut
from imgquant.quantization.dithering.ordered import ordered_dither
from imgquant.quantization.edges import edge_mask
from imgquant.quantization.matching import Matcher, find_exactly
from imgquant.quantization.palette import Palette
from imgquant.settings import QuantizeSettings

# A fitted palette hugs the image's colors, so some error can never be made up for. That error has
# to fade and to have a limit, or it builds up to specks of the wrong color. The share that is
# diffused rises with the spacing of the entries, as measured in a perceptual space.
SPACINGS = (4, 20, 50)
DIFFUSED_SHARES = (0.77, 0.85, 0.87)
ERROR_LIMIT = 45

# A *coarse* palette, such as an e-ink panel's, needs all of the error to get the tones right.
COARSE_DISTANCE = 22  # Its entries lie at least this far from the pixels, on average.
COARSE_ERROR_LIMIT = 130
COARSE_TEST_COLORS = 1000

NEAR_ENTRY = 20  # Under `auto`, a fill whose entry is this close stays flat.

# Error diffusion takes a step for each diagonal, and a thin picture has few pixels on one. So it
# is cut into pieces that are dithered side by side.
THIN_SIDE = 16
PIECE_LENGTH = 512


class Ditherer:
    """Maps pictures to a palette by a method of dithering, or by none but with a penalty."""

    def __init__(self, palette: Palette, colors: Histogram, settings: QuantizeSettings) -> None:
        """`colors` are those of the pictures to come."""
        self.palette, self.method = palette, settings.dither or "none"
        translucent = bool(is_translucent(colors.values).any())
        needs_alpha = translucent or bool(is_translucent(palette.entries).any())
        self._perceptual = Space("xyb", needs_alpha, exact=False)
        self.coarse = settings.dithers and palette.constrained and self._is_far_from(colors)
        # Widely spaced dots mix as light does, unless the user asked for plain RGB.
        space = "linear" if self.coarse and settings.color_space != "rgb" else settings.color_space
        limit = COARSE_ERROR_LIMIT if self.coarse else ERROR_LIMIT
        self.diffusion = ErrorDiffusion(palette.entries, space, translucent, limit)
        self._gamut = None
        if self.coarse and len(inks := palette.entries[palette.entries >= OPAQUE]):
            self._gamut = Gamut(inks, colors.values, linear=space == "linear")
        # A distance in RGB is about twice the same one in a perceptual space.
        spacing = self.diffusion.spacing / (2 if space == "rgb" else 1)
        share = 1.0 if self.coarse else float(np.interp(spacing, SPACINGS, DIFFUSED_SHARES))
        self.strength = share * settings.dither_strength if settings.dithers else 0.0

    def dither(self, pixels: Pixels, penalty: float = 0.0) -> Bytes:
        """The indices (height, width) of a picture.

        The `penalty` for differing from a neighbor is in units of the entries' squared spacing.
        """
        edges = edge_mask(pixels) if self.method == "auto" else None
        pixels = self.within_gamut(pixels)
        indices, free = self.fixed_indices(pixels, edges, penalized=penalty > 0)
        penalty *= self.diffusion.spacing**2
        if self.method == "ordered":
            pattern = ordered_dither(pixels, self.diffusion, self.strength, self.coarse)
            np.putmask(indices, free, pattern)
        elif min(pixels.shape) < THIN_SIDE and max(pixels.shape) > 2 * PIECE_LENGTH:
            pieces = _in_pieces(indices)
            self.diffusion.run(_in_pieces(pixels), pieces, _in_pieces(free), self.strength, penalty)
            indices = _joined(pieces, pixels.shape)
        else:
            self.diffusion.run(pixels[None], indices[None], free[None], self.strength, penalty)
        return indices

    def fixed_indices(
        self, pixels: Pixels, edges: Mask | None, penalized: bool = False
    ) -> tuple[Bytes, Mask]:
        """The indices of the pixels that are never dithered, and a mask of the *free* others.

        A pixel is fixed if the palette holds its color exactly (under a penalty, only in a pinned
        entry). For `auto`, so is a pixel of the edge mask that is near an entry.
        """
        entries = self.diffusion.entries
        indices, fixed = find_exactly(pixels, entries, self.palette.pinned | (not penalized))
        if self.method == "auto" and edges is not None and len(some := pixels[edges & ~fixed]):
            colors = histogram(some[None]).values
            nearest = Matcher(entries, self.diffusion.space)(colors)
            near = self._distances(colors, nearest) <= NEAR_ENTRY
            places = ColorTable(colors, np.arange(len(colors), dtype=np.int32), len(some))[some]
            edges = edges & ~fixed
            indices[edges], fixed[edges] = nearest.take(places), near.take(places)
        return indices, np.logical_not(fixed, out=fixed)

    def _is_far_from(self, colors: Histogram) -> bool:
        """Whether the colors that the palette lacks are far from it, on the whole."""
        lacking = ~np.isin(colors.values, without_hidden_colors(self.palette.entries))
        if not lacking.any():
            return False
        tested, weights = draw(
            Histogram(colors.values[lacking], colors.counts[lacking]), COARSE_TEST_COLORS
        )
        nearest = Matcher(self.palette.entries, self._perceptual)(tested)
        return bool(
            np.average(self._distances(tested, nearest), weights=weights) >= COARSE_DISTANCE
        )

    def _distances(self, colors: Pixels, indices: Bytes) -> Floats:
        """The perceptual distance from each color (n,) to the entry of its index."""
        shown = without_hidden_colors(self.palette.entries).take(indices)
        gaps = self._perceptual.points(colors) - self._perceptual.points(shown)
        return np.asarray(np.sqrt(np.einsum("nd,nd->n", gaps, gaps)))

    def within_gamut(self, pixels: Pixels) -> Pixels:
        """A picture in colors that a coarse or gray palette can mix. For others it stays as is."""
        if self.diffusion.gray and self.diffusion.space.name == "rgb":
            entries = self.diffusion.entries
            shades = gray_levels(entries[entries != TRANSPARENT])
            grays = gray_levels(pixels).clip(shades.min(), shades.max()) * GRAY_STEP | OPAQUE
            return np.where(pixels == TRANSPARENT, pixels, grays)
        return self._gamut.clip(pixels) if self._gamut else pixels


def _in_pieces(image: Array) -> Array:
    """A thin picture as a stack of pieces (count, height, width), of which the last is padded."""
    if image.shape[0] > image.shape[1]:
        padded = np.pad(image, ((0, -len(image) % PIECE_LENGTH), (0, 0)))
        return padded.reshape(-1, PIECE_LENGTH, image.shape[1])
    padded = np.pad(image, ((0, 0), (0, -image.shape[1] % PIECE_LENGTH)))
    return padded.reshape(len(image), -1, PIECE_LENGTH).swapaxes(0, 1).copy()


def _joined(pieces: Array, shape: tuple[int, ...]) -> Array:
    whole = np.concatenate(list(pieces), axis=0 if shape[0] > shape[1] else 1)
    return np.ascontiguousarray(whole[: shape[0], : shape[1]])
