"""The search for the shortest pixel stream, which runs under a target or at the best effort."""

from functools import partial
from typing import NamedTuple

from imgquant.formats.png.filters import filter_each
from imgquant.formats.png.rows import Rows, deflate_slowly, pack_rows, usual_size
from imgquant.model import Bytes, CompressionLevel
from imgquant.threads import run_all

# A candidate that is this much larger at the usual deflate level may still win at the best level.
CONTENDER_SIZE_RATIO = 1.15
MAX_CONTENDER_PIXELS = 1_000_000  # On larger images, trying such runners-up takes too long.


class _Candidate(NamedTuple):
    """`Rows` before they are deflated."""

    lines: Bytes
    depth: int
    plain: bool


def tightest_rows(indices: Bytes, depth: int, compression: CompressionLevel) -> Rows:
    """The shortest stream, with or without filters, at this depth or with a byte for each index."""
    candidates = []
    for bits in dict.fromkeys([depth, 8]):
        lines = pack_rows(indices, bits, margin=1)
        candidates += [
            _Candidate(lines, bits, bits == depth),
            _Candidate(filter_each(lines), bits, False),
        ]
    sizes = run_all((partial(usual_size, each.lines) for each in candidates), indices.size)
    most = min(sizes) * (
        CONTENDER_SIZE_RATIO
        if compression == CompressionLevel.BEST and indices.size < MAX_CONTENDER_PIXELS
        else 1
    )
    contenders = (each for each, size in zip(candidates, sizes, strict=True) if size <= most)
    streams = (
        Rows(deflate_slowly(each.lines, compression), each.depth, each.plain) for each in contenders
    )
    return min(streams, key=lambda rows: len(rows.stream))


def rough_size(indices: Bytes) -> float:
    """A quick estimate of what `tightest_rows` would give, for comparing orders of a palette."""
    lines = pack_rows(indices, 8, margin=1)
    # Filtered rows gain more from the best level of deflate, so unfiltered ones get a handicap.
    return min(CONTENDER_SIZE_RATIO * usual_size(lines), usual_size(filter_each(lines)))
