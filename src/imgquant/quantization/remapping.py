"""Applying a palette to pictures."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from imgquant.model import Bytes, Picture, Pixels, Timing, frames_of, look_up, stacked
from imgquant.pixels.histogram import remap_each
from imgquant.pixels.metrics import histogram_sse, image_sse, samples
from imgquant.quantization.color_stats import Census
from imgquant.quantization.matching import as_seen
from imgquant.quantization.palette import Palette, tidy, used_entries
from imgquant.settings import Dithering, SpaceName


class Style(NamedTuple):
    """How pixels get their entries."""

    space: SpaceName
    dithering: Dithering
    refined: bool  # whether the palette is moved to suit the dithering
    weighted: bool = False  # whether the fit favors smooth places, where bands would show
    quick: bool = False  # whether the fit takes the fast effort in place of the default


class Mapped(NamedTuple):
    """Pictures as indices."""

    entries: Pixels
    indices: Bytes  # as `Indexed.indices`
    sse: float

    @property
    def frames(self) -> list[Bytes]:
        return frames_of(self.indices)


class Scene:
    """Prepared pictures and their census."""

    def __init__(self, pictures: Iterable[Picture], census: Census, plays: int | None) -> None:
        """`plays` is None unless they are an animation."""
        self.pictures, self.census = pictures, census
        self.timing = None if plays is None else Timing(census.durations, plays)

    def apply(self, palette: Palette, style: Style, rate: float | None = None) -> Mapped:
        """Map every frame. The price of differing from a neighbor is in step with `rate`."""
        colors, count = self.census.colors, len(self.census.durations)
        sources = (picture.pixels for picture in self.pictures)
        if (not rate and style.dithering.method == "none") or self._is_within(palette):
            nearest = palette.nearest_to(colors.values, style.space)
            indices = stacked(remap_each(sources, colors.values, nearest), count)
            sse = histogram_sse(colors, as_seen(palette.entries), nearest)
            return Mapped(palette.entries, indices, sse)

        from imgquant.quantization.dithering.ditherer import Ditherer

        waiting: deque[Pixels] = deque()

        def remembered() -> Iterator[Pixels]:
            for pixels in sources:
                waiting.append(pixels)
                yield pixels

        ditherer = Ditherer(palette, style.space, style.dithering, colors)
        if self.timing:
            frames = ditherer.animate(remembered(), rate)
        else:
            frames = (ditherer(each, rate or 0) for each in remembered())
        sse = 0.0

        def measured() -> Iterator[Bytes]:
            """Each frame's indices, with its error taken while its pixels are at hand."""
            nonlocal sse
            for indices in frames:
                sse += image_sse(waiting.popleft(), as_seen(palette.entries), indices)
                yield indices

        indices = stacked(measured(), count)
        mapped = Mapped(palette.entries, indices, sse)
        used = used_entries(mapped.frames, len(palette.entries))
        if used[palette.reserved :].all():
            return mapped
        palette, renumbered = tidy(palette, used)
        for indices in mapped.frames:
            indices[:] = look_up(renumbered, indices)
        return mapped._replace(entries=palette.entries)

    def mse(self, mapped: Mapped) -> float:
        """The error as we report it, with what was lost in reading."""
        if not self.census.altered:
            return (mapped.sse + self.census.loss) / samples(self.census.colors)
        sse, visible = self.census.loss, 0
        for picture, indices in zip(self.pictures, mapped.frames, strict=True):
            sse += image_sse(picture.reference, as_seen(mapped.entries), indices)
            visible += int(np.count_nonzero(picture.reference))
        return sse / (3 * visible)

    def _is_within(self, palette: Palette) -> bool:
        """Whether the palette holds every color. Then there is no error to dither or trade."""
        colors = self.census.colors.values
        return len(colors) <= len(palette.entries) and bool(
            np.isin(colors, as_seen(palette.entries)).all()
        )
