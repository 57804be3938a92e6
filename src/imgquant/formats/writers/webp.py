"""Writing lossless WebP."""

from imgquant.formats.encoder import Encoder
from imgquant.formats.writers.pillow import save, to_pillow
from imgquant.model import Indexed


def encode_webp(encoder: Encoder[Indexed]) -> bytes:
    picture = to_pillow(encoder.image).convert("RGBA" if encoder.alphas else "RGB")
    return save(picture, "webp", encoder.image.appearance, lossless=True, exact=True)
