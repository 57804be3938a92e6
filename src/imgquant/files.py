"""Opening inputs, and telling whether two names mean one file."""

import contextlib
import io
import os
import stat
import time
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, BinaryIO, NamedTuple, TypeGuard

from imgquant.errors import InputError, naming

WRITER_SECONDS = 3  # how long a named pipe may go without anything on its other end
TEXT_HEAD_BYTES = 1 << 16  # enough to tell that a file is not text
TEXT_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]


class Piped(NamedTuple):
    """The bytes of a pipe or of a caller's buffer, standing in for a file."""

    data: bytes
    name: str = "standard input"

    def __str__(self) -> str:
        return self.name


File = str | os.PathLike[str] | Piped


def is_file(source: object) -> TypeGuard[File]:
    return isinstance(source, str | os.PathLike | Piped)


def as_file(source: Any) -> Any:
    """Bytes, or all of an open file, as something that `reading` takes. Anything else as it is."""
    if isinstance(source, bytes | bytearray | memoryview):
        return Piped(bytes(source), "the given bytes")
    if not hasattr(source, "read"):
        return source
    name = path_of(source) or "the given file"
    with naming(name), _unreadable():
        if isinstance(source, io.TextIOBase):
            raise InputError("it is open as text; open it with mode 'rb'")
        if getattr(source, "seekable", bool)():
            source.seek(0)
        return Piped(source.read(), name)


def path_of(source: object) -> str | None:
    """The path that a source is, or that an open file was opened by."""
    name = getattr(source, "name", None) if isinstance(source, io.IOBase) else source
    return os.fsdecode(name) if isinstance(name, str | os.PathLike) else None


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
            stream = io.BytesIO(file.data) if isinstance(file, Piped) else open(file, "rb")  # noqa: SIM115
        with stream:
            yield stream


def drained(file: File) -> File:
    """The file or, since a pipe can be read only once, all that comes through it."""
    if isinstance(file, Piped) or not is_pipe(file):
        return file
    with naming(file), _unreadable():
        # An ordinary open would wait for a writer forever.
        return Piped(_drain(os.open(file, os.O_RDONLY | os.O_NONBLOCK)), os.fspath(file))


def _drain(descriptor: int) -> bytes:
    with open(descriptor, "rb", buffering=0) as pipe:
        deadline = time.monotonic() + WRITER_SECONDS
        while (head := pipe.read(1)) == b"":  # with a silent writer, it is None
            if time.monotonic() > deadline:
                raise InputError("it is a pipe that nothing writes to")
            time.sleep(0.01)
        os.set_blocking(descriptor, True)
        return (head or b"") + pipe.read()


def is_pipe(path: str | os.PathLike[str]) -> bool:
    status = _status(path)
    return status is not None and stat.S_ISFIFO(status.st_mode)


class Text(NamedTuple):
    content: str
    encoding: str  # one that turns the content back into the same kind of bytes


def read_text(stream: BinaryIO) -> Text:
    """A text file, in any of the encodings that editors and spreadsheets save."""
    stream.seek(0)
    _as_text(stream.read(TEXT_HEAD_BYTES))  # refuses a large binary file before it is read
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
    except (OSError, ValueError):
        return None


def _as_text(data: bytes) -> Text:
    from charset_normalizer import from_bytes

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
