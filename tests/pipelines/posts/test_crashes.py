"""Real commands, killed at seeded moments. DISCORPUS_KILL_ROUNDS=50 runs the long form."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from discorpus.pipelines.posts.forgetting.request import forget
from discorpus.pipelines.storage.history.upkeep import find_damage
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.errors import DiscorpusError
from tests.pipelines.posts.hanging import hung_process
from tests.pipelines.posts.made_up import DAY, JANUARY, dropped, post, rows, threads, write

ROUNDS = int(os.environ.get("DISCORPUS_KILL_ROUNDS", 4))
# Each phase begins when its pattern gains a match, and is killed up to so many seconds later.
PHASES = {
    "annotate": ("private/annotations/*/*/*.parquet", 0.3),
    "forget": ("private/forgetting.json", 0.25),
    "publish": ("private/scratch/*/manifest.json", 0.02),
    "revise": ("releases/.*.revised", 0.01),
    "read": ("private/scratch/*", 0.5),
    "write": ("private/scratch/*/train/*.parquet", 0.05),
}
WITH_A_HANGING_JOB = """
from discorpus.pipelines.cli.main import main
from discorpus.pipelines.posts.annotation import cache
from tests.pipelines.posts.hanging import hanging_once
cache.annotate_texts = hanging_once({link!r}, {after_files})
main()
"""


def start(*arguments, program=("-m", "discorpus"), **options):
    command = [sys.executable, *program, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options)


def wait_for_more(root, pattern, process):
    before = set(root.glob(pattern))
    while process.poll() is None:
        with suppress(FileNotFoundError):  # Scratch folders go while they are listed.
            if set(root.glob(pattern)) - before:
                return
        time.sleep(0.001)


def all_rows(root):
    workspace = Workspace(root)
    releases = [workspace.release(name) for name in (*workspace.names(), "latest")]
    assert not list(find_damage(releases))
    return [(list(rows(release).items()), dropped(release)) for release in releases]


@pytest.fixture
def refresh(build, tmp_path):
    """A dataset with one release, a copy of it in `calm`, and the arguments that add 60 posts to it."""
    build(threads(10), shard_rows=8)
    more = [post(n, created_utc=JANUARY + n * DAY, subreddit=f"sub{n % 3}") for n in range(20, 80)]
    write(tmp_path / "dumps/more.jsonl", [*more, post(3, subreddit="sub0")])
    shutil.copytree(tmp_path / "out", tmp_path / "calm", symlinks=True)
    return "build", tmp_path / "dumps", "--out", tmp_path / "out", "--shard-rows", 8, "--workers", 1


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_a_killed_command_finishes_with_the_rows_of_an_undisturbed_one(build, refresh, tmp_path, seed):
    root, phase = tmp_path / "out", list(PHASES)[seed % len(PHASES)]
    pattern, seconds = PHASES[phase]
    arguments = refresh
    if is_forget := phase in ("forget", "revise"):
        build(shard_rows=8)
        shutil.copytree(root, tmp_path / "built", symlinks=True)
        forget(calm := tmp_path / "built", subreddits=["sub0"], authors=["writer_1"])
        arguments = ("forget", root, "--subreddit", "sub0", "--author", "writer_1")
    else:
        build(out="calm", shard_rows=8)
        calm = tmp_path / "calm"

    with start(*arguments) as process:
        wait_for_more(root, pattern, process)
        children = psutil.Process(process.pid).children(recursive=True) if process.poll() is None else []
        time.sleep(random.Random(seed).uniform(0, seconds))
        process.kill()
    print(phase, "killed" if process.returncode == -signal.SIGKILL else "finished first")
    assert process.returncode in (0, -signal.SIGKILL)
    assert not list(find_damage([Workspace(root).release("latest")]))

    # Nothing outlives the command.
    deadline = time.monotonic() + 20
    while any(map(is_alive, children)):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    if is_forget:
        forget(root, subreddits=["sub0"], authors=["writer_1"])
    else:
        result = build(shard_rows=8)
        # The kill can also fall between publishing and the exit, which leaves nothing to do.
        assert phase != "annotate" or not result.is_new or result.corpus.manifest.counts.annotated < 60
    assert all_rows(root) == all_rows(calm)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_a_dead_worker_is_replaced_and_a_second_build_is_refused(build, refresh, tmp_path):
    build(out="calm", shard_rows=8)
    cached = len(list((tmp_path / "out").glob(PHASES["annotate"][0])))
    script = WITH_A_HANGING_JOB.format(link=str(tmp_path / "hung"), after_files=cached + 1)
    with start(*refresh, program=("-c", script)) as process:
        worker = hung_process(tmp_path / "hung")
        try:
            with pytest.raises(DiscorpusError, match="another discorpus command"):
                build()
        finally:
            worker.kill()
        assert process.wait(120) == 0, process.stderr.read()
    assert all_rows(tmp_path / "out") == all_rows(tmp_path / "calm")


def test_a_disk_that_takes_no_more_leaves_latest_whole(build, refresh, tmp_path, pools):
    build(out="calm", shard_rows=8)
    # Past this limit the worker's writes fail half-way, as they do on a full disk.
    worker = psutil.Process(pools[-1].run(os.getpid))
    worker.rlimit(psutil.RLIMIT_FSIZE, (3000, 3000))
    with pytest.raises(OSError, match="File too large"):
        build(shard_rows=8)
    assert len(all_rows(tmp_path / "out")[-1][0]) == 20
    build(shard_rows=8)
    assert all_rows(tmp_path / "out") == all_rows(tmp_path / "calm")
