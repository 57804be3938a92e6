"""From the names on the command line to input files."""

import os
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from typing import NamedTuple

from imgquant.cli.batch.request import STREAM, Request
from imgquant.files import identity, location, reason


class Found(NamedTuple):
    path: str
    root: str | None = None  # This folder was searched. It is None for a file that was named.
    branch: str = ""  # These are the folders between that one and the file.
    error: str | None = None

    @property
    def leads_out(self) -> bool:
        """Whether it is a link to a file outside the folder that was searched."""
        if self.root is None or not os.path.islink(self.path):
            return False
        inside = os.path.join(os.path.realpath(self.root), "")
        return not os.path.realpath(self.path).startswith(inside)


def discover(request: Request, accepts: Callable[[str], bool]) -> list[Found]:
    """The files that were named, and those that `accepts` takes in folders. Each comes once."""
    found: dict[str, Found] = {}
    for name in request.inputs:
        searched = name != STREAM and os.path.isdir(name)
        for each in _search(Found(name, name), request, accepts) if searched else [Found(name)]:
            if not _excluded(each, request):
                # A file and a link to it have outputs of their own, unless it is replaced.
                one_file = request.in_place and not each.leads_out
                key = os.path.realpath(each.path) if one_file else location(each.path)
                found.setdefault(key, each)
    return list(found.values())


def _search(folder: Found, request: Request, accepts: Callable[[str], bool]) -> Iterator[Found]:
    try:
        with os.scandir(folder.path) as listing:
            entries = [entry for entry in listing if not entry.name.startswith(".")]
    except OSError as error:
        yield folder._replace(error=f"{folder.path}: cannot be searched: {reason(error)}")
        return
    for entry in sorted(entries, key=lambda entry: entry.name):
        inside = folder._replace(path=entry.path)
        if entry.is_dir(follow_symlinks=False):
            is_output_tree = request.out_dir and identity(request.out_dir) == identity(entry.path)
            if not (is_output_tree or _excluded(inside, request)):
                branch = os.path.join(folder.branch, entry.name)
                yield from _search(inside._replace(branch=branch), request, accepts)
        elif os.path.isfile(entry.path) and accepts(entry.path):
            yield inside


def _excluded(found: Found, request: Request) -> bool:
    if not request.exclude:
        return False
    name = os.path.basename(found.path)
    spellings = (name, os.path.join(found.branch, name), found.path)
    return any(fnmatch(each, glob.rstrip("/")) for glob in request.exclude for each in spellings)
