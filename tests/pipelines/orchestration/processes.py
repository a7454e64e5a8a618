"""Real servers and workers for tests, on loopback, of which none is left behind."""

import itertools
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil

# A server takes seconds to bind its port. These are below those that the kernel could meanwhile give to
# another, and each test process has its own.
_PORTS = itertools.count(20_000 + os.getpid() % 500 * 20)


def free_port():
    for port in itertools.islice(_PORTS, 100):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError("no free port")


def wait_until(condition, seconds=120, every=0.1):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} seconds"
        time.sleep(every)
    return found


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


@contextmanager
def running(module, *arguments, **options):
    """`python -m module`, killed at the end with all that it started."""
    process = subprocess.Popen([sys.executable, "-m", module, *map(str, arguments)], **options)
    root = psutil.Process(process.pid)
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            for each in [root, *root.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    each.kill()
        process.communicate()
