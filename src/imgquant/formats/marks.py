"""The few bytes by which we know our own files from others that are only named like them."""

import io
import struct

lazy import tifffile

from imgquant.errors import ImgquantError, decoding
from imgquant.files import reading
from imgquant.formats import signatures
from imgquant.formats.png.chunks import places, read_chunk

NAME = b"imgquant"
# These name empty PNG chunks. By the case of their letters they are optional and private, and an
# editor that changes the pixels must drop them.
PNG_OUTPUT = b"imQT"
PNG_IN_PLACE = b"imQP"  # Such a file is still the user's only copy, and so has a mark of its own.
PLOT_TEXT = b"Software\0" + NAME  # Matplotlib writes this text chunk.
# These are application extensions, and come last before a GIF's end.
GIF_OUTPUT = b"!\xff\x0b" + NAME + b"1.0\0"
GIF_IN_PLACE = b"!\xff\x0b" + NAME + b"1.P\0"
WEBP_CHUNK = b"IMQT" + bytes(4)  # This chunk is empty, and comes last in the file.


def is_our_image(path: str) -> bool:
    """Whether a file is one of our outputs, and so can be made again from its source."""
    try:
        with reading(path) as stream, decoding("image"):
            kind = signatures.identify(stream.read(signatures.HEAD_BYTES))
            if kind == "PNG":
                return any(each.name == PNG_OUTPUT for each in places(stream)) or is_our_plot(path)
            if kind == "TIFF":
                stream.seek(0)
                return bool(tifffile.TiffFile(stream).pages.first.software == NAME.decode())
            if ending := {"GIF": GIF_OUTPUT + b";", "WebP": WEBP_CHUNK, "BMP": NAME}.get(
                kind or ""
            ):
                stream.seek(-len(ending), io.SEEK_END)
                return stream.read() == ending
            return kind == "IQZ"
    except ImgquantError:
        return False


def is_our_plot(path: str) -> bool:
    try:
        with reading(path) as stream, decoding("PNG"):
            texts = (each for each in places(stream) if each.name == b"tEXt")
            return any(read_chunk(stream, each) == PLOT_TEXT for each in texts)
    except ImgquantError:
        return False


def marked_webp(file: bytes) -> bytes:
    """A WebP file with our chunk added, and the size in its header brought up to date."""
    body = file[8:] + WEBP_CHUNK
    return struct.pack("<4sI", b"RIFF", len(body)) + body
