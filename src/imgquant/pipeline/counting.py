"""Counting what a palette is fitted to, and pooling it over frames and over inputs."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from imgquant.formats.images.frames import Frames
from imgquant.imaging.crispness import crisp_pixels
from imgquant.imaging.histogram import histogram, pool
from imgquant.imaging.proxy import Proxy, ProxyPool, proxy_of
from imgquant.model import Histogram, Picture

# Opens each input of a set, here or in a worker, and gives what a function makes of its frames.
Survey = Callable[[Callable[[Frames], Any]], Iterable[Any]]


class Census(NamedTuple):
    """What some pictures hold."""

    colors: Histogram
    loss: float  # the sum of theirs
    hidden: frozenset[int]  # as a picture's
    notes: tuple[str, ...]
    proxy: Proxy | None = None  # if a palette is to be refined for dithering


def count(pictures: Iterable[Picture], with_proxy: bool = False) -> Census:
    """The census of one or more pictures."""
    census = pool_censuses(_census_of(picture, with_proxy) for picture in pictures)
    assert census is not None
    return census


def _census_of(picture: Picture, with_proxy: bool) -> Census:
    proxy = proxy_of(picture.pixels, crisp_pixels(picture.pixels)) if with_proxy else None
    return Census(histogram(picture.pixels), picture.loss, picture.hidden, picture.notes, proxy)


def pool_censuses(parts: Iterable[Census]) -> Census | None:
    """One census for any number of them, in bounded memory. None if there are none."""
    loss = 0.0
    hidden: frozenset[int] = frozenset()
    notes: dict[str, None] = {}
    proxies = ProxyPool()

    def histograms() -> Iterator[Histogram]:
        nonlocal loss, hidden
        for part in parts:
            loss += part.loss
            hidden = hidden | part.hidden if len(hidden) < 2 else hidden
            notes.update(dict.fromkeys(part.notes))
            if part.proxy:
                proxies.add(part.proxy)
            yield part.colors

    colors = pool(histograms())
    return colors and Census(colors, loss, hidden, tuple(notes), proxies.result())
