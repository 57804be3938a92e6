"""The errors that imgquant raises on purpose. Each message is one sentence for the user.

A message names an option through `option`, and so reads `max_pixels` in Python and
`--max-pixels` on the command line.
"""

import importlib
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import ModuleType

# This matches the placeholders that `option` makes: a name and a value, delimited by NULs.
MENTION = re.compile("\0(\\w+)\0([^\0]*)\0")
LONGEST_ECHO = 40  # A message repeats at most this many characters of a user's bad value.

Spelling = Callable[[str, str], str]  # It formats an option's name and value for the user.


def option(name: str, value: object = "") -> str:
    """A placeholder for an option in a message, with the value that it should have, if any."""
    return f"\0{name}\0{value}\0"


def as_keyword(name: str, value: str) -> str:
    """An option as Python spells it."""
    if not value:
        return f"`{name}`"
    return f"`{name}={value if value == 'True' or value.isdigit() else repr(value)}`"


def spelled(template: str, spell: Spelling) -> str:
    """A message with each placeholder replaced by the option as `spell` writes it."""
    return MENTION.sub(lambda mention: spell(*mention.groups()), template)


def echo(value: object) -> str:
    """A user's value as a message repeats it: quoted, and cut short."""
    text = repr(value)
    return text if len(text) <= LONGEST_ECHO else f"{text[:LONGEST_ECHO]}..."


def listed(names: Sequence[str]) -> str:
    """Names joined by commas for a message, and cut short if that is too long."""
    text = ", ".join(names)
    return text if len(text) <= 5 * LONGEST_ECHO else f"{text[: 5 * LONGEST_ECHO]}..."


class ImgquantError(Exception):
    """The base of every error below."""

    def __init__(self, template: str) -> None:
        super().__init__(spelled(template, as_keyword))
        self.template = template


class OptionError(ImgquantError, ValueError):
    """Options that are out of range or cannot work together, whatever the input."""


class InputError(ImgquantError, ValueError):
    """An input that cannot be read, or cannot be processed as asked."""


class TooLargeError(InputError):
    """An image whose header declares more pixels than allowed."""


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
        if name is not None and not error.template.startswith(f"{name}: "):
            error.template = f"{name}: {error.template}"
            error.args = (spelled(error.template, as_keyword),)
        raise


@contextmanager
def decoding(kind: str) -> Iterator[None]:
    """Turn whatever a library raises on a damaged file into one sentence."""
    try:
        yield
    except ImgquantError, MemoryError:
        raise
    except Exception as error:
        detail = " ".join(str(error).split())[: 3 * LONGEST_ECHO] or type(error).__name__
        raise InputError(f"it is a damaged or unsupported {kind} ({detail})") from None


def too_large(what: str, max_pixels: int) -> TooLargeError:
    """The error for an image that is over the pixel limit."""
    return TooLargeError(
        f"{what} is over the limit of {max_pixels:,} pixels; {option('max_pixels')} raises it"
    )


def check_size(width: int, height: int, max_pixels: int) -> None:
    """Refuse an image that is empty or over the limit."""
    if width < 1 or height < 1:
        raise InputError("the image has no pixels")
    if width * height > max_pixels:
        raise too_large(f"{width}x{height}", max_pixels)


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise missing_extra(extra, purpose) from None


def missing_extra(extra: str, purpose: str) -> MissingExtraError:
    """The error that tells the user which extra to install."""
    return MissingExtraError(f"{purpose} needs the '{extra}' extra: install imgquant[{extra}]")
