"""A Prefect server on loopback for one process, run as a script. It prints its port when it is ready.

Prefect's own temporary server shares one SQLite file between builds, where they lock each other out, gives
up after 20 seconds on a loaded machine, and outlives a killed parent. This one keeps its database in memory
and ends when its standard input closes.
"""

import gc
import os
import socket
import sqlite3
import sys
import threading
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from platformdirs import user_cache_path

from discorpus.schemas.atomic import replacing

_DATABASE = "file::memory:?cache=shared"


def main() -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.disable()  # Collections during these imports free nothing and take a quarter of the time.
    database = sqlite3.connect(_DATABASE, uri=True)
    # Prefect's migrations take half of its start-up, so their result, an empty database, is kept.
    template = user_cache_path("discorpus") / f"empty-prefect-{version('prefect')}.db"
    is_migrated = _restore(template, database)
    os.environ["PREFECT_SERVER_DATABASE_CONNECTION_URL"] = f"sqlite+aiosqlite:///{_DATABASE}&uri=true"
    os.environ["PREFECT_SERVER_DATABASE_MIGRATE_ON_START"] = str(not is_migrated)

    import uvicorn
    from prefect.server.api.server import create_app

    listener = socket.create_server(("127.0.0.1", 0))

    class Server(uvicorn.Server):
        async def main_loop(self) -> None:
            if not is_migrated:
                _save(database, template)
            gc.freeze()
            gc.enable()
            print(listener.getsockname()[1], flush=True)
            await super().main_loop()

    app = create_app(ephemeral=True, webserver_only=True, final=True)
    Server(uvicorn.Config(app, log_level="error", lifespan="on")).run([listener])


def _restore(template: Path, database: sqlite3.Connection) -> bool:
    try:
        stored = sqlite3.connect(":memory:")
        stored.deserialize(template.read_bytes())
        stored.backup(database)
    except OSError, MemoryError, sqlite3.Error:  # An empty file gives MemoryError.
        return False
    return True


def _save(database: sqlite3.Connection, template: Path) -> None:
    with suppress(OSError), replacing(template) as partial:  # A read-only home only costs time.
        partial.write_bytes(database.serialize())


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    main()
