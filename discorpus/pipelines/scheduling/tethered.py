"""Prefect's command line, run as a script that ends, with all that it started, when standard input closes.

So not even `kill -9` of `discorpus serve` leaves a server or a worker behind.
"""

import os
import runpy
import signal
import sys
import threading

from discorpus.pipelines.orchestration.proxies import reach_loopback_directly


def _end_with_parent(pipe: int) -> None:
    os.read(pipe, 1)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, args=(sys.stdin.fileno(),), daemon=True).start()
    reach_loopback_directly()
    runpy.run_module("prefect", run_name="__main__")
