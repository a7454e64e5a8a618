"""A build's jobs on a Dask cluster, through prefect-dask.

Each Dask worker gets a `WorkerPool` for the length of the build, with a process for each of its threads. So
jobs run as they do on one machine however the workers were started, and can be stopped, which threads cannot.
"""

import logging
import multiprocessing
import socket
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from distributed import Client, KilledWorker, Scheduler, SchedulerPlugin, Worker, WorkerPlugin, get_worker
from distributed.comm import CommClosedError
from prefect import settings
from prefect.events.clients import NullEventsClient
from prefect.events.worker import EventsWorker
from prefect_dask import DaskTaskRunner

from discorpus.pipelines.orchestration.pool import WorkerPool
from discorpus.pipelines.orchestration.proxies import LOOPBACK
from discorpus.pipelines.orchestration.tasks import TaskWorkers
from discorpus.pipelines.orchestration.workers import Workers
from discorpus.schemas.errors import DiscorpusError

WITHOUT_SERVER: dict[Any, Any] = {
    settings.PREFECT_LOGGING_TO_API_ENABLED: False,
    settings.PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED: False,
}
CONNECT_SECONDS = 30
PATIENCE_SECONDS = 900
"""How long the cluster may be without workers: they may be restarting, or in a batch system's queue."""

logger = logging.getLogger(__name__)


class _Processes(WorkerPlugin):
    """Dask sets it up on every worker, those that join later included."""

    def __init__(self, marker: Path, reports: bool) -> None:
        self.name, self.marker, self.reports = f"discorpus-{marker.name}", marker, reports
        self.version = version("discorpus")

    def setup(self, worker: Worker) -> None:
        # A daemon may have no children, lest they outlive it. Ours watch for its end.
        multiprocessing.current_process().daemon = False
        EventsWorker.set_client_override(None if self.reports else NullEventsClient)
        self.pool = WorkerPool(worker.state.nthreads)

    def teardown(self, worker: Worker) -> None:
        self.pool.close()

    def run(self, job: Callable[[], Any], memory: int) -> Any:
        place = f"The Dask worker on {socket.gethostname()}"
        if not self.marker.exists():
            raise DiscorpusError(
                f"{place} cannot see {self.marker.parents[2]}. Keep the dataset and the sources on a file "
                "system that every worker has at the same path."
            )
        if (found := version("discorpus")) != self.version:
            raise DiscorpusError(f"{place} has discorpus {found}. Install {self.version} there, as here.")
        return self.pool.run(job, memory)


class _EndWithClient(SchedulerPlugin):
    """Stops the jobs of a build that was killed, which no longer holds the folder's lock."""

    def __init__(self, name: str, client: str) -> None:
        self.name, self.client = name, client

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        if client == self.client:
            scheduler.remove_plugin(self.name)
            if self.name in scheduler.worker_plugins:
                scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self.name)


def _on_worker(plugin: str, job: Callable[[], Any], memory: int) -> Any:
    return get_worker().plugins[plugin].run(job, memory)  # type: ignore[attr-defined]


class ClusterWorkers(TaskWorkers):
    def __init__(self, runner: DaskTaskRunner, processes: _Processes) -> None:
        super().__init__(runner, 1)
        self._client, self._address = runner.client, runner.address
        self._name, self._reports = processes.name, processes.reports
        self._empty_since: float | None = None
        self.check()

    def submit(self, name: str, job: Callable[[], Any], memory: int) -> Any:
        with settings.temporary_settings(
            {} if self._reports else WITHOUT_SERVER
        ):  # They travel with the task.
            return super().submit(name, partial(_on_worker, self._name, job, memory), 0)

    def check(self) -> None:
        """Follow the cluster's size, and do not wait for ever on an empty one."""
        if self._client.status != "running":
            raise CancelledError
        threads = sum(self._client.nthreads().values())
        self.count = max(threads, 1)
        if threads:
            self._empty_since = None
        elif self._empty_since is None:
            self._empty_since = time.monotonic()
            logger.warning("The Dask cluster at %s has no workers. Waiting for one.", self._address)
        elif time.monotonic() - self._empty_since > PATIENCE_SECONDS:
            raise DiscorpusError(
                f"The Dask cluster at {self._address} has had no workers for {PATIENCE_SECONDS} seconds. "
                f"Start some with `dask worker {self._address}` and build again; finished work is kept."
            )


@contextmanager
def cluster_workers(address: str, marker: Path) -> Iterator[Workers]:
    """`marker` is a new scratch folder of the dataset, by which a worker knows that it sees the same one."""
    # Another machine cannot reach a Prefect server on our loopback, and its tasks need none to run.
    reports = urlsplit(settings.get_current_settings().api.url or "").hostname not in LOOPBACK
    processes = _Processes(marker, reports)
    with ExitStack() as stack:
        runner = stack.enter_context(
            DaskTaskRunner(address=address, client_kwargs={"timeout": CONNECT_SECONDS})
        )
        try:
            # The runner prefers the current client's cluster to its own address, and a notebook may have one.
            with Client(address, timeout=CONNECT_SECONDS, set_as_default=False) as named, named.as_current():
                client = runner.client
        except (OSError, RuntimeError, TypeError, ValueError) as error:
            raise DiscorpusError(
                f"Cannot reach the Dask scheduler at {address} ({error}). "
                "Start it, or take dask_scheduler out of the recipe."
            ) from error
        try:
            client.register_plugin(_EndWithClient(processes.name, client.id))
            client.register_plugin(processes)
            yield ClusterWorkers(runner, processes)
        except ImportError as error:
            raise DiscorpusError(
                f"The Dask cluster at {address} lacks a module ({error}). "
                "Install discorpus with the 'dask' extra for its scheduler and every worker."
            ) from error
        except KilledWorker as error:
            raise DiscorpusError(
                f"Several workers of {address} died on the same job, most likely for lack of memory. "
                "Start them with fewer --nthreads and build again; finished work is kept."
            ) from error
        except Exception as error:
            # A call in flight can fail before the client notices. Afterwards, calls fail in many ways.
            if client.status == "running" and not isinstance(error, CancelledError | CommClosedError):
                raise
            raise DiscorpusError(
                f"Lost the Dask scheduler at {address}. Start it and build again; finished work is kept."
            ) from error
        finally:
            if client.status == "running":
                # No job may still be writing when the folder's lock goes. If this fails, the scheduler is
                # gone, and its workers stop with it.
                with suppress(Exception):
                    client.unregister_worker_plugin(processes.name)
