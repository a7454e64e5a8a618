"""Giving a flow a Prefect server: the user's if one is set up, or else a temporary one.

with prefect_server():
    from discorpus.pipelines.posts.flow import build_corpus
    build_corpus(recipe)
"""

import functools
import logging
import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from discorpus.pipelines.orchestration import refuse_windows
from discorpus.pipelines.orchestration.errors import revealing
from discorpus.pipelines.orchestration.proxies import reach_loopback_directly
from discorpus.schemas.errors import DiscorpusError


def is_server_setting(name: str) -> bool:
    """Whether a variable may be meant for the user's own server, such as the address of its database."""
    return name.startswith("PREFECT_") and name != "PREFECT_HOME" and "ANALYTICS" not in name


class _TemporaryServer:
    def __init__(self) -> None:
        self.password = f"discorpus:{secrets.token_hex(16)}"
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("temporary_server.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            start_new_session=True,  # Ctrl-C must leave it up, to be told that the flow was interrupted.
            env={name: value for name, value in os.environ.items() if not is_server_setting(name)}
            | {
                "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
                "PREFECT_SERVER_UI_ENABLED": "false",
                "PREFECT_SERVER_API_AUTH_STRING": self.password,
            },
        )

    @functools.cached_property
    def url(self) -> str:
        """Waits until the server is up."""
        for line in self.process.stdout or ():
            if line.strip().isdigit():
                return f"http://127.0.0.1:{int(line)}/api"
        self._log.seek(0)
        cause = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
        raise DiscorpusError(f"Prefect's temporary server did not start: {cause or 'it was killed'}.")


_temporary_server = functools.cache(_TemporaryServer)  # One serves every flow of this process.


def start_server_early() -> None:
    """Let the temporary server start while this process imports Prefect, or does anything else."""
    refuse_windows()
    if "prefect" not in sys.modules and not os.environ.get("PREFECT_API_URL"):
        _temporary_server()


@contextmanager
def prefect_server() -> Iterator[None]:
    """Run flows in here. Their failures are raised, so Prefect does not also print them."""
    start_server_early()
    from prefect.context import FlowRunContext
    from prefect.settings import get_current_settings

    reach_loopback_directly()
    if FlowRunContext.get():  # Prefect would store the real error as that flow's.
        yield
    elif get_current_settings().api.url:
        if _temporary_server.cache_info().currsize and "url" not in vars(_temporary_server()):
            _temporary_server().process.kill()  # It was started before the user's profile could be read.
        _check_reachable()
        with revealing(), _quiet_console():
            yield
    else:
        with revealing(), _connected_to_temporary_server(), _quiet_console():
            yield


@contextmanager
def _connected_to_temporary_server() -> Iterator[None]:
    from prefect import settings
    from prefect.events.clients import NullEventsClient
    from prefect.events.worker import EventsWorker

    if _temporary_server().process.poll() is not None:
        _temporary_server.cache_clear()
    server = _temporary_server()
    connection: dict[Any, Any] = {
        settings.PREFECT_API_URL: server.url,
        settings.PREFECT_API_AUTH_STRING: server.password,
        settings.PREFECT_LOGGING_TO_API_ENABLED: False,
    }
    # It has no UI and no triggers, so sending it logs and events would only cost time.
    EventsWorker.set_client_override(NullEventsClient)
    try:
        # Prefect would leave a file in the user's home for each failed flow.
        with (
            tempfile.TemporaryDirectory() as results,
            settings.temporary_settings(connection | {settings.PREFECT_LOCAL_STORAGE_PATH: results}),
        ):
            yield
    finally:
        EventsWorker.set_client_override(None)


def _check_reachable() -> None:
    from prefect import get_client

    with get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            raise DiscorpusError(
                f"Cannot reach the Prefect server at {client.api_url} ({error}). "
                "Start it, or unset PREFECT_API_URL to run without one."
            )


@contextmanager
def _quiet_console() -> Iterator[None]:
    from prefect.logging.configuration import ensure_logging_setup

    def is_not_prefects(record: logging.LogRecord) -> bool:
        return not record.name.startswith("prefect")

    ensure_logging_setup()
    consoles = list(logging.getLogger().handlers)
    for handler in consoles:
        handler.addFilter(is_not_prefects)
    try:
        yield
    finally:
        for handler in consoles:
            handler.removeFilter(is_not_prefects)
