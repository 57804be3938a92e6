"""What `--in-place` needs to know of the file that it is to replace.

The rule is that what we cannot carry over, we do not replace.
"""

from typing import NamedTuple

from imgquant.model import Metadata


class Original(NamedTuple):
    """Each of its reasons completes a sentence, and is None if it does not apply."""

    untouchable: str | None  # Not even its metadata may be changed, since ...
    hidden_picture: str | None  # Besides the picture that we read, it has ...
    bound_metadata: str | None  # It has ..., which cannot go with new pixels.
    stripped: bytes  # This is the file with nothing but its picture.
    metadata: Metadata  # A new file carries this over,
    stripped_metadata: Metadata  # or only this if it is to be stripped.
    is_ours: bool  # Whether we wrote its pixels.
    is_optimized: bool  # Whether a lossless result is unlikely to be smaller.


def trailing_data(count: int) -> str | None:
    """The `bound_metadata` of a file that goes on for this many bytes after its end."""
    return f"{count:,} bytes of data after its end" if count else None
