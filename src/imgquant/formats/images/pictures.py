"""Any image source as a `Picture` to compress, or as gray `Measurements` to segment."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from PIL import Image

from imgquant.errors import InputError, check_size, naming
from imgquant.files import File, Piped, reading
from imgquant.formats import signatures
from imgquant.formats.images.plain import Stored, adopt, choose_frame, decode
from imgquant.formats.images.samples import Samples, samples_of, to_pixels
from imgquant.formats.png import COLOR_CHUNKS
from imgquant.formats.profiles import gray_curve, profile_space, to_srgb
from imgquant.model import (
    CLEAR,
    MAX_PROFILE_BYTES,
    OPAQUE,
    PIXEL,
    Appearance,
    Array,
    Indexed,
    Measurements,
    Picture,
    Pixels,
    is_gray,
    strips,
    unpack,
)
from imgquant.options import Reading

Source = File | Image.Image | Array | Indexed

PLAUSIBLE_DPI = (10, 100_000)  # writers that know no resolution put 1, or worse


def is_file(source: object) -> bool:
    return isinstance(source, str | os.PathLike | Piped)


@contextmanager
def named(source: object) -> Iterator[None]:
    """Have errors name the source, if it is a file."""
    with naming(source if is_file(source) else None):
        yield


def read_picture(source: Source, options: Reading) -> Picture:
    """The image as it is displayed. An RGB profile is carried; any other is applied."""
    return _picture(read_stored(source, options), managed=True)


def read_values(source: Source, options: Reading) -> Measurements | Picture:
    """The image's stored values: as measurements if every visible pixel is gray."""
    stored = read_stored(source, options)
    content = stored.content
    if (
        isinstance(content, Image.Image)
        and content.mode == "L"
        and "transparency" not in stored.info
    ):
        content = samples_of(np.asarray(content))
    if isinstance(content, Samples) and content.gray:
        values, valid = _upright(content.channels[..., 0], stored.orientation), content.valid
        valid = None if valid is None else _upright(valid, stored.orientation)
        return Measurements(values, valid, _appearance(stored))
    picture = _picture(stored, managed=False)
    pixels = picture.pixels
    if is_gray(pixels):
        return Measurements(unpack(pixels)[..., 0].copy(), picture.visible, picture.appearance)
    return picture


