"""Defaults, limits and validation, shared by the command line and the Python API.

Nothing here needs NumPy, so wrong usage is refused before anything heavy is loaded.
A field that is None was not given, which is how a useless option is noticed.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from numbers import Integral, Real
from typing import Any, ClassVar

from imgquant.errors import OptionError
from imgquant.notation import Color, parse_color, parse_colors, parse_formats, parse_size

MAX_COLORS = 256
MAX_PIXELS = 300_000_000
EFFORTS = ("fast", "balanced", "best")
INITS = ("random", "kmeans++")
SPACES = ("rgb", "oklab")
DITHERS = ("none", "auto", "fs", "ordered")


def flag(name: str) -> str:
    """The command line's spelling of a keyword."""
    return "-k" if name == "k" else "--" + name.replace("_", "-")


def grid_levels(bits: int) -> list[int]:
    """The 8-bit values that a channel of so many bits can show."""
    top = (1 << bits) - 1
    return [round(level * 255 / top) for level in range(top + 1)]


class Checked:
    """The checks that every set of options is made of."""

    def __post_init__(self) -> None:
        """Subclasses normalize and check their fields here."""

    def refuse(self, names: Sequence[str], use: str) -> None:
        """Refuse options that mean nothing for some use."""
        for name in filter(self._given, names):
            raise OptionError(f"{flag(name)} cannot be used with {use}")

    def _given(self, name: str) -> bool:
        value = getattr(self, name)
        return not (value is None or value is False or (isinstance(value, tuple) and not value))

    def _number(self, name: str, kind: type, low: float, high: float = math.inf) -> None:
        value = getattr(self, name)
        if value is None is getattr(type(self), name):
            return
        numeric = not isinstance(value, bool) and isinstance(
            value, Integral if kind is int else Real
        )
        if not (numeric and low <= value <= high and value != math.inf):
            what = "a whole number" if kind is int else "a number"
            span = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
            raise OptionError(f"{flag(name)} must be {what} {span}, not {value!r}")
        setattr(self, name, kind(value))

    def _numbers(self, name: str, kind: type) -> None:
        """Make a tuple of a sequence, or of text with commas."""
        value = getattr(self, name)
        try:
            if value is not None:
                parts = value.split(",") if isinstance(value, str) else value
                setattr(self, name, tuple(kind(str(part)) for part in parts))
        except (TypeError, ValueError):
            raise OptionError(f"{flag(name)} must be a list of numbers, not {value!r}") from None

    def _choice(self, name: str, choices: Sequence[str]) -> None:
        value = getattr(self, name)
        if value not in (*choices, getattr(type(self), name)):
            raise OptionError(f"{flag(name)} must be one of {', '.join(choices)}, not {value!r}")

    def _excludes(self, name: str, others: Sequence[str], reason: str) -> None:
        if self._given(name):
            self.refuse(others, f"{flag(name)}, which {reason}")


@dataclass(kw_only=True, eq=False, repr=False)
class Reading(Checked):
    """Which picture to take from a file, and how large it may be."""

    frame: int | None = None
    max_pixels: int = MAX_PIXELS

    def __post_init__(self) -> None:
        super().__post_init__()
        self._number("frame", int, 0)
        self._number("max_pixels", int, 1)


@dataclass(kw_only=True, eq=False, repr=False)
class Method(Checked):
    """How to cluster: the default search at some effort, or textbook Lloyd iterations."""

    SETTINGS: ClassVar = ("effort", "init", "restarts", "seed", "max_iter", "tol", "trace")

    k: int | None = None
    effort: str | None = None
    init: str | None = None
    restarts: int | None = None
    seed: int | None = None
    max_iter: int | None = None
    tol: float | None = None
    trace: bool = False

    @property
    def textbook(self) -> bool:
        return self.init is not None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._number("k", int, 1)
        self._choice("effort", EFFORTS)
        self._choice("init", INITS)
        self._number("restarts", int, 1)
        self._number("seed", int, 0)
        self._number("max_iter", int, 0)
        self._number("tol", float, 0)
        self._excludes("init", ["effort"], "replaces the default method")
        for name in ("restarts", "max_iter", "tol"):
            if self._given(name) and not self.textbook:
                raise OptionError(f"{flag(name)} is for textbook runs; add --init kmeans++")


@dataclass(kw_only=True, eq=False, repr=False)
class ClusterOptions(Method):
    """The options of `cluster` and `imgquant.kmeans`."""

    centers: Any = None
    standardize: bool = False

    @property
    def textbook(self) -> bool:
        return self.init is not None or self.centers is not None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._excludes("centers", ["effort", "init", "restarts", "seed"], "is the one start")
        if self.k is None and self.centers is None:
            raise OptionError("give the number of clusters with -k, or starting --centers")


