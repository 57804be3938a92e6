"""Cleaning a page: divide out the paper, find the strokes, and give each its ink.

After the division, a channel's *darkness* is how far it lies below white, from 0 to 255. The arrays
`darkest` and `lightest` hold that for each pixel's darkest and lightest channel. *Areas* are filled
boxes and pictures, and the paper's *cast* is its color relative to white.
"""

import numpy as np
from PIL import Image

from imgquant.errors import InputError, option
from imgquant.model import Bytes, Floats, Ints, Mask, Pixels
from imgquant.pixels.arrays import strips
from imgquant.pixels.morphology import dilate, erode, flood_fill
from imgquant.pixels.rgba import pack, unpack
from imgquant.quantization.paper.background import Background, find_background
from imgquant.quantization.paper.inks import as_inks
from imgquant.quantization.paper.ruling import remove_or_complete_ruling

# A picture is a page if this share of it is blank, and its paper is bright and pale enough.
LEAST_BLANK_SHARE = 0.45
LEAST_BLANK_AROUND_AREAS = 0.7  # Even dense print leaves this share blank, beside any pictures.
BLANK_DARKNESS = 30
DARKEST_PAPER = 80
# The paper's weakest channel has at least this share of its strongest, as a yellow pad's blue has.
WEAKEST_CHANNEL_SHARE = 0.45

# A stroke has a core that is this dark in some channel, as a pen is, or in all, as a pencil is.
# Ruling is paler and colored, and what shows through from the back is paler still.
PEN_DARKNESS = 120
PENCIL_DARKNESS = 62
CORE_RADIUS = 2  # A stroke's edge lies within this many pixels of its core.
EDGE_DARKNESS = 48  # The edge is at least this dark.
EDGE_SHARE = 0.42  # It also has at least this share of the core's darkness.

# A highlighter is pale too, but it is colored and wider than any ruling.
HIGHLIGHT_CHROMA = 40
HIGHLIGHT_WIDTH = 0.004  # This is a share of the page's longer side.
HIGHLIGHT_REACH = 10  # A band may be narrower for this many half widths, as between letters.

NEIGHBORS = np.array([(y, x) for y in (-2, 0, 2) for x in (-2, 0, 2)])  # These set a pixel's shade.
WHITE = 0xFFFFFFFF


def clean_page(pixels: Pixels) -> Pixels:
    """An opaque sRGB picture (height, width) as exactly white paper, flat inks and filled areas."""
    height, width = pixels.shape
    background = find_background(
        Image.frombuffer("RGBX", (width, height), pixels, "raw", "RGBX", 0, 1)
    )
    divided = _divided(pixels, background.colors)
    darkest, lightest = _darkness(divided, background.usual / background.usual.max())
    areas = np.asarray(Image.fromarray(background.areas).resize((width, height)))
    _require_paper(background, darkest, areas)

    page = np.full_like(pixels, WHITE)
    is_stroke = _strokes(divided, darkest, lightest, areas)
    is_highlight = _highlights(darkest - np.minimum(darkest, lightest)) & ~is_stroke & ~areas
    places = np.flatnonzero(is_stroke)
    shades = _core_shades(divided, darkest, places)
    shades = np.concatenate([shades, unpack(divided[is_highlight])[:, :3]])
    if len(shades):
        inks = np.pad(as_inks(shades, background.usual), ((0, 0), (0, 1)), constant_values=255)
        page.ravel()[np.append(places, np.flatnonzero(is_highlight))] = pack(inks)
    if background.areas.any():  # A filled box or a picture keeps its shades.
        np.copyto(page, divided, where=areas & (darkest > BLANK_DARKNESS / 2))
    return page


