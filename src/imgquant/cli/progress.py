"""Progress on a terminal."""

import sys
from collections.abc import Iterator
from typing import TypeVar

from imgquant.cli.streams import write_error

BAR_WIDTH = 30
Item = TypeVar("Item")


def with_progress_bar(items: Iterator[Item], total: int) -> Iterator[Item]:
    """The items, with a bar that shows only while the next one is awaited."""
    if total < 2 or not sys.stderr.isatty():
        yield from items
        return
    for done in range(total + 1):
        bar = f"[{'#' * (BAR_WIDTH * done // total):{BAR_WIDTH}}] {done}/{total}"
        write_error(f"{bar}\r")
        try:
            item = next(items)
        except StopIteration:
            return
        finally:
            write_error(f"{' ' * len(bar)}\r")
        yield item
