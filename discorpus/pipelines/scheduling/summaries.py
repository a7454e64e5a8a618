"""A run and its evaluation in a few lines, for Prefect's artifacts."""

from pathlib import Path

from discorpus.pipelines.reports.page.blocks import show
from discorpus.trainers.harness.runs import Run, read_json


def describe_training(run: Run) -> str:
    figures = {name: value for name, value in run.metrics.items() if isinstance(value, int | float)}
    rows = {"release": run.settings["release"], "model": run.settings["model"], **figures}
    return f"{_columns([[name, str(show(value))] for name, value in rows.items()])}\n\n{run.folder}"


def describe_scores(folder: Path) -> str:
    from discorpus.pipelines.connectives.experiment import RESULTS_FILE, ExperimentResult
    from discorpus.pipelines.evaluation.api import REPORT_FILE, SCORES_FILE
    from discorpus.pipelines.evaluation.page import LABELS

    if (folder / RESULTS_FILE).exists():
        return str(ExperimentResult(folder, read_json(folder / RESULTS_FILE)))
    systems = read_json(folder / SCORES_FILE)["systems"]
    scores = [
        {
            name: value
            for result in each["metrics"].values()
            for name, value in result.get("scores", {}).items()
        }
        for each in systems
    ]
    table = [
        ["", *(each["name"] for each in systems)],
        *(
            [LABELS.get(name, name.capitalize()), *(str(show(each.get(name))) for each in scores)]
            for name in dict.fromkeys(name for each in scores for name in each)
        ),
    ]
    parts = [_columns(table), str(folder / REPORT_FILE)]
    if left_out := systems[0]["settings"]["left_out"]:
        parts.insert(0, f"Left out: {left_out['posts']:,} rows that a model had been trained on.")
    return "\n\n".join(parts)


def _columns(rows: list[list[str]]) -> str:
    first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("  ".join([name.ljust(first), *map(str.rjust, cells, others)]) for name, *cells in rows)