def read_indexed(source: Source, options: Reading) -> Indexed | None:
    """The image's own indices and palette, or None if it is not stored that way."""
    stored = read_stored(source, options)
    image = stored.content
    if not isinstance(image, Image.Image) or image.mode != "P":
        return None
    indices = _upright(np.asarray(image), stored.orientation)
    strip = image.crop((0, 0, max(len(image.getpalette() or ()) // 3, int(indices.max()) + 1), 1))
    strip.putdata(range(strip.width))
    return Indexed(indices, np.asarray(strip.convert("RGBA"))[0], _appearance(stored))


def read_stored(source: Any, options: Reading) -> Stored:
    """Decode a file, or take in an image that is already in memory."""
    if isinstance(source, Image.Image):
        return adopt(source, options)
    if isinstance(source, Indexed):
        image = Image.fromarray(source.indices)
        image.putpalette(source.entries.tobytes(), "RGBA")
        return Stored(image, source.appearance.info)
    if not is_file(source):
        return _from_array(source, options)
    with reading(source) as stream:
        head = stream.read(signatures.HEAD_BYTES)
        if (kind := signatures.identify(head)) is None:
            formats = ", ".join(signatures.PATTERNS)
            raise InputError(
                f"it is not an image that we read ({formats})" if head else "it is empty"
            )
        if kind != "IQZ":
            return decode(stream, kind, options)
        from imgquant.formats.iqz.container import read_iqz

        choose_frame(options.frame, 1)
        return read_stored(read_iqz(stream, options.max_pixels).decode(), options)


def _from_array(source: Any, options: Reading) -> Stored:
    choose_frame(options.frame, 1)
    try:
        array = np.asarray(source)
    except ValueError:
        raise InputError("an image must be a rectangular array") from None
    # Arithmetic widens 8-bit images to int64 or float without changing what their values mean.
    wide = array.dtype.kind in "if" and array.itemsize > 2 and array.size > 0
    least_top = 2 if array.dtype.kind == "f" else 0  # floats that stay near 1 are shares of white
    levels = wide and array.min() >= 0 and least_top <= array.max() <= 255
    samples = samples_of(array, white=255 if levels else None)
    check_size(array.shape[1], array.shape[0], options.max_pixels)
    if np.any(mask := getattr(source, "mask", False)):  # a masked array's holes are transparent
        shown = ~np.reshape(mask, (*array.shape[:2], -1)).any(axis=2)
        alpha = np.where(shown, 255 if samples.alpha is None else samples.alpha, 0)
        samples = samples._replace(alpha=alpha.astype(np.uint8))
    return Stored(samples, {})


def _picture(stored: Stored, managed: bool) -> Picture:
    content, profile = stored.content, stored.info.get("icc_profile", b"")
    space = profile_space(profile) if managed else None
    notes: tuple[str, ...] = ()
    if isinstance(content, Samples):
        pixels, notes = to_pixels(content)
    else:
        pixels = _pack_strips(content, profile if space == content.mode == "CMYK" else None)
    appearance, orientation = _appearance(stored), stored.orientation
    if space == "GRAY" and is_gray(pixels):
        grays = gray_curve(profile).astype(PIXEL) * 0x010101
        for rows in strips(pixels.shape):
            strip = pixels[rows]
            np.copyto(strip, grays.take(strip & 255) | strip & OPAQUE, where=strip != CLEAR)
        appearance = Appearance(density=appearance.density)
    del stored, content  # free the decoder's copy before turning the image makes another
    return Picture(_upright(pixels, orientation), appearance, notes)


def _pack_strips(image: Image.Image, cmyk_profile: bytes | None) -> Pixels:
    pixels = np.empty((image.height, image.width), PIXEL)
    transparent = image.has_transparency_data
    convert = to_srgb(cmyk_profile, "CMYK") if cmyk_profile else None
    for rows in strips(pixels.shape):
        strip = image.crop((0, rows.start, image.width, rows.stop))
        if convert:
            strip = convert(strip)
        if strip.mode != (mode := "RGBA" if transparent else "RGB"):
            strip = (strip.convert("LA") if strip.mode == "La" else strip).convert(mode)
        packed = np.frombuffer(strip.tobytes("raw", "RGBA" if transparent else "RGBX"), PIXEL)
        if transparent:
            np.multiply(packed, packed > 0xFFFFFF, out=pixels[rows].reshape(-1))
        else:
            np.bitwise_or(packed, OPAQUE, out=pixels[rows].reshape(-1))
    return pixels


def _upright(array: Array, orientation: int) -> Array:
    """Apply an EXIF orientation."""
    array = array.T if 5 <= orientation <= 8 else array
    down, across = (-1 if orientation in flips else 1 for flips in ((3, 4, 7, 8), (2, 3, 6, 7)))
    return np.ascontiguousarray(array[::down, ::across])


def _appearance(stored: Stored) -> Appearance:
    profile, chunks = stored.info.get("icc_profile"), stored.info.get("chunks", {})
    if profile and (profile_space(profile) != "RGB" or len(profile) > MAX_PROFILE_BYTES):
        profile = None
    names = [name for name in COLOR_CHUNKS if name in chunks and not (profile and name == b"sRGB")]
    dpi = stored.info.get("dpi")
    density = None
    if isinstance(dpi, tuple) and all(PLAUSIBLE_DPI[0] <= each <= PLAUSIBLE_DPI[1] for each in dpi):
        across, down = (round(float(each) / 0.0254) for each in dpi)
        density = (down, across) if 5 <= stored.orientation <= 8 else (across, down)
    return Appearance(profile or None, tuple((name, chunks[name]) for name in names), density)
