"""Opening files with Pillow, under our limit on their size."""

import contextlib
import importlib
import threading
import warnings
from collections.abc import Iterator
from typing import Any, BinaryIO

from PIL import Image

from imgquant.errors import too_large

# Pillow's limit is one setting for the whole process.
_LIMIT_LOCK = threading.RLock()


@contextlib.contextmanager
def limited(max_pixels: int) -> Iterator[None]:
    """Have Pillow work under our size limit in place of its own, and without warnings."""
    with _LIMIT_LOCK, warnings.catch_warnings(action="ignore"):
        # Pillow warns above its setting, and some decoders refuse above half of it.
        before, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, 2 * max_pixels
        try:
            yield
        except Image.DecompressionBombError:
            raise too_large("it", max_pixels) from None
        finally:
            Image.MAX_IMAGE_PIXELS = before


def open_as(plugin: str, stream: BinaryIO) -> Any:
    """Open a file with one named plugin.

    This avoids importing the other plugins, and keeps files away from those for formats like EPS.
    """
    stream.seek(0)
    module = importlib.import_module(f"PIL.{plugin}ImagePlugin")
    return getattr(module, f"{plugin}ImageFile")(stream)
