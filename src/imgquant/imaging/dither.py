"""Dithering: mixing entries so that areas keep their mean color.

Errors are carried in premultiplied RGBA, which keeps a ramp's tone in any `--space`; the space
decides only which entry of a fine palette is nearest.
A pixel that the palette holds exactly takes no error.
"""

import numpy as np

from imgquant.imaging.histogram import ColorTable, remap
from imgquant.imaging.matching import Matcher
from imgquant.imaging.smoothness import smoothness
from imgquant.imaging.spaces import LUMA, PREMULTIPLIED, Space, luma, space_for
from imgquant.imaging.wavefront import Trail, wavefronts
from imgquant.model import (
    CLEAR,
    OPAQUE,
    PIXEL,
    Bytes,
    Floats,
    Mask,
    Pixels,
    is_gray,
    pack,
    strips,
    unpack,
)

# A fitted palette hugs the image's colors, so some error can never be paid back. It must fade,
# or it builds up to off-color specks. Gray and coarse palettes need all of it to keep the tone.
FINE_CARRY = (0.78, 0.7)  # of the error in brightness, and in hue
FINE_SPACING, COARSE_SPACING = 50, 120
LEAST_LIMIT = 32


def dither(
    pixels: Pixels, colors: Pixels, entries: Pixels, nearest: Bytes, *,
    method: str, strength: float, space: str,
) -> Bytes:  # fmt: skip
    """Indices for an image, given its distinct `colors` and the `nearest` entry of each."""
    exact = (entries.take(nearest) == colors) | (colors == CLEAR)
    if exact.all() or not strength:
        return remap(pixels, colors, nearest)
    mixer = _Mixer(entries, space_for(space, colors, entries), strength, pixels.size)
    if method == "ordered":
        return _ordered(pixels, colors, nearest, exact, mixer)
    openness = remap(pixels, colors, ~exact * np.uint8(255))
    if method == "auto":
        openness &= smoothness(pixels, mixer.spacing)
    return _diffuse(pixels, remap(pixels, colors, nearest), openness, mixer)


def _diffuse(pixels: Pixels, indices: Bytes, openness: Bytes, mixer: "_Mixer") -> Bytes:
    """Floyd-Steinberg, over the nearest `indices`. Pixels take `openness` / 255 of the error."""
    trail = Trail(len(pixels), np.float32, (4,))
    carry = mixer.carry / 16
    shares = (np.arange(256, dtype=np.float32) / 255).repeat(4).reshape(256, 4)
    source, result, taking = pixels.ravel(), indices.ravel(), openness.ravel()
    for rows, places in wavefronts(*pixels.shape):
        west, northeast, north, northwest = trail.neighbors(rows)
        taken = taking[places].copy()
        carried = (7 * west + 3 * northeast + 5 * north + northwest) @ carry
        carried *= shares.take(taken, axis=0)
        found, errors = mixer.choose(source[places].copy(), carried)
        if len(shut := (taken == 0).nonzero()[0]):
            found[shut], errors[shut] = result[places][shut], 0
        result[places] = found
        trail.push(rows, errors)
    return indices


def _ordered(pixels: Pixels, colors: Pixels, nearest: Bytes, exact: Mask, mixer: "_Mixer") -> Bytes:
    """Pattern dithering: each color becomes a list of entries with its mean, dark to bright,
    and a Bayer matrix says which of them each place shows."""
    side = 8 if mixer.spacing > COARSE_SPACING else 4  # wide steps need more shades between
    bayer = np.zeros((1, 1), np.intp)
    while len(bayer) < side:
        bayer = np.block([[4 * bayer, 4 * bayer + 2], [4 * bayer + 3, 4 * bayer + 1]])
    by_luma = np.argsort(luma(mixer.entries), kind="stable").astype(np.uint8)
    ranks = np.argsort(by_luma).astype(np.uint8)
    mixes = np.empty((len(colors), bayer.size), np.uint8)
    for part in strips((len(colors), 16)):
        errors: Floats = np.zeros((len(colors[part]), 4), np.float32)
        for turn in range(bayer.size):
            found, errors = mixer.choose(colors[part], errors @ mixer.carry)
            mixes[part, turn] = ranks.take(np.where(exact[part], nearest[part], found))
        mixes[part] = by_luma.take(np.sort(mixes[part], axis=1, kind="stable"))

    pattern = bayer[:, np.arange(pixels.shape[1]) % side]
    numbers = ColorTable(colors, np.arange(len(colors), dtype=np.int32), pixels.size)
    indices = np.empty(pixels.shape, np.uint8)
    for rows in strips(pixels.shape):
        turns = pattern[np.arange(rows.start, rows.stop) % side]
        indices[rows] = mixes.take(numbers[pixels[rows]] * np.intp(bayer.size) + turns)
    return indices


