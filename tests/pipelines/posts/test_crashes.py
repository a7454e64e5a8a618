"""Real commands, killed at seeded moments. DISCORPUS_KILL_ROUNDS=48 runs the long form."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from itertools import cycle

import psutil
import pytest

from discorpus.pipelines.forgetting import forget
from discorpus.pipelines.orchestration.server import prefect_server
from discorpus.pipelines.storage.upkeep import find_damage
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.errors import DiscorpusError
from tests.pipelines.orchestration.processes import is_gone, wait_until
from tests.pipelines.posts.hanging import hung_process
from tests.pipelines.posts.made_up import DAY, JANUARY, dropped, post, rows, threads, write

ROUNDS = int(os.environ.get("DISCORPUS_KILL_ROUNDS", 6))
CACHE = "private/annotations/*/*/*.parquet"
# What a command that was killed inside each phase leaves behind, and a finished one does not.
PHASES = {
    "read": ["private/records/*.raw"],
    "annotate": ["private/scratch/*/*/*.arrow"],
    "write": ["private/scratch/*/train/*.parquet"],
    "publish": ["private/scratch/*/manifest.json", "private/publishing.json"],
    "forget": ["private/forgetting.json"],
    "revise": ["releases/.*.revised"],
}
WITH_A_HANGING_JOB = """
from discorpus.pipelines.cli.main import main
from discorpus.pipelines.posts.annotation import cache
from tests.pipelines.orchestration.processes import is_gone, wait_until
from tests.pipelines.posts.hanging import hanging_once
cache.annotate_texts = hanging_once({link!r}, {after_files})
main()
"""


def start(*arguments, program, **options):
    command = [sys.executable, *program, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options)


def all_rows(root):
    workspace = Workspace(root)
    releases = [workspace.release(name) for name in (*workspace.names(), "latest")]
    assert not list(find_damage(releases))
    return [(list(rows(release).items()), dropped(release)) for release in releases]


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    return tmp_path_factory.mktemp("crashes") / "prepared"


@pytest.fixture
def refresh(build, tmp_path, prepared):
    """The arguments that add 60 posts to the dataset `out`. `calm` is what that gives when left alone."""
    if prepared.exists():
        shutil.copytree(prepared, tmp_path, symlinks=True, dirs_exist_ok=True)
    else:
        build(threads(10), shard_rows=8)
        shutil.copytree(tmp_path / "out", tmp_path / "calm", symlinks=True)
        more = [post(n, created_utc=JANUARY + n * DAY, subreddit=f"sub{n % 3}") for n in range(20, 80)]
        for number in range(4):
            write(tmp_path / f"dumps/more{number}.jsonl", more[number::4])
        build([post(3, subreddit="sub0")], name="moved.jsonl", out="calm", shard_rows=8)
        shutil.copytree(tmp_path, prepared, symlinks=True)
    return "build", tmp_path / "dumps", "--out", tmp_path / "out", "--shard-rows", 8, "--workers", 1


def shared_server():
    """Saves a command the start of its own."""
    with prefect_server():
        from prefect.settings import get_current_settings

        api = get_current_settings().api
    return {"PREFECT_API_URL": api.url, "PREFECT_API_AUTH_STRING": api.auth_string.get_secret_value()}


@pytest.mark.parametrize(("seed", "phase"), list(zip(range(ROUNDS), cycle(PHASES))))
def test_a_killed_command_finishes_with_the_rows_of_an_undisturbed_one(build, refresh, tmp_path, seed, phase):
    root, calm, record = tmp_path / "out", tmp_path / "calm", tmp_path / "children"
    arguments, named = refresh, {"subreddits": ["sub0"], "authors": ["writer_1"]}
    if is_forget := phase in ("forget", "revise"):
        root = shutil.copytree(calm, tmp_path / "built", symlinks=True)
        forget(calm, **named)
        arguments = ("forget", root, "--subreddit", "sub0", "--author", "writer_1")

    # One phase has a server of its own, to show that this too ends with the command.
    environment = os.environ | ({} if phase == "read" else shared_server())
    program = ("-m", "tests.pipelines.posts.killing", phase, str(seed), record)
    with start(*arguments, program=program, env=environment) as process:
        assert process.wait(300) == -signal.SIGKILL, process.stderr.read()
    assert any(list(root.glob(pattern)) for pattern in PHASES[phase])
    assert not list(find_damage([Workspace(root).release("latest")]))
    children = list(map(int, record.read_text().split()))
    assert children or is_forget
    wait_until(lambda: not any(map(is_alive, children)), seconds=20)

    if is_forget:
        forget(root, **named)
    else:
        result = build(shard_rows=8)
        assert result.is_new or phase == "publish"
        assert phase != "annotate" or 0 < result.corpus.manifest.counts.annotated < 60
    assert all_rows(root) == all_rows(calm)


def is_alive(pid):
    with suppress(psutil.NoSuchProcess):
        return not is_gone(psutil.Process(pid))
    return False


def test_a_dead_worker_is_replaced_and_a_second_build_is_refused(build, refresh, tmp_path):
    cached = len(list((tmp_path / "out").glob(CACHE)))
    script = WITH_A_HANGING_JOB.format(link=str(tmp_path / "hung"), after_files=cached + 1)
    with start(*refresh, program=("-c", script), env=os.environ | shared_server()) as process:
        worker = hung_process(tmp_path / "hung")
        try:
            with pytest.raises(DiscorpusError, match="another discorpus command"):
                build()
        finally:
            worker.kill()
        assert process.wait(120) == 0, process.stderr.read()
    assert all_rows(tmp_path / "out") == all_rows(tmp_path / "calm")


def test_a_disk_that_takes_no_more_leaves_latest_whole(build, refresh, tmp_path, pools):
    # Past this limit the worker's writes fail half-way, as they do on a full disk.
    worker = psutil.Process(pools[-1].run(os.getpid))
    worker.rlimit(psutil.RLIMIT_FSIZE, (3000, 3000))
    with pytest.raises(OSError, match="File too large"):
        build(shard_rows=8)
    assert len(all_rows(tmp_path / "out")[-1][0]) == 20
    build(shard_rows=8)
    assert all_rows(tmp_path / "out") == all_rows(tmp_path / "calm")
