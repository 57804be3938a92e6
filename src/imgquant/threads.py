"""Using a second core on one large image. NumPy and the codecs let go of the interpreter's lock."""

from collections.abc import Callable
from typing import TypeVar

LARGE_PIXELS = 2_000_000  # below, a thread costs more than it saves
One = TypeVar("One")
Other = TypeVar("Other")


def side_by_side(
    pixels: int, one: Callable[[], One], other: Callable[[], Other]
) -> tuple[One, Other]:
    """Both results, worked out at once if the image has so many pixels that it pays."""
    if pixels < LARGE_PIXELS:
        return one(), other()
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as helper:
        second = helper.submit(other)
        return one(), second.result()
