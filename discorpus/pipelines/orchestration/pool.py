"""Long-lived worker processes of one thread each, which keep their models loaded.

Prefect's process pool costs 100 ms a task, needs a main guard in the user's script, starts only once the
server has, and is broken for good by one dead child. So tasks run in threads, and hand their work to these.
"""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from queue import LifoQueue

import loky

from discorpus.pipelines.orchestration.errors import summarising
from discorpus.pipelines.orchestration.memory import COORDINATOR_BYTES, GIB, IDLE_WORKER_BYTES, usable_memory
from discorpus.schemas.errors import DiscorpusError

_WORKER_BYTES = 1.5 * GIB
_WARMED_AT_MOST = 4
_THREAD_LIMITS = ("OMP", "OPENBLAS", "MKL", "RAYON", "NUMEXPR")


class WorkerDied(DiscorpusError):
    pass


class _Worker:
    """One process, started on first use."""

    def __init__(self) -> None:
        # Unlike `spawn`, loky's way of starting a process does not run the user's script again.
        context = loky.backend.get_context("loky")
        self.executor = ProcessPoolExecutor(1, context, _prepare, (os.getpid(),))

    def kill(self) -> None:
        for process in list((self.executor._processes or {}).values()):
            with suppress(ProcessLookupError):
                if process.pid and process.exitcode is None:
                    os.kill(process.pid, signal.SIGKILL)
        self.executor.shutdown()


class WorkerPool:
    def __init__(self, size: int) -> None:
        self.size = size
        self.closed = False
        self._workers: dict[int, _Worker] = {}
        self._lock = threading.Lock()
        self._room = usable_memory() - COORDINATOR_BYTES - size * IDLE_WORKER_BYTES
        self._reserved = 0
        self._released = threading.Condition()
        self._idle: LifoQueue[int] = LifoQueue()  # The last one used is the likeliest to hold the models.
        for number in reversed(range(size)):
            self._idle.put(number)

    def warm_up(self, job: Callable[[], object]) -> None:
        """Start some workers on `job` and do not wait. What fails here fails again in a real job."""
        for number in range(min(self.size, _WARMED_AT_MOST)):
            self._worker(number).executor.submit(job)

    def run[Result](self, job: Callable[[], Result], memory: int = 0) -> Result:
        """A job that needs `memory` more bytes waits until they are free, or until it can run alone."""
        with self._released:
            self._released.wait_for(
                lambda: not memory or not self._reserved or self._reserved + memory <= self._room
            )
            self._reserved += memory
        try:
            return self._run_on_idle_worker(job)
        finally:
            with self._released:
                self._reserved -= memory
                self._released.notify_all()

    def _run_on_idle_worker[Result](self, job: Callable[[], Result]) -> Result:
        number = self._idle.get()
        try:
            with self._lock:
                future = self._worker(number).executor.submit(summarising, job)
            return future.result()
        except BrokenProcessPool as error:
            self._workers.pop(number, None)
            raise WorkerDied(
                "A worker process died, most likely for lack of memory. Run the same command again with "
                "fewer --workers; finished work is kept."
            ) from error
        finally:
            self._idle.put(number)

    def close(self) -> None:
        """Stop at once. Jobs write atomically, so nothing is left half done."""
        with self._lock:
            self.closed = True
        for worker in list(self._workers.values()):
            worker.kill()
        self._workers.clear()

    def _worker(self, number: int) -> _Worker:
        if self.closed:
            raise RuntimeError("The worker pool is closed")
        if number not in self._workers:
            self._workers[number] = _Worker()
        return self._workers[number]


current_pool: ContextVar[WorkerPool | None] = ContextVar("current_pool", default=None)


@contextmanager
def worker_pool(size: int) -> Iterator[WorkerPool]:
    """Open a pool, or use the one that the caller opened early to warm it up."""
    if (pool := current_pool.get()) and not pool.closed:
        yield pool
        return
    pool = WorkerPool(size)
    token = current_pool.set(pool)
    try:
        yield pool
    finally:
        pool.close()
        current_pool.reset(token)


def default_workers(device: str = "cpu") -> int:
    """One for each core that this process may use, as far as memory allows; one for a GPU."""
    if device != "cpu":
        return 1
    cores, allotted = loky.cpu_count(), os.environ.get("SLURM_CPUS_ON_NODE", "")
    if allotted.isdecimal():  # Not every cluster binds a job to its cores.
        cores = min(cores, int(allotted))
    return max(1, min(cores, int((usable_memory() - COORDINATOR_BYTES) / _WORKER_BYTES)))


def _prepare(parent: int) -> None:
    os.environ.update({f"{library}_NUM_THREADS": "1" for library in _THREAD_LIMITS})
    os.environ.update(POLARS_MAX_THREADS="1", TOKENIZERS_PARALLELISM="false")
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
