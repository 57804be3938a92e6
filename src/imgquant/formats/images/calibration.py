"""A TIFF's axes, georeferencing and pixel size, as tifffile finds them."""

import contextlib
import math
from typing import Any

import tifffile

from imgquant.formats.images.plain import X_RESOLUTION, Y_RESOLUTION
from imgquant.model import Calibration

PIXEL_SCALE, TRANSFORMATION = 33550, 34264
GEO_TAGS = (PIXEL_SCALE, 33922, TRANSFORMATION, 34735, 34736, 34737)
GEOGRAPHIC = 2  # the model whose coordinates are angles
LINEAR_UNITS = {9001: "m", 9002: "ft", 9003: "US ft"}
RESOLUTION_UNITS = {2: "in", 3: "cm", 4: "mm", 5: "µm"}
IMAGEJ_KEYS = ("unit", "yunit", "zunit", "tunit", "spacing", "finterval", "fps")
OME_KEYS = ("PhysicalSizeX", "PhysicalSizeY", "PhysicalSizeZ", "TimeIncrement")
OME_UUID = "00000000-0000-0000-0000-000000000000"  # a random one would change every run's bytes


def frame_axes(series: Any, page: Any, planes: int) -> dict[str, int]:
    """The length of each axis along which a file's planes lie, by a letter for it."""
    if series is not None:
        count = len(series.shape) - len(page.shape)
        if count > 0 and math.prod(series.shape[:count]) == planes:
            letters = series.axes[:count]
            names = letters if len(set(letters)) == count else map(str, range(count))
            return dict(zip(names, series.shape, strict=False))
    return {"I": planes} if planes > 1 else {}


def calibration_of(file: Any, page: Any, axes: dict[str, int]) -> Calibration:
    """What a file's labels are to keep of it. Metadata that makes no sense is passed over."""
    tags = [page.tags[code] for code in GEO_TAGS if code in page.tags]
    named = "".join(axes) + "YX" if all(map(str.isalpha, axes)) else None
    calibration = Calibration(
        shape=tuple(axes.values()),
        metadata=(("axes", named),) if named else (),
        tags=tuple((tag.code, int(tag.dtype), tag.count, tag.value, True) for tag in tags),
    )
    with contextlib.suppress(ArithmeticError, LookupError, TypeError, ValueError):
        if X_RESOLUTION in page.tags and Y_RESOLUTION in page.tags:
            across, down = (page.tags[code].value for code in (X_RESOLUTION, Y_RESOLUTION))
            area = across[1] * down[1] / (across[0] * down[0])
            calibration = calibration._replace(resolution=(across, down, int(page.resolutionunit)))
            unit = (file.imagej_metadata or {}).get("unit") or RESOLUTION_UNITS.get(
                page.resolutionunit
            )
            calibration = _sized(calibration, area, unit)
        if file.is_ome and set(axes) <= set("TZ"):
            return _with_ome(calibration, file.ome_metadata)
        if file.is_imagej and set(axes) <= set("TZI"):
            found = file.imagej_metadata
            metadata = {key: found[key] for key in IMAGEJ_KEYS if key in found}
            metadata["axes"] = "".join(axes).replace("I", "Z") + "YX"
            return calibration._replace(flavor="imagej", metadata=tuple(metadata.items()))
        if tags:
            return _with_geography(calibration, page)
    return calibration


def _with_ome(calibration: Calibration, xml: str) -> Calibration:
    image = tifffile.xml2dict(xml)["OME"]["Image"]
    pixels = (image[0] if isinstance(image, list) else image)["Pixels"]
    kept = [(key, value) for key, value in pixels.items() if key.removesuffix("Unit") in OME_KEYS]
    metadata = (*calibration.metadata, *kept, ("UUID", OME_UUID))
    calibration = calibration._replace(flavor="ome", metadata=metadata)
    if "PhysicalSizeX" not in pixels:
        return calibration
    area = pixels["PhysicalSizeX"] * pixels.get("PhysicalSizeY", pixels["PhysicalSizeX"])
    return _sized(calibration, area, pixels.get("PhysicalSizeXUnit", "µm"))


def _with_geography(calibration: Calibration, page: Any) -> Calibration:
    if PIXEL_SCALE in page.tags:
        area = math.prod(page.tags[PIXEL_SCALE].value[:2])
    else:
        matrix = page.tags[TRANSFORMATION].value
        area = matrix[0] * matrix[5] - matrix[1] * matrix[4]
    keys = page.geotiff_tags or {}
    linear = LINEAR_UNITS.get(keys.get("ProjLinearUnitsGeoKey", 0), "map unit")
    return _sized(
        calibration, area, "degree" if keys.get("GTModelTypeGeoKey") == GEOGRAPHIC else linear
    )


def _sized(calibration: Calibration, area: float, unit: object) -> Calibration:
    if not (unit and 0 < abs(area) < math.inf):
        return calibration
    # ImageJ writes the micro sign as an escape.
    return calibration._replace(pixel_area=abs(area), unit=str(unit).replace("\\u00B5", "µ"))
