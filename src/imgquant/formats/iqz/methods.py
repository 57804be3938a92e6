"""The ways in which an .iqz file can code its indices."""

from collections.abc import Callable
from typing import NamedTuple

from imgquant.formats.encoder import Encoder
from imgquant.formats.iqz import context
from imgquant.formats.png.rows import bit_depth, expand_rows
from imgquant.model import Bytes, Indexed


class Method(NamedTuple):
    name: str
    # From indices, the number of colors and a size to beat; None if it is not beaten.
    encode: Callable[[Bytes, int, int], bytes | None] | None
    decode: Callable[[bytes, int, int, int], Bytes]  # from data, height, width and colors


def _inflate(data: bytes, height: int, width: int, colors: int) -> Bytes:
    return expand_rows(data, height, width, bit_depth(colors))


DEFLATE = 0  # the PNG's own stream, which the others have to beat
METHODS = {
    DEFLATE: Method("deflate", None, _inflate),
    1: Method("context", context.encode, context.decode),
}


def smallest(encoder: Encoder[Indexed]) -> tuple[int, bytes]:
    """The number of the method that codes an image in the fewest bytes, and those bytes."""
    image = encoder.image
    best, data = DEFLATE, encoder.deflated
    for number, method in METHODS.items():
        if method.encode and (coded := method.encode(image.indices, image.colors, len(data))):
            best, data = number, coded
    return best, data
