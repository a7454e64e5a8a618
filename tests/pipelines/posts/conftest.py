import pytest

from discorpus.pipelines.orchestration.pool import WorkerPool, current_pool
from discorpus.pipelines.posts import api
from tests.pipelines.posts import quick
from tests.pipelines.posts.made_up import write


@pytest.fixture(scope="session")
def pools():
    opened = [WorkerPool(1)]
    yield opened
    opened[-1].close()


@pytest.fixture
def build(tmp_path, pools):
    """The real build into `tmp_path/out`, on a worker that keeps its model between tests.

    Given records, it first writes them to `tmp_path/dumps/NAME`. It builds from that whole folder.
    """

    def run(records=None, name="dump.jsonl", out="out", function=api.build, **settings):
        if records is not None:
            write(tmp_path / "dumps" / name, records)
        if pools[-1].closed:  # by a build that failed
            pools.append(WorkerPool(1))
        token = current_pool.set(pools[-1])
        try:
            return function(tmp_path / "dumps", tmp_path / out, workers=1, **settings)
        finally:
            current_pool.reset(token)

    return run


@pytest.fixture
def quick_build(tmp_path, monkeypatch):
    """Like `build`, but in this process, with a stand-in for the parser and without Prefect."""
    return quick.builder(tmp_path, monkeypatch)
