"""Teaching `Image.open` and `Image.save` the .iqz format."""

import inspect
from typing import IO, Any, BinaryIO, cast

from PIL import Image, ImageFile, ImagePalette

from imgquant.api import quantize
from imgquant.errors import InputError
from imgquant.formats.encoder import Encoder
from imgquant.formats.images import pillow
from imgquant.formats.images.frames import open_frames
from imgquant.formats.images.pictures import as_indexed
from imgquant.formats.iqz.container import read_iqz
from imgquant.formats.signatures import IQZ
from imgquant.formats.writers.pillow import pillow_info
from imgquant.settings import MAX_COLORS, MAX_PIXELS, Reading

_KEYWORDS = set(inspect.signature(quantize).parameters)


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
        pillow.declare(self, "P", (file.width, file.height), "iqz", file)
        self.palette = ImagePalette.raw("RGB", file.entries[:, :3].tobytes())
        self.info = pillow_info(file.entries, file.appearance)


class _IqzDecoder(pillow.WholeDecoder):
    def decode(self, buffer: Any) -> tuple[int, int]:
        try:
            self.set_as_raw(self.args[0].decode().indices.tobytes())
        except InputError as error:
            raise OSError(str(error)) from None
        return -1, 0


def _save(image: Image.Image, file: IO[bytes], name: str | bytes) -> None:
    options = {key: value for key, value in image.encoderinfo.items() if key in _KEYWORDS}
    indexed = None
    if image.mode == "P" and not options:
        with open_frames(image, Reading()) as frames:
            (indexed,) = frames.each(as_indexed)
    if indexed is None:
        k = options.pop("k", None if "palette" in options else MAX_COLORS)
        options.setdefault("formats", "iqz")
        indexed = quantize(image, k, **options)
    file.write(Encoder(indexed)["iqz"])
