"""Preparing frames for a palette: bringing them to 8 bits, resizing, and settling their alpha."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from imgquant.errors import check_size
from imgquant.formats.images.frames import Frames, held
from imgquant.formats.images.pictures import as_picture, as_spans
from imgquant.formats.profiles import srgb_picture
from imgquant.formats.registry import format_of
from imgquant.model import Picture
from imgquant.notation import WHITE, Color
from imgquant.pixels.rgba import OPAQUE, is_translucent, pack_colors, unpack
from imgquant.pixels.spaces import luma
from imgquant.pixels.tone import Spans, pool_spans
from imgquant.quantization import adjusting
from imgquant.settings import MAX_COLORS, QuantizeSettings
lazy from imgquant.quantization.paper.cleaning import clean_page

HALF_OPAQUE = 128


def prepare(
    frames: Frames, settings: QuantizeSettings, spans: Spans | None = None
) -> Sequence[Picture]:
    """An input's frames as upright 8-bit pictures, which can be gone through again and again.

    `spans` are the ranges of deep data in a set of inputs that share a palette.
    """
    if settings.resize and settings.fit != "inside":
        check_size(settings.resize[0], settings.resize[1] * len(frames), frames.settings.max_pixels)
    # Colors that a user gives, or that several images share, have to mean the same everywhere.
    to_srgb = bool(settings.keep or settings.palette or settings.bits or spans is not None)
    if len(frames) > 1:
        to_srgb |= frames.reader.mixed
        spans = find_spans(frames) if spans is None else spans
    pictures = frames.each(partial(as_picture, spans=spans))
    return held(frames, (_adjusted(picture, settings, to_srgb) for picture in pictures))


def find_spans(frames: Frames) -> Spans:
    """The range of an input's deep data. An input that has none is not even decoded."""
    return pool_spans(frames.each(as_spans)) if frames.reader.deep else {}


def _adjusted(picture: Picture, settings: QuantizeSettings, to_srgb: bool) -> Picture:
    background = settings.background
    if settings.paper:
        picture = _cleaned(srgb_picture(picture), background or WHITE)
    if settings.resize:
        if settings.fit == "pad" and picture.pixels.min() >= OPAQUE:
            background = background or WHITE
        picture = _resized(picture, settings.resize, settings, flattens=background is not None)
    if settings.alpha_threshold:
        adjusting.threshold_alpha(picture.pixels, settings.alpha_threshold)
    if background and picture.pixels.min() >= OPAQUE:
        background = None
    if to_srgb or (background and not _means_the_same(background, picture)):
        picture = srgb_picture(picture)
    if background:
        adjusting.flatten(picture.pixels, background)
    return _suited_to(settings.palette, picture, settings) if settings.palette else picture


def _cleaned(picture: Picture, background: Color) -> Picture:
    if picture.pixels.min() < OPAQUE:
        adjusting.flatten(picture.pixels, background)
    return picture._replace(pixels=clean_page(picture.pixels), rounding_error=0.0)


def _resized(
    picture: Picture, box: tuple[int, int], settings: QuantizeSettings, flattens: bool
) -> Picture:
    pixels = adjusting.resized(picture.pixels, box, settings.fit)
    # Resampling makes edges translucent. That must not cost a picture its place in a GIF.
    needs_binary_alpha = any(format_of(name).alpha == "binary" for name in settings.formats)
    if needs_binary_alpha and not flattens and not is_translucent(picture.pixels).any():
        adjusting.threshold_alpha(pixels, settings.alpha_threshold or HALF_OPAQUE)
    rounding_error = picture.rounding_error * pixels.size / picture.pixels.size
    return picture._replace(pixels=pixels, rounding_error=rounding_error)


def _suited_to(palette: tuple[Color, ...], picture: Picture, settings: QuantizeSettings) -> Picture:
    """The picture within the range of tones and of alpha that a given palette has."""
    entries = pack_colors(palette)
    if settings.device_palette and len(inks := entries[entries >= OPAQUE]):
        darkest, lightest = unpack(inks[np.argsort(luma(inks))[[0, -1]]]).tolist()
        adjusting.compress_tones(picture.pixels, darkest, lightest)
    if not is_translucent(entries).any() and is_translucent(picture.pixels).any():
        # The nearest entry to a faint shadow would be an opaque gray, so the shadow has to go.
        # The user did not ask for that, and so it counts as error against the original.
        can_be_transparent = len(entries) < MAX_COLORS or entries.min() < OPAQUE
        picture = picture._replace(original=picture.pixels.copy())
        adjusting.threshold_alpha(picture.pixels, HALF_OPAQUE if can_be_transparent else 1)
    return picture


def _means_the_same(color: Color, picture: Picture) -> bool:
    """Whether an sRGB color keeps its numbers in a picture, as black and white do at any gamma."""
    return set(color[:3]) in ({0}, {255}) and not picture.appearance.profile
