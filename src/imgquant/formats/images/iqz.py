"""Reading .iqz as an image like any other."""

from collections.abc import Iterator
from typing import BinaryIO

from imgquant.formats.images.memory import stored_indexed
from imgquant.formats.images.stored import Reader, Stored
from imgquant.formats.iqz.container import read_header, read_iqz


class IqzReader(Reader):
    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        header = read_header(stream)
        self.width, self.height = header.width, header.height

    def read(self, numbers: range) -> Iterator[Stored]:
        yield stored_indexed(read_iqz(self._stream, self.width * self.height).decode())
