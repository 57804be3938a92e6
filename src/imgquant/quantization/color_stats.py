"""Counting what a palette is fitted to, and pooling it over frames and over inputs."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from imgquant.formats.images.frames import Frames
from imgquant.model import Appearance, Histogram, Picture
from imgquant.pixels.histogram import histogram, pool
from imgquant.quantization.edges import edge_mask
from imgquant.quantization.subsample import Proxy, ProxyPool, proxy_of

# Opens each input of a set, here or in a worker, and gives what a function makes of its frames.
Survey = Callable[[Callable[[Frames], Any]], Iterable[Any]]


class Census(NamedTuple):
    """What some pictures hold."""

    colors: Histogram
    loss: float  # the sum of theirs
    hidden: frozenset[int]  # as a picture's
    notes: tuple[str, ...]
    durations: tuple[float, ...]  # of each picture
    appearance: Appearance  # of the first
    altered: bool  # whether any has an `original` that differs from the pixels counted
    proxy: Proxy | None = None  # if a palette is to be refined for dithering


def count(pictures: Iterable[Picture], proxy_among: int = 0) -> Census:
    """The census of one or more pictures. With their number, it includes a proxy."""
    census = pool_censuses((_census_of(picture, proxy_among) for picture in pictures), exact=True)
    assert census is not None
    return census


def _census_of(picture: Picture, proxy_among: int) -> Census:
    proxy = None
    if proxy_among:
        proxy = proxy_of(picture.pixels, edge_mask(picture.pixels), proxy_among)
    return Census(
        histogram(picture.pixels),
        picture.loss,
        picture.hidden,
        picture.notes,
        (picture.duration,),
        picture.appearance,
        picture.original is not None,
        proxy,
    )


def pool_censuses(parts: Iterable[Census], exact: bool = False) -> Census | None:
    """One census for any number of them, as `pool` merges histograms. None if there are none."""
    loss, altered = 0.0, False
    hidden: frozenset[int] = frozenset()
    notes: dict[str, None] = {}
    durations: list[float] = []
    appearances: list[Appearance] = []
    proxies = ProxyPool()

    def histograms() -> Iterator[Histogram]:
        nonlocal loss, hidden, altered
        for part in parts:
            loss += part.loss
            altered |= part.altered
            hidden = hidden | part.hidden if len(hidden) < 2 else hidden
            notes.update(dict.fromkeys(part.notes))
            durations.extend(part.durations)
            appearances[:] = appearances or [part.appearance]
            if part.proxy:
                proxies.add(part.proxy)
            yield part.colors

    colors = pool(histograms(), exact)
    return colors and Census(
        colors,
        loss,
        hidden,
        tuple(notes),
        tuple(durations),
        appearances[0],
        altered,
        proxies.result(),
    )
