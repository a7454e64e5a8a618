"""Running a step's jobs as Prefect tasks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from typing import Any

import prefect
from prefect import Flow, Task, task
from prefect.cache_policies import NO_CACHE
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner

from discorpus.pipelines.orchestration.errors import Withheld, discreet, revealing, withholding
from discorpus.pipelines.orchestration.pool import WorkerDied, current_pool, default_workers, worker_pool
from discorpus.pipelines.orchestration.workers import Workers
from discorpus.pipelines.recipe import Recipe
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.errors import require_extra

_step_body: ContextVar[Callable[[], Any]] = ContextVar("step_body")


def _worker_died(task: Any, run: Any, state: Any) -> bool:
    failure = state.result(raise_on_failure=False)
    return isinstance(failure, Withheld) and isinstance(failure.error, WorkerDied)


def _run_job(job: Callable[[], Any], memory: int) -> Any:
    """On this machine, wait for a worker process. On a cluster, the job finds its own."""
    pool = current_pool.get()
    return withholding(partial(pool.run, job, memory) if pool else job)


def _run_step() -> Any:
    return withholding(_step_body.get())


# Our own files say what is done, by contents, so Prefect caches and stores nothing. Each function keeps a
# name of its own, by which Dask can send it; under a decorator it would be pickled with its globals.
run_step = task(cache_policy=NO_CACHE, persist_result=False)(_run_step)
run_job = task(cache_policy=NO_CACHE, persist_result=False, retries=2, retry_condition_fn=_worker_died)(
    _run_job
)


def flow[**Arguments, Result](name: str) -> Callable[[Callable[Arguments, Result]], Flow[Arguments, Result]]:
    """Declare a flow. Prefect stores neither its result nor any post that its errors quote."""
    return lambda function: prefect.flow(name=name, persist_result=False)(discreet(function))


def step[Result](name: str, function: Callable[..., Result], *arguments: Any) -> Result:
    """Run a flow's step as a task.

    The task does not hold the arguments, since Prefect would walk through them, and send them to a cluster
    with each of the step's jobs.
    """
    token = _step_body.set(partial(function, *arguments))
    try:
        with revealing():
            return run_step.with_options(name=name)()
    finally:
        _step_body.reset(token)


class TaskWorkers(Workers):
    def __init__(self, runner: TaskRunner[Any], count: int) -> None:
        self.runner, self.count = runner, count

    def submit(self, name: str, job: Callable[[], Any], memory: int) -> Any:
        # Prefect does not walk through a partial.
        return self.runner.submit(_named_job(name), {"job": job, "memory": memory})


@cache
def _named_job(name: str) -> Task[..., Any]:
    return run_job.with_options(name=name)


@contextmanager
def open_workers(recipe: Recipe) -> Iterator[Workers]:
    """The one place that chooses a task runner."""
    if recipe.dask_scheduler:
        require_extra("dask", "prefect_dask")
        from discorpus.pipelines.orchestration.cluster import cluster_workers

        with cluster_workers(recipe.dask_scheduler, Workspace(recipe.folder()).scratch()) as workers:
            yield workers
        return
    with worker_pool(recipe.workers or default_workers(recipe.device)) as pool:
        # A spare thread for each worker keeps its next job ready, so it never waits for Prefect.
        runner: TaskRunner[Any] = ThreadPoolTaskRunner(max_workers=2 * pool.size)
        with runner:
            try:
                yield TaskWorkers(runner, pool.size)
            except BaseException:
                pool.close()  # No job may still be writing when the folder's lock goes.
                raise
