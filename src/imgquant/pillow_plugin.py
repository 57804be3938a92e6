"""Teaching `Image.open` and `Image.save` the .iqz format."""

from functools import partial
from typing import IO, Any, BinaryIO, cast

import numpy as np
from PIL import Image, ImageFile, ImagePalette, ImageSequence

from imgquant.api import quantize
from imgquant.errors import InputError
from imgquant.formats.encoding import encode
from imgquant.formats.images.frames import open_frames
from imgquant.formats.images.pictures import as_indexed
from imgquant.formats.iqz.container import read_iqz
from imgquant.formats.registry import OWN_FORMAT
from imgquant.formats.signatures import IQZ
from imgquant.formats.writers.pillow import pillow_info
from imgquant.model import Indexed, Stills, Timing
from imgquant.options import QuantizeOptions, names_in
from imgquant.settings import MAX_COLORS, MAX_PIXELS, ReadSettings

_KEYWORDS = {"k", *names_in(QuantizeOptions)}


def register_pillow() -> None:
    """After this, Pillow opens and saves .iqz files.

    Mode P is saved as it is. Other images are quantized, to 256 colors unless `save` is given
    `k`; it takes the other keywords of `imgquant.quantize` too.
    """
    Image.register_open(_IqzImageFile.format, _IqzImageFile, lambda head: head.startswith(IQZ))
    Image.register_save_all(_IqzImageFile.format, partial(_save, all_frames=True))
    Image.register_save(_IqzImageFile.format, _save)
    Image.register_extension(_IqzImageFile.format, ".iqz")


class _IqzImageFile(ImageFile.ImageFile):
    format = "IQZ"
    format_description = "imgquant indexed image"
    _waiting = True  # whether the current frame has yet to be decoded

    def _open(self) -> None:
        try:
            file = read_iqz(cast(BinaryIO, self.fp), MAX_PIXELS)
        except InputError as error:
            raise OSError(str(error)) from None
        self._file = file
        self._decoded: Indexed | None = None
        self.n_frames, self.is_animated = file.frame_count, file.frame_count > 1
        self._show(0)

    def seek(self, frame: int) -> None:
        if not 0 <= frame < self.n_frames:
            raise EOFError("no such frame")
        if frame != self._number:
            self._show(frame)

    def tell(self) -> int:
        return self._number

    def load(self) -> Any:
        if self._waiting:
            try:
                self._decoded = self._decoded or self._file.decode()
            except InputError as error:
                raise OSError(str(error)) from None
            self._waiting = False
            self.im = Image.frombytes(
                "P", self.size, self._decoded.frames[self._number].tobytes()
            ).im
            self.readonly = 0
            if self._exclusive_fp and self.fp:  # as Pillow's own plugins do once they have read all
                self.fp.close()
            self.fp = None
        return Image.Image.load(self)

    def _show(self, frame: int) -> None:
        file, self._number, self._waiting = self._file, frame, True
        page = file if frame == 0 or file.timing else file.more[frame - 1]
        self._mode, self._size = "P", (page.width, page.height)
        self.palette = ImagePalette.raw("RGB", file.entries[:, :3].tobytes())
        self.info = pillow_info(file.entries, file.appearance)
        if file.timing:
            self.info |= {"duration": file.timing.durations[frame], "loop": file.timing.plays}


def _save(image: Image.Image, file: IO[bytes], name: str | bytes, all_frames: bool = False) -> None:
    options = {key: value for key, value in image.encoderinfo.items() if key in _KEYWORDS}
    source = _every_frame(image) if all_frames else image
    indexed = None
    if source is image and image.mode == "P" and not options:
        with open_frames(image, ReadSettings()) as frames:
            (indexed,) = frames.each(as_indexed)
    if indexed is None:
        k = options.pop("k", None if "palette" in options else MAX_COLORS)
        indexed = quantize(source, k, **{"formats": OWN_FORMAT, **options})
    file.write(encode(indexed, OWN_FORMAT))


def _every_frame(image: Image.Image) -> Any:
    """The frames of an image and of `append_images`, with Pillow's `duration` and `loop`."""
    given, place = image.encoderinfo, image.tell()
    frames, durations = [], []
    for each in (image, *given.get("append_images", ())):
        for frame in ImageSequence.Iterator(each):
            frames.append(np.asarray(frame.convert("RGBA")))
            durations.append(frame.info.get("duration"))
    image.seek(place)
    if len(frames) == 1:
        return image
    if len({frame.shape for frame in frames}) > 1:
        raise ValueError("frames of different sizes can be saved only from their file")
    durations = np.broadcast_to(given.get("duration", durations), len(frames)).tolist()
    if None in durations:
        return np.array(frames)
    plays = given.get("loop", image.info.get("loop", 0))
    return Stills(frames, Timing(tuple(durations), plays))
