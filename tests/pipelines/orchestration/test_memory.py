import os
import time
from compression import zstd
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from discorpus.pipelines.orchestration import pool
from discorpus.pipelines.orchestration.memory import GIB, reading_memory, usable_memory
from tests.pipelines.orchestration.jobs import hold
from tests.pipelines.orchestration.processes import wait_until

MIB = 2**20


@pytest.fixture(autouse=True)
def outside_slurm(monkeypatch):
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("files", "slurm"),
    [
        ({"proc/meminfo": "MemTotal: 999999999 kB\nMemAvailable:     307200 kB\n"}, {}),
        ({"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": f"{300 * MIB}\n"}, {}),
        (
            {
                "proc/self/cgroup": "0::/job/step\n",
                "sys/fs/cgroup/job/memory.max": f"{300 * MIB}\n",
                "sys/fs/cgroup/job/step/memory.max": "max\n",
            },
            {},
        ),
        (
            {
                "proc/self/cgroup": "5:cpu,cpuacct:/docker/a\n4:memory:/docker/a\n",
                "sys/fs/cgroup/memory/memory.limit_in_bytes": f"{300 * MIB}\n",
            },
            {},
        ),
        ({}, {"MEM_PER_NODE": "300"}),
        ({}, {"MEM_PER_NODE": "0", "MEM_PER_CPU": "100", "CPUS_ON_NODE": "3"}),
    ],
)
def test_the_tightest_limit_counts(tmp_path, monkeypatch, files, slurm):
    for name, contents in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(contents)
    for name, value in slurm.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert usable_memory(tmp_path) == 300 * MIB


def test_the_default_workers_fit_a_slurm_job(monkeypatch):
    monkeypatch.setattr(pool.loky, "cpu_count", lambda: 64)
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "2048")
    assert pool.default_workers() == 1


@pytest.mark.parametrize(
    ("window_log", "size", "window"), [(31, GIB, 2 * GIB), (23, GIB, 8 * MIB), (31, MIB, 100 * MIB)]
)
def test_a_reader_needs_its_dumps_window(tmp_path, window_log, size, window):
    stream = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: window_log})
    with (tmp_path / "RC.zst").open("wb") as file:
        file.write(stream.compress(b"{}") + stream.flush())
        file.truncate(size)
    assert reading_memory([tmp_path / "RC.zst"]) - reading_memory([tmp_path / "RC.jsonl"]) == window


def test_jobs_run_together_only_if_they_fit(monkeypatch, tmp_path):
    monkeypatch.setattr(pool, "usable_memory", lambda: 5 * GIB)
    with pool.worker_pool(2) as workers, ThreadPoolExecutor(2) as threads:

        def start(name, memory):
            return threads.submit(workers.run, partial(hold, tmp_path / name), memory)

        def wait_for(name):
            wait_until((tmp_path / name).exists, seconds=30, every=0.01)

        start("a", GIB), start("b", GIB)
        wait_for("a"), wait_for("b")
        (tmp_path / "b").unlink()
        start("larger than the machine", 9 * GIB)
        time.sleep(0.5)
        assert not (tmp_path / "larger than the machine").exists()
        (tmp_path / "a").unlink()
        wait_for("larger than the machine")
        (tmp_path / "larger than the machine").unlink()
