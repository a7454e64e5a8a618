"""One machine's whole Prefect set-up for a recipe: server, UI, work pools, deployments and workers."""

import os
import shlex
import sys
import tempfile
import time
from contextlib import ExitStack
from copy import deepcopy
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from discorpus.pipelines.orchestration.database import database_url
from discorpus.pipelines.recipe import load_recipe
from discorpus.pipelines.scheduling.services import HOST, Service, check_free, password, use_own_server
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.errors import DiscorpusError

PREFECT_FILE = Path(__file__).with_name("prefect.yaml")
POOLS = ("cpu", "gpu")


def serve(recipe: str | Path, port: int = 4200) -> None:
    """Run until interrupted. It takes over this process's Prefect settings, so call nothing else first."""
    with ExitStack() as stack:
        use_own_server(port, stack.enter_context(tempfile.TemporaryDirectory()))
        settings = _checked(Path(recipe))
        workspace = Workspace(load_recipe(recipe).folder())
        home = workspace.private / "prefect"
        _claim(home, stack)
        check_free(port)
        secret = password(home / "password")
        os.environ.update(
            PREFECT_API_AUTH_STRING=secret,
            PREFECT_SERVER_API_AUTH_STRING=secret,
            PREFECT_SERVER_DATABASE_CONNECTION_URL=database_url(workspace),
            DISCORPUS_RECIPE=settings["path"],
        )

        def start(name: str, *arguments: object, log: str | None = None) -> Service:
            return stack.enter_context(Service(name, *arguments, home=home, log=home / log if log else None))

        address = ("--host", HOST, "--port", port, "--analytics-off")
        server = start("Prefect's server", "server", "start", *address, log="server.log")
        client = stack.enter_context(_connect(server, secret))
        _create_pools(client)
        _end_earlier_runs(client)
        deploy = start("Deploying", "deploy", "--all", "--prefect-file", PREFECT_FILE, log="deploy.log")
        if deploy.process.wait():
            raise deploy.failure()
        refresh = client.read_deployment_by_name(f"refresh/{settings['name']}")
        client.create_flow_run_from_deployment(refresh.id)
        worker = ("worker", "start", "--type", "process", "--pool")
        services = [server, start("The cpu worker", *worker, "cpu")]
        if settings["trains"]:
            services.append(start("The gpu worker", *worker, "gpu", "--limit", 1))
        print(_greeting(workspace, settings, port, home), flush=True)
        while True:
            time.sleep(0.5)
            for service in services:
                service.check_running()


def _checked(recipe: Path) -> dict[str, Any]:
    from discorpus.pipelines.downstream.api import require_training
    from discorpus.pipelines.scheduling.settings import read_recipe

    settings = read_recipe(str(recipe))
    if settings["trains"]:
        require_training()
    return settings


def _claim(home: Path, stack: ExitStack) -> None:
    home.mkdir(parents=True, exist_ok=True)
    home.chmod(0o700)
    try:
        stack.enter_context(FileLock(home / "lock").acquire(timeout=0))
    except Timeout:
        raise DiscorpusError(f"{home.parents[1]} is already being served. Stop that command first.") from None


def _connect(server: Service, secret: str) -> Any:
    from prefect.client.orchestration import SyncPrefectClient

    def client() -> SyncPrefectClient:
        return SyncPrefectClient(os.environ["PREFECT_API_URL"], auth_string=secret)

    while True:
        server.check_running()
        with client() as probe:
            if not probe.api_healthcheck():
                return client()
        time.sleep(0.2)


def _create_pools(client: Any) -> None:
    from prefect.client.schemas.actions import WorkPoolCreate
    from prefect.workers.process import ProcessWorker

    template = deepcopy(ProcessWorker.get_default_base_job_template())
    # Given a command, a worker starts one process for a run and not three, and keeps it in its own group.
    command = shlex.join([sys.executable, "-m", "discorpus.pipelines.scheduling.engine"])
    template["variables"]["properties"]["command"]["default"] = command
    for name in POOLS:
        client.create_work_pool(
            WorkPoolCreate(name=name, type="process", base_job_template=template), overwrite=True
        )


def _end_earlier_runs(client: Any) -> None:
    """They ended with the last `serve`. Left as they are, one would keep the refresh's only slot for ever."""
    from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
    from prefect.client.schemas.filters import FlowRunFilter
    from prefect.states import Crashed

    active = FlowRunFilter.model_validate({"state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}})
    for run in client.read_flow_runs(flow_run_filter=active):
        client.set_flow_run_state(run.id, Crashed(message="discorpus serve was stopped."), force=True)
    for deployment in client.read_deployments():
        if limit := deployment.global_concurrency_limit:
            client.update_global_concurrency_limit(limit.name, GlobalConcurrencyLimitUpdate(active_slots=0))


def _greeting(workspace: Workspace, settings: dict[str, Any], port: int, home: Path) -> str:
    training = (
        "follow a release"
        if settings["trains"]
        else "are off: the recipe has no [training], nor a model for posts' [connectives]"
    )
    return (
        f'Refreshing {workspace.root} now, and then at "{settings["cron"]}" ({settings["timezone"]}).\n'
        f"Training and evaluation {training}.\n"
        f"Prefect's UI is at http://{HOST}:{port}, and its password is in {home / 'password'}\n"
        "Ctrl-C stops everything."
    )
