"""Every output's path, worked out and checked before any work is done."""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from imgquant.cli.batch.discover import Found
from imgquant.cli.batch.request import STREAM, Request
from imgquant.errors import OptionError, option
from imgquant.files import IsStreamed, identity, location, modified, never


class FileKind(NamedTuple):
    """The kind of file that a command works on."""

    accepts: Callable[[str], bool]  # whether a file in a folder is an input
    is_ours: Callable[[str], bool] = lambda _: False  # whether we wrote a file, by its content
    unmarked: tuple[str, ...] = ()  # the output formats of which that cannot be told
    suffixes: str = ""  # a pattern for what any command adds to an output's name by default
    extras: str = ""  # a pattern for what an extra adds to that
    is_streamed: IsStreamed = never  # whether what comes through a pipe is read as it arrives


class Extra(NamedTuple):
    """A further file, named after the first output."""

    ending: str  # what takes the place of that one's extension
    optional: bool = False  # whether the work may find no need for it
    path: str | None = None  # a name that the user gave it instead


class Naming(NamedTuple):
    """What a command writes for an input."""

    suffix: str = ""
    formats: tuple[str, ...] = ()  # each is also the extension of its file
    extras: tuple[Extra, ...] = ()
    relatives: tuple[str, ...] = ()  # endings of extras that other runs make, which would mislead


class Output(NamedTuple):
    path: str
    key: str  # its format, or for an extra its ending
    extra: Extra | None = None

    @property
    def optional(self) -> bool:
        return self.extra is not None and self.extra.optional


class Job(NamedTuple):
    input: str
    outputs: tuple[Output, ...] = ()
    copy: str | None = None  # where the input goes if it is skipped
    error: str | None = None  # why it cannot be done
    skip: str | None = None  # why it is not to be done
    relatives: tuple[str, ...] = ()  # those that exist
    parts: tuple[
        str, ...
    ] = ()  # If it joins several files, these are they, and `input` is a title.


class Plan(NamedTuple):
    jobs: list[Job]
    passed_over: int  # files that an earlier run wrote


def plan(
    found: list[Found],
    request: Request,
    files: FileKind,
    naming: Callable[[str], Naming],
    also_read: Sequence[str] = (),
) -> Plan:
    """A job for each input. One whose outputs would collide or replace an input has failed."""
    jobs = [_job(each, request, naming(each.path)) for each in found]
    jobs = [job._replace(skip=job.skip or _needless(job, request, also_read)) for job in jobs]
    suspects = _named_like_outputs(found, jobs, request, files)
    jobs = [job for job in jobs if not (job.input in suspects and files.is_ours(job.input))]

    read = [*also_read, *(job.input for job in jobs if job.input != STREAM)]
    inputs: dict[object, str] = {file: path for path in read if (file := identity(path))}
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

    checked = [
        job._replace(error=job.error or objection(job, claimed))
        for job, claimed in zip(jobs, claims, strict=True)
    ]
    return Plan(checked, len(found) - len(jobs))


def plan_joined(
    found: list[Found], request: Request, files: FileKind, naming: Naming, also_read: Sequence[str]
) -> Plan:
    """One job for all inputs together, in natural order: shot2 comes before shot10."""
    title = request.inputs[0] + " ..." * (len(request.inputs) > 1)
    job = _job(Found(title), request, naming)
    suspects = _named_like_outputs(found, [job], request, files)
    found_parts = (each.path for each in found)
    parts = [path for path in found_parts if not (path in suspects and files.is_ours(path))]
    job = job._replace(parts=tuple(sorted(parts, key=_natural_order)))
    errors = [each.error for each in found if each.error]
    for output in job.outputs:
        if victim := replaced_input(output.path, [*also_read, *parts]):
            errors.append(f"{title}: its output {output.path} would replace the input {victim}")
    destinations = [destination for _, destination in _claims(job)]
    if len(set(destinations)) < len(destinations):
        errors.append(f"{title}: two of its outputs would be written to the same file")
    if not parts:
        errors.append(f"{title}: there are no images to make an animation of")
    job = job._replace(error=next(iter(errors), None), skip=_needless(job, request, also_read))
    return Plan([job], len(found) - len(parts))


def _natural_order(path: str) -> list[tuple[str, int]]:
    pieces = re.findall(r"(\D*)(\d*)", os.path.splitext(path)[0])
    return [(text.lower(), int(digits or -1)) for text, digits in pieces]


def replaced_input(path: str, inputs: Sequence[str]) -> str | None:
    """The input that writing a file would replace, if any."""
    target = identity(path)
    return next((name for name in inputs if identity(name) == target), None) if target else None


def _named_like_outputs(
    found: list[Found], jobs: list[Job], request: Request, files: FileKind
) -> set[str]:
    """The inputs whose names say that they were made from another input.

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
    # A source need not be an input itself: the search passes over videos.
    folders = {os.path.dirname(each.path) for each in found if each.root and not each.error}
    neighbors = (
        os.path.join(folder, name) for folder in folders for name in os.listdir(folder or ".")
    )
    stems = {os.path.splitext(path)[0] for path in (*neighbors, *(each.path for each in found))}

    def has_source(each: Found) -> bool:
        match = pattern.fullmatch(os.path.splitext(each.path)[0])
        return bool(files.suffixes and each.root is not None and match and match[1] in stems)

    return {each.path for each in found if has_source(each) or location(each.path) in planned}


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
