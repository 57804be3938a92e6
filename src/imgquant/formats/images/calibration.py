"""Reading a TIFF's axes, georeferencing and pixel size, so that its label image can keep them."""

import contextlib
import math
import re
from collections.abc import Sequence
from typing import Any

import tifffile

from imgquant.formats.images.plain import X_RESOLUTION, Y_RESOLUTION
from imgquant.formats.png.metadata import ORIENTATION
from imgquant.model import Calibration

PIXEL_SCALE = 33550
TRANSFORMATION = 34264
# GeoTIFF's other tags are the tie points, the key directory, and its double and ASCII parameters.
GEO_TAGS = (PIXEL_SCALE, 33922, TRANSFORMATION, 34735, 34736, 34737)
ASCII = 2  # the type of a tag that holds text
GEOGRAPHIC = 2  # the GeoTIFF model type whose coordinates are latitude and longitude
LINEAR_UNITS = {9001: "m", 9002: "ft", 9003: "US ft"}
# GeoTIFF 1.1 names a coordinate system by its EPSG code alone. These common ones are in meters.
SYSTEMS_IN_METERS = {
    *range(32601, 32662), *range(32701, 32762),  # UTM and UPS on WGS 84
    *range(25828, 25838), *range(26901, 26924), *range(26701, 26723),  # UTM: Europe, North America
    *range(31965, 31986), *range(28348, 28359), *range(7846, 7860),  # South America, Australia
    3857, 3395, 6933, 3031, 3413, 3035, 5070, 3577,  # world, polar and continental grids
    27700, 2154, 2056, 28992, 2193, 3006, 3067, 2180,  # national grids
}  # fmt: skip
RESOLUTION_UNITS = {2: "in", 3: "cm", 4: "mm", 5: "µm"}
METERS_PER_UNIT = {
    "m": 1,
    "cm": 1e-2,
    "mm": 1e-3,
    "nm": 1e-9,
    "Å": 1e-10,
    "pm": 1e-12,
    "in": 0.0254,
}
METERS_PER_UNIT |= dict.fromkeys(("µm", "um", "micron", "microns"), 1e-6)
IMAGEJ_KEYS = ("unit", "yunit", "zunit", "tunit", "spacing", "finterval", "fps")
OME_KEYS = ("PhysicalSizeX", "PhysicalSizeY", "PhysicalSizeZ", "TimeIncrement")
OME_UUID = "00000000-0000-0000-0000-000000000000"  # A random one would differ in every run.


def calibration_of(file: Any, page: Any, scenes: Sequence[dict[str, int]]) -> Calibration:
    """The calibration of a whole file, from its first page and the axes of each scene."""
    axes = scenes[0] if all(each == scenes[0] for each in scenes) else {}
    named = "".join(axes) + "YX" if all(map(str.isalpha, axes)) else None
    calibration = Calibration(
        shape=tuple(axes.values()),
        metadata=(("axes", named),) if named else (),
        tags=tuple(_copy_of(page.tags[code]) for code in GEO_TAGS if code in page.tags),
        orientation=int(page.tags.valueof(ORIENTATION, 1)),
    )
    # Metadata that makes no sense is ignored.
    with contextlib.suppress(ArithmeticError, LookupError, TypeError, ValueError):
        calibration = _with_resolution(calibration, page)
    with contextlib.suppress(ArithmeticError, LookupError, TypeError, ValueError):
        if file.is_ome and set(axes) <= set("TZ"):
            return _with_ome(calibration, file.ome_metadata)
        if file.is_imagej and set(axes) <= set("TZI"):
            return _with_imagej(calibration, file.imagej_metadata, "".join(axes))
        if calibration.tags:
            return _with_geography(calibration, page)
    return calibration


def _copy_of(tag: Any) -> tuple[Any, ...]:
    """A tag in the form that tifffile writes. Text keeps its bytes, as other tags index them."""
    if tag.dtype == ASCII:
        return tuple(tag.astuple())
    return tag.code, int(tag.dtype), tag.count, tag.value, True


