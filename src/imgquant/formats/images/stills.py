"""Several still images as the frames of one animation."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

from PIL import Image

from imgquant.errors import InputError, naming, option
from imgquant.files import is_file
from imgquant.formats.images.stored import Reader, Stored, swaps_axes
from imgquant.model import Source, Stills
from imgquant.settings import ReadSettings


class StillsReader(Reader):
    mixed = True

    def __init__(
        self,
        stills: Stills,
        settings: ReadSettings,
        open_frames: Callable[[Source, ReadSettings], AbstractContextManager[Any]],
    ) -> None:
        """Each image is opened only while it is read, since there may be thousands."""
        self._stills, self._open = stills, open_frames
        self._settings = replace(settings, frame=None, fps=None)
        self.count, self.plays = len(stills.images), stills.timing.plays
        self._pixels = []
        for image in stills.images:
            with self._open(image, self._settings) as frames:
                if len(frames) > 1:
                    raise InputError("it has several frames, and so cannot be one frame of a clip")
                self.width, self.height = frames.reader.width, frames.reader.height
                self.deep |= frames.reader.deep
                self._pixels.append(frames.pixels)

    def pixels(self, numbers: range) -> int:
        return sum(self._pixels[numbers.start : numbers.stop])

    def durations(self, numbers: range) -> list[float]:
        return list(self._stills.timing.durations[numbers.start : numbers.stop])

    def read(self, numbers: range) -> Iterator[Stored]:
        first_size = None
        for number in numbers:
            image = self._stills.images[number]
            with self._open(image, self._settings) as frames:
                (stored,) = frames.each(lambda frame: frame)
            first_size = first_size or _upright_size(stored)
            if _upright_size(stored) != first_size and self._settings.fit == "inside":
                with naming(image if is_file(image) else f"frame {number}"):
                    raise InputError(
                        f"it is {_upright_size(stored)}, and the first frame {first_size}; give "
                        f"them one size with {option('resize')} and {option('fit', 'pad')}"
                    )
            yield stored._replace(duration=self._stills.timing.durations[number])


def _upright_size(stored: Stored) -> str:
    content = stored.content
    width, height = content.size if isinstance(content, Image.Image) else content.bands.shape[1::-1]
    return f"{height}x{width}" if swaps_axes(stored.tags.orientation) else f"{width}x{height}"
