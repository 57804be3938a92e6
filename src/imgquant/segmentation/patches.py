"""A sample of images in which pixels keep their neighbors."""

from typing import NamedTuple

import numpy as np

from imgquant.model import Array, Mask, Measurements
from imgquant.pixels.arrays import jitter

PATCH_SIDE = 48
PATCHES = 64  # The sample is halved whenever it has more than twice this many patches.


class Patches(NamedTuple):
    """Pieces of images, padded to one size with invalid pixels."""

    values: Array  # (patches, height, width, bands)
    valid: Mask  # (patches, height, width)


class PatchPool:
    """Keeps an even sample of any number of patches, in bounded memory."""

    def __init__(self) -> None:
        self._kept: list[tuple[float, Array, Mask]] = []  # Each patch has a rank from 0 to 1,
        self._share = 1.0  # and is kept if that is below this.
        self._seen = 0

    def add_image(self, image: Measurements) -> None:
        values = np.atleast_3d(image.values)
        valid = np.broadcast_to(True, values.shape[:2]) if image.valid is None else image.valid
        for top in range(0, values.shape[0], PATCH_SIDE):
            for left in range(0, values.shape[1], PATCH_SIDE):
                box = np.s_[top : top + PATCH_SIDE, left : left + PATCH_SIDE]
                self._offer(values[box], valid[box])

    def add(self, patches: Patches) -> None:
        for values, valid in zip(*patches, strict=True):
            self._offer(values, valid)

    def total(self) -> Patches | None:
        if not self._kept:
            return None
        shapes = [values.shape for _, values, _ in self._kept]
        height, width, bands = map(max, zip(*shapes, strict=True))
        shape = len(self._kept), height, width
        stack = Patches(np.zeros((*shape, bands)), np.zeros(shape, bool))
        for number, (_, values, valid) in enumerate(self._kept):
            place = np.s_[number, : valid.shape[0], : valid.shape[1]]
            stack.values[place], stack.valid[place] = values, valid
        return stack

    def _offer(self, values: Array, valid: Mask) -> None:
        self._seen += 1
        rank = float(jitter(np.array(self._seen)))
        if rank < self._share and valid.any():
            self._kept.append((rank, values.copy(), valid.copy()))
        if len(self._kept) > 2 * PATCHES:
            self._share /= 2
            self._kept = [patch for patch in self._kept if patch[0] < self._share]
