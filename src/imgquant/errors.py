"""The errors that imgquant raises on purpose. Each message is one sentence for the user."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType


class ImgquantError(Exception):
    """The base of every error below."""


class OptionError(ImgquantError, ValueError):
    """Options that are out of range or cannot work together, whatever the input."""


class InputError(ImgquantError, ValueError):
    """An input that cannot be read, or cannot be processed as asked."""


class TooLargeError(InputError):
    """An image whose header declares more pixels than allowed."""

    pixels = 0


class UnmetTargetError(InputError):
    """A size or quality target that is out of reach."""


class OutputError(ImgquantError, OSError):
    """An output that cannot or must not be written."""


class MissingExtraError(ImgquantError):
    """A feature whose optional dependency is not installed."""


@contextmanager
def naming(name: object) -> Iterator[None]:
    """Put a file's name, unless it is None, before any of our errors raised inside."""
    try:
        yield
    except ImgquantError as error:
        if name is not None and not str(error).startswith(f"{name}: "):
            error.args = (f"{name}: {error}",)
        raise


def check_size(width: int, height: int, max_pixels: int) -> None:
    """Refuse an image that is empty or over the limit."""
    if width < 1 or height < 1:
        raise InputError("the image has no pixels")
    if width * height > max_pixels:
        error = TooLargeError(
            f"{width}x{height} is over the limit of {max_pixels:,} pixels (see --max-pixels)"
        )
        error.pixels = width * height
        raise error


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise MissingExtraError(
            f"{purpose} needs the '{extra}' extra: install imgquant[{extra}]"
        ) from None