@dataclass(kw_only=True, eq=False, repr=False)
class SegmentOptions(Method, Reading):
    """The options of `segment`."""

    DEFAULT_K: ClassVar = 3

    gray: bool = False
    thresholds: tuple[float, ...] | None = None
    shared_thresholds: bool = False

    @property
    def classes(self) -> int:
        """The number of classes asked for."""
        if self.thresholds is not None:
            return len(self.thresholds) + 1
        return self.k or self.DEFAULT_K

    def __post_init__(self) -> None:
        self._numbers("thresholds", float)
        self._excludes("thresholds", [*self.SETTINGS, "shared_thresholds"], "leaves nothing to fit")
        self._number("k", int, 1, MAX_COLORS)
        super().__post_init__()
        if (cuts := self.thresholds) is None:
            return
        rising = all(map(math.isfinite, cuts)) and all(a < b for a, b in pairwise(cuts))
        if not rising or len(cuts) >= MAX_COLORS:
            raise OptionError(f"--thresholds must be at most {MAX_COLORS - 1} rising numbers")
        if self.k not in (None, self.classes):
            raise OptionError(f"-k is {self.k}, but --thresholds makes {self.classes} classes")


@dataclass(kw_only=True, eq=False, repr=False)
class PaletteOptions(Method, Reading):
    """How to fit a palette: the options of `palette`."""

    DEFAULT_K: ClassVar = 8

    space: str = "rgb"
    keep: tuple[Color, ...] = ()
    bits: tuple[int, ...] | None = None
    background: Color | None = None

    @property
    def colors(self) -> int:
        """The number of colors asked for."""
        return self.k or self.DEFAULT_K

    def __post_init__(self) -> None:
        self._number("k", int, 1, MAX_COLORS)
        super().__post_init__()
        self._choice("space", SPACES)
        self.keep = parse_colors(self.keep)
        if len(self.keep) > self.colors:
            raise OptionError(f"--keep gives {len(self.keep)} colors, but -k is {self.colors}")
        if any(color[3] == 0 for color in self.keep):
            raise OptionError("--keep takes visible colors; clear pixels always get an entry")
        if self.background is not None:
            self.background = parse_color(self.background)
            if self.background[3] != 255:
                raise OptionError("--background must be an opaque color")
        self._numbers("bits", int)
        if self.bits is not None:
            self._check_grid(self.bits)

    def _check_grid(self, bits: tuple[int, ...]) -> None:
        if len(bits) != 3 or not all(1 <= depth <= 8 for depth in bits):
            raise OptionError("--bits must be three numbers from 1 to 8, as in 5,6,5")
        for color in self.keep:
            nearest = [
                min((abs(level - value), level) for level in grid_levels(depth))[1]
                for depth, value in zip(bits, color[:3], strict=True)
            ]
            if nearest != list(color[:3]):
                raise OptionError(
                    f"--keep #{bytes(color[:3]).hex()} is not on the --bits grid; "
                    f"the nearest color there is #{bytes(nearest).hex()}"
                )


@dataclass(kw_only=True, eq=False, repr=False)
class CompressOptions(PaletteOptions):
    """The options of `compress`, `sweep` and `imgquant.quantize`."""

    DEFAULT_K: ClassVar = 16
    FITTING: ClassVar = ("k", "keep", "bits", "shared_palette", *Method.SETTINGS)

    dither: str = "none"
    dither_strength: float | None = None
    palette: Any = None
    shared_palette: bool = False
    min_psnr: float | None = None
    max_bytes: int | None = None
    formats: tuple[str, ...] = ("png", "iqz")  # the files that a target is to hold for

    @property
    def targeted(self) -> bool:
        return self.min_psnr is not None or self.max_bytes is not None

    @property
    def colors(self) -> int:
        return self.k or (MAX_COLORS if self.targeted else self.DEFAULT_K)

    def using(self, palette: Any) -> "CompressOptions":
        """These options with the fitting done: `palette` is its result."""
        unset = {name: getattr(CompressOptions, name) for name in self.FITTING}
        return replace(self, palette=palette, **unset)

    def __post_init__(self) -> None:
        if isinstance(self.max_bytes, str):
            self.max_bytes = parse_size(self.max_bytes)
        self._number("max_bytes", int, 1)
        self._number("min_psnr", float, 0)
        self.keep = parse_colors(self.keep)
        self._excludes("palette", self.FITTING, "gives every color")
        super().__post_init__()
        self._excludes("shared_palette", ["min_psnr", "max_bytes"], "leaves no colors to search")
        self._excludes("trace", ["min_psnr", "max_bytes"], "follows a single fit")
        self._choice("dither", DITHERS)
        self._number("dither_strength", float, 0, 1)
        if self.dither_strength is not None and self.dither == "none":
            raise OptionError("--dither-strength needs --dither auto, fs or ordered")
        self.formats = parse_formats(self.formats)
