"""Opening inputs, and telling whether two names mean one file."""

import contextlib
import io
import os
import stat
import time
import weakref
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, BinaryIO, NamedTuple, TypeGuard, cast

lazy from charset_normalizer import from_bytes

from imgquant.errors import InputError, naming

STANDARD_INPUT = "standard input"
PIPE_HEAD_BYTES = 256  # These are enough to tell what kind of file is coming.
WRITER_SECONDS = 3  # A named pipe may go this long without anything on its other end.
TEXT_HEAD_BYTES = 1 << 16  # These are enough to tell that a file is not text.
TEXT_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]


class LiveStream(io.RawIOBase):
    """A pipe that is read as it arrives, since it may be endless."""

    def __init__(self, head: bytes, pipe: BinaryIO) -> None:
        self._kept, self._pipe = bytearray(head), pipe
        self._place = 0
        self.size = len(head)  # This many bytes have arrived.
        self.keeps_all = False  # Unless this is set, only the head can be read again.

    def close(self) -> None:
        """Go back to the start, for the next pass. The pipe belongs to whoever opened it."""
        self._place = 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._place

    def seek(self, place: int, whence: int = io.SEEK_SET) -> int:
        if whence != io.SEEK_SET or self.size > len(self._kept):
            raise InputError("a video that comes through a pipe can be read only once")
        self._place = place
        return place

    def readinto(self, buffer: Any) -> int:
        data = bytes(self._kept[self._place : self._place + len(buffer)])
        if not data:
            data = self._pipe.read(len(buffer))
            self._kept += data if self.keeps_all else b""
        buffer[: len(data)] = data
        self._place += len(data)
        self.size = max(self.size, self._place)
        return len(data)


class Piped(NamedTuple):
    """The bytes of a pipe or of a caller's buffer, standing in for a file."""

    data: bytes
    name: str = STANDARD_INPUT
    is_pipe: bool = False
    live: LiveStream | None = None  # If this is set, `data` is only the head.

    def __str__(self) -> str:
        return self.name


IsStreamed = Callable[[bytes], bool]  # It tells by a pipe's head whether to leave it unread.
File = str | os.PathLike[str] | Piped


def is_file(source: object) -> TypeGuard[File]:
    return isinstance(source, str | os.PathLike | Piped)


def never(head: bytes) -> bool:
    return False


def read_pipe(pipe: BinaryIO, name: str, is_streamed: IsStreamed, start: bytes = b"") -> Piped:
    """What comes through a pipe, of which `start` has been read already."""
    head = start + pipe.read(PIPE_HEAD_BYTES)
    if is_streamed(head):
        return Piped(head, name, is_pipe=True, live=LiveStream(head, pipe))
    return Piped(head + pipe.read(), name, is_pipe=True)


def size_of(file: File) -> int:
    if isinstance(file, Piped):
        return file.live.size if file.live else len(file.data)
    return os.path.getsize(file)


def as_file(source: Any, is_streamed: IsStreamed = never) -> Any:
    """Bytes, or all of an open file, as something that `reading` takes. Anything else as it is."""
    if isinstance(source, bytes | bytearray | memoryview):
        return Piped(bytes(source), "the given bytes")
    if not hasattr(source, "read"):
        return source
    name = path_of(source) or "the given file"
    with naming(name), _unreadable():
        if isinstance(source, io.TextIOBase):
            raise InputError("it is open as text; open it with mode 'rb'")
        if not hasattr(source, "seekable"):
            return Piped(source.read(), name)
        if not source.seekable():
            return read_pipe(source, name, is_streamed)
        source.seek(0)
        return Piped(source.read(), name)


def path_of(source: object) -> str | None:
    """The path that a source is, or that an open file was opened by."""
    name = getattr(source, "name", None) if isinstance(source, io.IOBase) else source
    return os.fsdecode(name) if isinstance(name, str | os.PathLike) else None


