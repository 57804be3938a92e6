"""The one kind of input: a sequence of frames that are decoded as they are needed."""

import contextlib
import importlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO, Generic, TypeVar

from PIL import Image

from imgquant.errors import InputError, check_size, decoding, option, too_large
from imgquant.files import as_file, is_file, reading
from imgquant.formats import signatures
from imgquant.formats.images import pillow
from imgquant.formats.images.stored import Reader, Stored
from imgquant.model import Indexed, Source
from imgquant.settings import MAX_FRAMES, ReadSettings

Result = TypeVar("Result")


class Frames:
    """The chosen frames of an open input. They can be gone through any number of times."""

    def __init__(self, kind: str, reader: Reader, settings: ReadSettings) -> None:
        self.kind, self.reader = kind, reader
        self.max_pixels = settings.max_pixels
        self.numbers = _choose(reader, settings.frame)
        self.notes: tuple[str, ...] = ()  # what the user should know about the choice of frames
        if settings.frame is None and reader.count > len(self.numbers):
            self.notes = (
                f"only frame {self.numbers[0]} of its {reader.count} was read; {reader.way_to_all}",
            )
        check_size(reader.width, reader.height, settings.max_pixels)
        self.pixels = reader.pixels(self.numbers)
        if self.pixels > settings.max_pixels:
            raise too_large(
                f"the total of its {len(self):,} frames" if len(self) > 1 else "it",
                settings.max_pixels,
            )

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def plays(self) -> int | None:
        """How often they play, 0 being forever; None unless they are an animation."""
        return self.reader.plays if len(self) > 1 else None

    def each(self, convert: Callable[[Stored], Result]) -> Iterator[Result]:
        """Decode the frames in turn, and give what `convert` makes of each."""
        frames = self.reader.read(self.numbers)
        for number in self.numbers:
            with _guarded(self.kind, self.max_pixels):
                result = convert(next(frames))
            if number == self.numbers[-1]:
                del frames  # frees the decoder's copy of the pixels
            yield result


# A function of this type opens each input of a set, here or in a worker process, and yields what
# the function that it is given makes of the input's frames.
MapInputs = Callable[[Callable[[Frames], Any]], Iterable[Any]]
HELD_PIXELS = 1 << 22  # Frames that hold more than this together are decoded anew for each pass.


class Replayable(Generic[Result]):
    """What is made of an input's frames. It can be gone through any number of times."""

    def __init__(self, frames: Frames, make: Callable[[], Iterable[Result]]) -> None:
        self._make = make
        self._held = list(make()) if len(frames) == 1 or frames.pixels <= HELD_PIXELS else None

    def __iter__(self) -> Iterator[Result]:
        return iter(self._held or self._make())


@contextlib.contextmanager
def open_frames(source: Source, settings: ReadSettings) -> Iterator[Frames]:
    """Open any source by its headers. If it is a file, every error raised meanwhile names it."""
    file = as_file(source)
    if is_file(file):
        with reading(file) as stream:
            yield _from_stream(stream, str(file), settings)
    else:
        with _guarded("image", settings.max_pixels):
            frames = Frames("image", _in_memory(source, settings), settings)
        yield frames


def _from_stream(stream: BinaryIO, name: str, settings: ReadSettings) -> Frames:
    stream.seek(0)
    head = stream.read(signatures.HEAD_BYTES)
    kind = signatures.identify(head)
    if signatures.is_camera_raw(name) and kind in ("TIFF", None):
        raise InputError(signatures.CAMERA_RAW)
    if signatures.is_dicom(head):
        raise InputError("it is a DICOM file, which we do not read; export it as a TIFF or a PNG")
    if kind is None:
        kinds = ", ".join(signatures.KINDS)
        raise InputError(f"it is not an image that we read ({kinds})" if head else "it is empty")
    # Only the reader that is needed is loaded, since start-up is most of a small image's time.
    module, _, reader = signatures.KINDS[kind].reader.partition(".")
    opener = getattr(importlib.import_module(f"imgquant.formats.images.{module}"), reader)
    with _guarded(kind, settings.max_pixels):
        return Frames(kind, opener(stream, settings), settings)


def _in_memory(source: Any, settings: ReadSettings) -> Reader:
    from imgquant.formats.images import arrays, memory

    if isinstance(source, Image.Image):
        return memory.ImageReader(source)
    if isinstance(source, Indexed):
        return memory.IndexedReader(source)
    return arrays.ArrayReader(source, settings)


def _choose(reader: Reader, frame: int | None) -> range:
    if reader.count > MAX_FRAMES:
        raise InputError(f"it has more than {MAX_FRAMES:,} frames, which is the limit")
    frame = reader.primary if frame is None else frame
    if frame is None:
        return range(reader.count)
    if frame >= reader.count:
        raise InputError(f"there is no {option('frame', frame)}: the last is {reader.count - 1}")
    return range(frame, frame + 1)


@contextlib.contextmanager
def _guarded(kind: str, max_pixels: int) -> Iterator[None]:
    with decoding(kind), pillow.limited(max_pixels):
        yield
