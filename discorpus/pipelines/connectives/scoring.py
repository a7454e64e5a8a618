"""Scoring one system's connectives, perhaps against another's."""

import json
from pathlib import Path
from typing import Any

from discorpus.schemas.connectives.dataset import KIND, open_connectives
from discorpus.schemas.errors import DiscorpusError
from discorpus.trainers.connectives.evaluation import ConnectiveScorer, System
from discorpus.trainers.connectives.settings import BASELINES
from discorpus.trainers.harness.runs import SETTINGS_FILE, Run


def evaluate_connectives(
    folder: str | Path,
    *,
    predictions: str | Path | None = None,
    baseline: str | None = None,
    run: str | Path | None = None,
    against: str | None = None,
    model: str | None = None,
    split: str = "test",
    save_predictions: str | Path | None = None,
    depth: int = 1,
    rounds: int = 30_000,
    seed: int = 0,
) -> dict[str, Any]:
    """As `discorpus evaluate connectives`. `folder` is a run, or a dataset for one of the next three."""
    is_run = (Path(folder) / SETTINGS_FILE).exists()
    remedy = f"Name the dataset: discorpus evaluate {KIND} DIR --run RUN."
    dataset = open_connectives(Run.load(folder, KIND).release(remedy).path if is_run else folder)
    if sum(map(bool, (is_run, run, predictions, baseline))) != 1:
        raise DiscorpusError(
            "Give one system: a RUN, or DIR with one of --predictions, --baseline and --run."
        )
    if model and len({baseline, against} & {"bert", "bart"}) != 1:
        raise DiscorpusError("--model chooses the checkpoint of one bert or bart baseline. Leave it out.")
    evaluation = ConnectiveScorer(dataset, split)
    if baseline:
        system = evaluation.of_baseline(baseline, model)
    else:
        system = (
            evaluation.of_file(Path(predictions))
            if predictions
            else evaluation.of_run(Run.load(run or folder, KIND))
        )
    result = evaluation.describe() | evaluation.score(system)
    if against:
        other = _system(evaluation, against, model)
        tests = evaluation.compare(system, other, depth=depth, rounds=rounds, seed=seed)
        result |= {"against": evaluation.score(other), "comparison": tests}
    if save_predictions:
        lines = [json.dumps(record) + "\n" for record in evaluation.records(system)]
        Path(save_predictions).write_text("".join(lines), encoding="utf-8")
    return result


def _system(evaluation: ConnectiveScorer, name: str, model: str | None) -> System:
    if name in BASELINES:
        return evaluation.of_baseline(name, model)
    if not Path(name).exists():
        raise DiscorpusError(f"--against {name} is no run or file, and none of: {', '.join(BASELINES)}.")
    return (
        evaluation.of_run(Run.load(name, "connectives"))
        if Path(name).is_dir()
        else evaluation.of_file(Path(name))
    )
