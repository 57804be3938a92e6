"""Reading .iqz as an image like any other."""

from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO

from imgquant.formats.images.memory import stored_indexed
from imgquant.formats.images.stored import Reader, Stored
from imgquant.formats.iqz.container import read_iqz
from imgquant.settings import ReadSettings


class IqzReader(Reader):
    def __init__(self, stream: BinaryIO, settings: ReadSettings) -> None:
        self._file = read_iqz(stream, settings.max_pixels)
        self.width, self.height = self._file.width, self._file.height
        self.count = len(self._file.sizes)
        self.plays = self._file.timing and self._file.timing.plays

    def pixels(self, numbers: range) -> int:
        return sum(self._file.sizes[numbers.start : numbers.stop])

    def read(self, numbers: range) -> Iterator[Stored]:
        frames = islice(self._file.each_frame(), numbers.start, None)
        for number, indices in zip(numbers, frames, strict=False):
            yield stored_indexed(indices, self._file, number)
