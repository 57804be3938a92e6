"""Distinct colors in which to show classes and clusters."""

import colorsys

import numpy as np

from imgquant.model import Bytes

# These are Okabe and Ito's colors, which stay distinct under color blindness.
TINTS = ("0072b2", "e69f00", "009e73", "cc79a7", "f0e442", "56b4e9", "d55e00", "000000")
GOLDEN_ANGLE = 0.381966  # Hues that lie this share of a turn apart never repeat.


def tints(count: int) -> Bytes:
    """RGB (count, 3), all different and as distinct as their number allows."""
    colors = [tuple(bytes.fromhex(code)) for code in TINTS]
    for n in range(count - len(colors)):
        rgb = colorsys.hsv_to_rgb(n * GOLDEN_ANGLE % 1, 0.9 - n % 3 * 0.25, 0.95 - n % 5 * 0.12)
        colors.append(tuple(round(255 * channel) for channel in rgb))
    return np.array(colors, np.uint8)[:count]
