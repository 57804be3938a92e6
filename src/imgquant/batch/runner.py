"""Running jobs, and writing what they produce.

Workers only compute: they return bytes, and this process does all the writing. So a worker that
dies leaves nothing behind, and an interrupt has one place to clean up.
"""

import contextlib
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from imgquant.batch.plan import Job
from imgquant.batch.request import STREAM, Request
from imgquant.errors import ImgquantError, InputError, UnmetTargetError, naming
from imgquant.files import File, Piped, reading, write_files
from imgquant.model import Step
from imgquant.options import Reading

if TYPE_CHECKING:
    from concurrent.futures import Executor

QUEUED_PER_WORKER = 8  # keeps workers busy behind a slow input, and memory flat


class Product(NamedTuple):
    """What the work on one input yields."""

    files: Mapping[str, bytes]  # by format or extra
    facts: Mapping[str, Any]  # for the JSON line
    lines: Sequence[str] = ()  # for people: a summary, then details
    notes: Sequence[str] = ()
    trace: Sequence[Step] = ()
    skip: str | None = None  # why nothing is to be written


NOTHING = Product({}, {})
Work = Callable[[File, Any], Any]  # from a file and options, in a worker


class Outcome(NamedTuple):
    """How one job ended."""

    input: str | list[str]
    status: str  # written, unchanged, skipped, failed or ok
    outputs: Sequence[tuple[str, int]] = ()  # path and bytes
    product: Product = NOTHING
    reason: str | None = None  # for a failure or a skip


class Task(NamedTuple):
    """`work(file, options)`, as something that can be sent to a worker."""

    work: Work
    file: File
    options: Any

    def __call__(self, allowance: int | None = None) -> Any:
        options = self.options
        if allowance and isinstance(options, Reading) and allowance < options.max_pixels:
            options = replace(options, max_pixels=allowance)
        with _as_our_errors():
            return self.work(self.file, options)


@contextlib.contextmanager
def _as_our_errors() -> Iterator[None]:
    """Whatever goes wrong with one input must not stop the others."""
    try:
        yield
    except ImgquantError:
        raise
    except MemoryError:
        raise InputError("there is not enough memory for it") from None
    except Exception as error:
        raise InputError(f"unexpected {type(error).__name__}: {error}") from None


class Runner(contextlib.ExitStack):
    """Carries out a request. Leaving its context stops the workers."""

    def __init__(self, request: Request, inputs: int) -> None:
        super().__init__()
        self.request = request
        self._executor: Executor | None = None
        self._workers = min(request.jobs or _usable_cores(), inputs)
        if request.scheduler:
            from imgquant.batch.workers import dask_executor

            self._executor, self._workers = self.enter_context(dask_executor(request.scheduler))
        elif self._workers > 1:
            from imgquant.batch.workers import WorkerPool

            self._executor = self.enter_context(WorkerPool(self._workers))

    def compute(self, work: Work, options: Any, jobs: Iterable[Job]) -> Iterator[Any]:
        """For each job in order, the result of the work, or its error."""
        pending: deque[tuple[File, Callable[..., Any]]] = deque()
        for job in jobs:
            file = self._file(job.input)
            task: Any = Task(work, file, options)
            result = self._executor.submit(task).result if self._executor else task
            pending.append((file, result))
            if len(pending) > self._workers * QUEUED_PER_WORKER:
                yield _settle(*pending.popleft())
        while pending:
            yield _settle(*pending.popleft())

    def survey(self, work: Work, options: Any, jobs: list[Job]) -> Iterator[Any]:
        """A first pass: yields what succeeds, and marks in `jobs` those that fail."""
        live = {n: job for n, job in enumerate(jobs) if not job.error}
        for n, result in zip(live, self.compute(work, options, live.values()), strict=True):
            if isinstance(result, ImgquantError):
                jobs[n] = jobs[n]._replace(error=str(result))
            else:
                yield result

    def run(self, work: Work, options: Any, jobs: Sequence[Job]) -> Iterator[Outcome]:
        """Do the work and write its files, yielding outcomes in the order of the jobs."""
        settled = [self._without_work(job) for job in jobs]
        live = [job for job, outcome in zip(jobs, settled, strict=True) if not outcome]
        products = self.compute(work, options, live)
        for job, outcome in zip(jobs, settled, strict=True):
            yield outcome or self.deliver(job, next(products))

    def deliver(self, job: Job, product: Product | ImgquantError) -> Outcome:
        """Write a job's files, unless it failed or is to be skipped."""
        try:
            with naming(self._file(job.input)):
                return self._deliver(job, product)
        except ImgquantError as error:
            return Outcome(job.input, "failed", reason=str(error))

    def _deliver(self, job: Job, product: Product | ImgquantError) -> Outcome:
        if isinstance(product, UnmetTargetError) and self.request.skip_if_unmet:
            return self._skip(job, NOTHING, str(product).removeprefix(f"{job.input}: "))
        if isinstance(product, ImgquantError):
            raise product
        if product.skip:
            return Outcome(job.input, "skipped", reason=product.skip)
        files = {path: product.files[kind] for path, kind in job.outputs if kind in product.files}
        sizes = _sizes(files)
        if self.request.skip_if_larger and sizes[0][1] > len(self._content(job)):
            return self._skip(job, product, f"its output would be larger, at {sizes[0][1]:,} bytes")
        return Outcome(job.input, self._write(job, files), sizes, product)

    def _without_work(self, job: Job) -> Outcome | None:
        if job.error:
            return Outcome(job.input, "failed", reason=job.error)
        # An image with few levels has fewer masks than planned.
        sure = [
            path for path, kind in job.outputs if not kind.startswith("mask") or kind == "mask0"
        ]
        if self.request.skip_existing and sure and all(map(os.path.exists, sure)):
            return Outcome(job.input, "skipped", reason="its outputs exist")
        return None

    def _skip(self, job: Job, product: Product, reason: str) -> Outcome:
        files = {job.copy: self._content(job)} if job.copy else {}
        self._write(job, files)
        return Outcome(job.input, "skipped", _sizes(files), product, reason)

    def _write(self, job: Job, files: Mapping[str, bytes]) -> str:
        request = self.request
        named = {path: data for path, data in files.items() if path != STREAM}
        allowed = named if request.force else [job.input] if request.in_place else []
        changed = write_files(named, allowed, dry_run=request.dry_run, mkdir=bool(request.out_dir))
        if request.dry_run or not files:
            return "ok"
        if STREAM in files:
            sys.stdout.buffer.write(files[STREAM])
            sys.stdout.buffer.flush()
        return "written" if changed or STREAM in files else "unchanged"

    def _content(self, job: Job) -> bytes:
        with reading(self._file(job.input)) as stream:
            return stream.read()

    def _file(self, name: str) -> File:
        if name == STREAM:
            return self._piped
        return os.path.abspath(name) if self.request.scheduler else name

    @cached_property
    def _piped(self) -> Piped:
        return Piped(sys.stdin.buffer.read() if sys.stdin else b"")


def _settle(file: File, result: Callable[[], Any]) -> Any:
    try:
        with naming(file), _as_our_errors():
            return result()
    except ImgquantError as error:
        return error


def _sizes(files: Mapping[str, bytes]) -> list[tuple[str, int]]:
    return [(path, len(data)) for path, data in files.items()]


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
