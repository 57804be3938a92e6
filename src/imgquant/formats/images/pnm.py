"""Reading PBM, PGM, PPM and PFM with netpbmfile, which gives the values in their own units."""

from collections.abc import Iterator
from typing import BinaryIO

import netpbmfile

from imgquant.formats.images.stored import Reader, Stored, samples_of
from imgquant.settings import ReadSettings

# Writers declare these maxvals whatever the range of the data, so they do not tell what is white.
DEFAULT_MAXVALS = (255, 65535)


class PnmReader(Reader):
    def __init__(self, stream: BinaryIO, settings: ReadSettings) -> None:
        self._file = netpbmfile.NetpbmFile(stream)
        self.width, self.height = self._file.width, self._file.height
        self.deep = self._file.dtype.itemsize > 1

    def read(self, numbers: range) -> Iterator[Stored]:
        file = self._file
        values = file.asarray().reshape(-1, file.height, file.width, file.depth)[0]
        if values.dtype == bool:  # In PBM, 1 is black.
            yield Stored(samples_of(~values))
        elif values.dtype.kind == "f":  # PFM is stored from the bottom row up.
            yield Stored(samples_of(values[::-1]))
        else:
            white = None if file.maxval in DEFAULT_MAXVALS else file.maxval
            yield Stored(samples_of(values, white=white))
