"""From a file to what it stores, around the places where Pillow goes wrong silently."""

import contextlib
import importlib
import struct
import sys
import threading
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from PIL import Image, ImageFile

from imgquant.errors import ImgquantError, InputError, check_size, import_extra
from imgquant.formats import png
from imgquant.formats.images.samples import Samples, samples_of
from imgquant.options import Reading

# Naming the one plugin that we need spares loading the others, and keeps out EPS and its kin.
PLUGINS = {"PNG": "Png", "JPEG": "Jpeg", "WebP": "WebP", "GIF": "Gif", "BMP": "Bmp"}
PLUGINS |= {"TIFF": "Tiff", "PNM": "Ppm", "AVIF": "Avif"}
DEEP_MODES = ("I", "F", "I;16", "I;16B", "I;16L", "I;16N")
LOW_BYTES = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
ORIENTATION, X_RESOLUTION = 0x0112, 0x011A

_PILLOW_SETTINGS = threading.Lock()


class Stored(NamedTuple):
    """One decoded frame, not yet turned upright or color-managed."""

    content: Image.Image | Samples  # an 8-bit Pillow image, or values in their own units
    info: dict[Any, Any]  # as Pillow's, with PNG's color chunks under "chunks"
    orientation: int = 1


def decode(stream: BinaryIO, kind: str, options: Reading) -> Stored:
    """Decode a file of a kind that `signatures.identify` named."""
    with _guarded(kind, options.max_pixels):
        if kind == "TIFF":
            return _decode_tiff(stream, options)
        image = _open(stream, kind)
        check_size(image.width, image.height, options.max_pixels)
        if kind == "PNG":
            return _decode_png(image, stream, options)
        _seek(image, options)
        return _load(image, stream, kind)


def adopt(image: Image.Image, options: Reading) -> Stored:
    """The content of a caller's Pillow image, at its current frame unless another is asked for."""
    with _guarded(image.format or "image", options.max_pixels):
        if options.frame is not None:
            _seek(image, options)
        check_size(image.width, image.height, options.max_pixels)
        stored = _load(image, None, image.format or "")
    chunks = {}
    if "gamma" in image.info:
        chunks[b"gAMA"] = round(image.info["gamma"] * 1e5).to_bytes(4)
    if len(corners := image.info.get("chromaticity", ())) == 8:
        chunks[b"cHRM"] = struct.pack(">8I", *(round(value * 1e5) for value in corners))
    if "srgb" in image.info:
        chunks[b"sRGB"] = bytes([image.info["srgb"]])
    return stored._replace(info={"chunks": chunks} | stored.info)


def choose_frame(frame: int | None, count: int) -> int:
    """The frame to read. Taking the first of many unasked would lose the rest."""
    if frame is None and count > 1:
        raise InputError(
            f"it has {count} frames or pages; choose one with --frame 0 to {count - 1}"
        )
    if frame and frame >= count:
        raise InputError(f"there is no --frame {frame}: the last is {count - 1}")
    return frame or 0


@contextlib.contextmanager
def _guarded(kind: str, max_pixels: int) -> Iterator[None]:
    """Give Pillow our size limit, and turn whatever a decoder raises into one sentence."""
    with _PILLOW_SETTINGS, warnings.catch_warnings(action="ignore"):
        before, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, max_pixels
        try:
            yield
        except (ImgquantError, MemoryError):
            raise
        except Exception as error:
            detail = " ".join(str(error).split()) or type(error).__name__
            raise InputError(f"it is a damaged or unsupported {kind} ({detail})") from None
        finally:
            Image.MAX_IMAGE_PIXELS = before


def _open(stream: BinaryIO, kind: str) -> Any:
    stream.seek(0)
    if kind == "HEIC":
        return import_extra("pillow_heif", "heif", "reading HEIC").HeifImageFile(stream)
    plugin = importlib.import_module(f"PIL.{PLUGINS[kind]}ImagePlugin")
    return getattr(plugin, f"{PLUGINS[kind]}ImageFile")(stream)


def _seek(image: Image.Image, options: Reading) -> None:
    frame = choose_frame(options.frame, getattr(image, "n_frames", 1))
    if frame != image.tell():
        image.seek(frame)
    check_size(image.width, image.height, options.max_pixels)


def _decode_png(image: Any, stream: BinaryIO, options: Reading) -> Stored:
    chunks = png.check_chunks(stream)
    colors = len(image.palette.palette) // 3 if image.palette else 0
    _seek(image, options)
    # Pillow stops without a word if the rows end early. A mark that survives gives that away.
    corner = image.width - 1, image.height - 1
    if not image.tell():
        ImageFile.ImageFile.load_prepare(image)  # allocates the pixels
        image.im.putpixel(corner, 173)
    mark = image.im.getpixel(corner)
    stored = _load(image, stream, "PNG")
    if image.im.getpixel(corner) == mark:
        png.check_rows(stream)
    if image.mode == "P" and image.getextrema()[1] >= colors:
        raise InputError("it is a damaged PNG: an index lies outside its palette")
    return stored._replace(info=stored.info | {"chunks": chunks})


