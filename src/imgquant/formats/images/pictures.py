"""A stored frame as a `Picture` to compress, as gray `Measurements`, or as its own indices."""

import numpy as np
from PIL import Image

from imgquant.errors import InputError
from imgquant.formats.images.stored import Stored, Tags, samples_of, swaps_axes
from imgquant.formats.png.chunks import COLOR_CHUNKS
from imgquant.formats.profiles import gray_curve, profile_space, to_srgb
from imgquant.model import (
    MAX_PROFILE_BYTES,
    Appearance,
    Array,
    Indexed,
    Measurements,
    Picture,
    Samples,
)
from imgquant.pixels.arrays import strips
from imgquant.pixels.rgba import GRAY_STEP, OPAQUE, PIXEL, RGB, TRANSPARENT, is_gray, unpack
from imgquant.pixels.tone import Spans, spans_of, to_picture

PLAUSIBLE_DPI = (10, 100_000)  # Writers that know no resolution store 1 or other nonsense.
MIN_BINARY_ALPHA_SHARE = 0.05  # In real alpha, more than this share of the values are 0 or 255.
# Rounding to whole levels adds a mean squared error of 1 / 12 to each of a pixel's three channels.
ROUNDING_ERROR = 3 / 12


def as_spans(stored: Stored) -> Spans:
    """A frame's range of values, to pool with those of the images that are shown on one scale."""
    return spans_of(stored.content) if isinstance(stored.content, Samples) else {}


def as_picture(stored: Stored, spans: Spans | None = None) -> Picture:
    """The frame as it is displayed: upright, with 8 bits a channel.

    Deeper values are scaled by `spans`, or by the frame's own range if none are given. An RGB
    profile is kept as a tag. A gray or CMYK profile is applied to the pixels.
    """
    content, profile = stored.content, stored.tags.profile or b""
    space = profile_space(profile)
    if isinstance(content, Samples):
        picture = to_picture(content, as_spans(stored) if spans is None else spans)
    else:
        picture = _packed(content, profile if space == content.mode == "CMYK" else None)
    pixels, appearance = picture.pixels, appearance_of(stored.tags)
    if space == "GRAY" and is_gray(pixels):
        grays = gray_curve(profile).astype(PIXEL) * GRAY_STEP
        for rows in strips(pixels.shape):
            strip = pixels[rows]
            np.copyto(strip, grays.take(strip & 255) | strip & OPAQUE, where=strip != TRANSPARENT)
        appearance = Appearance(density=appearance.density)
    loss = ROUNDING_ERROR * np.count_nonzero(pixels) if stored.rounded else picture.rounding_error
    pixels = upright(pixels, stored.tags.orientation)
    return picture._replace(
        pixels=pixels, appearance=appearance, rounding_error=float(loss), duration=stored.duration
    )


def as_values(stored: Stored, keep_bands: bool = False) -> Measurements:
    """The frame's stored values. Unless `keep_bands`, an all-gray frame gets a single band."""
    content, orientation = stored.content, stored.tags.orientation
    if isinstance(content, Samples):
        samples, gray = content, content.gray
    elif content.mode == "L" and not content.has_transparency_data:
        samples, gray = samples_of(np.asarray(content)), True
    else:
        pixels = _packed(content, None).pixels
        channels, gray = unpack(pixels), is_gray(pixels)
        samples = Samples(channels[..., :3], channels[..., 3] if pixels.min() < OPAQUE else None)
    if gray and stored.rounded:
        raise InputError("its gray frames have over 8 bits, of which we can read only 8")
    single = samples.bands.shape[2] == 1 or (gray and not keep_bands)
    valid = samples.valid
    return Measurements(
        upright(samples.bands[..., 0] if single else samples.bands, orientation, copy=single),
        None if valid is None else upright(valid, orientation),
        appearance_of(stored.tags),
        is_8_bit=samples.white == 255,
        notes=() if samples.alpha is None else _suspect_alpha_notes(samples.alpha),
        duration=stored.duration,
    )


