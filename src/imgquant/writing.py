"""Atomic writing of output files, which never overwrites a file by accident."""

import contextlib
import os
import stat
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from imgquant.errors import OutputError, option
from imgquant.files import reason, version


class FileAsRead(NamedTuple):
    """An input file that may be replaced, as long as it has not changed since it was read."""

    path: str
    version: tuple[int, ...] | None


def write_files(
    files: Mapping[str, bytes],
    *,
    replace: Collection[str] = (),
    original: FileAsRead | None = None,
    dry_run: bool = False,
    mkdir: bool = False,
) -> bool:
    """Write all of the files or none, and return whether any differed from what was there.

    Each file is written under a temporary name and then renamed, so no reader sees a partial file.
    An existing file with other content is replaced only if it is listed in `replace` or is the
    `original`, and it keeps its permissions.
    """
    replaceable = [*replace, original.path] if original else replace
    changed = {path: data for path, data in files.items() if not holds(path, data)}
    for path in changed:
        if path not in replaceable and os.path.lexists(path):
            raise _exists_error(path)
    if dry_run:
        return bool(changed)

    with contextlib.ExitStack() as cleanup:
        staged = {path: _stage(path, data, mkdir, cleanup) for path, data in changed.items()}
        if original and original.path in changed and version(original.path) != original.version:
            raise OutputError("it changed while imgquant worked on it, so it was left alone")
        # New files come first, since creating one can be undone and replacing one cannot.
        with contextlib.ExitStack() as undo:
            for path in sorted(changed, key=lambda path: path in replaceable):
                with _as_output_error(path):
                    if path in replaceable:
                        os.replace(staged[path], os.path.realpath(path))
                    elif _create(staged[path], path):
                        undo.callback(_remove, path)
                    elif holds(path, changed[path]):  # Another run has just written the same.
                        del changed[path]
                    else:
                        raise _exists_error(path)
            undo.pop_all()
    return bool(changed)


def remove_file(path: str) -> None:
    with _as_output_error(path):
        os.unlink(path)


def holds(path: str, data: bytes) -> bool:
    """Whether a file exists with exactly this content."""
    with _as_output_error(path):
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
    """Write the data to a temporary file in the target's folder, and return that file's path."""
    target = os.path.realpath(path)  # Write through a symbolic link, as other programs do.
    folder = os.path.dirname(target)
    temporary = os.path.join(folder, f".imgquant-{os.urandom(8).hex()}")
    cleanup.callback(_remove, temporary)
    with _as_output_error(path):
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
            if old:  # The new content must be on disk before it replaces the old.
                stream.flush()
                os.fsync(stream.fileno())
    return temporary


def _create(temporary: str, path: str) -> bool:
    """Give the temporary file the name `path`, or return False if that name is taken.

    Taking the name is atomic, so only one of two concurrent runs gets it.
    """
    try:
        try:
            os.link(temporary, path)
        except OSError:
            # The name is taken, or the file system has no hard links. An exclusive create
            # fails in the first case, and claims the name in the second.
            open(path, "xb").close()
            os.replace(temporary, path)
    except FileExistsError:
        return False
    return True


def _remove(path: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(path)


def _exists_error(path: str) -> OutputError:
    return OutputError(f"{path} already exists and differs; {option('force', True)} replaces it")


@contextlib.contextmanager
def _as_output_error(path: str) -> Iterator[None]:
    try:
        yield
    except OutputError:
        raise
    except OSError as error:
        raise OutputError(f"cannot write {path}: {reason(error)}") from None
