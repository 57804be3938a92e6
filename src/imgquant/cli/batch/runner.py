"""Running jobs, and writing what they produce.

Workers only compute: they return bytes, and this process does all the writing. So a worker that
dies leaves nothing behind, and an interrupt has one place to clean up.
"""

import contextlib
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple
lazy from concurrent.futures import Executor

from imgquant.cli.batch.plan import FileKind, Job, Plan
from imgquant.cli.batch.request import STREAM, Request
from imgquant.cli.batch.task import Product, Task, Work, failing_alone
from imgquant.cli.streams import write_out
from imgquant.errors import ImgquantError, OutputError, UnmetTargetError, naming, option
from imgquant.files import (
    STANDARD_INPUT,
    File,
    IsStreamed,
    Piped,
    drained,
    never,
    read_pipe,
    reading,
    size_of,
    version,
)
from imgquant.writing import FileAsRead, holds, remove_file, write_files
lazy from imgquant.cli.batch.workers import WorkerPool, dask_executor

QUEUED_PER_WORKER = 8  # This keeps the workers busy behind a slow input, and memory flat.


class Written(NamedTuple):
    path: str
    size: int
    extra: bool = False
    facts: Mapping[str, Any] = {}


class Outcome(NamedTuple):
    """How one job ended."""

    input: str | list[str]
    status: str  # written, unchanged, outdated, skipped, failed or ok
    outputs: Sequence[Written] = ()
    product: Product = Product()
    reason: str | None = None  # for a failure or a skip


