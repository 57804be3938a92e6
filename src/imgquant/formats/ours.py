"""Telling our own outputs from files that are only named like them.

A file is ours if writing its content again gives its very bytes. Where that cannot be done,
as for a plot or an animation, it carries a mark.
"""

import io

import numpy as np
from PIL import Image

from imgquant.errors import ImgquantError, check_size, decoding
from imgquant.files import Piped, reading
from imgquant.formats import signatures
from imgquant.formats.encoder import Encoder
from imgquant.formats.images.frames import open_frames
from imgquant.formats.images.pictures import appearance_of, as_indexed
from imgquant.formats.images.png import parse_header
from imgquant.formats.images.stored import Stored
from imgquant.formats.png.chunks import Chunk, read_chunks
from imgquant.formats.png.metadata import is_metadata
from imgquant.formats.png.rows import is_our_stream
from imgquant.formats.writers.gif import OUR_BLOCK
from imgquant.formats.writers.webp import OUR_XMP
from imgquant.model import Indexed, pack, unpack
from imgquant.settings import MAX_COLORS, MAX_PIXELS, Reading

PLOT_MARK = b"tEXt", b"Software\0" + signatures.MARK
MARKS = {"gif": OUR_BLOCK, "webp": OUR_XMP, "tiff": signatures.MARK + b"\0"}


def is_our_image(path: str) -> bool:
    try:
        with reading(path) as stream:
            data = stream.read()
        name = (signatures.identify(data[: signatures.HEAD_BYTES]) or "").lower()
        if name == "png":
            chunks = read_chunks(io.BytesIO(data))
            plain = not any(is_metadata(name) for name, _ in chunks)
            return PLOT_MARK in chunks or (plain and has_our_pixels(chunks))
        if name == "iqz" or (name in MARKS and MARKS[name] in data):
            return True
        with open_frames(Piped(data), Reading()) as frames:
            again = frames.each(lambda frame: _again(frame, name))
            return name in ("gif", "webp", "bmp") and len(frames) == 1 and data in again
    except ImgquantError:
        return False


def has_our_pixels(chunks: list[Chunk]) -> bool:
    """Whether we compressed the pixels of a PNG, whatever else it holds."""
    streams = [data for name, data in chunks if name == b"IDAT"]
    try:
        with decoding("PNG"):
            width, height, depth, mode, _ = parse_header(chunks[0][1])
        check_size(width, height, MAX_PIXELS)
        may_be = mode in ("L", "P") and depth <= 8 and len(streams) == 1
        return may_be and is_our_stream(streams[0], height, width, depth)
    except ImgquantError:
        return False


def _again(frame: Stored, name: str) -> bytes | None:
    """The file that we would write for this content."""
    if image := as_indexed(frame):
        return Encoder(image)[name]
    picture, appearance = frame.content, appearance_of(frame.tags)
    if not isinstance(picture, Image.Image) or not picture.getcolors(MAX_COLORS):
        return None
    colors, indices = np.unique(pack(np.asarray(picture.convert("RGBA"))), return_inverse=True)
    return Encoder(Indexed(indices.astype(np.uint8), unpack(colors), appearance))[name]