def _require_paper(background: Background, darkest: Bytes, areas: Mask) -> None:
    some = np.s_[::4, ::4]
    blank_share = np.mean((darkest[some] <= BLANK_DARKNESS) & ~areas[some])
    weakest, strongest = background.usual.min(), background.usual.max()
    if strongest < DARKEST_PAPER or weakest < WEAKEST_CHANNEL_SHARE * strongest:
        why = "its background is too dark or too colorful"
    elif blank_share < max(LEAST_BLANK_SHARE, LEAST_BLANK_AROUND_AREAS * np.mean(~areas[some])):
        why = f"only {blank_share:.0%} of it is blank"
    else:
        return
    raise InputError(f"{option('paper')} finds no paper in it: {why}")


def _divided(pixels: Pixels, paper: Floats) -> Pixels:
    """The picture divided by the paper's colors (3, rows, columns), so that paper is white."""
    levels = np.moveaxis(paper, 0, 2).clip(1, 255).astype(np.uint8)
    full = Image.fromarray(levels).resize(pixels.shape[::-1], Image.Resampling.BILINEAR)
    divisors = np.asarray(full.convert("RGBA"))
    result = np.empty_like(pixels)
    for rows in strips(pixels.shape):
        shares = unpack(pixels[rows]) * np.float32(255)
        shares /= divisors[rows]
        unpack(result[rows])[:] = np.minimum(shares, 255, out=shares)
    return result


def _darkness(divided: Pixels, cast: Floats) -> tuple[Bytes, Bytes]:
    """Each pixel's darkness in its darkest channel, and in its lightest.

    The lightest has the paper's `cast` (3,) put back, or gray pencil on yellow paper would be blue.
    """
    channels = np.moveaxis(unpack(divided)[..., :3], 2, 0).copy()
    darkest = ~channels.min(axis=0)
    for rows in strips(divided.shape):
        channels[:, rows] = channels[:, rows] * (256 * cast).astype(np.uint16)[:, None, None] >> 8
    return darkest, ~channels.max(axis=0)


def _strokes(divided: Pixels, darkest: Bytes, lightest: Bytes, areas: Mask) -> Mask:
    """The pixels of pen and pencil, by hysteresis: those that are dark enough, near a core."""
    peaks = dilate(darkest, CORE_RADIUS)
    is_core = (darkest > PEN_DARKNESS) | (lightest > PENCIL_DARKNESS)
    is_core = remove_or_complete_ruling(is_core & ~areas, divided, darkest * ~areas)
    least = np.maximum(np.arange(256) * EDGE_SHARE, EDGE_DARKNESS).astype(np.uint8)
    is_stroke: Mask = dilate(is_core, CORE_RADIUS) & (darkest >= EDGE_DARKNESS) & ~areas
    is_stroke[is_stroke] = darkest[is_stroke] >= least[peaks[is_stroke]]
    return is_stroke


def _highlights(chroma: Bytes) -> Mask:
    """The colored pixels that lie in or beside a wide band of such."""
    is_colored = chroma >= HIGHLIGHT_CHROMA
    step = max(1, round(HIGHLIGHT_WIDTH * max(chroma.shape) / 2))
    is_wide = erode(is_colored[::step, ::step], 2)
    if not is_wide.any():
        return np.zeros_like(is_colored)
    band = flood_fill(is_wide, is_colored[::step, ::step]) & dilate(is_wide, HIGHLIGHT_REACH)
    near = dilate(band, 1).repeat(step, axis=0).repeat(step, axis=1)
    return np.asarray(is_colored & near[: len(chroma), : chroma.shape[1]])


def _core_shades(divided: Pixels, darkest: Bytes, places: Ints) -> Floats:
    """For pixels at flat `places` (n,), the color (n, 3) of their stroke's core.

    That is the mean of their neighbors, in which the dark ones count for far more.
    """
    width = divided.shape[1]
    weight_of = (np.arange(256, dtype=np.float32) / 255) ** 4
    sums = np.zeros((len(places), 4), np.float32)
    for offset in NEIGHBORS @ [width, 1]:
        neighbors = places + offset
        weights = weight_of.take(darkest.take(neighbors, mode="clip"))
        sums += unpack(divided.take(neighbors, mode="clip")) * weights[:, None]
    return np.asarray(255 * sums[:, :3] / sums[:, 3:]).clip(0, 255)
