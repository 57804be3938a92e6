"""An indexed image as the bytes of each output format."""

import io
from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image

from imgquant.errors import InputError
from imgquant.formats import png
from imgquant.formats.profiles import srgb_entries
from imgquant.model import OPAQUE, PIXEL, Appearance, Bytes, Indexed, look_up, unpack

LONGEST_SIDE = {"gif": 65535, "webp": 16383}


class Encoder:
    """Encodes one image, each format at most once. PNG and .iqz share their deflate stream."""

    def __init__(self, image: Indexed) -> None:
        self.image = image
        self._files: dict[str, bytes] = {}

    def __getitem__(self, kind: str) -> bytes:
        if kind not in self._files:
            self._files[kind] = self._encode(kind)
        return self._files[kind]

    @cached_property
    def _deflated(self) -> bytes:
        return png.compress_rows(self.image.indices, png.bit_depth(self.image.colors))

    def _encode(self, kind: str) -> bytes:
        if kind == "png":
            return png.encode_png(self.image, self._deflated)
        if kind == "iqz":
            from imgquant.formats.iqz.container import encode_iqz

            return encode_iqz(self.image, self._deflated)
        return _through_pillow(self.image, kind)


def encode_levels(levels: Bytes, appearance: Appearance, kind: str) -> bytes:
    """Numbers from 0 to 255 as a plain gray image, or behind a gray ramp where there is none."""
    if kind == "png":
        return png.encode_gray_png(levels, 8, appearance)
    if kind == "tiff":
        file = io.BytesIO()
        Image.fromarray(levels).save(file, kind, compression="tiff_lzw")
        return file.getvalue()
    ramp = unpack(np.arange(256, dtype=PIXEL) * 0x010101 | OPAQUE)
    return Encoder(Indexed(levels, ramp, Appearance(density=appearance.density)))[kind]


def to_pillow(image: Indexed) -> Image.Image:
    """A mode P image, with transparency and color tags where Pillow looks for them."""
    result = Image.fromarray(image.indices).copy()
    result.putpalette(image.entries[:, :3].tobytes())
    result.info = pillow_info(image.entries, image.appearance)
    return result


def pillow_info(entries: Bytes, appearance: Appearance) -> dict[Any, Any]:
    """The `info` of a mode P image."""
    alphas = entries[:, 3].tobytes()
    return appearance.info | ({"transparency": alphas} if min(alphas) < 255 else {})


def _through_pillow(image: Indexed, kind: str) -> bytes:
    if max(image.indices.shape) > (limit := LONGEST_SIDE.get(kind, 1 << 31)):
        raise InputError(f"{kind.upper()} cannot hold an image with a side over {limit} pixels")
    appearance, entries, indices = image.appearance, image.entries, image.indices
    settings: dict[str, Any] = {"dpi": appearance.dpi} if appearance.dpi else {}
    if appearance.profile and kind in ("webp", "tiff"):
        settings["icc_profile"] = appearance.profile
    else:
        entries = srgb_entries(entries, appearance)

    alphas = entries[:, 3]
    shown = set() if image.opaque else set(np.unique(look_up(alphas, indices)).tolist()) - {255}
    if kind != "webp" and shown - ({0} if kind == "gif" else set()):
        what = "soft transparency" if kind == "gif" else "transparency"
        raise InputError(f"{kind.upper()} cannot hold its {what}; flatten it with --background")
    if kind == "gif" and shown:  # GIF has one clear index
        settings["transparency"] = clear = int(alphas.argmin())
        indices = look_up(np.where(alphas, np.arange(len(alphas)), clear).astype(np.uint8), indices)

    picture = to_pillow(Indexed(indices, entries))
    if kind == "webp":
        picture = picture.convert("RGBA" if shown else "RGB")
        settings |= {"lossless": True, "exact": True}
    elif kind == "gif":
        settings |= {"optimize": False, "interlace": False}
    elif kind == "tiff":
        settings["compression"] = "tiff_lzw"
    picture.info = {}
    file = io.BytesIO()
    picture.save(file, kind, **settings)
    return _widen_colormap(file.getvalue(), entries) if kind == "tiff" else file.getvalue()


def _widen_colormap(tiff: bytes, entries: Bytes) -> bytes:
    """Pillow widens a TIFF palette by 256, which makes white 254 elsewhere; it should be 257."""
    colormap = np.zeros((3, 256), "<u2" if tiff.startswith(b"II") else ">u2")
    colormap[:, : len(entries)] = entries.T[:3]
    narrow, wide = ((colormap * factor).astype(colormap.dtype).tobytes() for factor in (256, 257))
    return wide.join(tiff.rsplit(narrow, 1))
