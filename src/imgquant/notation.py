"""How users write colors, sizes and formats."""

import re
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

from imgquant.errors import OptionError

FORMATS = ("png", "iqz", "gif", "webp", "bmp", "tiff")
PALETTE_FORMATS = ("hex", "gpl", "json", "png")
SIZE_UNITS = {"": 1, "k": 1000, "m": 1000**2, "ki": 1024, "mi": 1024**2}
HEX_COLOR = re.compile(r"(?:#|0x)?((?:[0-9a-f]{2}){3,4}|[0-9a-f]{3,4})", re.IGNORECASE)

Color = tuple[int, ...]  # red, green, blue, alpha


def parse_hex(text: str) -> Color | None:
    """The color written as RGB, RGBA, RRGGBB or RRGGBBAA, with or without '#'."""
    if not (match := HEX_COLOR.fullmatch(text)):
        return None
    digits = match[1] if len(match[1]) > 4 else "".join(digit * 2 for digit in match[1])
    return tuple(bytes.fromhex(digits.ljust(8, "f")))


def parse_color(color: Any) -> Color:
    """A hex code, a CSS color, 'R,G,B', or three or four integers, as RGBA."""
    try:
        if not isinstance(color, str):
            channels = tuple(color)
        elif re.fullmatch(r"\d+(, *\d+)+", color):
            channels = tuple(map(int, color.split(",")))
        elif not (channels := parse_hex(color.strip()) or ()):
            from PIL import ImageColor

            channels = ImageColor.getrgb(color)
    except (TypeError, ValueError):
        channels = ()
    if len(channels) in (3, 4) and all(type(c) is not bool and _is_byte(c) for c in channels):
        return (*map(int, channels), 255)[:4]
    raise OptionError(f"{color!r} is not a color; write it like '#1a2b3c' or 'white'")


def parse_colors(colors: Any) -> tuple[Color, ...]:
    """None, one color or any collection of them, each once."""
    several = isinstance(colors, Iterable) and not isinstance(colors, str)
    each = list(colors) if several else [] if colors is None else [colors]
    if several and each and isinstance(each[0], Integral):
        each = [each]  # the channels of one color
    return tuple(dict.fromkeys(map(parse_color, each)))


def _is_byte(value: Any) -> bool:
    return isinstance(value, Integral) and 0 <= int(value) <= 255


def parse_size(text: str) -> int:
    """The bytes in '40000', '40kB' or '40KiB'."""
    match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) *([km]i?|)b?", text.strip().lower())
    if not match:
        raise OptionError(f"{text!r} is not a size; write it like 40000, 40kB or 40KiB")
    return int(round(float(match[1]) * SIZE_UNITS[match[2]], 6))


def parse_formats(formats: str | Sequence[str]) -> tuple[str, ...]:
    """The image formats in a list, or in text with commas, each once."""
    names = formats.split(",") if isinstance(formats, str) else formats
    return tuple(dict.fromkeys(format_named(name.strip(), FORMATS) for name in names or [""]))


def format_named(name: str, formats: Sequence[str]) -> str:
    """The one of `formats` that a name, or a file name's extension, stands for."""
    extension = name.rpartition(".")[2].lower()
    extension = "tiff" if extension == "tif" else extension
    if extension not in formats:
        raise OptionError(f"cannot write {name!r}: the formats are {', '.join(formats)}")
    return extension
