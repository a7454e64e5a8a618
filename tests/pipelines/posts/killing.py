"""The real command, which kills itself at a seeded moment inside one phase, however fast the machine is.

python -m tests.pipelines.posts.killing PHASE SEED RECORD ARGUMENTS...
"""

import inspect
import itertools
import os
import random
import signal
import sys
import time
from pathlib import Path

import psutil

from discorpus.pipelines.cli.main import main

IN_WORKERS = ("read", "annotate", "write")
"""Killed after their first job, while the next one runs."""
IN_THE_COMMAND = {"publish": ("publish", 8), "forget": ("sweep", 8), "revise": ("_swap_in", 8)}
"""Killed just before one of the first so many renames of a function. Only renames change what is stored."""


def kill(record):
    record.write_text(" ".join(str(child.pid) for child in psutil.Process().children(recursive=True)))
    os.kill(os.getpid(), signal.SIGKILL)


def kill_between_jobs(phase, seconds, record):
    from discorpus.pipelines.orchestration.workers import Workers
    from discorpus.pipelines.posts import shards

    shards._JOB_SHARDS = 2  # Otherwise one job would write so small a release.
    real = Workers.map

    def killing(self, name, *arguments, **options):
        for result in real(self, name, *arguments, **options):
            if name.startswith(phase):
                time.sleep(seconds)
                kill(record)
            yield result

    Workers.map = killing


def kill_at_rename(function, number, record):
    count = itertools.count()

    def hook(event, _):
        is_inside = event == "os.rename" and function in (frame.function for frame in inspect.stack(0))
        if is_inside and next(count) == number:
            kill(record)

    sys.addaudithook(hook)


if __name__ == "__main__":
    _, phase, seed, record, *sys.argv[1:] = sys.argv
    draw = random.Random(int(seed))
    if phase in IN_WORKERS:
        kill_between_jobs(phase, draw.uniform(0, 0.03), Path(record))
    else:
        function, renames = IN_THE_COMMAND[phase]
        kill_at_rename(function, draw.randint(1, renames), Path(record))
    main()
