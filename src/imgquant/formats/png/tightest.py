"""The search for the shortest pixel stream, which a target or the best effort has time for."""

from functools import partial
from typing import NamedTuple

from imgquant.formats.png.filters import filter_each
from imgquant.formats.png.rows import Rows, deflate_slowly, pack_rows, usual_size
from imgquant.model import Bytes, CompressionLevel
from imgquant.threads import run_all

CONTENDING = 1.15  # a form that is this much larger at the usual level may still win at the best,
FEW_PIXELS = 1_000_000  # which is worth finding out up to here


class _Form(NamedTuple):
    """`Rows` before they are deflated."""

    lines: Bytes
    depth: int
    plain: bool


def tightest_rows(indices: Bytes, depth: int, compression: CompressionLevel) -> Rows:
    """The shortest stream, with or without filters, at this depth or with a byte for each index."""
    forms = []
    for bits in dict.fromkeys([depth, 8]):
        lines = pack_rows(indices, bits, margin=1)
        forms += [_Form(lines, bits, bits == depth), _Form(filter_each(lines), bits, False)]
    sizes = run_all((partial(usual_size, form.lines) for form in forms), indices.size)
    most = min(sizes) * (
        CONTENDING if compression == CompressionLevel.BEST and indices.size < FEW_PIXELS else 1
    )
    contenders = (form for form, size in zip(forms, sizes, strict=True) if size <= most)
    streams = (
        Rows(deflate_slowly(form.lines, compression), form.depth, form.plain) for form in contenders
    )
    return min(streams, key=lambda rows: len(rows.stream))


def rough_size(indices: Bytes) -> float:
    """A quick measure by which to compare what `tightest_rows` makes of two orders of a palette."""
    lines = pack_rows(indices, 8, margin=1)
    return min(CONTENDING * usual_size(lines), usual_size(filter_each(lines)))
