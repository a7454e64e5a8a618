"""A Prefect server on loopback for one process, run as a script. It prints its port when it is ready.

Prefect's own temporary server shares one SQLite file between builds, where they lock each other out, gives
up after 20 seconds on a loaded machine, and outlives a killed parent. This one keeps its database in memory
and ends when its standard input closes.
"""

import gc
import os
import socket
import sys
import threading


def main() -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.disable()  # Collections during these imports free nothing and take a quarter of the time.
    import uvicorn
    from prefect.server.api.server import create_app

    listener = socket.create_server(("127.0.0.1", 0))

    class Server(uvicorn.Server):
        async def main_loop(self) -> None:
            gc.freeze()
            gc.enable()
            print(listener.getsockname()[1], flush=True)
            await super().main_loop()

    app = create_app(ephemeral=True, webserver_only=True, final=True)
    Server(uvicorn.Config(app, log_level="error", lifespan="on")).run([listener])


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    main()
