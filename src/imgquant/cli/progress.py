"""Progress on a terminal: a bar over several inputs, or the status of the work on a single one."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator

from imgquant import progress
from imgquant.cli.streams import write_error

BAR_WIDTH = 30
QUIET_SECONDS = 1.0  # Work that ends sooner needs no sign of life.
REFRESH_SECONDS = 0.1


def with_progress[Item](items: Iterator[Item], total: int) -> Iterator[Item]:
    """The items, with a line of progress that shows only while the next one is awaited."""
    if not sys.stderr.isatty():
        yield from items
        return
    for done in range(total + 1):
        with _showing_bar(done, total) if total > 1 else _showing_status():
            try:
                item = next(items)
            except StopIteration:
                return
        yield item


@contextlib.contextmanager
def _showing_bar(done: int, total: int) -> Iterator[None]:
    bar = f"[{'#' * (BAR_WIDTH * done // total):{BAR_WIDTH}}] {done}/{total}"
    write_error(f"{bar}\r")
    try:
        yield
    finally:
        write_error(f"{' ' * len(bar)}\r")


@contextlib.contextmanager
def _showing_status() -> Iterator[None]:
    start, ended = time.monotonic(), threading.Event()

    def show() -> None:
        width = 0
        while not ended.wait(REFRESH_SECONDS if width else QUIET_SECONDS):
            line = ", ".join(
                [f"{time.monotonic() - start:.0f} s", *progress.status.copy().values()]
            )
            write_error(f"{line:{width}}\r")
            width = max(width, len(line))
        write_error(f"{' ' * width}\r" if width else "")

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()
