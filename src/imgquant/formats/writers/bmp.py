"""Writing BMP."""

import struct

import numpy as np

from imgquant.formats.marks import NAME
from imgquant.formats.png.rows import pack_rows
from imgquant.model import Indexed

HEADERS = struct.Struct("<2sI4xI" + "IiiHHIIiiII")  # BITMAPFILEHEADER, then BITMAPINFOHEADER
BITMAP_HEADER_BYTES = 40
USUAL_DENSITY = (3780, 3780)  # 96 DPI, in pixels per meter


def encode_bmp(image: Indexed) -> bytes:
    """An uncompressed file of the least depth that readers know: 1, 4 or 8 bits."""
    depth = next(depth for depth in (1, 4, 8) if image.colors <= 1 << depth)
    rows = pack_rows(image.indices[::-1], depth)
    pixels = np.pad(rows, ((0, 0), (0, -rows.shape[1] % 4))).tobytes()
    palette = np.pad(image.entries[:, 2::-1], ((0, 0), (0, 1))).tobytes()
    start = HEADERS.size + len(palette)
    file = b"BM", start + len(pixels) + len(NAME), start
    shape = BITMAP_HEADER_BYTES, image.width, image.height, 1, depth
    storage = 0, len(pixels), *(image.appearance.density or USUAL_DENSITY)
    headers = HEADERS.pack(*file, *shape, *storage, image.colors, image.colors)
    return headers + palette + pixels + NAME
