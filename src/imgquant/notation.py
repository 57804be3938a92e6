"""How users write colors and sizes, and how we write numbers for them."""

import re
from collections.abc import Iterable
from numbers import Integral
from typing import Any

lazy from PIL import ImageColor

from imgquant.errors import OptionError, echo

SIZE_UNITS = {"": 1, "k": 1000, "m": 1000**2, "ki": 1024, "mi": 1024**2}
HEX_COLOR = re.compile(r"(?:#|0x)?((?:[0-9a-f]{2}){3,4}|[0-9a-f]{3,4})", re.IGNORECASE)

Color = tuple[int, ...]  # red, green, blue, alpha
WHITE = (255, 255, 255, 255)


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
        elif color.strip().lower() in ("transparent", "clear"):
            channels = 0, 0, 0, 0
        elif re.fullmatch(r"(?!000$)\d{3,4}", digits := color.strip()):
            gray = f" or {digits},{digits},{digits}" if int(digits) <= 255 else ""
            raise OptionError(f"{echo(color)} is ambiguous as a color; write '#{digits}'{gray}")
        elif re.fullmatch(r"\d+(, *\d+)+", color):
            channels = tuple(map(int, color.split(",")))
        elif not (channels := parse_hex(color.strip()) or ()):
            channels = ImageColor.getrgb(color)
    except OptionError:
        raise
    except TypeError, ValueError:
        channels = ()
    if len(channels) in (3, 4) and all(type(c) is not bool and _is_byte(c) for c in channels):
        return (*map(int, channels), 255)[:4]
    raise OptionError(f"{echo(color)} is not a color; write it like '#1a2b3c' or 'white'")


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
        raise OptionError(f"{echo(text)} is not a size; write it like 40000, 40kB or 40KiB")
    return int(round(float(match[1]) * SIZE_UNITS[match[2]], 6))


def counted(count: int, one: str, many: str | None = None) -> str:
    """A number with its noun: '1 color', '2 colors'."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def digits_for(values: Iterable[float], least: int) -> int:
    """How many significant digits tell values apart with two to spare, and at least `least`."""
    distinct = set(values)
    for digits in range(least - 2, 15):
        if len({f"{value:.{digits}g}" for value in distinct}) == len(distinct):
            return digits + 2
    return 17


def as_text(cell: str) -> str:
    """A table's cell that a spreadsheet shows as text, and does not run as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) and len(cell) > 1 else cell
