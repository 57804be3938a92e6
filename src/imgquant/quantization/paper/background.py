"""The paper's color at each place of a page, with its shadows and its light.

A morphological closing wipes the writing off a small copy. What is left is paper, except for areas
that are too wide to be wiped, such as a filled box or a pasted picture. Those have sharp edges all
around, or another hue. A shadow has neither: it is soft, or it reaches in from the border.
"""

from typing import NamedTuple

import numpy as np
from PIL import Image

from imgquant.model import Floats, Mask
from imgquant.pixels.blur import blur
from imgquant.pixels.morphology import dilate, erode, flood_fill

GRID_SIDE = 400  # The copy has about this many cells on its longer side.
LEAST_CELL = 2  # A cell has at least this many pixels a side, which averages the noise.
STROKE_RADIUS = 8  # The closing wipes out strokes up to twice this many cells wide.
AREA_RADIUS = 3  # What is narrower than twice this many cells is the edge of a shadow, and no area.
BRIGHT_QUANTILE = 0.6  # Cells above this are surely paper, even if half of the page is shaded.
DEEPEST_SHADOW = 0.25  # What has less than this share of the paper's usual brightness is ink.

# These two are differences of logarithms, and so about relative differences.
SHARP_EDGE = 0.12  # Over three cells, the edge of an area has more, and a soft shadow less.
OTHER_HUE = 0.2  # Mixed light changes the ratios of paper's channels by less.


class Background(NamedTuple):
    colors: Floats  # (3, rows, columns) These are sRGB levels, on the small grid.
    areas: Mask  # (rows, columns) These cells are filled, and the paper's color there is a guess.
    usual: Floats  # (3,) This is the color of most of the paper.


def find_background(page: Image.Image) -> Background:
    """The background of an RGB image."""
    cell = max(LEAST_CELL, round(max(page.size) / GRID_SIDE))
    small = np.moveaxis(np.asarray(page.reduce(cell))[..., :3], 2, 0).copy()
    closed = erode(dilate(small, STROKE_RADIUS), STROKE_RADIUS).astype(np.float32) + 1
    brightness = closed.mean(axis=0)
    is_bright = brightness >= np.quantile(brightness, BRIGHT_QUANTILE)
    usual = np.median(closed[:, is_bright], axis=1)

    logs = np.log(closed / usual[:, None, None])
    could_be_paper = (np.ptp(logs, axis=0) < OTHER_HUE) & (
        logs.mean(axis=0) > np.log(DEEPEST_SHADOW)
    )
    is_smooth = (dilate(logs, 1) - erode(logs, 1)).max(axis=0) < SHARP_EDGE
    seeds = is_bright.copy()
    seeds[[0, -1]] = seeds[:, [0, -1]] = True
    is_paper = flood_fill(seeds, could_be_paper & is_smooth)
    areas = dilate(erode(~is_paper, AREA_RADIUS), AREA_RADIUS)
    # Where a shadow begins within a cell, the darker estimate leaves no line of false ink.
    colors = erode(_filled_in(closed, ~dilate(areas, 1), usual), 1)
    return Background(colors, areas, usual)


def _filled_in(colors: Floats, known: Mask, usual: Floats) -> Floats:
    """Colors (3, rows, columns) in which the unknown cells take after the nearest known ones."""
    if known.all():
        return colors
    planes = np.concatenate([colors * known, known[None]], dtype=np.float32)
    guess = np.broadcast_to(usual[:, None, None], colors.shape)
    for sigma in 32, 8:  # Each blur overrules the wider one, where it reaches any known cell.
        *sums, coverage = blur(planes, sigma, 2 * sigma)
        guess = (np.array(sums) + 0.01 * guess) / (coverage + 0.01)
    return np.where(known, colors, guess)
