"""How far long work has come. The stages say so here, and the command line shows it."""

from collections.abc import Iterable, Iterator

# Each running stage has a few words here, from the outermost to the innermost.
status: dict[str, str] = {}


def tracked[Item](items: Iterable[Item], noun: str, total: int | None = None) -> Iterator[Item]:
    """The items, while the status says which one is being worked on, as in 'frame 3 of 20'."""
    try:
        for number, item in enumerate(items, 1):
            status[noun] = f"{noun} {number:,}" + (f" of {total:,}" if total else "")
            yield item
    finally:
        status.pop(noun, None)
