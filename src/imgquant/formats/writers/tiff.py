"""Writing TIFF."""

import io
from typing import Any

import numpy as np
import tifffile

from imgquant.formats.encoder import Encoder
from imgquant.formats.images.tiff import NO_DATA
from imgquant.formats.signatures import MARK
from imgquant.model import Calibration, Indexed


def encode_tiff(encoder: Encoder[Indexed]) -> bytes:
    image = encoder.image
    colormap = np.zeros((3, 256), np.uint16)
    colormap[:, : image.colors] = image.entries.T[:3] * np.uint16(257)
    return _write(image, colormap=colormap)


def encode_gray_tiff(image: Indexed) -> bytes:
    """The indices as gray levels."""
    return _write(image, photometric="minisblack")


def _write(image: Indexed, **settings: Any) -> bytes:
    appearance, calibration = image.appearance, image.calibration or Calibration()
    tags = list(calibration.tags)
    if image.calibration and not image.opaque:  # the label of what was left out
        tags.append((NO_DATA, "s", 0, str(image.colors - 1), True))
    settings |= {"software": MARK.decode(), "compression": "zlib", "extratags": tags}
    if appearance.profile and "colormap" in settings:
        settings["iccprofile"] = appearance.profile
    if resolution := calibration.resolution or (appearance.dpi and (*appearance.dpi, "INCH")):
        settings |= {"resolution": resolution[:2], "resolutionunit": resolution[2]}

    file = io.BytesIO()
    flavor = {name: name == calibration.flavor for name in ("imagej", "ome")}
    with tifffile.TiffWriter(file, **flavor) as writer:
        if image.indices.dtype == object or not (calibration.shape or calibration.flavor):
            for indices in image.frames:
                writer.write(indices, metadata=None, **settings)
        else:
            stack = image.indices.reshape(*calibration.shape, image.height, image.width)
            writer.write(stack, metadata=dict(calibration.metadata), **settings)
    return file.getvalue()
