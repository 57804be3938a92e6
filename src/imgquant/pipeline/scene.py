"""Applying a palette to pictures."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from imgquant.imaging.histogram import remap
from imgquant.imaging.matching import as_seen, match
from imgquant.imaging.metrics import histogram_sse, image_sse, samples
from imgquant.imaging.palette import Palette, tidy, used_entries
from imgquant.model import Bytes, Mask, Picture, Pixels, look_up
from imgquant.pipeline.counting import Census
from imgquant.settings import Dithering, SpaceName


class Style(NamedTuple):
    """How pixels get their entries."""

    space: SpaceName
    dithering: Dithering
    refined: bool  # whether the palette is moved to suit the dithering


class Mapped(NamedTuple):
    """Pictures as indices."""

    entries: Pixels
    frames: list[Bytes]
    sse: float | None = None  # where it is known without going over the pixels


class Scene:
    """Prepared pictures and their census."""

    def __init__(self, pictures: Iterable[Picture], census: Census) -> None:
        self.pictures, self.census = pictures, census

    def apply(self, palette: Palette, style: Style, rate: float = 0.0) -> Mapped:
        """Map every frame. The price of differing from a neighbor is in step with `rate`."""
        colors = self.census.colors
        if not rate and (style.dithering.method == "none" or self._is_within(palette)):
            nearest = palette.nearest
            if nearest is None:
                nearest = match(colors.values, palette.entries, style.space)
            frames = [remap(picture.pixels, colors.values, nearest) for picture in self.pictures]
            return Mapped(
                palette.entries, frames, histogram_sse(colors, as_seen(palette.entries), nearest)
            )

        from imgquant.imaging.dithering import Ditherer

        ditherer = Ditherer(palette, style.space, style.dithering, colors)
        auto = style.dithering.method == "auto"
        frames = [
            ditherer(picture.pixels, self._crisp if auto else None, rate)
            for picture in self.pictures
        ]
        used = used_entries(frames, len(palette.entries))
        if used[palette.reserved :].all():
            return Mapped(palette.entries, frames)
        palette, renumbered = tidy(palette, used)
        return Mapped(palette.entries, [look_up(renumbered, indices) for indices in frames])

    def mse(self, mapped: Mapped) -> float:
        """The error as we report it, with what was lost in reading."""
        sse = mapped.sse
        if sse is None:
            pairs = zip(self.pictures, mapped.frames, strict=True)
            sse = sum(image_sse(each.pixels, mapped.entries, indices) for each, indices in pairs)
        return (sse + self.census.loss) / samples(self.census.colors)

    def _is_within(self, palette: Palette) -> bool:
        colors = self.census.colors.values
        return len(colors) <= len(palette.entries) and bool(
            np.isin(colors, as_seen(palette.entries)).all()
        )

    @cached_property
    def _crisp(self) -> Mask | None:
        from imgquant.imaging.crispness import crisp_pixels

        return crisp_pixels(next(iter(self.pictures)).pixels)
