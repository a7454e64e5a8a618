"""A build's worker processes without Prefect, whose server takes longer to start than most rehydrations."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from discorpus.pipelines.orchestration.pool import WorkerPool, worker_pool

if TYPE_CHECKING:
    from discorpus.pipelines.orchestration.tasks import Workers


class _PlainWorkers:
    def __init__(self, pool: WorkerPool) -> None:
        self.pool, self.count = pool, pool.size

    def map(
        self,
        name: str,
        function: Callable[..., Any],
        jobs: Iterable[Any],
        memory: Callable[..., int] = lambda job: 0,
        meanwhile: Callable[[], object] = lambda: None,
    ) -> Iterator[tuple[Any, Any]]:
        if self.count == 1:
            yield from ((job, function(job)) for job in jobs)
            return
        threads = ThreadPoolExecutor(self.count)
        try:
            running = {
                threads.submit(self.pool.run, partial(function, job), memory(job)): job for job in jobs
            }
            while running:
                meanwhile()
                # Under Polars' signal handler, Ctrl-C does not end a wait without a time-out.
                for future in wait(running, 0.2, FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
        finally:
            threads.shutdown(wait=False, cancel_futures=True)


@contextmanager
def plain_workers(count: int) -> Iterator[Workers]:
    with worker_pool(count) as pool:
        yield cast("Workers", _PlainWorkers(pool))
