"""The one safe way to write outputs."""

import contextlib
import os
import stat
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from imgquant.errors import OutputError, option
from imgquant.files import reason, version


class Original(NamedTuple):
    """A file that may be replaced, as long as it is still what was read."""

    path: str
    version: tuple[int, ...] | None


def write_files(
    files: Mapping[str, bytes],
    *,
    replace: Collection[str] = (),
    original: Original | None = None,
    dry_run: bool = False,
    mkdir: bool = False,
) -> bool:
    """Write all of the files or none, and say whether any differed from what was there.

    Each is written under a temporary name and renamed, so no reader sees part of one. One that
    exists with other content is replaced only if it is among those to `replace` or is the
    `original`, and keeps its mode.
    """
    replaceable = [*replace, original.path] if original else replace
    changed = {path: data for path, data in files.items() if not holds(path, data)}
    for path in changed:
        if path not in replaceable and os.path.lexists(path):
            raise _in_the_way(path)
    if dry_run:
        return bool(changed)

    with contextlib.ExitStack() as cleanup:
        staged = {path: _stage(path, data, mkdir, cleanup) for path, data in changed.items()}
        if original and original.path in changed and version(original.path) != original.version:
            raise OutputError("it changed while imgquant worked on it, so it was left alone")
        with contextlib.ExitStack() as undo:  # new files come first, since they can be undone
            for path in sorted(changed, key=lambda path: path in replaceable):
                with _unwritable(path):
                    if path in replaceable:
                        os.replace(staged[path], os.path.realpath(path))
                    elif _create(staged[path], path):
                        undo.callback(_remove, path)
                    elif holds(path, changed[path]):  # another run has just written the same
                        del changed[path]
                    else:
                        raise _in_the_way(path)
            undo.pop_all()
    return bool(changed)


def remove_file(path: str) -> None:
    with _unwritable(path):
        os.unlink(path)


def holds(path: str, data: bytes) -> bool:
    """Whether a file exists with exactly this content."""
    with _unwritable(path):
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


def _stage(path: str, data: bytes, mkdir: bool, cleanup: contextlib.ExitStack) -> str:
    """Write the data beside its place, and return the temporary name."""
    target = os.path.realpath(path)  # write through a link, as other tools do
    folder = os.path.dirname(target)
    temporary = os.path.join(folder, f".imgquant-{os.urandom(8).hex()}")
    cleanup.callback(_remove, temporary)
    with _unwritable(path):
        if mkdir:
            os.makedirs(folder, exist_ok=True)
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
    return temporary


def _create(temporary: str, path: str) -> bool:
    """Give a file a name that is free, and say if it was. Of two runs, only one gets it."""
    try:
        try:
            os.link(temporary, path)
        except OSError:  # taken, or a file system without links, where an empty file claims it
            open(path, "xb").close()
            os.replace(temporary, path)
    except FileExistsError:
        return False
    return True


def _remove(path: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(path)


def _in_the_way(path: str) -> OutputError:
    return OutputError(f"{path} already exists and differs; {option('force', True)} replaces it")


@contextlib.contextmanager
def _unwritable(path: str) -> Iterator[None]:
    try:
        yield
    except OutputError:
        raise
    except OSError as error:
        raise OutputError(f"cannot write {path}: {reason(error)}") from None
