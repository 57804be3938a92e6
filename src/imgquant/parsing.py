"""Which values each option takes, and which options go together.

The command line and the Python API share these tables, and so their rules and messages.
"""

import contextlib
import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import pairwise
from numbers import Integral, Real
from typing import Any, get_args

from imgquant.errors import OptionError, echo, option
from imgquant.formats.registry import parse_formats
from imgquant.notation import Color, parse_color, parse_colors, parse_size
from imgquant.settings import MAX_COLORS, Dither, Effort, Fit, Init, SpaceName

METHOD = ("init", "restarts", "seed", "max_iter", "tol", "trace")
TARGETS = ("quality", "min_psnr", "max_bytes")

# An option, those that cannot go with it, and why.
EXCLUSIONS: tuple[tuple[str, tuple[str, ...], str], ...] = (
    ("palette", ("keep", "bits", "shared_palette", *METHOD), "gives every color"),
    ("thresholds", ("shared_thresholds", "effort", *METHOD), "leaves nothing to fit"),
    ("centers", ("effort", "init", "restarts", "seed"), "is the one start"),
    ("init", ("effort",), "replaces the default method"),
    ("shared_palette", TARGETS, "leaves no colors to search"),
    ("trace", TARGETS, "follows a single fit"),
    ("raw_labels", ("tint",), "has no colors"),
    ("scheduler", ("jobs",), "has its own workers"),
    ("output", ("out_dir", "suffix", "in_place"), "names the outputs itself"),
    ("in_place", ("out_dir", "suffix", "format", "skip_existing"), "replaces each PNG"),
    ("in_place", ("frame",), "would lose the other frames"),
    ("in_place", ("device_palette",), "would take the written colors for the picture's next time"),
    ("update", ("in_place", "skip_existing"), "goes by the age of the outputs"),
    ("update", ("shared_palette", "shared_thresholds"), "redoes each input by itself"),
    ("skip_existing", ("force",), "leaves existing outputs alone"),
    ("quiet", ("json", "csv"), "prints nothing"),
    ("json", ("csv",), "takes standard output"),
    ("channel", ("gray",), "is gray already"),
)
# An option, and those of which it needs one.
NEEDS = (
    ("restarts", ("init",)),
    ("max_iter", ("init", "centers")),
    ("tol", ("init", "centers")),
    ("skip_if_unmet", TARGETS),
    ("copy_skipped", ("out_dir",)),
    ("copy_skipped", ("skip_if_larger", "skip_if_unmet")),
    ("in_place", ("k", "palette", *TARGETS)),  # it loses detail for good, so nothing is assumed
    ("device_palette", ("palette",)),
    ("fit", ("resize",)),
    ("strip", ("in_place",)),
)


class Options(dict[str, Any]):
    """The options that a caller gave, each in its checked form."""

    def __init__(self, offered: Mapping[str, Any]) -> None:
        """`offered` holds every option that the caller could have given."""
        super().__init__()
        for name, value in offered.items():
            if name in PARSERS and value is not None:
                value = PARSERS[name](name, value)
            if not (value is None or value is False or (isinstance(value, tuple) and not value)):
                self[name] = value
        for name, others, reason in EXCLUSIONS:
            if name in self:
                self.refuse(others, f"{option(name)}, which {reason}")
        for name, others in NEEDS:
            if name in self and not self.has_any(others):
                choices = " or ".join(option(other) for other in others if other in offered)
                raise OptionError(f"{option(name)} needs {choices}")

    def has_any(self, names: Iterable[str]) -> bool:
        return any(name in self for name in names)

    def only(self, names: Iterable[str]) -> dict[str, Any]:
        """Those of these options that were given."""
        return {name: self[name] for name in names if name in self}

    def refuse(self, names: Iterable[str], use: str) -> None:
        """Refuse options that mean nothing for some use."""
        for name in self.only(names):
            raise OptionError(f"{option(name)} cannot be used with {use}")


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


def _number(kind: type, low: float, high: float = math.inf) -> Callable[[str, Any], Any]:
    return partial(in_range, kind, low, high)


def _choice(literal: Any, name: str, value: Any) -> Any:
    if not (isinstance(value, str) and value in get_args(literal)):
        choices = ", ".join(get_args(literal))
        raise OptionError(f"{option(name)} must be one of {choices}, not {echo(value)}")
    return value


def _numbers(kind: type, name: str, value: Any) -> tuple[Any, ...]:
    """From a sequence, or from text with commas."""
    try:
        parts = value.split(",") if isinstance(value, str) else value
        return tuple(kind(str(part)) for part in parts)
    except (TypeError, ValueError):
        raise OptionError(f"{option(name)} must be a list of numbers, not {echo(value)}") from None


def _bits(name: str, value: Any) -> tuple[int, ...]:
    bits = _numbers(int, name, value)
    if len(bits) != 3 or not all(1 <= depth <= 8 for depth in bits):
        raise OptionError(f"{option(name)} must be three numbers from 1 to 8, as in 5,6,5")
    return bits


def _thresholds(name: str, value: Any) -> list[float]:
    cuts = _numbers(float, name, value)
    rising = all(map(math.isfinite, cuts)) and all(low < high for low, high in pairwise(cuts))
    if not rising or len(cuts) >= MAX_COLORS:
        raise OptionError(f"{option(name)} must be at most {MAX_COLORS - 1} rising numbers")
    return list(cuts)  # which counts as given even if it is empty


def _keep(name: str, value: Any) -> tuple[Color, ...]:
    colors = parse_colors(value)
    if any(color[3] == 0 for color in colors):
        raise OptionError(
            f"{option(name)} takes visible colors; transparent pixels always get an entry"
        )
    return colors


def _background(name: str, value: Any) -> Color:
    color = parse_color(value)
    if color[3] != 255:
        raise OptionError(f"{option(name)} must be an opaque color")
    return color


def _box(name: str, value: Any) -> tuple[int, ...]:
    with contextlib.suppress(OptionError):
        sides = _numbers(int, name, value.lower().split("x") if isinstance(value, str) else value)
        if len(sides) == 2 and min(sides) >= 1:
            return sides
    raise OptionError(f"{option(name)} must be a width and a height, as in 800x480")


def _size(name: str, value: Any) -> int:
    return int(
        in_range(int, 1, math.inf, name, parse_size(value) if isinstance(value, str) else value)
    )


PARSERS: dict[str, Callable[[str, Any], Any]] = {
    "k": _number(int, 1),
    "frame": _number(int, 0),
    "max_pixels": _number(int, 1),
    "effort": partial(_choice, Effort),
    "init": partial(_choice, Init),
    "restarts": _number(int, 1),
    "seed": _number(int, 0),
    "max_iter": _number(int, 0),
    "tol": _number(float, 0),
    "space": partial(_choice, SpaceName),
    "keep": _keep,
    "bits": _bits,
    "background": _background,
    "dither": partial(_choice, Dither),
    "dither_strength": _number(float, 0, 1),
    "quality": _number(float, 0, 100),
    "min_psnr": _number(float, 0),
    "max_bytes": _size,
    "format": lambda _, value: parse_formats(value),
    "formats": lambda _, value: parse_formats(value),
    "thresholds": _thresholds,
    "smooth": _number(float, 0, 1000),
    "channel": _number(int, 0),
    "nodata": _number(float, -math.inf),
    "alpha_threshold": _number(int, 1, 255),
    "resize": _box,
    "fit": partial(_choice, Fit),
    "jobs": _number(int, 1),
    **dict.fromkeys(("standardize", "flat_field", "gray", "tint"), lambda _, value: bool(value)),
}
