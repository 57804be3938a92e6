"""The one kind of input: a sequence of frames that are decoded as they are needed."""

import contextlib
import importlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, BinaryIO

from PIL import Image

from imgquant import progress
from imgquant.errors import InputError, check_size, decoding, option
from imgquant.files import File, Piped, as_file, drained, is_file, reading
from imgquant.formats import signatures
from imgquant.formats.images import pillow
from imgquant.formats.images.frame_rate import limit_rate
from imgquant.formats.images.stored import Reader, Stored, check_limits
from imgquant.model import Indexed, Source, Stills
from imgquant.settings import ReadSettings
lazy from imgquant.formats.images import arrays, memory, stills
lazy from imgquant.formats.spool import Spool

HELD_PIXELS = 1 << 22  # Frames that have more than this together are not held in memory.


class Frames:
    """The chosen frames of an open input. They can be gone through any number of times."""

    def __init__(self, kind: str, reader: Reader, settings: ReadSettings) -> None:
        self.kind, self.reader, self.settings = kind, reader, settings
        check_size(reader.width, reader.height, settings.max_pixels)
        self._numbers = _choose(reader, settings.frame)
        self.notes: tuple[str, ...] = ()  # These tell the user about the choice of frames.
        if settings.frame is None and reader.count > len(self._numbers):
            first = self._numbers[0]
            self.notes = (
                f"only frame {first} of its {reader.count} was read; {reader.way_to_all}",
            )
        # These are the numbers of the frames that are kept, each with its new duration if any.
        self._kept: dict[int, float | None] = dict.fromkeys(self._numbers)
        self._plays = reader.plays
        if settings.fps and len(self._numbers) > 1 and not reader.is_video:
            self._limit_rate(settings.fps)
        self.pixels = reader.pixels(self._numbers) * len(self) // len(self._numbers)
        check_limits(len(self), self.pixels, settings.max_pixels)

    def __len__(self) -> int:
        return len(self._kept)

    @property
    def plays(self) -> int | None:
        """How often they play, 0 being forever. None unless they are an animation."""
        return self._plays if len(self) > 1 else None

    def each[Result](self, convert: Callable[[Stored], Result]) -> Iterator[Result]:
        """Decode the frames in turn, and give what `convert` makes of each."""
        frames, last = self.reader.read(self._numbers), max(self._kept)
        for number in progress.tracked(
            range(self._numbers.start, last + 1), "frame", len(self._numbers)
        ):
            with _guarded(self.kind, self.settings.max_pixels):
                stored = next(frames)
                if number not in self._kept:
                    continue
                result = convert(stored._replace(duration=self._kept[number] or stored.duration))
            del stored
            if number == last:
                del frames  # This frees the decoder's copy of the pixels.
            yield result

    def _limit_rate(self, fps: float) -> None:
        """Drop frames of an animation. Pages have no timing, and become an animation."""
        if self._plays is None:
            self._kept, self._plays = dict.fromkeys(self._numbers, 1000 / fps), 0
            return
        with _guarded(self.kind, self.settings.max_pixels):
            durations = self.reader.durations(self._numbers)
        self._kept = dict(limit_rate(zip(self._numbers, durations, strict=True), fps))
        last_kept, last, period = max(self._kept), self._numbers[-1], 1000 / fps
        if self._plays and last_kept != last:
            # An animation that stops stays on its last frame, so that takes the last period.
            duration = self._kept.pop(last_kept) or 0
            if duration >= 2 * period:
                self._kept[last_kept], duration = duration - period, period
            self._kept[last] = duration


# A function of this type opens each input of a set, here or in a worker process, and yields what
# the function that it is given makes of the input's frames.
MapInputs = Callable[[Callable[[Frames], Any]], Iterable[Any]]


def held[Result](frames: Frames, results: Iterable[Result]) -> Sequence[Result]:
    """What is made of an input's frames, in memory or, if it is large, in a temporary file."""
    if len(frames) == 1 or frames.pixels <= HELD_PIXELS:
        return list(results)
    return Spool(results)


@contextlib.contextmanager
def open_frames(source: Source | Stills, settings: ReadSettings) -> Iterator[Frames]:
    """Open any source by its headers. If it is a file, every error raised meanwhile names it."""
    file = as_file(source, signatures.is_streamed)
    if is_file(file):
        file = drained(file, signatures.is_streamed)
        with reading(file) as stream:
            yield _from_stream(stream, file, settings)
    else:
        with _guarded("image", settings.max_pixels):
            frames = Frames("image", _in_memory(source, settings), settings)
        yield frames


def _from_stream(stream: BinaryIO, file: File, settings: ReadSettings) -> Frames:
    stream.seek(0)
    head = stream.read(signatures.HEAD_BYTES)
    kind = signatures.identify(head)
    if signatures.is_camera_raw(str(file)) and kind in ("TIFF", "MP4", None):
        raise InputError(signatures.CAMERA_RAW)
    if signatures.is_dicom(head):
        raise InputError("it is a DICOM file, which we do not read; export it as a TIFF or a PNG")
    if kind is None:
        kinds = ", ".join(signatures.KINDS)
        raise InputError(f"it is not an image that we read ({kinds})" if head else "it is empty")
    if isinstance(file, Piped) and file.is_pipe and signatures.holds_several(file.data, kind):
        raise InputError(
            "it holds several pictures, one after another; pipe them as a video, as with ffmpeg's "
            f"-f yuv4mpegpipe, or name them as files, with {option('fps')}"
        )
    # Only the reader that is needed is loaded, since start-up is most of a small image's time.
    module, _, reader = signatures.KINDS[kind].reader.partition(".")
    opener = getattr(importlib.import_module(f"imgquant.formats.images.{module}"), reader)
    with _guarded(kind, settings.max_pixels):
        return Frames(kind, opener(stream, settings), settings)


def _in_memory(source: Any, settings: ReadSettings) -> Reader:
    if isinstance(source, Stills):
        return stills.StillsReader(source, settings, open_frames)
    if isinstance(source, Image.Image):
        return memory.ImageReader(source)
    if isinstance(source, Indexed):
        return memory.IndexedReader(source)
    return arrays.ArrayReader(source, settings)


def _choose(reader: Reader, wanted: range | None) -> range:
    """The numbers of the frames to read. A video's reader has made the choice itself."""
    check_limits(reader.count, 0, 0)
    if reader.is_video or (wanted is None and reader.primary is None):
        return range(reader.count)
    wanted = wanted or range(reader.primary or 0, (reader.primary or 0) + 1)
    if wanted.start >= reader.count:
        missing = option("frame", wanted.start)
        raise InputError(f"there is no {missing}: the last is {reader.count - 1}")
    return range(wanted.start, min(wanted.stop, reader.count))


@contextlib.contextmanager
def _guarded(kind: str, max_pixels: int) -> Iterator[None]:
    with decoding(kind), pillow.limited(max_pixels):
        yield
