"""Writing the indices alone, without their palette."""

import io

import numpy as np

from imgquant.formats.png.rows import bit_depth, pack_rows
from imgquant.model import Indexed


def encode_npy(image: Indexed) -> bytes:
    file = io.BytesIO()
    np.save(file, image.indices)
    return file.getvalue()


def encode_bin(image: Indexed) -> bytes:
    """The indices packed at the least bit depth, high bits first, each row padded to a byte."""
    return pack_rows(image.indices, bit_depth(image.colors)).tobytes()
