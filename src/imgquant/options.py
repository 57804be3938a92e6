"""From the options that a caller gave to the settings of each stage, with their defaults."""

from imgquant.checks import TARGETS, Options, in_range
from imgquant.errors import OptionError, option
from imgquant.notation import Color
from imgquant.settings import (
    MAX_COLORS,
    USUAL_CLASSES,
    USUAL_COLORS,
    Classing,
    Compression,
    Dithering,
    Fitting,
    Method,
    Preparing,
    Reading,
    TableReading,
    Targets,
    grid_levels,
)


def reading(given: Options) -> Reading:
    return Reading(**given.only(Reading._fields))


def table_reading(given: Options) -> TableReading:
    columns = tuple(given["columns"].split(",")) if "columns" in given else None
    header = given["header"] == "yes" if "header" in given else None
    return TableReading(columns, given.get("variable"), header)


def method(given: Options) -> Method:
    return Method(**given.only(Method._fields))


def compression(given: Options, usual_k: int = USUAL_COLORS) -> Compression:
    """The settings of a fit. A given palette has still to be read and added."""
    targets = Targets(**given.only(TARGETS)) if given.has_any(TARGETS) else None
    return Compression(
        Preparing(given.get("background"), srgb="keep" in given),
        _fitting(given, MAX_COLORS if targets else usual_k),
        _dithering(given),
        targets,
    )


def classing(given: Options) -> Classing:
    if "thresholds" not in given:
        return Classing(_k(given, USUAL_CLASSES), "gray" in given, method=method(given))
    classes = len(given["thresholds"]) + 1
    if _k(given, classes) != classes:
        raise OptionError(
            f"{option('k')} is {given['k']}, but {option('thresholds')} makes {classes} classes"
        )
    return Classing(classes, "gray" in given, tuple(given["thresholds"]))


def clusters(given: Options, centers: int | None) -> int:
    """How many clusters to make of points, given the number of starting centers if any."""
    k: int | None = given.get("k", centers)
    if k is None:
        raise OptionError(
            f"give the number of clusters with {option('k')}, or starting {option('centers')}"
        )
    if centers not in (None, k):
        raise OptionError(f"{option('k')} is {k}, but {option('centers')} has {centers}")
    return k


def _k(given: Options, usual: int) -> int:
    return int(in_range(int, 1, MAX_COLORS, "k", given.get("k", usual)))


def _fitting(given: Options, usual_k: int) -> Fitting:
    fitting = Fitting(
        _k(given, usual_k), method=method(given), **given.only(["space", "keep", "bits"])
    )
    if len(fitting.keep) > fitting.k:
        raise OptionError(
            f"{option('keep')} gives {len(fitting.keep)} colors, but {option('k')} is {fitting.k}"
        )
    for color in fitting.keep:
        if fitting.bits and (nearest := _on_grid(color, fitting.bits)) != color[:3]:
            raise OptionError(
                f"{option('keep')} #{bytes(color[:3]).hex()} is not on the {option('bits')} grid; "
                f"the nearest color there is #{bytes(nearest).hex()}"
            )
    return fitting


def _on_grid(color: Color, bits: tuple[int, ...]) -> Color:
    nearest = []
    for value, depth in zip(color[:3], bits, strict=True):
        distances = {level: abs(level - value) for level in grid_levels(depth)}
        nearest.append(min(distances, key=distances.__getitem__))
    return tuple(nearest)


def _dithering(given: Options) -> Dithering:
    method, strength = given.get("dither"), given.get("dither_strength", 1.0)
    if "dither_strength" in given and method in (None, "none"):
        raise OptionError(f"{option('dither_strength')} needs {option('dither', 'auto')}")
    return Dithering(method, strength) if strength else Dithering("none")
