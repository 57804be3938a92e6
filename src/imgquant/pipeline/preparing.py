"""Frames to the pictures that a palette is for."""

from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from imgquant.formats.images.frames import Frames
from imgquant.formats.images.pictures import as_picture, as_spans
from imgquant.formats.profiles import srgb_picture
from imgquant.imaging.tone import Spans, pool_spans
from imgquant.model import OPAQUE, Picture, Pixels, strips, unpack
from imgquant.notation import Color
from imgquant.settings import Preparing

HELD_PIXELS = 1 << 22  # frames that hold more than this together are decoded anew for each pass


class Pictures:
    """An input's frames, prepared. They can be gone through any number of times."""

    def __init__(self, frames: Frames, settings: Preparing) -> None:
        if settings.spans is None and len(frames) > 1:
            settings = settings._replace(spans=find_spans(frames))
        self._frames, self._settings = frames, settings
        held = len(frames) == 1 or frames.pixels <= HELD_PIXELS
        self._held = list(self._decode()) if held else None

    def __iter__(self) -> Iterator[Picture]:
        return iter(self._held or self._decode())

    def _decode(self) -> Iterable[Picture]:
        pictures = self._frames.each(partial(as_picture, spans=self._settings.spans))
        return (_prepare(picture, self._settings) for picture in pictures)


def find_spans(frames: Frames) -> Spans:
    """The range of an input's deep data. One without any is not even decoded."""
    return pool_spans(frames.each(as_spans)) if frames.reader.deep else {}


def _prepare(picture: Picture, settings: Preparing) -> Picture:
    background = settings.background
    if background and picture.pixels.min() >= OPAQUE:
        background = None
    if settings.srgb or (background and not _means_the_same(background, picture)):
        picture = srgb_picture(picture)
    if background:
        _flatten(picture.pixels, background)
    return picture


def _means_the_same(color: Color, picture: Picture) -> bool:
    """Whether an sRGB color keeps its numbers in a picture, as black and white do at any gamma."""
    return set(color[:3]) in ({0}, {255}) and not picture.appearance.profile


def _flatten(pixels: Pixels, background: Color) -> None:
    for rows in strips(pixels.shape):
        channels = unpack(pixels[rows])
        alpha = channels[..., 3].astype(np.uint16)
        for channel, level in enumerate(background[:3]):
            blend = channels[..., channel] * alpha + level * (255 - alpha)
            channels[..., channel] = (blend + 127) // 255
        channels[..., 3] = 255
