import base64
import os
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil
import pytest

from discorpus.pipelines.scheduling.settings import read_recipe
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.release.reader import open_release
from tests.pipelines.orchestration.processes import free_port, is_gone, running, wait_until
from tests.pipelines.scheduling.server_api import Server

ARTICLES = Path(__file__).parents[3] / "data" / "connectives"


@contextmanager
def serving(recipe, port):
    options = {
        "stdout": subprocess.PIPE,
        "text": True,
        "env": os.environ
        | dict.fromkeys(("XDG_CACHE_HOME", "XDG_STATE_HOME"), str(recipe.parent))
        | {"ALL_PROXY": f"socks4://127.0.0.1:{free_port()}"},
    }
    with running("discorpus", "serve", recipe, "--port", port, **options) as command:
        assert "Refreshing" in command.stdout.readline()
        password = base64.b64encode((recipe.parent / "out/private/prefect/password").read_bytes()).decode()
        with httpx.Client(
            trust_env=False, timeout=60, headers={"Authorization": f"Basic {password}"}
        ) as client:
            yield command, Server(client, port)


def test_serve_is_private_leaves_nothing_behind_and_recovers_from_a_kill(tmp_path, cli):
    recipe, port = tmp_path / "recipe.toml", free_port()
    # A scheduled refresh that fell within the test would take the only slot.
    recipe.write_text(f'sources = "{ARTICLES}"\nout = "out"\nschedule.cron = "0 3 29 2 *"\n[connectives]')
    with serving(recipe, port) as (command, server):
        wait_until(lambda: server.states()["refresh"][0]["type"] in ("PENDING", "RUNNING"))
        children = wait_until(lambda: len(found := psutil.Process(command.pid).children(True)) > 2 and found)
        listening = {each.laddr for child in children for each in child.net_connections() if not each.raddr}
        assert {address.ip for address in listening} == {"127.0.0.1"}
        command.kill()
        wait_until(lambda: all(map(is_gone, children)), seconds=10)

    with serving(recipe, port) as (command, server):
        assert "already being served" in cli("serve", recipe, "--port", free_port(), ok=False).stderr
        assert server.settled(refresh=2) == {"refresh": ["Crashed", "Completed"]}
        assert open_release(tmp_path / "out", "connectives").name == "0001"
        assert [each["enabled"] for each in server.all("automations")] == [False, False]

        with httpx.Client(trust_env=False, base_url=f"http://127.0.0.1:{port}", timeout=60) as stranger:
            assert "Prefect" in stranger.get("/").text
            assert stranger.post("/api/flow_runs/filter").status_code == 401
        assert (tmp_path / "out/private/prefect").stat().st_mode & 0o077 == 0
        assert not list((tmp_path / "out").rglob("*.db*"))
        assert {file.suffix for file in (tmp_path / "discorpus/serve").iterdir()} == {".db", ".db-wal"}
        assert (
            server.client.get(f"{server.url}/admin/settings").json()["server"]["analytics_enabled"] is False
        )

        children = psutil.Process(command.pid).children(recursive=True)
        command.terminate()
        assert command.wait(20) == 0
        wait_until(lambda: all(map(is_gone, children)), seconds=10)


def test_a_port_in_use_is_named(tmp_path, cli):
    (tmp_path / "recipe.toml").write_text('sources = "dumps"\nout = "out"')
    with socket.create_server(("127.0.0.1", 0)) as taken:
        failed = cli("serve", tmp_path / "recipe.toml", "--port", taken.getsockname()[1], ok=False)
    assert "Choose another with --port" in failed.stderr


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("", "needs both sources and out"),
        ('sources = "d"\nschedule.cron = "weekly"', "schedule.cron = 'weekly' is not valid"),
        ('sources = "d"\nschedule.timezone = "Berlin"', "schedule.timezone = 'Berlin' is not valid"),
        ('sources = "d"\nschedule.min_rows = 1', "Did you mean 'min_new_rows'"),
    ],
)
def test_a_recipe_that_cannot_be_scheduled_is_refused(tmp_path, settings, message):
    (tmp_path / "recipe.toml").write_text(f'out = "out"\n{settings}')
    with pytest.raises(DiscorpusError, match=message):
        read_recipe(str(tmp_path / "recipe.toml"))
