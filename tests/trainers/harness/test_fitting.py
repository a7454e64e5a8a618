import json
import subprocess
import sys
import threading

import pytest
import torch
from safetensors.torch import save_file

from discorpus.schemas.errors import DiscorpusError
from discorpus.trainers.harness import fitting
from discorpus.trainers.harness.fitting import Optimisation, fit
from discorpus.trainers.harness.runs import Run

TWO_ON_LOOPBACK = ("--nproc-per-node=2", "--standalone", "--local-addr=127.0.0.1")
LAUNCH = (sys.executable, "-m", "torch.distributed.run", *TWO_ON_LOOPBACK)
JOINS_FIRST = """
import atexit, os, weakref
import torch
from discorpus.trainers.harness.processes import agreed
atexit.register(lambda: group() is None or os._exit(1))  # The first to be registered runs last.
agreed(True)
group = weakref.ref(torch.distributed.group.WORLD)
import discorpus.trainers.harness.fitting
"""


class Level(torch.nn.Module):
    """Learns the mean of its examples."""

    def __init__(self, dies_at=None):
        super().__init__()
        self.level = torch.nn.Parameter(torch.zeros(1))
        self.dies_at, self.seen = dies_at, []

    def forward(self, values):
        if self.training:
            if len(self.seen) == self.dies_at:
                raise KeyboardInterrupt
            self.seen.append(values.tolist())
        return {"loss": ((values - self.level) ** 2).mean()}


class Stream:
    def set_epoch(self, epoch):
        self.epoch = epoch

    def __iter__(self):
        return iter([10.0 * self.epoch + number for number in (1, 2, 3)])


def collate(values):
    return {"values": torch.tensor(values)}


@pytest.fixture
def run(tmp_path):
    return Run.open(tmp_path, "level", {})


@pytest.mark.parametrize("optimiser", ["adamw", "adafactor"])
def test_stops_early_on_the_best_weights(run, optimiser):
    model = Level()
    plan = Optimisation(0.25, epochs=50, schedule="constant", patience=2, optimiser=optimiser)
    figures = fit(model, run, plan, [9.0, 9.0], collate, validation=[1.0])
    assert (figures["steps"], figures["best"]["epoch"]) == (8, 2)
    assert model.level.item() == pytest.approx(1, abs=0.05)


def test_loader_processes_take_what_cannot_be_pickled(run):
    """A GPU has them by default."""
    model = Level()
    fit(model, run, Optimisation(0.1, steps=2), [9.0, 9.0], lambda values: collate(values), loader_workers=1)
    assert model.seen == [[9.0], [9.0]]


def test_the_last_step_is_validated(run):
    plan = Optimisation(0.1, steps=5, validate_every=3)
    figures = fit(Level(), run, plan, Stream(), collate, validation=[9.0])
    assert [entry["step"] for entry in figures["validation"]] == [3, 5]


@pytest.mark.parametrize("examples", [Stream(), [5.0, 6.0, 7.0]])
def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path, run, monkeypatch, examples):
    plan = Optimisation(0.25, steps=10, schedule="constant", validate_every=2)
    unbroken, resumed = Level(), Level()
    expected = fit(unbroken, Run.open(tmp_path, "other", {}), plan, examples, collate, validation=[1.0])
    monkeypatch.setattr(fitting, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        fit(Level(dies_at=7), run, plan, examples, collate, validation=[1.0])
    (run.checkpoints / "checkpoint-8").mkdir()  # As a kill while saving leaves it.
    figures = fit(resumed, run, plan, examples, collate, validation=[1.0])
    assert resumed.seen == unbroken.seen[7:]
    assert resumed.level.item() == unbroken.level.item()
    assert figures["best"]["step"] == expected["best"]["step"] == 4


def test_batches_of_similar_length_differ_by_epoch_and_survive_a_kill(tmp_path, run, monkeypatch):
    plan, values = Optimisation(0.1, epochs=2, batch_size=2), [float(number) for number in range(12)]
    unbroken, resumed = Level(), Level()
    fit(unbroken, Run.open(tmp_path, "other", {}), plan, values, collate, lengths=range(12))
    assert sorted(unbroken.seen[:6]) == [[number, number + 1] for number in range(0, 12, 2)]
    assert unbroken.seen[:6] != unbroken.seen[6:]
    monkeypatch.setattr(fitting, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        fit(Level(dies_at=8), run, plan, values, collate, lengths=range(12))
    fit(resumed, run, plan, values, collate, lengths=range(12))
    assert resumed.seen == unbroken.seen[8:]


def test_whole_numbers_name_one_run_however_they_are_typed(tmp_path):
    folders = [Run.open(tmp_path, "level", {"epochs": epochs}).folder for epochs in (4, 4.0, 4.5)]
    assert folders[0] == folders[1] != folders[2]


def test_weights_can_be_read_by_all_who_can_read_the_run(run):
    (run.folder / "settings.json").chmod(0o644)
    save_file({"level": torch.zeros(1)}, weights := run.folder / "model.safetensors")
    run.finish({})
    assert weights.stat().st_mode & 0o777 == 0o644


def test_a_second_job_waits_and_finds_the_run_finished(run):
    found = []

    def second_job():
        with run.claimed() as unfinished:
            found.append(unfinished)

    with run.claimed() as unfinished:
        assert unfinished
        job = threading.Thread(target=second_job)
        job.start()
        job.join(0.2)
        with pytest.raises(DiscorpusError, match="has not finished"):
            Run.load(run.folder)
        run.finish({})
    job.join()
    assert found == [False]
    with pytest.raises(DiscorpusError, match="is a level run"):
        Run.load(run.folder, "generator")


def test_two_processes_share_a_stream(tmp_path):
    subprocess.run([*LAUNCH, __file__, tmp_path], check=True, timeout=300)
    (folder,) = (tmp_path / "runs").iterdir()
    run = Run.load(folder)
    assert run.settings["processes"] == 2
    assert run.metrics["seen"][:3] == [[1], [3], [12]]
    assert json.loads((folder / "metrics.json").read_text())["best"]["step"] == 25


def test_the_group_ends_with_the_process_even_if_it_was_joined_before_trainer_was_imported(tmp_path):
    (tmp_path / "late.py").write_text(JOINS_FIRST)
    subprocess.run([*LAUNCH, tmp_path / "late.py"], check=True, timeout=300)


if __name__ == "__main__":
    import time
    from pathlib import Path

    from discorpus.trainers.harness.processes import is_main_process

    def lag(*_, **__):
        time.sleep(1)
        assert shared.checkpoints.exists(), "the main process finished the run while another still trained"

    if not is_main_process():
        fitting.TimedCheckpoints.on_train_end = lag
    fitting.CHECKPOINT_SECONDS = 0
    shared, level = Run.open(Path(sys.argv[1]), "level", {}), Level()
    with shared.claimed():
        result = fit(level, shared, Optimisation(0.1, steps=25), Stream(), collate, validation=[9.0, 9.0])
        shared.finish(result | {"seen": level.seen})
