"""Using a second core on one large image. NumPy and the codecs let go of the interpreter's lock."""

from collections.abc import Callable, Iterable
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


def two_at_a_time(pixels: int, work: Callable[[One], Other], items: Iterable[One]) -> list[Other]:
    """The result of the work on each item, in the same way."""
    if pixels < LARGE_PIXELS:
        return list(map(work, items))
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(2) as helpers:
        return list(helpers.map(work, items))