class _Mixer:
    """The step that all methods share: add an error to colors, pick entries, find the new error."""

    def __init__(self, entries: Pixels, space: Space, strength: float, pixels: int) -> None:
        self.entries, self._soft = entries, space.alpha
        self._points = np.ascontiguousarray(PREMULTIPLIED.points(entries), np.float32)
        visible = np.unique(entries[entries > 0xFFFFFF])
        points = PREMULTIPLIED.points(visible)
        gaps = np.sqrt(np.square(points[:, None] - points).sum(axis=2))
        self.spacing = float(np.median(np.sort(gaps)[:, 1])) if len(visible) > 1 else 0.0
        self._gray = None
        if len(visible) and is_gray(visible) and not self._soft:
            self._gray = np.arange(256).clip(points[:, 0].min(), points[:, 0].max()).astype(PIXEL)
            coarseness, self._limit = 1.0, 255.0
        else:
            coarseness = float(np.interp(self.spacing, (FINE_SPACING, COARSE_SPACING), (0, 1)))
            self._limit = max(LEAST_LIMIT, 0.75 * self.spacing)
            if coarseness:  # far from its entries, Oklab's choice would not pay the error back
                space = space._replace(name="rgb")
        self._matcher = Matcher(entries, space._replace(exact=False))
        self._cube = _Cube(self._matcher, self.spacing, pixels)
        brightness, hue = (share + (1 - share) * coarseness for share in FINE_CARRY)
        self.carry = np.diag(np.array([hue, hue, hue, brightness], np.float32))  # errors @ carry
        self.carry[:3, :3] += (brightness - hue) * np.array(LUMA)[:, None] / sum(LUMA)
        self.carry *= strength

    def choose(self, colors: Pixels, carried: Floats) -> tuple[Bytes, Floats]:
        """Entries for colors (n,) with errors (n, 4) added, and the errors that then remain."""
        wanted = carried.clip(-self._limit, self._limit, out=carried)
        if self._soft:
            wanted += PREMULTIPLIED.points(colors)
            found, opaque = np.empty(len(colors), np.uint8), colors >= OPAQUE
            wanted[:, 3] = np.where(opaque, 255, np.minimum(wanted[:, 3], 254))
            shifted = PREMULTIPLIED.colors(wanted)
            found[opaque] = self._cube[shifted[opaque]]
            found[~opaque] = self._matcher(shifted[~opaque])
        else:
            if self._gray is not None:  # only brightness can be kept, within the palette's range
                colors = self._gray.take(luma(colors) + 32768 >> 16) * 0x010101 | OPAQUE
            wanted += unpack(colors)
            found = self._cube[pack((wanted + 0.5).clip(0, 255).astype(np.uint8))]
        wanted -= self._points.take(found, axis=0)
        return found, wanted


class _Cube:
    """The nearest opaque entry for each cell of the RGB cube, worked out a block at a time.

    Cells are small beside the palette's spacing, and dithering carries their error along.
    """

    KNOWN = 256
    MANY_PIXELS = 4_000_000

    def __init__(self, matcher: Matcher, spacing: float, pixels: int) -> None:
        self._matcher = matcher
        # The spacings from which cells are 2 and 4 wide. A large image reaches far more cells.
        spacings = (3, 6) if pixels > self.MANY_PIXELS else (6, 18)
        self._shift = int(np.searchsorted(spacings, spacing))
        self._keep = (0xFF >> self._shift) * 0x010101
        self._found = np.zeros(self._keep + 1, np.uint16)  # 0, or the entry plus KNOWN
        steps = np.arange(8, dtype=PIXEL)
        self._block = (steps[:, None, None] << 16 | steps[:, None] << 8 | steps).ravel()

    def __getitem__(self, colors: Pixels) -> Bytes:
        cells = colors >> self._shift & self._keep
        found = self._found.take(cells)
        if not found.all():
            corners = np.unique(cells[found == 0] & 0xF8F8F8)
            new = (corners[:, None] | self._block).ravel()
            middles = new << self._shift | (1 << self._shift >> 1) * 0x010101
            self._found[new] = self._matcher(middles | OPAQUE) + np.uint16(self.KNOWN)
            found = self._found.take(cells)
        return found.astype(np.uint8)
