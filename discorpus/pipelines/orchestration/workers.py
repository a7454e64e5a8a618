"""Handing a step's jobs to workers, with Prefect or without."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any

from discorpus.pipelines.orchestration.errors import revealing
from discorpus.pipelines.orchestration.pool import WorkerPool, worker_pool


class Workers:
    count: int

    def map[Job, Result](
        self,
        name: str,
        function: Callable[[Job], Result],
        jobs: Iterable[Job],
        memory: Callable[[Job], int] = lambda job: 0,
        meanwhile: Callable[[], object] = lambda: None,
    ) -> Iterator[tuple[Job, Result]]:
        """Run each job, and yield the results as they come. Jobs are drawn as they are needed.

        A job may run twice. `function` must be importable, and its module should not import Prefect.
        `memory` gives the bytes that a job adds to its worker. A machine runs only as many as fit in it.
        `meanwhile` is called several times a second.
        """
        finished: SimpleQueue[tuple[Job, Any]] = SimpleQueue()
        waiting, running = iter(jobs), 0
        while True:
            for job in islice(waiting, max(2 * self.count - running, 0)):
                future = self.submit(name, partial(function, job), memory(job))
                future.add_done_callback(partial(lambda job, done: finished.put((job, done)), job))
                running += 1
            if not running:
                return
            self.check()
            meanwhile()
            # Under the signal handler that Polars installs, Ctrl-C does not end a wait that has no time-out.
            try:
                job, done = finished.get(timeout=0.2)
            except Empty:
                continue
            running -= 1
            with revealing():
                result = done.result()
            yield job, result

    def submit(self, name: str, job: Callable[[], Any], memory: int) -> Any:
        """Start a job, and return its future."""
        raise NotImplementedError

    def check(self) -> None:
        """Called while jobs run, for workers that can come and go."""


class _PlainWorkers(Workers):
    def __init__(self, pool: WorkerPool, threads: ThreadPoolExecutor) -> None:
        self._pool, self._threads, self.count = pool, threads, pool.size

    def submit(self, name: str, job: Callable[[], Any], memory: int) -> Any:
        if self.count > 1:
            return self._threads.submit(self._pool.run, job, memory)
        done: Future[Any] = Future()
        done.set_result(job())
        return done


@contextmanager
def plain_workers(count: int) -> Iterator[Workers]:
    """Without Prefect, whose server takes longer to start than most rehydrations."""
    threads = ThreadPoolExecutor(count)
    with worker_pool(count) as pool:
        try:
            yield _PlainWorkers(pool, threads)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
