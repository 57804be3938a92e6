"""From the options that a caller gave to the settings of each stage, with their defaults."""

from collections.abc import Iterable

from imgquant.checks import TARGETS, Options, in_range
from imgquant.errors import OptionError, option
from imgquant.formats.registry import FORMATS, format_named
from imgquant.notation import Color
from imgquant.settings import (
    MAX_COLORS,
    USUAL_CLASSES,
    USUAL_COLORS,
    Classing,
    Compression,
    Dithering,
    Fitting,
    Measuring,
    Method,
    Preparing,
    Reading,
    TableReading,
    Targets,
    grid_levels,
)


def reading(given: Options, bands: bool = False) -> Reading:
    return Reading(**given.only(Reading._fields), bands=bands)


def table_reading(given: Options) -> TableReading:
    columns = tuple(given["columns"].split(",")) if "columns" in given else None
    header = given["header"] == "yes" if "header" in given else None
    return TableReading(columns, given.get("variable"), header, "drop_missing" in given)


def method(given: Options) -> Method:
    return Method(**given.only(Method._fields))


def compression(
    given: Options, usual_k: int = USUAL_COLORS, formats: Iterable[str] = ()
) -> Compression:
    """The settings of a fit, or of a given palette, which is read, for outputs in these formats."""
    binary = "resize" in given and any(
        FORMATS[format_named(f)].alpha == "transparent" for f in formats
    )
    targets = Targets(**given.only(TARGETS)) if given.has_any(TARGETS) else None
    settings = Compression(
        Preparing(**given.only(Preparing._fields), srgb="keep" in given, keep_alpha_binary=binary),
        _fitting(given, MAX_COLORS if targets else usual_k),
        _dithering(given),
        targets,
    )
    if "palette" not in given:
        return settings
    from imgquant.formats.palettes import read_palette
    from imgquant.quantization.pipeline import with_palette

    device = read_palette(given["device_palette"]) if "device_palette" in given else None
    return with_palette(settings, read_palette(given["palette"]), given.get("k"), device)


def classing(given: Options, usual_k: int = USUAL_CLASSES) -> Classing:
    """The settings of a segmentation, with the mask read if there is one."""
    thresholds = tuple(given["thresholds"]) if "thresholds" in given else None
    k = _k(given, usual_k if thresholds is None else len(thresholds) + 1)
    if thresholds is not None and k != len(thresholds) + 1:
        raise OptionError(
            f"{option('k')} is {k}, but {option('thresholds')} makes {len(thresholds) + 1} classes"
        )
    measuring = Measuring(**given.only(Measuring._fields))
    if "mask" in given:
        from imgquant.segmentation.measuring import read_mask

        measuring = measuring._replace(mask=read_mask(given["mask"]))
    return Classing(k, measuring, thresholds, "standardize" in given, method(given))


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
