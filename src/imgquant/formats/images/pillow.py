"""Every use of Pillow's process-wide settings, and of attributes that it does not promise.

tests/test_pillow.py holds each of them to what we expect.
"""

import contextlib
import importlib
import sys
import threading
import warnings
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
from PIL import Image, _imaging

from imgquant.errors import too_large
from imgquant.model import Array

OTHER_BYTE_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}

_SETTINGS = threading.RLock()


@contextlib.contextmanager
def limited(max_pixels: int) -> Iterator[None]:
    """Have Pillow work under our size limit in place of its own, and without warnings."""
    with _SETTINGS, warnings.catch_warnings(action="ignore"):
        before, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, max_pixels
        try:
            yield
        except Image.DecompressionBombError:
            raise too_large("it", max_pixels) from None
        finally:
            Image.MAX_IMAGE_PIXELS = before


@contextlib.contextmanager
def quiet_libtiff() -> Iterator[None]:
    """Keep Pillow's libtiff from printing its errors, which Pillow raises anyway."""
    import ctypes

    try:
        set_handler = ctypes.CDLL(_imaging.__file__).TIFFSetErrorHandler
    except (AttributeError, OSError):  # built in, as on Windows, where it does not print
        yield
        return
    set_handler.argtypes, set_handler.restype = [ctypes.c_void_p], ctypes.c_void_p
    before = set_handler(None)
    try:
        yield
    finally:
        set_handler(before)


def open_as(plugin: str, stream: BinaryIO) -> Any:
    """Open a file with one plugin. That spares loading the others, and keeps out EPS's kin."""
    stream.seek(0)
    module = importlib.import_module(f"PIL.{plugin}ImagePlugin")
    return getattr(module, f"{plugin}ImageFile")(stream)


def pending_stream(image: Image.Image) -> BinaryIO | None:
    """The file of an image whose pixels Pillow has not read yet, so nobody has changed them."""
    unread = getattr(image, "_im", True) is None and not getattr(image, "decoderconfig", ())
    return getattr(image, "fp", None) if unread else None


def layout(image: Any) -> str:
    """Pillow's name for how a file that is not read yet lays out its samples."""
    arguments = image.tile[0].args if getattr(image, "tile", None) else None
    return str(arguments[0] if isinstance(arguments, tuple) else arguments)


def sixteen_bits(image: Any, twin: Any) -> Array:
    """The values of 16-bit color, from two openings of its file.

    Pillow keeps the high bytes. Told the other byte order, it keeps the low ones.
    """
    swapped = layout(twin)[:-1] + OTHER_BYTE_ORDER[layout(twin)[-1]]
    twin.tile = [tile._replace(args=(swapped, *tile.args[1:])) for tile in twin.tile]
    return np.asarray(np.asarray(image).astype(np.uint16) << 8 | np.asarray(twin))


def pnm_white(image: Any) -> int | None:
    """The white of a PNM that is not read yet, if Pillow would rescale its values."""
    tile = image.tile[0]
    return tile.args[1] if tile.codec_name != "raw" and image.mode in ("L", "I", "RGB") else None


def unscaled_pgm(image: Any) -> Array:
    """A gray PNM's stored values."""
    tile, deep = image.tile[0], image.mode == "I"
    if tile.codec_name == "ppm_plain":
        image.tile = [tile._replace(args=(tile.args[0], 65535 if deep else 255))]
    else:
        image.tile = [tile._replace(codec_name="raw", args="I;16B" if deep else "L")]
    return np.asarray(image).astype(np.uint16 if deep else np.uint8)


def declare(image: Any, mode: str, size: tuple[int, int]) -> None:
    """Tell Pillow, from a plugin, what the current frame holds."""
    image._mode, image._size = mode, size


def give_pixels(image: Any, indices: Image.Image) -> None:
    """Give a plugin's image its indices."""
    indices.putpalette(bytes(3))  # which makes its mode P
    image.im, image.readonly = indices.copy().im, 0


def release_file(image: Any) -> None:
    """Close a plugin's file if Pillow opened it, as loading an image does."""
    if image._exclusive_fp and image.fp:
        image.fp.close()
    image.fp = None
