"""Parsers for the values of options.

Each takes an option's name and its value, as text or as a Python object. It returns the value in
the form that the settings hold, or raises an `OptionError` that names the option.
"""

import contextlib
import math
import re
import sys
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from numbers import Integral, Real
from typing import Any

from imgquant.errors import OptionError, echo, option
from imgquant.formats.registry import parse_formats
from imgquant.notation import Color, parse_color, parse_colors, parse_size
from imgquant.settings import MAX_COLORS, ResizeBox

Parser = Callable[[str, Any], Any]


def as_given(name: str, value: Any) -> Any:
    return value


def on_or_off(name: str, value: Any) -> bool:
    return bool(value)


def format_list(name: str, value: Any) -> tuple[str, ...]:
    return parse_formats(value)


def in_range(kind: type, low: float, high: float, name: str, value: Any) -> Any:
    """A finite `int` or `float` from `low` to `high`."""
    numeric = isinstance(value, Integral if kind is int else Real) and not isinstance(value, bool)
    if not (numeric and low <= value <= high and value != math.inf):
        what = "a whole number" if kind is int else "a number"
        span = f"from {low} to {high}"
        if high == math.inf:
            span = "that is finite" if low == -math.inf else f"of at least {low}"
        raise OptionError(f"{option(name)} must be {what} {span}, not {echo(value)}")
    return kind(value)


def number(kind: type, low: float, high: float = math.inf) -> Parser:
    """A parser of an `int` or a `float` from `low` to `high`."""
    return partial(in_range, kind, low, high)


def one_of(choices: Sequence[str], name: str, value: Any) -> str:
    if not (isinstance(value, str) and value in choices):
        raise OptionError(f"{option(name)} must be one of {', '.join(choices)}, not {echo(value)}")
    return value


def _numbers(kind: type, name: str, value: Any) -> tuple[Any, ...]:
    """From a sequence, or from text with commas."""
    try:
        parts = value.split(",") if isinstance(value, str) else value
        return tuple(kind(str(part)) for part in parts)
    except TypeError, ValueError:
        raise OptionError(f"{option(name)} must be a list of numbers, not {echo(value)}") from None


def bit_depths(name: str, value: Any) -> tuple[int, ...]:
    bits = _numbers(int, name, value)
    if len(bits) != 3 or not all(1 <= depth <= 8 for depth in bits):
        raise OptionError(f"{option(name)} must be three numbers from 1 to 8, as in 5,6,5")
    return bits


def thresholds(name: str, value: Any) -> list[float]:
    cuts = _numbers(float, name, value)
    rising = all(map(math.isfinite, cuts)) and all(low < high for low, high in pairwise(cuts))
    if not rising or len(cuts) >= MAX_COLORS:
        raise OptionError(f"{option(name)} must be at most {MAX_COLORS - 1} rising numbers")
    return list(cuts)  # `GivenOptions` would take an empty tuple for an option that is not given.


def visible_colors(name: str, value: Any) -> tuple[Color, ...]:
    colors = parse_colors(value)
    if any(color[3] == 0 for color in colors):
        raise OptionError(
            f"{option(name)} takes visible colors; transparent pixels always get an entry"
        )
    return colors


def opaque_color(name: str, value: Any) -> Color:
    color = parse_color(value)
    if color[3] != 255:
        raise OptionError(f"{option(name)} must be an opaque color")
    return color


def box(name: str, value: Any) -> ResizeBox:
    """From '800x480' or (800, 480). One side may be left out, as in '640x' or (640, None)."""
    with contextlib.suppress(OptionError, TypeError):
        sides = list(value.lower().split("x") if isinstance(value, str) else value)
        given = _numbers(int, name, [side for side in sides if side not in ("", None)])
        if len(sides) == 2 and given and min(given) >= 1:
            width, height = (int(side or 0) for side in sides)
            return width, height
    raise OptionError(f"{option(name)} must be a width, a height or both, as in 640x or 800x480")


def frame_range(name: str, value: Any) -> range:
    """From a number, or from 'A:B', a slice or a range, which stop before B as in Python."""
    ends: tuple[Any, ...] | None = None
    if isinstance(value, slice | range) and value.step in (None, 1):
        ends = value.start, value.stop
    elif isinstance(value, str) and (match := re.fullmatch(r"([0-9]{0,18}):([0-9]{0,18})", value)):
        ends = tuple(int(end) if end else None for end in match.groups())
    if ends is None:
        is_number = isinstance(value, str) and re.fullmatch(r"[0-9]{1,18}", value)
        first = in_range(int, 0, math.inf, name, int(value) if is_number else value)
        return range(first, first + 1)
    first = in_range(int, 0, math.inf, name, ends[0] or 0)
    stop = sys.maxsize if ends[1] is None else in_range(int, 0, math.inf, name, ends[1])
    if stop <= first:
        raise OptionError(f"{option(name)} A:B stops before B, so {first}:{stop} has no frames")
    return range(first, stop)


def durations(name: str, value: Any) -> tuple[float, ...]:
    """From one number of milliseconds, or from a sequence of them."""
    each = _numbers(float, name, [value] if isinstance(value, Real) else value)
    return tuple(in_range(float, 1, math.inf, name, duration) for duration in each)


def byte_count(name: str, value: Any) -> int:
    return int(
        in_range(int, 1, math.inf, name, parse_size(value) if isinstance(value, str) else value)
    )
