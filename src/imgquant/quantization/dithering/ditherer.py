"""Setting the mapper up for a palette: in which space, how much error, and for which pixels."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from imgquant.model import (
    OPAQUE,
    TRANSPARENT,
    Array,
    Box,
    Bytes,
    Floats,
    Histogram,
    Mask,
    Pixels,
    bounds,
    is_translucent,
    strips,
)
from imgquant.pixels.histogram import ColorTable, draw, histogram
from imgquant.pixels.spaces import Space, gray_levels, luma
from imgquant.quantization.dithering.denoising import hold_still
from imgquant.quantization.dithering.diffusion import FROM_WEST, Mapper, Mixing
from imgquant.quantization.dithering.gamut import Gamut
from imgquant.quantization.edges import edge_mask
from imgquant.quantization.matching import Matcher, as_seen, find_exactly
from imgquant.quantization.palette import Palette
from imgquant.settings import Dithering

# A fitted palette hugs the image's colors, so some error can never be paid back. It must fade and
# have a limit, or it builds up to off-color specks. A coarse palette needs it all to keep the tone.
SPACINGS, CARRIES = (4, 20, 50), (0.77, 0.85, 0.87)  # in a perceptual space
LIMIT, COARSE_LIMIT = 45, 130
COARSE = 22  # the mean distance from a pixel to its entry, in a palette that is
PROBES = 1000
NEAR = 20  # a fill whose entry is this close stays flat; one that is farther is dithered
ANIMATION_CARRY = 0.75  # Under a penalty, later frames diffuse less error, which saves bytes.
NOISE = 1.5  # A change counts as noise up to so many levels for each root of the penalty,
MOST_NOISE = 20  # and never beyond this.
# An animation's grain does not last, so `auto` trades at this rate, and at least at this price.
ANIMATION_RATE, ANIMATION_PRICE = 0.25, 16.0
STACK_PIXELS = 1 << 21  # of the frames that share the mapper's steps
THIN = 16  # a picture with a side this short is mapped in pieces of
PIECE = 512  # this length, side by side


class Ditherer:
    """Maps pictures to a palette by one method of dithering, or by none but with a price."""

    def __init__(
        self, palette: Palette, space: str, dithering: Dithering, colors: Histogram
    ) -> None:
        """`colors` are those of the pictures to come."""
        self.palette, self.method = palette, dithering.method
        translucent = bool(is_translucent(colors.values).any())
        self._judge = Space(
            "xyb", translucent or bool(is_translucent(palette.entries).any()), exact=False
        )
        self.coarse = self.method != "none" and palette.confined and self._is_far_from(colors)
        if self.coarse:
            space = "rgb" if space == "rgb" else "light"
        self.mapper = Mapper(
            palette.entries, space, translucent, COARSE_LIMIT if self.coarse else LIMIT
        )
        inks = palette.entries[palette.entries >= OPAQUE]
        self._gamut = None
        if self.coarse and len(inks):
            self._gamut = Gamut(inks, colors.values, linear=space == "light")
        spacing = self.mapper.spacing / (2 if space == "rgb" else 1)
        carry = 1.0 if self.coarse else float(np.interp(spacing, SPACINGS, CARRIES))
        self._carry = 0.0 if self.method == "none" else carry * dithering.strength

    def __call__(self, pixels: Pixels, rate: float = 0.0) -> Bytes:
        """Indices for a picture. The price is `rate` times the palette's squared spacing."""
        crisp, pixels = self._crisp(pixels), self._reachable(pixels)
        indices, free = self.settled(pixels, crisp, priced=rate > 0)
        if self.method == "ordered":
            np.putmask(indices, free, self._ordered(pixels))
        elif min(pixels.shape) < THIN and max(pixels.shape) > 2 * PIECE:
            pieces = [_in_pieces(each) for each in (pixels, indices, free)]
            self.map(pieces[0], pieces[1], pieces[2], rate)
            indices = _joined(pieces[1], pixels.shape)
        else:
            self.map(pixels[None], indices[None], free[None], rate)
        return indices

    def animate(self, frames: Iterable[Pixels], rate: float | None) -> Iterator[Bytes]:
        """Indices for each frame. A pixel whose color does not change keeps its index.

        Without a rate, the method's own applies.
        """
        if rate is None:
            rate = ANIMATION_PRICE if self.method == "auto" else 0
        squared = max(self.mapper.spacing**2, 1e-3)
        frames = hold_still(frames, min(NOISE * rate**0.5, MOST_NOISE))
        rate = rate / squared + ANIMATION_RATE * min(1, rate / ANIMATION_PRICE)
        last = next(frames)
        yield (last_indices := self(last, rate))
        while some := list(islice(frames, max(1, STACK_PIXELS // last.size))):
            stack = np.array([last, *some])
            indices = np.array([last_indices] * len(stack))
            if box := bounds((stack != last).any(axis=0)):
                indices[:, *box] = self._follow(stack, box, last_indices[box], rate)
            yield from indices[1:]
            last, last_indices = stack[-1], indices[-1]

    def _follow(self, stack: Pixels, box: Box, first: Bytes, rate: float) -> Bytes:
        """The indices within a box for frames, given those of the first."""
        pixels = stack[:, *box].copy()
        if self.method == "ordered":  # a fixed pattern cannot flicker
            return np.array([self(frame)[box] for frame in stack])
        indices = np.array([first] * len(pixels))
        free, held = np.zeros((2, *pixels.shape), bool)
        held[1:] = pixels[1:] == pixels[:-1]
        for number in range(1, len(pixels)):
            crisp, pixels[number] = self._crisp(pixels[number]), self._reachable(pixels[number])
            indices[number], free[number] = self.settled(pixels[number], crisp, rate > 0)
        price = rate * self.mapper.spacing**2
        mixing = Mixing(self._carry * (ANIMATION_CARRY if price and not self.coarse else 1), price)
        held &= free  # a fill takes its own entry, or what it replaced would linger as a ghost
        self.mapper(pixels, indices, free, mixing, held)
        return indices

    def _crisp(self, pixels: Pixels) -> Mask | None:
        return edge_mask(pixels) if self.method == "auto" else None

    def settled(
        self, pixels: Pixels, crisp: Mask | None, priced: bool = False
    ) -> tuple[Bytes, Mask]:
        """The indices of the pixels that are never mixed, and which are the others.

        Those are the pixels that the palette holds exactly (under a price, only in a pinned
        entry) and, for `auto`, the crisp ones that are near an entry.
        """
        entries = self.mapper.entries
        indices, fixed = find_exactly(pixels, entries, self.palette.pinned | (not priced))
        if self.method == "auto" and crisp is not None and len(some := pixels[crisp & ~fixed]):
            colors, space = histogram(some[None]).values, self.mapper.space
            nearest = Matcher(entries, space)(colors)
            near = self._distances(colors, nearest) <= NEAR
            places = ColorTable(colors, np.arange(len(colors), dtype=np.int32), len(some))[some]
            crisp = crisp & ~fixed
            indices[crisp], fixed[crisp] = nearest.take(places), near.take(places)
        return indices, np.logical_not(fixed, out=fixed)

    def map(self, pixels: Pixels, indices: Bytes, free: Mask, rate: float = 0.0) -> None:
        """Choose the free indices of a stack of pictures."""
        mixing = Mixing(self._carry, rate * self.mapper.spacing**2)
        self.mapper(pixels, indices, free, mixing)

    def _is_far_from(self, colors: Histogram) -> bool:
        """Whether the colors that the palette lacks are far from it, on the whole."""
        lacking = ~np.isin(colors.values, as_seen(self.palette.entries))
        if not lacking.any():
            return False
        probes, weights = draw(Histogram(colors.values[lacking], colors.counts[lacking]), PROBES)
        nearest = Matcher(self.palette.entries, self._judge)(probes)
        return bool(np.average(self._distances(probes, nearest), weights=weights) >= COARSE)

    def _distances(self, colors: Pixels, indices: Bytes) -> Floats:
        gaps = self._judge.points(colors) - self._judge.points(
            as_seen(self.palette.entries).take(indices)
        )
        return np.asarray(np.sqrt(np.einsum("nd,nd->n", gaps, gaps)))

    def _reachable(self, pixels: Pixels) -> Pixels:
        """The picture in colors that the entries can mix."""
        if self.mapper.gray and self.mapper.space.name == "rgb":
            shades = gray_levels(self.mapper.entries[self.mapper.entries != TRANSPARENT])
            grays = gray_levels(pixels).clip(shades.min(), shades.max()) * 0x010101 | OPAQUE
            return np.where(pixels == TRANSPARENT, pixels, grays)
        return self._gamut.clip(pixels) if self._gamut else pixels

    def _ordered(self, pixels: Pixels) -> Bytes:
        """Pattern dithering. Each color is dithered along a row of its own, and a Bayer matrix
        says which of those entries, from dark to bright, each place shows."""
        side = 8 if self.coarse else 4  # wide steps need more shades between
        bayer = np.zeros((1, 1), np.intp)
        while len(bayer) < side:
            bayer = np.block([[4 * bayer, 4 * bayer + 2], [4 * bayer + 3, 4 * bayer + 1]])
        by_luma = np.argsort(luma(self.mapper.entries), kind="stable").astype(np.uint8)
        ranks = np.argsort(by_luma).astype(np.uint8)
        colors = histogram(pixels).values
        mixes = np.empty((len(colors), 1, bayer.size), np.uint8)
        all_to_the_east = Mixing(self._carry / FROM_WEST)
        for part in strips((len(colors), 1), 2048):
            lines = colors[part, None, None].repeat(bayer.size, axis=2)
            self.mapper(lines, mixes[part], np.ones(lines.shape, bool), all_to_the_east)
            mixes[part] = by_luma.take(np.sort(ranks.take(mixes[part]), kind="stable"))

        pattern = bayer[:, np.arange(pixels.shape[1]) % side]
        numbers = ColorTable(colors, np.arange(len(colors), dtype=np.int32), pixels.size)
        indices = np.empty(pixels.shape, np.uint8)
        for rows in strips(pixels.shape):
            turns = pattern[np.arange(rows.start, rows.stop) % side]
            indices[rows] = mixes.take(numbers[pixels[rows]] * np.intp(bayer.size) + turns)
        return indices


def _in_pieces(image: Array) -> Array:
    """A thin picture as a stack, or it would take a step of the mapper for every few pixels."""
    if image.shape[0] > image.shape[1]:
        return np.pad(image, ((0, -len(image) % PIECE), (0, 0))).reshape(-1, PIECE, image.shape[1])
    padded = np.pad(image, ((0, 0), (0, -image.shape[1] % PIECE)))
    return padded.reshape(len(image), -1, PIECE).swapaxes(0, 1).copy()


def _joined(pieces: Array, shape: tuple[int, ...]) -> Array:
    whole = np.concatenate(list(pieces), axis=0 if shape[0] > shape[1] else 1)
    return np.ascontiguousarray(whole[: shape[0], : shape[1]])
