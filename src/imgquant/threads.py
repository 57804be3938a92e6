"""Using a second core on one large image. NumPy and the codecs release the interpreter's lock."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
lazy from concurrent.futures import ThreadPoolExecutor

LARGE_PIXELS = 2_000_000  # On fewer pixels, a thread costs more than it saves.


def prefetched[Result](items: Iterable[Result]) -> Iterator[Result]:
    """The items, each made on a second thread while the one before it is used."""
    iterator = iter(items)
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(list, islice(iterator, 1))
        while ready := coming.result():
            coming = thread.submit(list, islice(iterator, 1))
            yield ready.pop()


def run_all[Result](tasks: Iterable[Callable[[], Result]], pixels: int) -> list[Result]:
    """The result of each task, two at a time if their image has enough pixels for that to pay."""
    if pixels < LARGE_PIXELS:
        return [task() for task in tasks]
    # A helper works from the last task backwards, and this thread from the first until they meet.
    # A second helper in its place would hold on to a heap of its own, and so raise the peak memory.
    helper = ThreadPoolExecutor(1)
    try:
        offers = [(task, helper.submit(task)) for task in reversed(list(tasks))]
        return [task() if offer.cancel() else offer.result() for task, offer in reversed(offers)]
    finally:
        helper.shutdown(cancel_futures=True)
