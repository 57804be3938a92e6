"""Writing lossless WebP."""

import io
from typing import Any

from PIL import Image

from imgquant.formats.deltas import timing_of
from imgquant.formats.marks import marked_webp
from imgquant.model import Bytes, Indexed
from imgquant.pixels.rgba import alphas_in_use


def encode_webp(image: Indexed) -> bytes:
    mode = "RGBA" if alphas_in_use(image) else "RGB"

    def picture(indices: Bytes) -> Image.Image:
        frame = Image.fromarray(indices)

        frame.putpalette(image.entries[:, : len(mode)].tobytes(), mode)
        return frame

    first, *others = map(picture, image.frames)
    settings: dict[str, Any] = {"icc_profile": image.appearance.profile or b""}
    if others:
        timing = timing_of(image)
        settings |= {"save_all": True, "append_images": others}
        settings |= {"duration": list(timing.durations), "loop": min(timing.plays, 65535)}
        settings |= {"background": (0, 0, 0, 0), "kmin": 0, "kmax": 0}  # These turn off key frames.
    file = io.BytesIO()
    first.save(file, "webp", lossless=True, exact=True, **settings)
    return marked_webp(file.getvalue())
