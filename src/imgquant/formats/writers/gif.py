"""Writing GIF."""

import numpy as np

from imgquant.formats.encoder import Encoder
from imgquant.formats.writers.pillow import save, to_pillow
from imgquant.model import Indexed, look_up


def encode_gif(encoder: Encoder[Indexed]) -> bytes:
    image = encoder.image
    indices, alphas = image.indices, image.entries[:, 3]
    settings = {}
    if encoder.alphas:  # GIF has one clear index
        settings["transparency"] = clear = int(alphas.argmin())
        indices = look_up(np.where(alphas, np.arange(len(alphas)), clear).astype(np.uint8), indices)
    picture = to_pillow(Indexed(indices, image.entries))
    return save(picture, "gif", image.appearance, optimize=False, interlace=False, **settings)
