"""Every output's path, worked out and checked before any work is done."""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from imgquant.cli.batch.discover import Found
from imgquant.cli.batch.request import STREAM, Request
from imgquant.errors import OptionError, option
from imgquant.files import IsStreamed, identity, location, modified, never


class FileKind(NamedTuple):
    """The kind of file that a command works on."""

    accepts: Callable[[str], bool]  # It tells whether a file in a folder is an input.
    is_ours: Callable[[str], bool] = lambda _: False  # It tells by content whether we wrote a file.
    unmarked: tuple[str, ...] = ()  # Outputs in these formats carry no mark to tell that by.
    suffixes: str = ""  # This pattern matches what any command adds to a name by default.
    extras: str = ""  # This pattern matches what an `Extra` adds after that.
    is_streamed: IsStreamed = never  # It tells whether a pipe is read as it arrives.


class Extra(NamedTuple):
    """A further file, such as a mask or a plot, that is named after the first output."""

    ending: str  # This takes the place of the first output's extension.
    optional: bool = False  # If so, the work may find no need for it.
    path: str | None = None  # The user may have given it this name instead.


class Naming(NamedTuple):
    """What a command writes for an input."""

    suffix: str = ""
    formats: tuple[str, ...] = ()  # Each is also the extension of its file.
    extras: tuple[Extra, ...] = ()
    # Other runs write extras with these endings. Left beside a new output, they would mislead.
    relatives: tuple[str, ...] = ()


class Output(NamedTuple):
    path: str
    key: str  # This is its format or, for an extra, its ending.
    extra: Extra | None = None

    @property
    def optional(self) -> bool:
        return self.extra is not None and self.extra.optional


class Job(NamedTuple):
    """One input, and the files to make of it."""

    input: str
    outputs: tuple[Output, ...] = ()
    copy: str | None = None  # The input is copied here if it is skipped.
    error: str | None = None  # This says why the job cannot be done.
    skip: str | None = None  # This says why it need not be done.
    relatives: tuple[str, ...] = ()  # These are the paths of the naming's relatives that exist.
    # If the job joins several files into an animation, these are they, and `input` is a title.
    parts: tuple[str, ...] = ()


class Plan(NamedTuple):
    jobs: list[Job]
    passed_over: int  # This many of the files found were written by an earlier run.


def plan(
    found: list[Found],
    request: Request,
    files: FileKind,
    naming: Callable[[str], Naming],
    also_read: Sequence[str] = (),
) -> Plan:
    """A job for each input that is not the output of an earlier run."""
    jobs = [_job(each, request, naming(each.path)) for each in found]
    earlier = _earlier_outputs(found, jobs, request, files)
    jobs = [job for job in jobs if job.input not in earlier]
    return Plan(_checked(jobs, request, also_read), len(earlier))


def plan_joined(
    found: list[Found], request: Request, files: FileKind, naming: Naming, also_read: Sequence[str]
) -> Plan:
    """One job for all inputs together, in natural order: shot2 comes before shot10."""
    title = request.inputs[0] + " ..." * (len(request.inputs) > 1)
    job = _job(Found(title), request, naming)
    earlier = _earlier_outputs(found, [job], request, files)
    parts = sorted((each.path for each in found if each.path not in earlier), key=_natural_order)
    error = next((each.error for each in found if each.error), None)
    if not (parts or error):
        error = f"{title}: there are no images to make an animation of"
    job = job._replace(parts=tuple(parts), error=error)
    return Plan(_checked([job], request, also_read), len(earlier))


def _checked(jobs: list[Job], request: Request, also_read: Sequence[str]) -> list[Job]:
    """The jobs, marked as skipped if needless, and as failed if they would overwrite wrongly.

    No two outputs may share a file, and none may replace an input unless that was asked for.
    """
    read = [*also_read, *(path for job in jobs for path in job.parts or [job.input])]
    inputs: dict[object, str] = {
        file: path for path in read if path != STREAM and (file := identity(path))
    }
    claims = [_claims(job) for job in jobs]
    writers = defaultdict(list)
    for job, claimed in zip(jobs, claims, strict=True):
        for _, destination in claimed:
            writers[destination].append(job.input)

    def objection(job: Job, claimed: list[tuple[str, str]]) -> str | None:
        for path, destination in claimed:
            if len(rivals := writers[destination]) > 1:
                other = next((each for each in rivals if each != job.input), "its other output")
                return f"{job.input}: its output {path} would also be written for {other}"
            if request.in_place and path == job.input:
                victim = replaced_input(path, also_read)
            else:
                victim = inputs.get(identity(path))
            if victim:
                return f"{job.input}: its output {path} would replace the input {victim}"
        return None

    return [
        job._replace(
            error=job.error or objection(job, claimed),
            skip=job.skip or _needless(job, request, also_read),
        )
        for job, claimed in zip(jobs, claims, strict=True)
    ]


