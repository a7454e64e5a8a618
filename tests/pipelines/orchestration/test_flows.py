"""What a flow tells Prefect, and where it can run."""

import io
import logging
import pickle
import socket
import sys

import pytest

from discorpus.pipelines.cli.main import main
from discorpus.pipelines.orchestration.errors import Withheld, discreet, summary
from discorpus.pipelines.orchestration.server import prefect_server
from discorpus.pipelines.orchestration.tasks import open_workers
from discorpus.pipelines.recipe import Recipe
from discorpus.schemas.errors import DiscorpusError
from tests.pipelines.orchestration import jobs

# isort: split
from prefect import flow, get_client


@flow(persist_result=False)
@discreet
def failing(job: str) -> None:
    with open_workers(Recipe(workers=1)) as workers:
        list(workers.map("fail", getattr(jobs, job), [0]))


@pytest.mark.parametrize(
    ("job", "kind", "told"),
    [("fail_as_a_library", KeyError, "KeyError in"), ("fail_as_a_step", DiscorpusError, "on record t3_a")],
)
def test_the_caller_gets_the_error_and_prefect_no_post(job, kind, told, monkeypatch):
    log = io.StringIO()
    monkeypatch.setattr(logging.getLogger("prefect"), "handlers", [logging.StreamHandler(log)])
    with pytest.raises(kind, match=jobs.POST), prefect_server():
        failing(job)
    with prefect_server(), get_client(sync_client=True) as client:
        stored = " ".join(str(run.state.message) for run in client.read_flow_runs())
    for text in (stored, log.getvalue()):
        assert told in text
        assert "zanzibar" not in text


def test_a_deployed_flow_prints_the_error_and_stores_no_post(capsys):
    with pytest.raises(Withheld) as raised:
        discreet(jobs.fail_as_a_step)(0)
    assert jobs.POST in capsys.readouterr().err
    assert b"zanzibar" not in pickle.dumps(raised.value)


def test_our_own_messages_lose_only_their_quotations():
    plain = "No source has a value in 'flair'. Check the recipe's columns.keep."
    assert summary(DiscorpusError(plain)) == plain
    assert "zanzibar" not in summary(DiscorpusError(f"score {jobs.POST!r:.18} is not a number"))


@pytest.mark.parametrize("scheme", ["socks5", "socks4", "socks", "http"])
def test_a_proxy_does_not_come_between_a_flow_and_its_server(monkeypatch, scheme):
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        monkeypatch.delenv("no_proxy", raising=False)
        monkeypatch.setenv("ALL_PROXY", f"{scheme}://127.0.0.1:{proxy.getsockname()[1]}")
        with prefect_server():
            assert flow(lambda: 7, name="seven")() == 7


def test_windows_is_pointed_to_wsl(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["discorpus", "build", "dumps", "--out", "corpus"])
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(SystemExit, match="WSL"):
        main()
