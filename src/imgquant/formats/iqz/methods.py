"""The ways in which an .iqz file can code its indices."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from imgquant.errors import InputError
from imgquant.formats.iqz import context, mixing
from imgquant.formats.png.rows import Rows, bit_depth, expand_rows
from imgquant.model import Bytes, CompressionLevel
from imgquant.threads import run_all

# Context mixing takes little time if all of a file's indices have at most this many bits.
MAX_QUICK_MIXING_BITS = 1_000_000


class Method(NamedTuple):
    name: str
    # It takes the indices, the number of colors and a size to beat, and returns None if it fails
    # to.
    encode: Callable[[Bytes, int, int], bytes | None]
    decode: Callable[[bytes, int, int, int], Bytes]  # It takes data, height, width and colors.
    # Given the file's numbers of pixels and colors, this says whether the method is fast enough to
    # try below the best compression level.
    is_quick: Callable[[int, int], bool] = lambda *_: False


def _inflate(data: bytes, height: int, width: int, colors: int) -> Bytes:
    return expand_rows(data, height, width, bit_depth(colors))


def _unfilter(data: bytes, height: int, width: int, colors: int) -> Bytes:
    if not data or data[0] not in (1, 2, 4, 8):
        raise InputError("its rows have an unknown depth")
    return expand_rows(data[1:], height, width, data[0], plain=False)


def _has_few_bits(pixels: int, colors: int) -> bool:
    return colors <= 4 and pixels * bit_depth(colors) <= MAX_QUICK_MIXING_BITS


def _mixing(name: str, residuals: bool, **more: Any) -> Method:
    encode = partial(mixing.encode, residuals=residuals)
    decode = partial(mixing.decode, residuals=residuals)
    return Method(name, encode, decode, **more)


# These numbers are stored in files. The context method is always tried, and so is the PNG's own
# stream, which is stored as DEFLATE if that method allows its depth and filters, or as FILTERED.
DEFLATE = 0
CONTEXT = 1
FILTERED = 4
METHODS = {
    DEFLATE: Method("deflate", lambda *_: None, _inflate),
    CONTEXT: Method("context", context.encode, context.decode),
    2: _mixing("mixing", False, is_quick=_has_few_bits),
    3: _mixing("residual mixing", True),
    FILTERED: Method("filtered deflate", lambda *_: None, _unfilter),
}


def smallest(
    indices: Bytes,
    colors: int,
    deflate: Callable[[], Rows],
    compression: CompressionLevel,
    pixels: int,
) -> tuple[int, bytes]:
    """The number of the method that codes indices in the fewest bytes, and those bytes.

    `deflate` returns the PNG's stream for these indices. `pixels` counts all frames of the file.
    """
    quick = partial(METHODS[CONTEXT].encode, indices, colors, indices.size)
    tasks: list[Callable[[], Any]] = [quick, deflate]
    coded, rows = run_all(tasks, indices.size)
    best, data = DEFLATE, rows.stream
    if not rows.plain:
        best, data = FILTERED, bytes([rows.depth]) + rows.stream
    if coded and len(coded) < len(data):
        best, data = CONTEXT, coded
    for number, method in METHODS.items():
        worth_trying = number > CONTEXT and (
            compression == CompressionLevel.BEST or method.is_quick(pixels, colors)
        )
        if worth_trying and (coded := method.encode(indices, colors, len(data))):
            best, data = number, coded
    return best, data


def decode_indices(
    method: int, data: bytes, height: int, width: int, colors: int, framed: bool
) -> Bytes:
    """Decode indices (height, width) uint8, and check that they lie within the palette.

    `framed` says that the file has several frames. Deflate then has 8 bits for each index, whatever
    the number of colors.
    """
    wide = framed and method == DEFLATE
    indices = METHODS[method].decode(data, height, width, 256 if wide else colors)
    if indices.max() >= colors:
        raise InputError("an index lies outside the palette")
    return indices
