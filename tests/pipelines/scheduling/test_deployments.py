"""prefect.yaml on a real server with real workers, as in docs/scheduling.md. The tests run in order."""

import json
import os
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from discorpus.pipelines.posts.api import build
from tests.pipelines.orchestration.processes import free_port, running, wait_until
from tests.pipelines.posts.made_up import threads, write
from tests.pipelines.scheduling.server_api import Server
from tests.trainers.generator.toy import write_language_model

ROOT = Path(__file__).parents[3]
RECIPE = """
sources = ["dumps"]
out = "My corpus"
workers = 1
schedule = { cron = "0 3 29 2 *", timezone = "Europe/Berlin", min_new_rows = 5 }
training = { model = "gpt2", max_steps = 2 }
evaluation = { plans = 2, max_tokens = 8, sweeps = false, skip = ["grammar", "focus", "meteor"] }
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("deployed")
    (home / "recipe.toml").write_text(RECIPE)
    write_language_model(home / "gpt2", "gpt2", layers=1)
    return home


@pytest.fixture(scope="module")
def server(home):
    port = free_port()
    environment = os.environ | {
        "PREFECT_HOME": str(home / "prefect"),
        "PREFECT_API_URL": f"http://127.0.0.1:{port}/api",
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        "PREFECT_WORKER_QUERY_SECONDS": "1",
        "DISCORPUS_RECIPE": str(home / "recipe.toml"),
        "HF_HUB_OFFLINE": "1",
        "OMP_NUM_THREADS": "1",
    }
    (home / "prefect").mkdir()
    with ExitStack() as stack:

        def start(*arguments):
            stack.enter_context(running("prefect", "--no-prompt", *arguments, env=environment, cwd=home))

        start("server", "start", "--host", "127.0.0.1", "--port", port, "--no-ui", "--analytics-off")
        server = Server(stack.enter_context(httpx.Client(trust_env=False, timeout=60)), port)
        wait_until(server.is_up)
        start("worker", "start", "--type", "process", "--pool", "cpu")
        start("worker", "start", "--type", "process", "--pool", "gpu", "--limit", 1)
        wait_until(lambda: len(server.all("work_pools")) == 2)
        deploy = [sys.executable, "-m", "prefect", "--no-prompt", "deploy", "--all"]
        subprocess.run(deploy, env=environment, cwd=ROOT, check=True, timeout=120)
        yield server


def test_the_deployments_follow_the_recipe(server):
    deployed = server.deployments()
    pools = {flow: each["work_pool_name"] for flow, each in deployed.items()}
    assert pools == {
        "refresh": "cpu",
        "rebuild": "cpu",
        "connectives": "cpu",
        "train": "gpu",
        "evaluate": "gpu",
    }
    refresh = deployed["refresh"]
    [schedule] = [each["schedule"] for each in refresh["schedules"]]
    assert (refresh["name"], schedule["cron"], schedule["timezone"]) == (
        "my-corpus",
        "0 3 29 2 *",
        "Europe/Berlin",
    )
    assert refresh["global_concurrency_limit"]["limit"] == 1
    assert refresh["concurrency_options"]["collision_strategy"] == "CANCEL_NEW"


def test_a_dump_gives_one_refresh_one_training_run_and_one_evaluation(server, home):
    write(home / "dumps/january.jsonl", threads(20))
    server.start("refresh")
    assert server.settled(evaluate=1) == {flow: ["Completed"] for flow in ("refresh", "train", "evaluate")}

    [run] = (home / "My corpus/runs").iterdir()
    assert json.loads((run / "settings.json").read_text())["release"] == "0001"
    [scores] = run.rglob("scores.json")
    assert [each["name"] for each in json.loads(scores.read_text())["systems"]] == ["this model"]
    artifacts = server.artifacts()
    assert set(artifacts) == {f"my-corpus-{subject}" for subject in ("release", "training", "evaluation")}
    assert "Perplexity" in artifacts["my-corpus-evaluation"]


def test_a_repeated_event_trains_nothing(server, home):
    published = {"event": {"name": ["discorpus.release.published"]}}
    # Triggers see an event at once, but it is stored later, in a batch.
    [event] = wait_until(lambda: server.post("events/filter", filter=published)["events"])
    server.emit({key: event[key] for key in ("event", "resource", "payload")})
    assert server.settled(train=2)["train"] == ["Completed", "Skipped"]
    assert len(list((home / "My corpus/runs").iterdir())) == 1


def test_a_lost_event_is_made_good_and_the_previous_model_is_scored_too(server, home):
    write(home / "dumps/february.jsonl", threads(20, start=100))
    release = build(config=home / "recipe.toml").corpus  # Under a temporary server, which drops events.
    # The first is held back, or it could end before the worker next asks for runs.
    held = ["sh", "-c", 'until [ -e "$0" ]; do sleep 0.1; done; exec "$@"', str(home / "go")]
    command = shlex.join([*held, sys.executable, "-m", "prefect.engine"])
    for body in {"job_variables": {"command": command}}, {}:
        server.start("refresh", **body)
        wait_until(lambda: server.states()["refresh"][-1]["type"] != "SCHEDULED")
    (home / "go").touch()
    assert server.settled(evaluate=2) == {
        "refresh": ["Completed", "Completed", "Cancelled"],
        "train": ["Completed", "Skipped", "Completed"],
        "evaluate": ["Completed"] * 2,
    }

    entry = json.loads((home / "My corpus/training/0002.json").read_text())
    systems = json.loads((home / "My corpus" / entry["evaluation"] / "scores.json").read_text())["systems"]
    runs = {each["name"]: f"runs/{each['settings']['run']}" for each in systems}
    assert runs == {"this model": entry["run"], "previous model": entry["previous"]}
    assert entry["run"] != entry["previous"]
    assert {each["settings"]["data"] for each in systems} == {release.manifest.fingerprint}
    assert "previous model" in server.artifacts()["my-corpus-evaluation"]
