"""From the names on the command line to input files."""

import os
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from typing import NamedTuple

from imgquant.batch.request import STREAM, Request
from imgquant.files import identity, location, reason
from imgquant.formats import signatures

OUR_OUTPUT = re.compile(
    r"(.+)-(?:k\d+|seg\d+|fit|sweep)(?:-mask\d+|-plot)?\.(?:png|gif|webp|bmp|tiff|csv)", re.S
)


class Found(NamedTuple):
    path: str
    branch: str = ""  # the folders between the one that was searched and the file
    error: str | None = None


def is_image(path: str) -> bool:
    """By content, or by a name that promises an image, so that a broken one is reported."""
    if os.path.splitext(path)[1].lower() in signatures.EXTENSIONS:
        return True
    return _kind(path) not in (None, "IQZ")


def is_iqz(path: str) -> bool:
    return path.lower().endswith(".iqz") or _kind(path) == "IQZ"


def is_table(path: str) -> bool:
    return path.lower().endswith((".csv", ".tsv", ".txt", ".dat", ".npy", ".mat"))


def discover(request: Request, accepts: Callable[[str], bool]) -> list[Found]:
    """The files that were named, and those that `accepts` takes in folders. Each comes once."""
    found: dict[str, Found] = {}
    for name in request.inputs:
        searched = name != STREAM and os.path.isdir(name)
        for each in _search(name, "", request, accepts) if searched else [Found(name)]:
            if not _excluded(each.path, each.branch, request):
                found.setdefault(
                    (os.path.realpath if request.in_place else location)(each.path), each
                )
    return list(found.values())


def _search(
    folder: str, branch: str, request: Request, accepts: Callable[[str], bool]
) -> Iterator[Found]:
    try:
        with os.scandir(folder) as listing:
            entries = sorted(
                (e for e in listing if not e.name.startswith(".")), key=lambda e: e.name
            )
    except OSError as error:
        yield Found(folder, branch, f"{folder}: cannot be searched: {reason(error)}")
        return
    files = {entry.name for entry in entries if os.path.isfile(entry.path) and accepts(entry.path)}
    stems = {os.path.splitext(name)[0] for name in files}
    for entry in entries:
        if entry.name in files:
            if not ((ours := OUR_OUTPUT.fullmatch(entry.name)) and ours[1] in stems):
                yield Found(entry.path, branch)
        elif entry.is_dir(follow_symlinks=False):
            is_output_tree = request.out_dir and identity(request.out_dir) == identity(entry.path)
            if not (is_output_tree or _excluded(entry.path, branch, request)):
                yield from _search(entry.path, os.path.join(branch, entry.name), request, accepts)


def _excluded(path: str, branch: str, request: Request) -> bool:
    name = os.path.basename(path)
    spellings = (name, os.path.join(branch, name), path)
    return any(fnmatch(each, glob.rstrip("/")) for glob in request.exclude for each in spellings)


def _kind(path: str) -> str | None:
    try:
        with open(path, "rb") as stream:
            return signatures.identify(stream.read(signatures.HEAD_BYTES))
    except OSError:
        return None
