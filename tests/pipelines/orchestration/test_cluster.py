"""Builds on a real Dask cluster, started as a user would start it."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from socketserver import TCPServer
from threading import Thread

import psutil
import pytest
from distributed import Client
from distributed.comm import CommClosedError
from prefect.settings import PREFECT_API_URL

from discorpus.pipelines.orchestration import cluster
from discorpus.pipelines.posts.annotation import cache
from discorpus.pipelines.posts.api import build
from discorpus.pipelines.recipe import load_recipe
from discorpus.schemas.errors import DiscorpusError
from tests.pipelines.orchestration.processes import free_port, is_gone, running, wait_until
from tests.pipelines.posts.hanging import hanging_once, hung_process
from tests.pipelines.posts.made_up import rows, threads, write

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@contextmanager
def scheduler():
    port = free_port()
    with running("dask", "scheduler", "--port", port, *LOOPBACK) as process:
        address = f"tcp://127.0.0.1:{port}"
        with Client(address, timeout=120, set_as_default=False) as client:
            yield address, client, process


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with scheduler() as (address, client, _):
        options = ("--nworkers", 2, "--nthreads", 1, "--local-directory", tmp_path_factory.mktemp("dask"))
        with running("dask", "worker", address, *options, *LOOPBACK):
            client.wait_for_workers(2, timeout=120)
            yield address, client


def runs_jobs(process):
    with suppress(psutil.NoSuchProcess):  # It can end between the two questions.
        return not is_gone(process) and "LokyProcess" in " ".join(process.cmdline())
    return False


def job_processes(client):
    children = (child for pid in client.run(os.getpid).values() for child in psutil.Process(pid).children())
    return list(filter(runs_jobs, children))


@pytest.fixture
def calls_to_prefect(monkeypatch):
    """Another machine cannot reach our Prefect server, so workers get the address of one that hangs up."""
    calls = []
    with TCPServer(("127.0.0.1", 0), lambda request, *_: calls.append(request.recv(80))) as stand_in:
        url = f"http://127.0.0.1:{stand_in.server_address[1]}/api"
        monkeypatch.setitem(cluster.WITHOUT_SERVER, PREFECT_API_URL, url)
        Thread(target=stand_in.serve_forever, daemon=True).start()
        yield calls
        stand_in.shutdown()


def test_a_worker_is_killed_and_the_rows_are_those_of_one_machine(
    dask, tmp_path, calls_to_prefect, monkeypatch
):
    address, client = dask
    dump = write(tmp_path / "dump.jsonl", threads(150))
    calm = build(dump, tmp_path / "calm", workers=1, shard_rows=20)
    (tmp_path / "out/private").mkdir(parents=True)
    for name in "salt", "discorpus-dataset":
        shutil.copy(tmp_path / "calm/private" / name, tmp_path / "out/private")
    before = set(client.nthreads())
    monkeypatch.setattr(cache, "annotate_texts", hanging_once(tmp_path / "hung", after_files=1))

    def kill_one():
        worker = hung_process(tmp_path / "hung").parent()
        done = len(list(tmp_path.glob("out/private/annotations/*/*/*.parquet")))
        worker.kill()
        return done

    with ThreadPoolExecutor() as background:
        jobs_done = background.submit(kill_one)
        result = build(dump, tmp_path / "out", dask_scheduler=address, shard_rows=20)

    jobs = len(list(tmp_path.glob("calm/private/annotations/*/*/*.parquet")))
    assert 0 < jobs_done.result() < jobs == 15, "the kill must fall within annotation"
    assert len(before - set(client.nthreads())) == 1
    assert list(rows(result.corpus).items()) == list(rows(calm.corpus).items())
    assert result.corpus.manifest.inputs == calm.corpus.manifest.inputs
    assert not job_processes(client)
    assert calls_to_prefect == []


def test_the_jobs_of_a_killed_build_stop(dask, tmp_path):
    address, client = dask
    client.wait_for_workers(2, timeout=120)
    write(tmp_path / "dump.jsonl", threads(2000))
    (tmp_path / "r.toml").write_text(f'sources = "dump.jsonl"\nout = "out"\ndask_scheduler = "{address}"')
    with running("discorpus", "build", "--config", tmp_path / "r.toml") as command:
        jobs = wait_until(partial(job_processes, client))
        command.kill()
        wait_until(lambda: all(map(is_gone, jobs)), seconds=30)
    assert not (tmp_path / "out/latest").exists()


def test_a_jobs_own_error_reaches_the_user(dask, tmp_path):
    dump = write(tmp_path / "dump.jsonl", [*threads(2), *["{broken"] * 20])
    with pytest.raises(DiscorpusError, match=r"dump\.jsonl: 20 of 24 records are malformed"):
        build(dump, tmp_path / "out", dask_scheduler=dask[0])


def test_the_named_cluster_is_used_beside_a_programs_own_client(dask, tmp_path):
    address, client = dask
    client.wait_for_workers(2, timeout=120)
    with scheduler() as (empty, _, _), Client(empty, timeout=120) as own:
        with cluster.cluster_workers(address, tmp_path) as workers:
            assert workers.count == 2
        assert Client.current() is own


def test_a_worker_that_cannot_see_the_dataset_says_so(tmp_path):
    plugin = cluster._Processes(tmp_path / "out/private/scratch/absent", reports=False)
    with pytest.raises(DiscorpusError, match=r"cannot see .*out\. Keep the dataset"):
        plugin.run(print, 0)


def test_a_cluster_that_is_empty_lost_or_down_stops_the_build(tmp_path, monkeypatch):
    dump = write(tmp_path / "dump.jsonl", threads(2))
    with scheduler() as (address, client, process):
        client.close()
        with monkeypatch.context() as patch:
            patch.setattr(cluster, "PATIENCE_SECONDS", 1)
            with pytest.raises(DiscorpusError, match="has had no workers for 1 seconds"):
                build(dump, tmp_path / "out", dask_scheduler=address)

        with ThreadPoolExecutor() as background, pytest.raises(DiscorpusError, match="Lost the Dask"):
            background.submit(
                lambda: wait_until(lambda: any(tmp_path.glob("lost/private/salt")))
            ).add_done_callback(lambda _: process.kill())
            build(dump, tmp_path / "lost", dask_scheduler=address)
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 2)  # Only now: a live scheduler can be slower to answer.
    with pytest.raises(DiscorpusError, match=f"Cannot reach the Dask scheduler at {address}"):
        build(dump, tmp_path / "out", dask_scheduler=address)


def test_a_call_that_fails_before_the_client_notices_is_a_lost_scheduler(dask, tmp_path):
    with pytest.raises(DiscorpusError, match="Lost the Dask"), cluster.cluster_workers(dask[0], tmp_path):
        raise CommClosedError("Connection reset by peer")
    with pytest.raises(PermissionError), cluster.cluster_workers(dask[0], tmp_path):
        raise PermissionError


def test_an_address_needs_a_port():
    with pytest.raises(DiscorpusError, match="dask_scheduler = 'cluster'"):
        load_recipe(dask_scheduler="cluster")
