"""The blocks that a GIF file is made of, and what becomes of them when it is replaced in place."""

import io
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from imgquant.errors import InputError
from imgquant.formats.marks import GIF_IN_PLACE, GIF_OUTPUT
from imgquant.formats.replacing import Original, trailing_data
from imgquant.model import Metadata

# A block begins with one of these bytes.
IMAGE = b","
EXTENSION = b"!"
END = b";"
# An extension goes on with a label, such as these.
CONTROL = b"\xf9"
PLAIN_TEXT = b"\x01"
# These begin application extensions.
NETSCAPE_LOOP = b"!\xff\x0bNETSCAPE2.0"
LOOPING = (NETSCAPE_LOOP, b"!\xff\x0bANIMEXTS1.0")
COLOR_PROFILE = b"!\xff\x0bICCRGBG1012"
CONTENT_CREDENTIALS = b"!\xff\x0bC2PA_GIF"

SCREEN_BYTES = 13  # This is the size of the file's header and its screen descriptor together.
DESCRIPTOR_BYTES = 9  # This is the size of an image descriptor.
WAITS_FOR_USER = 2  # This is a flag of a control extension.


class Block(NamedTuple):
    kind: bytes  # This is `IMAGE`, or an extension's label.
    start: int
    end: int


def palette_bytes(flags: int) -> int:
    """The size of the color table that follows a descriptor with these flags."""
    return 6 << (flags & 7) if flags & 0x80 else 0


def blocks(stream: BinaryIO) -> Iterator[Block]:
    """The blocks after the global color table. The stream may be moved between them."""
    stream.seek(0)
    read_exactly(stream, palette_bytes(read_exactly(stream, SCREEN_BYTES)[10]))
    while (kind := stream.read(1)) not in (END, b""):
        start = stream.tell() - 1
        if kind == b"\0":  # Some writers leave a stray zero between blocks.
            continue
        if kind == EXTENSION:
            kind = read_exactly(stream, 1)
        elif kind == IMAGE:
            read_exactly(stream, palette_bytes(read_exactly(stream, DESCRIPTOR_BYTES)[-1]) + 1)
        else:
            raise InputError("it is a damaged GIF: a block is of no known kind")
        while size := read_exactly(stream, 1)[0]:
            read_exactly(stream, size)
        yield Block(kind, start, end := stream.tell())
        stream.seek(end)


def read_exactly(stream: BinaryIO, size: int) -> bytes:
    if len(data := stream.read(size)) < size:
        raise InputError("it is a damaged GIF: the file is cut short")
    return data


def inspect_gif(data: bytes, name: str) -> Original:
    """Comments, XMP and other programs' extensions are carried over, or stripped."""
    found = list(blocks(stream := io.BytesIO(data)))
    trailing_bytes = len(data) - stream.tell()
    picture, carried, hidden, bound = [data[: found[0].start]], [], None, None
    for kind, start, end in found:
        block = data[start:end]
        if kind == PLAIN_TEXT:
            hidden = "text that a viewer is to draw"
        elif kind == CONTROL and block[3] & WAITS_FOR_USER:
            hidden = "a frame that waits for a key"
        elif block.startswith(CONTENT_CREDENTIALS):
            bound = "a signature that is bound to its pixels"
        is_mark = block in (GIF_OUTPUT, GIF_IN_PLACE)
        is_rewritten = is_mark or kind in (IMAGE, CONTROL, PLAIN_TEXT) or block.startswith(LOOPING)
        if is_rewritten or block.startswith(COLOR_PROFILE):
            picture.append(block)
        if not is_rewritten:
            carried.append((block[:14], block))
    is_ours = GIF_OUTPUT in picture or GIF_IN_PLACE in picture
    return Original(
        untouchable=None,
        hidden_picture=hidden,
        bound_metadata=bound or trailing_data(trailing_bytes),
        stripped=b"".join([*picture, END]),
        metadata=Metadata(before=tuple(carried)),
        stripped_metadata=Metadata(tuple(each for each in carried if each[0] == COLOR_PROFILE)),
        is_ours=is_ours,
        is_optimized=is_ours,
    )
