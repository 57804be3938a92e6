"""Every output's path, worked out and checked before any work is done."""

import os
import sys
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from imgquant.batch.discover import Found
from imgquant.batch.request import STREAM, Request
from imgquant.errors import OptionError
from imgquant.files import identity, location


class Naming(NamedTuple):
    """What a command writes for each input."""

    suffix: str = ""
    formats: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()  # PNGs named after the first output, as 'mask0' or 'plot'


class Job(NamedTuple):
    input: str
    outputs: tuple[tuple[str, str], ...] = ()  # path, and format or extra
    copy: str | None = None  # where the input goes if it is skipped
    error: str | None = None  # why it cannot be done


def plan(
    found: list[Found], request: Request, naming: Naming, also_read: Sequence[str] = ()
) -> list[Job]:
    """A job for each input. One whose outputs would collide or replace an input has failed."""
    if naming.extras and request.output[:1] == (STREAM,):
        raise OptionError("masks and plots are named after the first output, so it cannot be -o -")
    jobs = [_job(each, request, naming) for each in found]
    if request.suffix is None and not (request.output or request.in_place):
        jobs = _without_earlier_outputs(jobs)
    read = [*also_read, *(job.input for job in jobs if job.input != STREAM)]
    inputs: dict[object, str] = {file: path for path in read if (file := identity(path))}
    writers = defaultdict(list)
    for job in jobs:
        for path in _claims(job):
            writers[_destination(path)].append(job.input)

    def objection(job: Job) -> str | None:
        for path in _claims(job):
            if len(rivals := writers[_destination(path)]) > 1:
                other = next((each for each in rivals if each != job.input), "its other output")
                return f"{job.input}: its output {path} would also be written for {other}"
            if request.in_place and path == job.input:
                victim = replaced_input(path, also_read)
            else:
                victim = inputs.get(identity(path))
            if victim:
                return f"{job.input}: its output {path} would replace the input {victim}"
        return None

    return [job._replace(error=job.error or objection(job)) for job in jobs]


def replaced_input(path: str, inputs: Sequence[str]) -> str | None:
    """The input that writing a file would replace, if any."""
    target = identity(path)
    return next((name for name in inputs if identity(name) == target), None) if target else None


def _without_earlier_outputs(jobs: list[Job]) -> list[Job]:
    """What an earlier run of this very command wrote is no input, so `*.png` can be repeated."""
    outputs = ((location(path), job.input) for job in jobs for path, _ in job.outputs)
    planned = {place for place, source in outputs if place != location(source)}
    return [job for job in jobs if location(job.input) not in planned]


def _job(found: Found, request: Request, naming: Naming) -> Job:
    if found.error or not naming.formats:
        return Job(found.path, error=found.error)
    folder, name = os.path.split(found.path)
    if request.out_dir:
        folder = os.path.join(request.out_dir, found.branch)
    suffix = naming.suffix if request.suffix is None else request.suffix
    base = os.path.join(folder, os.path.splitext(name)[0] + suffix)
    paths = list(request.output) or [f"{base}.{kind}" for kind in naming.formats]
    if request.in_place:
        paths = [found.path]
    outputs = list(zip(paths, naming.formats, strict=True))
    for extra in naming.extras:
        stem = os.path.splitext(paths[0])[0]
        outputs.append((f"{stem}-{extra}.png", extra))
    copy = os.path.join(folder, name) if request.copy_skipped else None
    if copy and location(copy) == location(found.path):
        copy = None
    return Job(found.path, tuple(outputs), copy)


def _claims(job: Job) -> list[str]:
    paths = [path for path, _ in job.outputs if path != STREAM]
    if job.copy and _destination(job.copy) not in map(_destination, paths):
        paths.append(job.copy)
    return paths


def _destination(path: str) -> str:
    """The same for all names that would write one file."""
    real = os.path.realpath(path)
    return real.lower() if sys.platform in ("darwin", "win32") else real
