"""Opening inputs, and the one safe way to write outputs."""

import contextlib
import io
import os
import stat
from collections.abc import Container, Iterator, Mapping
from typing import BinaryIO, NamedTuple

from imgquant.errors import InputError, OutputError, naming


class Piped(NamedTuple):
    """The bytes of standard input, standing in for a file."""

    data: bytes

    def __str__(self) -> str:
        return "standard input"


File = str | os.PathLike[str] | Piped


def reason(error: OSError) -> str:
    """The system's words for an error, to follow a colon."""
    text = error.strerror or str(error)
    return text[:1].lower() + text[1:]


@contextlib.contextmanager
def reading(file: File) -> Iterator[BinaryIO]:
    """A seekable stream of the file. Every error raised meanwhile names it."""
    with naming(file):
        if isinstance(file, Piped):
            yield io.BytesIO(file.data)
            return
        try:
            with open(file, "rb") as stream:
                yield stream if stream.seekable() else io.BytesIO(stream.read())
        except OSError as error:
            raise InputError(f"cannot be read: {reason(error)}") from None


def read_text(stream: BinaryIO) -> str:
    """A text file's content. What is not UTF-8 can only be in a name, so it is replaced."""
    text = stream.read().decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError("it is not UTF-8 text; save it with that encoding")
    return text


def identity(path: str | os.PathLike[str]) -> tuple[int, int] | None:
    """What all names and links of one file have in common; None if there is no such file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


def location(path: str) -> str:
    """What all spellings of one directory entry have in common. A link is not its target."""
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder), name)


def write_files(
    files: Mapping[str, bytes],
    replace: Container[str],
    *,
    dry_run: bool = False,
    mkdir: bool = False,
) -> bool:
    """Write all of the files or none, and say whether any differed from what was there.

    Each is written under a temporary name and renamed, so no reader sees part of one.
    One that exists with other content must be among those to `replace`, and keeps its mode.
    """
    staged: dict[str, str] = {}
    path = ""
    try:
        changed = {}
        for path, data in files.items():
            if not _holds(path, data):
                if os.path.lexists(path) and path not in replace:
                    raise OutputError(f"{path} already exists and differs; --force replaces it")
                changed[path] = data
        for path, data in ({} if dry_run else changed).items():
            target = os.path.realpath(path)  # write through a link, as other tools do
            if mkdir:
                os.makedirs(os.path.dirname(target), exist_ok=True)
            temporary = os.path.join(os.path.dirname(target), f".imgquant-{os.urandom(8).hex()}")
            staged[temporary] = target
            _stage(temporary, data, target)
        for temporary, path in staged.items():
            os.replace(temporary, path)
        staged.clear()
    except OutputError:
        raise
    except OSError as error:
        raise OutputError(f"cannot write {path}: {reason(error)}") from None
    finally:
        for temporary in staged:
            with contextlib.suppress(OSError):
                os.unlink(temporary)
    return bool(changed)


def _holds(path: str, data: bytes) -> bool:
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return False
    if not stat.S_ISREG(status.st_mode):
        raise OutputError(f"cannot write {path}: it is not a regular file")
    if status.st_size != len(data):
        return False
    with open(path, "rb") as stream:
        return stream.read() == data


def _stage(temporary: str, data: bytes, target: str) -> None:
    old = os.stat(target) if os.path.exists(target) else None
    with open(temporary, "xb") as stream:
        if old:
            if hasattr(os, "chown"):
                with contextlib.suppress(PermissionError):
                    os.chown(temporary, old.st_uid, old.st_gid)
            os.chmod(temporary, stat.S_IMODE(old.st_mode))
        stream.write(data)
        if old:  # the old content is about to go, so the new must be on disk first
            stream.flush()
            os.fsync(stream.fileno())
