"""Writing lossless WebP."""

import io
from typing import Any

from PIL import Image

from imgquant.formats.deltas import timing_of
from imgquant.formats.encoder import Encoder
from imgquant.formats.marks import marked_webp
from imgquant.model import Bytes, Indexed


def encode_webp(encoder: Encoder[Indexed]) -> bytes:
    image = encoder.image

    def picture(indices: Bytes) -> Image.Image:
        frame = Image.fromarray(indices)
        mode = "RGBA" if encoder.alphas else "RGB"
        frame.putpalette(image.entries[:, : len(mode)].tobytes(), mode)
        return frame

    first, *others = map(picture, image.frames)
    settings: dict[str, Any] = {"icc_profile": image.appearance.profile or b""}
    if others:
        timing = timing_of(image)
        settings |= {"save_all": True, "append_images": others}
        settings |= {"duration": list(timing.durations), "loop": min(timing.plays, 65535)}
        settings |= {"background": (0, 0, 0, 0), "kmin": 0, "kmax": 0}  # no key frames
    file = io.BytesIO()
    first.save(file, "webp", lossless=True, exact=True, **settings)
    return marked_webp(file.getvalue())