def _suspect_alpha_notes(alpha: Array) -> tuple[str, ...]:
    """A warning if alpha looks like a fourth band of data: it varies, and is rarely 0 or 255."""
    some = alpha[:: len(alpha) // 256 + 1]
    if (
        np.count_nonzero((some == 0) | (some == 255)) > MIN_BINARY_ALPHA_SHARE * some.size
        or np.ptp(some) == 0
    ):
        return ()
    return ("its last band is taken for alpha, and so is not clustered, but it looks like data",)


def as_indexed(stored: Stored) -> Indexed | None:
    """The frame's own indices and palette, or None if it is not stored that way."""
    image = stored.content
    if not isinstance(image, Image.Image) or image.mode != "P":
        return None
    indices = upright(np.asarray(image), stored.tags.orientation)
    colors = max(len(image.getpalette() or ()) // 3, int(indices.max()) + 1)
    strip = image.crop((0, 0, colors, 1))
    strip.putdata(range(colors))
    return Indexed(indices, np.asarray(strip.convert("RGBA"))[0], appearance_of(stored.tags))


def upright(array: Array, orientation: int, copy: bool = True) -> Array:
    """Apply an EXIF orientation. With `copy`, the result is contiguous."""
    array = array.swapaxes(0, 1) if swaps_axes(orientation) else array
    down = -1 if orientation in (3, 4, 7, 8) else 1
    across = -1 if orientation in (2, 3, 6, 7) else 1
    return np.ascontiguousarray(array[::down, ::across]) if copy else array[::down, ::across]


def as_stored(array: Array, orientation: int) -> Array:
    """Undo `upright`. Every orientation is its own inverse, except the two quarter turns."""
    return upright(array, {6: 8, 8: 6}.get(orientation, orientation), copy=False)


def appearance_of(tags: Tags) -> Appearance:
    """The color tags and pixel density that still apply once the picture is upright and RGB."""
    profile = tags.profile
    if profile and (profile_space(profile) != "RGB" or len(profile) > MAX_PROFILE_BYTES):
        profile = None
    chunks = dict(tags.chunks)
    names = [name for name in COLOR_CHUNKS if name in chunks and not (profile and name == b"sRGB")]
    density = None
    if tags.dpi and all(PLAUSIBLE_DPI[0] <= each <= PLAUSIBLE_DPI[1] for each in tags.dpi):
        across, down = (round(float(each) / 0.0254) for each in tags.dpi)
        density = (down, across) if swaps_axes(tags.orientation) else (across, down)
    return Appearance(profile or None, tuple((name, chunks[name]) for name in names), density)


def _packed(image: Image.Image, cmyk_profile: bytes | None) -> Picture:
    """A Pillow image as packed RGBA pixels (height, width) uint32, converted strip by strip."""
    pixels = np.empty((image.height, image.width), PIXEL)
    mode = "RGBA" if image.has_transparency_data else "RGB"
    convert = to_srgb(cmyk_profile, "CMYK") if cmyk_profile else None
    hidden: set[int] = set()
    for rows in strips(pixels.shape):
        strip = image.crop((0, rows.start, image.width, rows.stop))
        if convert:
            strip = convert(strip)
        if strip.mode != mode:
            strip = (strip.convert("LA") if strip.mode == "La" else strip).convert(mode)
        packed = np.frombuffer(strip.tobytes("raw", mode.ljust(4, "X")), PIXEL)
        if mode == "RGB":
            np.bitwise_or(packed, OPAQUE, out=pixels[rows].reshape(-1))
            continue
        visible = packed > RGB
        np.multiply(packed, visible, out=pixels[rows].reshape(-1))
        if len(hidden) < 2 and len(transparent := packed[~visible]):
            hidden |= {int(transparent.min()), int(transparent.max())}
    return Picture(pixels, hidden_colors=frozenset(hidden))