def _with_resolution(calibration: Calibration, page: Any) -> Calibration:
    across, down = (page.tags[code].value for code in (X_RESOLUTION, Y_RESOLUTION))
    calibration = calibration._replace(resolution=(across, down, int(page.resolutionunit)))
    unit = RESOLUTION_UNITS.get(page.resolutionunit)
    return _with_pixel_area(calibration, _pixel_area(calibration), unit)


def _pixel_area(calibration: Calibration) -> float:
    """A pixel's area, from the two rational resolutions in pixels per unit; 0 without them."""
    if calibration.resolution is None:
        return 0.0
    across, down, _ = calibration.resolution
    return float(across[1] * down[1] / (across[0] * down[0]))


def _with_imagej(calibration: Calibration, found: dict[str, Any], axes: str) -> Calibration:
    metadata = {key: _escaped(found[key]) for key in IMAGEJ_KEYS if key in found}
    metadata["axes"] = axes.replace("I", "Z") + "YX"
    calibration = calibration._replace(flavor="imagej", metadata=tuple(metadata.items()))
    if "unit" not in found:
        return calibration
    across, down = _unescaped(found["unit"]), _unescaped(found.get("yunit", found["unit"]))
    return _with_pixel_area(
        calibration, _pixel_area(calibration) * _unit_ratio(down, across), across
    )


def _with_ome(calibration: Calibration, xml: str) -> Calibration:
    images = tifffile.xml2dict(xml)["OME"]["Image"]
    sizes, *others = (
        {
            key: value
            for key, value in each["Pixels"].items()
            if key.removesuffix("Unit") in OME_KEYS
        }
        for each in (images if isinstance(images, list) else [images])
    )
    # Only what all scenes agree on is true of the whole.
    plane_keys = [key for key in sizes if key.startswith(("PhysicalSizeX", "PhysicalSizeY"))]
    if any(other.get(key) != sizes[key] for other in others for key in plane_keys):
        sizes = {}
    elif any(other != sizes for other in others):
        sizes = {key: sizes[key] for key in plane_keys}
    metadata = (*calibration.metadata, *sizes.items(), ("UUID", OME_UUID))
    calibration = calibration._replace(flavor="ome", metadata=metadata)
    if "PhysicalSizeX" not in sizes:
        return calibration
    width, unit = sizes["PhysicalSizeX"], sizes.get("PhysicalSizeXUnit", "µm")
    height = width
    if "PhysicalSizeY" in sizes:
        height = sizes["PhysicalSizeY"] * _unit_ratio(sizes.get("PhysicalSizeYUnit", "µm"), unit)
    return _with_pixel_area(calibration, width * height, unit)


def _with_geography(calibration: Calibration, page: Any) -> Calibration:
    if PIXEL_SCALE in page.tags:
        area = math.prod(page.tags[PIXEL_SCALE].value[:2])
    else:
        matrix = page.tags[TRANSFORMATION].value
        area = matrix[0] * matrix[5] - matrix[1] * matrix[4]
    keys = page.geotiff_tags or {}
    if keys.get("GTModelTypeGeoKey") == GEOGRAPHIC:
        return _with_pixel_area(calibration, area, "degree")
    implied = "m" if keys.get("ProjectedCSTypeGeoKey") in SYSTEMS_IN_METERS else "map unit"
    return _with_pixel_area(
        calibration, area, LINEAR_UNITS.get(keys.get("ProjLinearUnitsGeoKey", 0), implied)
    )


def _unit_ratio(unit: str, other: str) -> float:
    """The length of one `unit` in the `other` unit; 0 if either is unknown."""
    if unit == other:
        return 1.0
    return METERS_PER_UNIT.get(unit, 0) / METERS_PER_UNIT.get(other, math.inf)


def _with_pixel_area(calibration: Calibration, area: float, unit: str | None) -> Calibration:
    if not (unit and 0 < abs(area) < math.inf):
        return calibration
    return calibration._replace(pixel_area=abs(area), unit=str(unit))


def _escaped(value: Any) -> Any:
    """ImageJ's metadata is ASCII, with escapes for signs such as micro."""
    if not isinstance(value, str):
        return value
    return "".join(each if each.isascii() else f"\\u{ord(each):04X}" for each in value)


def _unescaped(text: Any) -> str:
    return re.sub(r"\\u([0-9A-Fa-f]{4})", lambda code: chr(int(code[1], 16)), str(text))