def _decode_tiff(stream: BinaryIO, options: Reading) -> Stored:
    from imgquant.formats.images import tiff

    try:
        image = _open(stream, "TIFF")
        tiff.check_stack(image.tag_v2.get(tiff.DESCRIPTION), image.n_frames)
        _seek(image, options)
        turned = image.tag_v2.get(tiff.ORIENTATION) in (5, 6, 7, 8)
        stored = _load(image, stream, "TIFF") if tiff.pillow_reads(image.tag_v2) else None
    except (SyntaxError, OSError):
        stored = None
    if stored is None:
        choose = partial(choose_frame, options.frame)
        return Stored(*tiff.read_tiff(stream, choose, options.max_pixels))
    content, inverted = stored.content, image.tag_v2.get(tiff.PHOTOMETRIC) == tiff.WHITE_IS_ZERO
    if turned and "dpi" in stored.info:  # Pillow has turned the pixels, but not their size
        stored.info["dpi"] = stored.info["dpi"][::-1]
    if isinstance(content, Samples):
        white = 4095 if image.tag_v2[tiff.BITS] == (12,) else None
        content = content._replace(inverted=inverted, white=white)
    elif inverted and content.mode == "L":  # at this depth alone, Pillow has flipped the values
        content = Samples(~np.asarray(content)[..., None], inverted=True)
    return stored._replace(content=content)


def _load(image: Any, stream: BinaryIO | None, kind: str) -> Stored:
    layout = _layout(image)
    content: Image.Image | Samples = image
    if stream and kind == "PNM" and image.mode in ("L", "I") and image.tile[0].codec_name != "raw":
        content = _unscaled_pgm(image)
    elif kind in ("PNM", "PNG") and image.mode == "I":  # 16 bits, widened
        content = samples_of(np.asarray(image).astype(np.uint16))
    elif stream and layout == "LA;16B":  # its four bytes come through whole as RGBA
        _set_layout(image, "RGBA")
        content = samples_of(np.asarray(image).view(">u2"))
    elif stream and layout[:-1] in ("RGB;16", "RGBA;16") and not image.tell():
        # Pillow keeps the high bytes. Told the other byte order, it keeps the low ones.
        twin = _open(stream, kind)
        _set_layout(twin, layout[:-1] + LOW_BYTES[layout[-1]])
        content = samples_of(np.asarray(image).astype(np.uint16) << 8 | np.asarray(twin))
    elif image.mode in DEEP_MODES:
        content = samples_of(np.asarray(image))
    image.load()

    info = dict(image.info)
    if kind == "JPEG" and not (info.get("jfif_unit") or X_RESOLUTION in _exif(image)):
        info.pop("dpi", None)  # Pillow makes one up
    if (key := info.get("transparency")) is not None:
        if layout in ("L;2", "L;4") and key < (levels := 1 << int(layout[-1])):
            key *= 255 // (levels - 1)  # Pillow scales the pixels, but not their key
            content = samples_of(np.asarray(image))
        if isinstance(content, Samples) and content.alpha is None:
            content = content._replace(alpha=(content.channels != key).any(axis=2) * np.uint8(255))
    orientation = _exif(image).get(ORIENTATION)
    return Stored(content, info, orientation if isinstance(orientation, int) else 1)


def _exif(image: Image.Image) -> dict[int, Any]:
    try:
        exif = image.getexif()
        return {tag: exif[tag] for tag in (ORIENTATION, X_RESOLUTION) if tag in exif}
    except (SyntaxError, TypeError, ValueError, struct.error):
        return {}  # viewers show a picture whose EXIF is broken as it is stored


def _layout(image: Any) -> str:
    """Pillow's name for how the file lays out its samples."""
    arguments = image.tile[0].args if getattr(image, "tile", None) else None
    return str(arguments[0] if isinstance(arguments, tuple) else arguments)


def _set_layout(image: Any, layout: str) -> None:
    image.tile = [
        tile._replace(args=(layout, *tile.args[1:]) if isinstance(tile.args, tuple) else layout)
        for tile in image.tile
    ]


def _unscaled_pgm(image: Any) -> Samples:
    """A gray map's stored values, which Pillow would rescale to fill 8 or 16 bits."""
    tile = image.tile[0]
    layout, white = tile.args
    deep = image.mode == "I"
    if tile.codec_name == "ppm_plain":
        image.tile = [tile._replace(args=(layout, 65535 if deep else 255))]
    else:
        image.tile = [tile._replace(codec_name="raw", args="I;16B" if deep else "L")]
    return Samples(
        np.asarray(image).astype(np.uint16 if deep else np.uint8)[..., None], white=white
    )
