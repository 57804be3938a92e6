"""Writing the indices alone, without their palette."""

import io

import numpy as np

from imgquant.formats.encoder import Encoder
from imgquant.formats.png.rows import bit_depth, pack_rows
from imgquant.model import Indexed


def encode_npy(encoder: Encoder[Indexed]) -> bytes:
    file = io.BytesIO()
    np.save(file, encoder.image.indices)
    return file.getvalue()


def encode_bin(encoder: Encoder[Indexed]) -> bytes:
    """At the least depth, from the high bits down, with each row padded to a byte."""
    return pack_rows(encoder.image.indices, bit_depth(encoder.image.colors)).tobytes()
