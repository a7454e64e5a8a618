"""The processes of `discorpus serve`: a Prefect server on loopback, and its workers."""

import os
import secrets
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from discorpus.pipelines.orchestration.proxies import reach_loopback_directly
from discorpus.pipelines.orchestration.server import is_server_setting
from discorpus.schemas.atomic import write_text
from discorpus.schemas.errors import DiscorpusError

HOST = "127.0.0.1"


def use_own_server(port: int, scratch: str) -> None:
    """Point this process and its children away from any other Prefect. Call it before Prefect is imported."""
    for name in list(filter(is_server_setting, os.environ)):
        del os.environ[name]
    os.environ.update(
        PREFECT_HOME=scratch,
        PREFECT_API_URL=f"http://{HOST}:{port}/api",
        PREFECT_SERVER_UI_API_URL="/api",  # The same origin, so that the UI works through an SSH tunnel.
        PREFECT_SERVER_UI_STATIC_DIRECTORY=str(user_cache_path("discorpus") / "prefect-ui"),
        PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT="false",
        PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS=f"http://{HOST}:{port}",
        PREFECT_LOCAL_STORAGE_PATH=scratch,
        PREFECT_WORKER_QUERY_SECONDS="2",
    )
    reach_loopback_directly()


def check_free(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise DiscorpusError(
            f"Cannot listen on port {port} ({cause}). Choose another with --port."
        ) from error


def password(file: Path) -> str:
    """Whoever can use the server can run commands as its owner, and loopback is open to every account."""
    if not file.exists():
        write_text(file, f"discorpus:{secrets.token_hex(16)}")
    return file.read_text(encoding="utf-8").strip()


class Service:
    """A `prefect` command. Without a log of its own, it writes to our standard error."""

    def __init__(self, name: str, *arguments: object, home: Path, log: Path | None = None) -> None:
        self.name, self.log = name, log
        script = Path(__file__).with_name("tethered.py")
        with log.open("wb") if log else os.fdopen(os.dup(2), "wb") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-P", script, "--no-prompt", *map(str, arguments)],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                cwd=home,
                env=os.environ | {"PREFECT_HOME": str(home)},
                start_new_session=True,
            )

    def __enter__(self) -> Service:
        return self

    def __exit__(self, *error: object) -> None:
        """At once: builds and training resume after a kill."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()

    def check_running(self) -> None:
        if self.process.poll() is not None:
            raise self.failure()

    def failure(self) -> DiscorpusError:
        place = f"in {self.log}" if self.log else "above"
        return DiscorpusError(f"{self.name} ended with status {self.process.returncode}. Its log is {place}.")
