"""GIF's LZW compression. Pillow does the compressing.

A picture can also be compressed in *bands* of rows, each with a dictionary of its own. That alone
costs bytes. But the bands can then be dithered side by side, each to suit its own dictionary, as
`quantization/dithering/lzw.py` does.
"""

import numpy as np
from PIL import Image

from imgquant.model import Box, Bytes, Ints

# Longer bands compress better, and take longer to dither, since each pixel of one is a NumPy step.
BAND_PIXELS = 12_000
MAX_CODE_BITS = 12
SUB_BLOCK_BYTES = 255


def band_rows(width: int) -> int:
    """The number of rows in each band of a picture."""
    return max(1, round(BAND_PIXELS / width))


def whole_bands(box: Box, width: int) -> Box:
    """A rectangle of a picture, grown to the full width and up to the top of a band.

    Dithering and writing both go by this, so their bands begin alike. The last may end early.
    """
    rows, _ = box
    return slice(rows.start - rows.start % band_rows(width), rows.stop), slice(0, width)


def compress(indices: Bytes, bits: int) -> bytes:
    """The data sub-blocks of indices (height, width) that have this many bits."""
    return Image.fromarray(indices).tobytes("gif", "L", bits)


def compress_in_bands(indices: Bytes, bits: int) -> bytes:
    """The same, with the dictionary cleared at the top of each band.

    Each band is compressed alone, and the streams are spliced: where one has its end code and the
    next its opening clear code, there is one clear code.
    """
    clear, rows = 1 << bits, band_rows(indices.shape[1])
    stream = bytearray()
    # Codes fill bytes from the lowest bit up, so a run of them is one little-endian number.
    pending, pending_bits = clear, bits + 1
    for top in range(0, len(indices), rows):
        band = _joined(compress(indices[top : top + rows], bits))
        end, end_bits = _find_end_code(band, bits)
        separator = clear if top + rows < len(indices) else clear + 1
        codes = int.from_bytes(band, "little") & ((1 << end) - 1) | separator << end
        pending |= codes >> (bits + 1) << pending_bits
        whole_bytes, pending_bits = divmod(pending_bits + end + end_bits - (bits + 1), 8)
        stream += pending.to_bytes(whole_bytes + 1, "little")[:-1]
        pending >>= 8 * whole_bytes
    stream.append(pending)
    pieces = (stream[at : at + SUB_BLOCK_BYTES] for at in range(0, len(stream), SUB_BLOCK_BYTES))
    return b"".join(bytes([len(piece)]) + piece for piece in pieces)


def _joined(sub_blocks: bytes) -> bytes:
    """The content of sub-blocks, each of which begins with its length."""
    pieces, at = [], 0
    while at < len(sub_blocks):
        start, at = at + 1, at + 1 + sub_blocks[at]
        pieces.append(sub_blocks[start:at])
    return b"".join(pieces)


def _find_end_code(stream: bytes, bits: int) -> tuple[int, int]:
    """The position of a stream's end code and its width, both in bits.

    After a clear code, each code adds an entry to the dictionary, and the codes widen to match.
    """
    clear = 1 << bits
    entries = clear + 1 + np.arange(8 * len(stream) // (bits + 1))
    widths = np.minimum(np.frexp(entries)[1], MAX_CODE_BITS)
    offsets = np.cumsum(widths) - widths
    # These words overlap, so that one starts at each byte.
    words: Ints = np.ndarray(len(stream) + 1, "<u4", stream + bytes(4), strides=1)
    start = 0
    while True:
        places = start + offsets
        codes = words.take(places >> 3, mode="clip") >> (places & 7) & ((1 << widths) - 1)
        first = np.flatnonzero((codes == clear) | (codes == clear + 1))[0]
        if codes[first] != clear:
            return int(places[first]), int(widths[first])
        start = int(places[first] + widths[first])
