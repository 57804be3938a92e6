"""From the options that a caller gave to settings.

Palettes and masks are read here, once for all inputs. Their readers are imported only then, so
that wrong usage is refused without loading NumPy.
"""

from collections.abc import Iterable
from dataclasses import replace

from imgquant.errors import InputError, OptionError, option
from imgquant.notation import WHITE, Color
from imgquant.parsing import in_range
from imgquant.rules import TARGETS, GivenOptions
from imgquant.settings import (
    DEFAULT_CLASSES,
    DEFAULT_COLORS,
    MAX_COLORS,
    Method,
    QuantizeSettings,
    ReadSettings,
    SegmentSettings,
    TableSettings,
    grid_levels,
)
lazy from imgquant.formats.palettes import read_palette
lazy from imgquant.segmentation.given_fits import read_fit
lazy from imgquant.segmentation.measuring import read_mask


def read_settings(given: GivenOptions, bands: bool = False) -> ReadSettings:
    return ReadSettings(**given.fields_of(ReadSettings), bands=bands)


def table_settings(given: GivenOptions) -> TableSettings:
    return TableSettings(
        columns=tuple(given["columns"].split(",")) if "columns" in given else None,
        variable=given.get("variable"),
        header=given["header"] == "yes" if "header" in given else None,
        drop_missing="drop_missing" in given,
    )


def method(given: GivenOptions) -> Method:
    return Method(**given.fields_of(Method))


def quantize_settings(
    given: GivenOptions, formats: Iterable[str] = (), default_k: int = DEFAULT_COLORS
) -> QuantizeSettings:
    """The settings for results that are to be written in these formats."""
    # With a target or a given palette, K is only a ceiling.
    k = _k(given, MAX_COLORS if given.has_any([*TARGETS, "palette"]) else default_k)
    fields = given.fields_of(QuantizeSettings)
    fields.update(k=k, formats=tuple(formats))
    settings = QuantizeSettings(**fields, method=method(given))
    if settings.paper and "palette" not in given and WHITE not in settings.keep:
        settings = replace(settings, keep=(*settings.keep, WHITE))
    _check_kept_colors(settings)
    if settings.resize and settings.fit != "inside" and not all(settings.resize):
        raise OptionError(f"{option('fit', settings.fit)} needs both sides of {option('resize')}")
    if "dither_strength" in given and not settings.dithers:
        raise OptionError(f"{option('dither_strength')} needs {option('dither', 'auto')}")
    if settings.dither_strength == 0:
        settings = replace(settings, dither="none")
    return _with_palettes_read(settings, given) if "palette" in given else settings


def segment_settings(given: GivenOptions, default_k: int = DEFAULT_CLASSES) -> SegmentSettings:
    fields = given.fields_of(SegmentSettings)
    fields["k"] = _k(given, default_k)
    if given.has_any(["thresholds", "centers"]):
        source = "thresholds" if "thresholds" in given else "centers"
        classes = len(given["thresholds"]) + 1 if "thresholds" in given else None
        if classes is None or given.get("k", classes) == classes:
            fit, is_final = read_fit(given.get("thresholds"), given.get("centers"))
            fields.update(given_fit=fit, iterates_fit=given.get("max_iter", not is_final) > 0)
            classes = classes or len(fit.centers)
        if given.get("k", classes) != classes:
            k = given["k"]
            raise OptionError(f"{option('k')} is {k}, but {option(source)} makes {classes} classes")
        fields["k"] = classes
    if "mask" in given:
        fields["mask"] = read_mask(given["mask"])
    return SegmentSettings(**fields, method=method(given))


def cluster_count(given: GivenOptions, centers: int | None) -> int:
    """How many clusters to make of points, given the number of starting centers if any."""
    k: int | None = given.get("k", centers)
    if k is None:
        raise OptionError(
            f"give the number of clusters with {option('k')}, or starting {option('centers')}"
        )
    if centers not in (None, k):
        raise OptionError(f"{option('k')} is {k}, but {option('centers')} has {centers}")
    return k


def _k(given: GivenOptions, default: int) -> int:
    return int(in_range(int, 1, MAX_COLORS, "k", given.get("k", default)))


def _with_palettes_read(settings: QuantizeSettings, given: GivenOptions) -> QuantizeSettings:
    def colors_of(name: str) -> tuple[Color, ...]:
        return tuple(map(tuple, read_palette(given[name]).tolist()))

    device = colors_of("device_palette") if "device_palette" in given else None
    palette = colors_of("palette")
    if device and len(device) != len(palette):
        raise InputError(
            f"{option('device_palette')} has {len(device)} colors, "
            f"and {option('palette')} {len(palette)}"
        )
    # A K that covers the palette also leaves room for a transparent entry to be added.
    k = MAX_COLORS if settings.k >= len(palette) else settings.k
    return replace(settings, k=k, palette=palette, device_palette=device)


def _check_kept_colors(settings: QuantizeSettings) -> None:
    if len(settings.keep) > settings.k:
        raise OptionError(
            f"{option('keep')} gives {len(settings.keep)} colors, but {option('k')} is {settings.k}"
        )
    for color in settings.keep:
        if settings.bits and (nearest := _on_grid(color, settings.bits)) != color[:3]:
            raise OptionError(
                f"{option('keep')} #{bytes(color[:3]).hex()} is not on the {option('bits')} grid; "
                f"the nearest color there is #{bytes(nearest).hex()}"
            )


def _on_grid(color: Color, bits: tuple[int, ...]) -> Color:
    nearest = []
    for value, depth in zip(color[:3], bits, strict=True):
        distances = {level: abs(level - value) for level in grid_levels(depth)}
        nearest.append(min(distances, key=distances.__getitem__))
    return tuple(nearest)