def source_path(source: object) -> str | None:
    """The absolute path of the file that a source is read from, if it has one."""
    path = source.name if isinstance(source, Piped) else path_of(source)
    return os.path.abspath(path) if path and os.path.exists(path) else None


def reason(error: OSError) -> str:
    """The system's words for an error, to follow a colon."""
    text = error.strerror or str(error)
    return text[:1].lower() + text[1:]


@contextlib.contextmanager
def reading(file: File) -> Iterator[BinaryIO]:
    """A seekable stream of the file. Every error raised meanwhile names it."""
    file = drained(file)
    with naming(file):
        with _unreadable():
            if isinstance(file, Piped):
                stream = cast(BinaryIO, file.live or io.BytesIO(file.data))
            else:
                stream = open(file, "rb")  # noqa: SIM115
        with stream:
            yield stream


def drained(file: File, is_streamed: IsStreamed = never) -> File:
    """The file or, since a pipe can be read only once, all that comes through it."""
    if isinstance(file, Piped) or not is_pipe(file):
        return file
    with naming(file), _unreadable(), contextlib.ExitStack() as closing:
        # An ordinary open would wait for a writer forever.
        descriptor = os.open(file, os.O_RDONLY | os.O_NONBLOCK)
        pipe = closing.enter_context(open(descriptor, "rb"))
        deadline = time.monotonic() + WRITER_SECONDS
        while (start := pipe.read(1)) == b"":  # With a silent writer, it is None.
            if time.monotonic() > deadline:
                raise InputError("it is a pipe that nothing writes to")
            time.sleep(0.01)
        os.set_blocking(descriptor, True)
        piped = read_pipe(pipe, os.fspath(file), is_streamed, start or b"")
        if piped.live:
            weakref.finalize(piped.live, closing.pop_all().close)
        return piped


def is_pipe(path: str | os.PathLike[str]) -> bool:
    status = _status(path)
    return status is not None and stat.S_ISFIFO(status.st_mode)


class Text(NamedTuple):
    content: str
    encoding: str  # one that turns the content back into the same kind of bytes


def read_text(stream: BinaryIO) -> Text:
    """A text file, in any of the encodings that editors and spreadsheets save."""
    stream.seek(0)
    _as_text(stream.read(TEXT_HEAD_BYTES))  # This refuses a large binary file before it is read.
    stream.seek(0)
    return _as_text(stream.read())


def identity(path: str | os.PathLike[str]) -> tuple[int, int] | None:
    """What all names and links of one file have in common; None if there is no such file."""
    status = _status(path)
    return None if status is None else (status.st_dev, status.st_ino)


def version(path: str) -> tuple[int, ...] | None:
    """What changes whenever a file is edited or replaced; None if there is no such file."""
    status = _status(path)
    if status is None:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def location(path: str) -> str:
    """What all spellings of one directory entry have in common. A link is not its target."""
    folder, name = os.path.split(path)
    return os.path.join(
        _real_folder(os.getcwd() if not os.path.isabs(folder) else "", folder), name
    )


def modified(path: str) -> int:
    """When a file was last written; before any such time if there is no such file."""
    status = _status(path)
    return -(1 << 63) if status is None else status.st_mtime_ns


@lru_cache(64)
def _real_folder(current: str, folder: str) -> str:
    """A folder's many files would each have every part of its path looked up."""
    return os.path.realpath(os.path.join(current, folder))


def _status(path: str | os.PathLike[str]) -> os.stat_result | None:
    try:
        return os.stat(path)
    except OSError, ValueError:
        return None


def _as_text(data: bytes) -> Text:
    # Take the first encoding that fits. Judged as prose, a table of numbers looks like noise.
    matches = from_bytes(data, cp_isolation=TEXT_ENCODINGS, steps=1, chunk_size=1, threshold=100)
    if (best := matches.best()) is None or "\0" in str(best):
        raise InputError("it is not a text file")
    return Text(str(best), "utf_8_sig" if best.bom and best.encoding == "utf_8" else best.encoding)


@contextlib.contextmanager
def _unreadable() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot be read: {reason(error)}") from None
