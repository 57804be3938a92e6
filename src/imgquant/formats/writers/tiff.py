"""Writing TIFF."""

import io
import math
from typing import Any

import numpy as np
import tifffile

from imgquant.formats.images.pictures import as_stored
from imgquant.formats.images.tiff_pages import NO_DATA
from imgquant.formats.marks import NAME
from imgquant.formats.png.metadata import ORIENTATION
from imgquant.model import Calibration, Indexed


def encode_tiff(image: Indexed) -> bytes:
    if image.raw_labels:
        return _write(image, photometric="minisblack")
    colormap = np.zeros((3, 256), np.uint16)
    colormap[:, : image.colors] = image.entries.T[:3] * np.uint16(257)
    return _write(image, colormap=colormap)


def _write(image: Indexed, **settings: Any) -> bytes:
    appearance, calibration = image.appearance, image.calibration or Calibration()
    tags = list(calibration.tags)
    # The last label marks the pixels that were left out, so it is declared as the no-data value.
    if image.calibration and not image.opaque:
        tags.append((NO_DATA, "s", 0, str(image.colors - 1), True))
    if calibration.orientation != 1:
        tags.append((ORIENTATION, "H", 1, calibration.orientation, False))
    settings |= {"software": NAME.decode(), "compression": "zlib", "extratags": tags}
    if appearance.profile and "colormap" in settings:
        settings["iccprofile"] = appearance.profile
    if resolution := calibration.resolution or (appearance.dpi and (*appearance.dpi, "INCH")):
        settings |= {"resolution": resolution[:2], "resolutionunit": resolution[2]}

    file = io.BytesIO()
    flavor = {name: name == calibration.flavor for name in ("imagej", "ome")}
    metadata = dict(calibration.metadata) if calibration.shape or calibration.flavor else None
    # Labels are stored in the orientation of their input, so that the tags copied from it stay
    # valid in any reader.
    frames = [as_stored(indices, calibration.orientation) for indices in image.frames]
    per_scene = math.prod(calibration.shape)
    if len({frame.shape for frame in frames[:per_scene]}) > 1:
        per_scene, metadata, flavor = 1, None, {}
    with tifffile.TiffWriter(file, **flavor) as writer:
        for first in range(0, len(frames), per_scene):
            scene = np.array(frames[first : first + per_scene])
            shape = (*(calibration.shape if metadata is not None else ()), *scene.shape[1:])
            writer.write(scene.reshape(shape), metadata=metadata and dict(metadata), **settings)
    return file.getvalue()
