"""Images whose true classes are known, in several layouts and under several lights."""

import numpy as np
from PIL import Image

SHAPE = (300, 400)
Y, X = np.indices(SHAPE) / np.reshape(SHAPE, (2, 1, 1))
DARKEST, CLASS_STEP = 1200, 650


def blobs(cells, rng):
    coarse = Image.fromarray(rng.random((cells * 3 // 4, cells), np.float32))
    field = np.asarray(coarse.resize(SHAPE[::-1], Image.Resampling.BICUBIC))
    return np.digitize(field, np.quantile(field, [0.4, 0.75]))


def grains(rng):
    """Cells of a Voronoi diagram, of which few are of the middle class."""
    seeds = rng.random((60, 2, 1, 1), np.float32)
    nearest = (np.square(0.75 * (Y - seeds[:, 0])) + np.square(X - seeds[:, 1])).argmin(axis=0)
    return np.array([1] * 5 + [0, 2] * 28)[nearest]


LAYOUTS = {
    "fine blobs": lambda rng: blobs(10, rng),
    "coarse blobs": lambda rng: blobs(4, rng),
    "grains": grains,
    "disks": lambda rng: np.digitize(-np.hypot(0.75 * (Y - 0.5), X - 0.5), [-0.34, -0.18]),
    "halves": lambda rng: (X > 0.5).astype(int),
}
LIGHTS = {
    "even": np.ones(SHAPE),
    "vignette": 1 - np.square(X - 0.5) - np.square(Y - 0.5),
    "ramp": 1 - 0.35 * X - 0.15 * Y,
    "lamp": 0.5 + 0.5 * np.exp(-(np.square(X - 0.3) + np.square(Y - 0.35)) / 0.18),
}


def phantom(layout, light="even", noise=60, seed=0):
    """A 16-bit image, and its true labels."""
    rng = np.random.default_rng(seed)
    truth = LAYOUTS[layout](rng)
    lit = (DARKEST + CLASS_STEP * truth) * LIGHTS[light]
    return rng.normal(lit, noise).clip(0, None).astype(np.uint16), truth
