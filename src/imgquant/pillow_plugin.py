"""Teaching `Image.open` and `Image.save` the .iqz format."""

from dataclasses import fields
from typing import IO, Any, BinaryIO, cast

from PIL import Image, ImageFile, ImagePalette

from imgquant.api import quantize
from imgquant.errors import InputError
from imgquant.formats.export import Encoder, pillow_info
from imgquant.formats.images.pictures import read_indexed
from imgquant.formats.iqz.container import read_iqz
from imgquant.formats.signatures import IQZ
from imgquant.options import MAX_COLORS, MAX_PIXELS, CompressOptions, Reading

_KEYWORDS = {field.name for field in fields(CompressOptions)}


def register_pillow() -> None:
    """After this, Pillow opens and saves .iqz files.

    Mode P is saved as it is. Other images are quantized, to 256 colors unless `save` is given
    `k`; it takes the other keywords of `imgquant.quantize` too.
    """
    Image.register_open(_IqzImageFile.format, _IqzImageFile, lambda head: head.startswith(IQZ))
    Image.register_decoder("iqz", _IqzDecoder)
    Image.register_save(_IqzImageFile.format, _save)
    Image.register_extension(_IqzImageFile.format, ".iqz")


class _IqzImageFile(ImageFile.ImageFile):
    format = "IQZ"
    format_description = "imgquant indexed image"

    def _open(self) -> None:
        try:
            file = read_iqz(cast(BinaryIO, self.fp), MAX_PIXELS)
        except InputError as error:
            raise OSError(str(error)) from None
        self._mode, self._size = "P", (file.width, file.height)
        self.palette = ImagePalette.raw("RGB", file.entries[:, :3].tobytes())
        self.info = pillow_info(file.entries, file.appearance)
        self.tile = [ImageFile._Tile("iqz", (0, 0, *self.size), 0, cast(Any, (file,)))]


class _IqzDecoder(ImageFile.PyDecoder):
    _pulls_fd = True

    def decode(self, buffer: Any) -> tuple[int, int]:
        try:
            self.set_as_raw(self.args[0].decode().indices.tobytes())
        except InputError as error:
            raise OSError(str(error)) from None
        return -1, 0


def _save(image: Image.Image, file: IO[bytes], name: str | bytes) -> None:
    options = {key: value for key, value in image.encoderinfo.items() if key in _KEYWORDS}
    indexed = None if options else read_indexed(image, Reading())
    if indexed is None:
        k = options.pop("k", None if "palette" in options else MAX_COLORS)
        indexed = quantize(image, k, **{"formats": "iqz"} | options)
    file.write(Encoder(indexed)["iqz"])
