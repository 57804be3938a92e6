"""Frames to the pictures that a palette is for."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Generic, TypeVar

from imgquant.errors import check_size
from imgquant.formats.images.frames import Frames
from imgquant.formats.images.pictures import as_picture, as_spans
from imgquant.formats.profiles import srgb_picture
from imgquant.model import OPAQUE, Picture, is_translucent
from imgquant.notation import Color
from imgquant.pixels.tone import Spans, pool_spans
from imgquant.settings import Preparing

HELD_PIXELS = 1 << 22  # frames that hold more than this together are decoded anew for each pass
WHITE = (255, 255, 255, 255)  # pads an opaque picture, unless a background is given
HALF_OPAQUE = 128
Frame = TypeVar("Frame")


class Reread(Generic[Frame]):
    """What is made of an input's frames. It can be gone through any number of times."""

    def __init__(self, frames: Frames, decode: Callable[[], Iterable[Frame]]) -> None:
        self._decode = decode
        self._held = list(decode()) if len(frames) == 1 or frames.pixels <= HELD_PIXELS else None

    def __iter__(self) -> Iterator[Frame]:
        return iter(self._held or self._decode())


def prepare(frames: Frames, settings: Preparing) -> Iterable[Picture]:
    """An input's frames, ready for a palette. They can be gone through any number of times."""
    if settings.resize and settings.fit != "inside":
        check_size(settings.resize[0], settings.resize[1] * len(frames), frames.max_pixels)
    if len(frames) > 1:  # one palette gives them one range and one meaning
        spans = find_spans(frames) if settings.spans is None else settings.spans
        settings = settings._replace(spans=spans, srgb=settings.srgb or frames.reader.mixed)

    def decode() -> Iterable[Picture]:
        pictures = frames.each(partial(as_picture, spans=settings.spans))
        return (_prepare(picture, settings) for picture in pictures)

    return Reread(frames, decode)


def find_spans(frames: Frames) -> Spans:
    """The range of an input's deep data. One without any is not even decoded."""
    return pool_spans(frames.each(as_spans)) if frames.reader.deep else {}


def _prepare(picture: Picture, settings: Preparing) -> Picture:
    if settings == Preparing(spans=settings.spans):
        return picture
    from imgquant.quantization import adjusting

    background = settings.background
    if settings.resize:
        if settings.fit == "pad" and picture.pixels.min() >= OPAQUE:
            background = background or WHITE
        pixels = adjusting.resized(picture.pixels, settings.resize, settings.fit)
        if settings.keep_alpha_binary and not (background or is_translucent(picture.pixels).any()):
            adjusting.harden(pixels, settings.alpha_threshold or HALF_OPAQUE)
        picture = picture._replace(
            pixels=pixels, loss=picture.loss * pixels.size / picture.pixels.size
        )
    if settings.alpha_threshold:
        adjusting.harden(picture.pixels, settings.alpha_threshold)
    if background and picture.pixels.min() >= OPAQUE:
        background = None
    if settings.srgb or (background and not _means_the_same(background, picture)):
        picture = srgb_picture(picture)
    if background:
        adjusting.flatten(picture.pixels, background)
    if settings.ends:
        adjusting.squeeze(picture.pixels, *settings.ends)
    if settings.opaque_from and is_translucent(picture.pixels).any():
        picture = picture._replace(original=picture.pixels.copy())
        adjusting.harden(picture.pixels, settings.opaque_from)
    return picture


def _means_the_same(color: Color, picture: Picture) -> bool:
    """Whether an sRGB color keeps its numbers in a picture, as black and white do at any gamma."""
    return set(color[:3]) in ({0}, {255}) and not picture.appearance.profile