def _natural_order(path: str) -> list[tuple[str, int]]:
    pieces = re.findall(r"(\D*)(\d*)", os.path.splitext(path)[0])
    return [(text.lower(), int(digits or -1)) for text, digits in pieces]


def replaced_input(path: str, inputs: Sequence[str]) -> str | None:
    """The input that writing a file would replace, if any."""
    target = identity(path)
    return next((name for name in inputs if identity(name) == target), None) if target else None


def _earlier_outputs(
    found: list[Found], jobs: list[Job], request: Request, files: FileKind
) -> set[str]:
    """The files that carry our mark, and whose names say that they were made from another input.

    Those are this very command's outputs and, in a folder that was searched, those of any other.
    """
    planned = {
        place
        for job in jobs
        for path in (*(output.path for output in job.outputs), *job.relatives)
        if os.path.lexists(path) and (place := location(path)) != location(job.input)
    }
    suffixes = "|".join(filter(None, [files.suffixes, re.escape(request.suffix or "")]))
    pattern = re.compile(f"(.+)(?:{suffixes})(?:{files.extras})?", re.DOTALL)

    @cache
    def stems_in(folder: str) -> set[str]:
        # A source need not be an input itself, since the search passes over videos.
        return {os.path.splitext(name)[0] for name in os.listdir(folder or ".")}

    def has_source(each: Found) -> bool:
        folder, name = os.path.split(each.path)
        match = pattern.fullmatch(os.path.splitext(name)[0])
        return bool(files.suffixes and each.root and match and match[1] in stems_in(folder))

    suspects = (each.path for each in found if has_source(each) or location(each.path) in planned)
    return set(filter(files.is_ours, suspects))


def _job(found: Found, request: Request, naming: Naming) -> Job:
    if found.error or not naming.formats:
        return Job(found.path, error=found.error)
    if request.in_place and (reason := _not_to_replace(found)):
        return Job(found.path, skip=reason)
    folder, name = os.path.split(found.path)
    if request.out_dir:
        folder = os.path.join(request.out_dir, found.branch)
    suffix = naming.suffix if request.suffix is None else request.suffix
    base = os.path.join(folder, os.path.splitext(name)[0] + suffix)
    paths = list(request.output) or [f"{base}.{extension}" for extension in naming.formats]
    if request.in_place:
        paths = [found.path]
    if any(not extra.path for extra in naming.extras) and paths[0] == STREAM:
        raise OptionError(
            f"masks and plots are named after the first {option('output')}, so it cannot be -"
        )
    stem = os.path.splitext(paths[0])[0]
    outputs = [Output(path, key) for path, key in zip(paths, naming.formats, strict=True)]
    outputs += [
        Output(extra.path or stem + extra.ending, extra.ending, extra) for extra in naming.extras
    ]
    copy = os.path.join(folder, name) if request.copy_skipped else None
    if copy and location(copy) == location(found.path):
        copy = None
    relatives = filter(os.path.lexists, (stem + ending for ending in naming.relatives))
    return Job(found.path, tuple(outputs), copy, relatives=tuple(relatives))


def _needless(job: Job, request: Request, also_read: Sequence[str]) -> str | None:
    sure = [output.path for output in job.outputs if not output.optional]
    if request.skip_existing and sure and all(map(os.path.exists, sure)):
        return "its outputs exist"
    if request.update and not request.force and sure and (job.parts or os.path.isfile(job.input)):
        changed = max(map(modified, (job.input, *job.parts, *also_read)))
        # An input has either its outputs or, if it was skipped, a copy.
        copied = job.copy and os.path.exists(job.copy)
        expected = [*filter(os.path.exists, sure), job.copy] if job.copy and copied else sure
        if min(map(modified, expected)) > changed:
            return "its outputs are up to date"
    return None


def _not_to_replace(found: Found) -> str | None:
    if found.leads_out:
        return f"it is a link that leads out of {found.root}"
    if not os.path.exists(found.path):
        return None
    if not os.path.isfile(found.path):
        return "it is not a regular file"
    # The administrator may write anything, so the mode counts too.
    if not (os.access(found.path, os.W_OK) and os.stat(found.path).st_mode & 0o222):
        return "it is read-only"
    return None


def _claims(job: Job) -> list[tuple[str, str]]:
    """The paths that a job may write, each with its destination."""
    claims = [(each.path, _destination(each.path)) for each in job.outputs if each.path != STREAM]
    if job.copy and _destination(job.copy) not in dict(claims).values():
        claims.append((job.copy, _destination(job.copy)))
    return claims


def _destination(path: str) -> str:
    """The same for all names that would write one file."""
    real = os.path.realpath(path) if os.path.islink(path) else location(path)
    return real.lower() if sys.platform in ("darwin", "win32") else real
