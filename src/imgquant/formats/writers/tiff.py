"""Writing TIFF."""

import numpy as np
from PIL import Image

from imgquant.formats.encoder import Encoder
from imgquant.formats.writers.pillow import save, to_pillow
from imgquant.model import Appearance, Bytes, Indexed


def encode_tiff(encoder: Encoder[Indexed]) -> bytes:
    image = encoder.image
    tiff = save(to_pillow(image), "tiff", image.appearance, compression="tiff_lzw")
    # Pillow widens a palette by 256, which makes white 254 elsewhere; it should be 257.
    colormap = np.zeros((3, 256), "<u2" if tiff.startswith(b"II") else ">u2")
    colormap[:, : image.colors] = image.entries.T[:3]
    narrow, wide = ((colormap * factor).astype(colormap.dtype).tobytes() for factor in (256, 257))
    return wide.join(tiff.rsplit(narrow, 1))


def encode_gray_tiff(levels: Bytes, appearance: Appearance) -> bytes:
    return save(Image.fromarray(levels), "tiff", appearance, compression="tiff_lzw")