class Runner(contextlib.ExitStack):
    """Carries out a plan. Leaving its context stops the workers."""

    def __init__(self, request: Request, plan: Plan, files: FileKind) -> None:
        super().__init__()
        self.request, self._files = request, files
        self.jobs = plan.jobs
        self._pipes: dict[str, Piped] = {}
        self._originals: dict[str, FileAsRead] = {}
        self._executor: Executor | None = None
        self._workers = min(request.jobs or _usable_cores(), sum(not job.skip for job in self.jobs))
        if request.scheduler:
            self._executor, self._workers = self.enter_context(dask_executor(request.scheduler))
        elif self._workers > 1:
            self._executor = self.enter_context(WorkerPool(self._workers))

    @property
    def is_local(self) -> bool:
        """Whether the work is done in this process."""
        return self._executor is None

    def first_pass(self, work: Work) -> Iterator[Any]:
        """A first pass, also over inputs that will be skipped. Those that fail are marked so."""
        live = {n: job for n, job in enumerate(self.jobs) if not job.error}
        for n, result in zip(live, self._compute(work, live.values(), once=False), strict=True):
            if isinstance(result, ImgquantError):
                self.jobs[n] = self.jobs[n]._replace(error=result.template)
            else:
                yield result

    def run(self, work: Work) -> Iterator[Outcome]:
        """Do the work and write its files, yielding outcomes in the order of the jobs."""
        live = (job for job in self.jobs if not (job.error or job.skip))
        products = self._compute(work, live, once=not self.request.copy_skipped)
        for job in self.jobs:
            if job.error:
                yield Outcome(job.input, "failed", reason=job.error)
            elif job.skip:
                yield Outcome(job.input, "skipped", reason=job.skip)
            else:
                yield self.deliver(job, next(products))

    def deliver(self, job: Job, product: Product | ImgquantError) -> Outcome:
        """Write a job's files, unless it failed or is to be skipped."""
        try:
            with naming(self._name(job)):
                return self._deliver(job, product)
        except ImgquantError as error:
            return Outcome(job.input, "failed", reason=error.template)

    def _compute(self, work: Work, jobs: Iterable[Job], once: bool) -> Iterator[Any]:
        """For each job in order, the result of the work, or its error.

        With `once`, the inputs will not be read again, so a pipe need not be kept.
        """
        pending: deque[tuple[Job, Callable[[], Any]]] = deque()
        for job in jobs:
            pending.append((job, self._start(work, job, once)))
            if len(pending) > self._workers * QUEUED_PER_WORKER:
                yield self._finish(*pending.popleft())
        while pending:
            yield self._finish(*pending.popleft())

    def _start(self, work: Work, job: Job, once: bool) -> Callable[[], Any]:
        if self.request.in_place:
            self._originals[job.input] = FileAsRead(job.input, version(job.input))
        try:
            with failing_alone(self._name(job)):
                file = self._file(job, self._files.is_streamed if self.is_local else never)
        except ImgquantError as error:
            return partial(lambda failure: failure, error)
        if isinstance(file, Piped) and file.live and not once:
            file.live.keeps_all = True
        formats = tuple(output.key for output in job.outputs if not output.extra)
        parts = tuple(map(os.path.abspath, job.parts)) if self.request.scheduler else job.parts
        task: Any = Task(work, file, formats, parts)
        result: Callable[[], Any] = self._executor.submit(task).result if self._executor else task
        return result

    def _finish(self, job: Job, result: Callable[[], Any]) -> Any:
        try:
            with failing_alone(self._name(job)):
                return result()
        except ImgquantError as error:
            return error

    def _deliver(self, job: Job, product: Product | ImgquantError) -> Outcome:
        if isinstance(product, UnmetTargetError) and self.request.skip_if_unmet:
            reason = product.template.removeprefix(f"{self._name(job)}: ")
            return self._skip(job, Product(), reason)
        if isinstance(product, ImgquantError):
            raise product
        if product.skip:
            return Outcome(job.input, "skipped", reason=product.skip)
        made = [output for output in job.outputs if output.key in product.files]
        files = {output.path: product.files[output.key] for output in made}
        written = [
            Written(path, len(files[path]), bool(extra), product.file_facts.get(key, {}))
            for path, key, extra in made
        ]
        if self.request.skip_if_larger and written[0].size > size_of(self._file(job)):
            reason = f"its output would be larger, at {written[0].size:,} bytes"
            return self._skip(job, product, reason)
        return self._settle(job, files, Outcome(job.input, "written", written, product))

    def _skip(self, job: Job, product: Product, reason: str) -> Outcome:
        files = {job.copy: self._content(job)} if job.copy else {}
        written = [Written(path, len(data)) for path, data in files.items()]
        outcome = self._settle(job, files, Outcome(job.input, "skipped", written, product, reason))
        return outcome if outcome.status == "outdated" else outcome._replace(status="skipped")

    def _settle(self, job: Job, files: Mapping[str, bytes], outcome: Outcome) -> Outcome:
        """Write a job's files, and remove those of an earlier run that would now mislead."""
        request, notes = self.request, list(outcome.product.notes)
        leftovers = self._leftovers(job, files, outcome.product)
        stale = [path for path in leftovers if self._is_ours(job, path)]
        for path in (path for path in leftovers if path not in stale):
            notes.append(f"{path} is not from this run, nor from any other of imgquant's")
        if stale and not (request.force or request.update or request.check):
            raise OutputError(
                f"{stale[0]} is left from an earlier run; {option('force')} removes it"
            )
        status = self._write(job, files)
        for path in stale:
            if request.check or request.dry_run:
                notes.append(f"{path} is left from an earlier run, and would be removed")
            else:
                remove_file(path)
                notes.append(f"{path} was left from an earlier run, and is removed")
        status = "outdated" if stale and request.check else status
        return outcome._replace(status=status, product=outcome.product._replace(notes=notes))

    def _leftovers(self, job: Job, files: Mapping[str, bytes], product: Product) -> list[str]:
        """The files under a job's names that it does not write now, unless they are still true."""
        still_true = {output.path: product.files.get(output.key) for output in job.outputs}
        if job.copy and os.path.isfile(job.copy):
            still_true.setdefault(job.copy, self._content(job))
        return [
            path
            for path, data in (dict.fromkeys(job.relatives) | still_true).items()
            if path not in files
            and os.path.isfile(path)
            and not (self.request.in_place or (data is not None and holds(path, data)))
        ]

    def _is_ours(self, job: Job, path: str) -> bool:
        """By its mark. A copy or a file of bare indices has none, and so goes by its name."""
        unmarked = [output.path for output in job.outputs if output.key in self._files.unmarked]
        return path == job.copy or path in unmarked or self._files.is_ours(path)

    def _may_replace(self, job: Job, path: str) -> bool:
        request = self.request
        if request.force or (request.check and not request.in_place):
            return True
        return request.update and os.path.isfile(path) and self._is_ours(job, path)

    def _write(self, job: Job, files: Mapping[str, bytes]) -> str:
        request = self.request
        on_disk = {path: data for path, data in files.items() if path != STREAM}
        changed = write_files(
            on_disk,
            replace=[path for path in on_disk if self._may_replace(job, path)],
            original=self._originals.pop(job.input, None),
            dry_run=request.dry_run or request.check,
            mkdir=bool(request.out_dir),
        )
        if request.check and files:
            return "outdated" if changed else "unchanged"
        if request.dry_run or not files:
            return "ok"
        if STREAM in files:
            write_out(files[STREAM])
        return "written" if changed or STREAM in files else "unchanged"

    def _content(self, job: Job) -> bytes:
        with reading(self._file(job)) as stream:
            return stream.read()

    def _file(self, job: Job, is_streamed: IsStreamed = never) -> File:
        """The input as work can open it, any number of times and in any process."""
        name = job.input
        if name not in self._pipes:
            file: File
            if name == STREAM:
                file = read_pipe(sys.stdin.buffer, STANDARD_INPUT, is_streamed)
            else:
                file = drained(name, is_streamed)
            if not isinstance(file, Piped):
                return self._name(job)
            self._pipes[name] = file
        return self._pipes[name]

    def _name(self, job: Job) -> str:
        if job.input == STREAM:
            return STANDARD_INPUT
        return os.path.abspath(job.input) if self.request.scheduler else job.input


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
