"""Executors: a pool of worker processes, or a Dask cluster."""

import contextlib
import multiprocessing
import queue
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any, NamedTuple

from imgquant.cli.batch.task import Task
from imgquant.errors import ImgquantError, InputError, import_extra

# This many pixels take about 1.5 GB. Each worker may use an equal share of it without asking.
# Larger images must reserve their pixels from a second budget of the same size.
PIXEL_BUDGET = 120_000_000
CONNECT_SECONDS = 10


class _MemoryRequest(NamedTuple):
    """A worker's request to reserve memory for a large image."""

    pixels: int


class WorkerPool(ThreadPoolExecutor):
    """Runs each task in a worker process, while a thread of this pool waits for it.

    Unlike in `ProcessPoolExecutor`, a worker that dies takes only its own task with it.
    """

    def __init__(self, size: int) -> None:
        super().__init__(size)
        # Forking spares each worker its imports, but is safe only while there are no threads.
        usual = "fork" if sys.platform == "linux" else "spawn"
        method = multiprocessing.get_start_method(allow_none=True) or usual
        self._workers = [_Worker(method, PIXEL_BUDGET // size) for _ in range(size)]
        self._idle: queue.SimpleQueue[_Worker] = queue.SimpleQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self._reserved = 0
        self._released = threading.Condition()

    def submit(self, task: Any, /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(self._run_in_worker, task)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        super().shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.retire()
        super().shutdown(wait=wait)

    def _run_in_worker(self, task: Task) -> Any:
        worker = self._idle.get()
        try:
            with contextlib.ExitStack() as held:
                return worker.call(task, lambda pixels: held.enter_context(self._reserve(pixels)))
        finally:
            self._idle.put(worker)

    @contextlib.contextmanager
    def _reserve(self, pixels: int) -> Iterator[None]:
        pixels = min(pixels, PIXEL_BUDGET)
        with self._released:
            self._released.wait_for(lambda: self._reserved + pixels <= PIXEL_BUDGET)
            self._reserved += pixels
        try:
            yield
        finally:
            with self._released:
                self._reserved -= pixels
                self._released.notify_all()


class _Worker:
    def __init__(self, method: str, allowance: int) -> None:
        """Start the process. It need not reserve memory for images of up to `allowance` pixels."""
        self._allowance = allowance
        self._lock = threading.Lock()
        self._retired = False
        self._start(method)

    def _start(self, method: str) -> None:
        context: Any = multiprocessing.get_context(method)
        self._pipe, child_end = context.Pipe()
        self._process = context.Process(
            target=_serve, args=(child_end, self._pipe, self._allowance), daemon=True
        )
        self._process.start()
        child_end.close()

    def call(self, task: Task, reserve: Callable[[int], object]) -> Any:
        with self._lock:
            if not (self._retired or self._process.is_alive()):
                self._start("spawn")
        try:
            self._pipe.send(task)
            while isinstance(outcome := self._pipe.recv(), _MemoryRequest):
                reserve(outcome.pixels)
                self._pipe.send(None)
        except EOFError, OSError:
            with self._lock:
                self._process.join()
            raise InputError("its worker process was killed, perhaps for lack of memory") from None
        if isinstance(outcome, ImgquantError):
            raise outcome
        return outcome

    def retire(self) -> None:
        """Kill the process for good. Workers write no files, so this loses nothing."""
        with self._lock:
            self._retired = True
            self._process.kill()
            self._process.join()


def _serve(pipe: Any, parents_end: Any, allowance: int) -> None:
    """The main loop of a worker process: receive a task, run it, and send back the outcome."""

    def reserve(pixels: int) -> None:
        if pixels > allowance:
            pipe.send(_MemoryRequest(pixels))
            pipe.recv()

    parents_end.close()  # Otherwise the pipe would stay open after the parent exits.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    with contextlib.suppress(EOFError, OSError):
        while True:
            task = pipe.recv()
            try:
                pipe.send(task(reserve))
            except ImgquantError as error:
                pipe.send(error)


@contextlib.contextmanager
def dask_executor(address: str) -> Iterator[tuple[Executor, int]]:
    """An executor on a Dask cluster, and how many tasks it runs at once."""
    distributed = import_extra("distributed", "dask", "--scheduler")
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ImgquantError(f"cannot reach the Dask scheduler at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError:
            raise ImgquantError(
                f"the Dask scheduler at {address} has had no workers for {CONNECT_SECONDS} seconds"
            ) from None
        yield client.get_executor(pure=False), max(1, sum(client.nthreads().values()))
