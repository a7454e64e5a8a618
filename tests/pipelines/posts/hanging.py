"""A job that hangs, so that a test can kill within annotation however fast or slow the machine is."""

import os
import time
from functools import partial
from pathlib import Path

import psutil

from discorpus.pipelines.posts.annotation.worker import annotate_texts
from tests.pipelines.orchestration.processes import wait_until


def hanging_once(link, after_files):
    """`annotate_texts`, but the first job to find so many files in the cache hangs."""
    return partial(_annotate, Path(link), after_files)


def hung_process(link):
    wait_until(link.is_symlink, seconds=300)
    return psutil.Process(int(link.readlink().name))


def _annotate(link, after_files, job):
    if len(list(job.cache.glob("*.parquet"))) >= after_files:
        try:
            link.symlink_to(str(os.getpid()))  # One step, in which only one job can succeed.
        except FileExistsError:
            pass
        else:
            time.sleep(600)  # Not for ever, in case the test fails before its kill.
    annotate_texts(job)
