"""The flows that prefect.yaml deploys. Each reads its recipe afresh, and may be started twice."""

from pathlib import Path
from typing import Any

import discorpus.pipelines.orchestration  # noqa: F401  (switches Prefect's analytics off before it loads)

# isort: split
from prefect.states import Completed, State

from discorpus.pipelines.downstream.api import require_training
from discorpus.pipelines.downstream.flow import refresh_dataset
from discorpus.pipelines.kinds import kind_of
from discorpus.pipelines.orchestration.published import EVALUATED, PUBLISHED, TRAINED, emit, summarise
from discorpus.pipelines.orchestration.tasks import flow
from discorpus.pipelines.recipe import load_recipe
from discorpus.pipelines.scheduling.ledger import Ledger
from discorpus.pipelines.scheduling.settings import trains
from discorpus.pipelines.scheduling.summaries import describe_scores, describe_training
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.release.reader import Release
from discorpus.trainers.harness.runs import Run


@flow("refresh")
def refresh(recipe: str) -> None:
    """Bring the recipe's dataset up to date, and ask again for any training that never took place."""
    settings = load_recipe(recipe)
    if trains(settings):  # First, so that a broken source does not hold it up.
        ledger = Ledger(Workspace(kind_of(settings).folder(settings)), settings.schedule.min_new_rows)
        for release in ledger.awaiting_evaluation():
            emit(TRAINED, release, run=str(ledger.workspace.root / ledger.entry(release.name)["run"]))
        for release in ledger.awaiting_training():
            emit(PUBLISHED, release)
    refresh_dataset(settings)


@flow("rebuild")
def rebuild(
    recipe: str, sources: list[str] | None = None, out: str | None = None, allow_shrink: bool = False
) -> None:
    """Build a corpus from dumps, as `discorpus build` does. Sources and out replace the recipe's."""
    from discorpus.pipelines.posts.api import build

    build(sources, _absolute(out), recipe, allow_shrink=allow_shrink)


@flow("connectives")
def connectives(
    recipe: str, sources: list[str] | None = None, out: str | None = None, allow_shrink: bool = False
) -> None:
    """Build a dataset of connectives, as `discorpus connectives` does."""
    from discorpus.pipelines.connectives.api import build_connectives

    build_connectives(sources, _absolute(out), recipe, allow_shrink=allow_shrink)


@flow("train")
def train(recipe: str, release: str = "latest") -> State[Any]:
    """Train on a release of the recipe's dataset, once, if the recipe's condition holds."""
    ledger, data = _open(recipe, release)
    with ledger.claimed(data) as is_ours:
        if reason := ledger.why_not_train(data) if is_ours else _busy(data):
            return Completed(name="Skipped", message=reason)
        require_training()
        from discorpus.pipelines.downstream.flow import train_on_release

        run = Run(Path(train_on_release(str(data.path), recipe)))
        ledger.record(data.name, run=run.folder)
    emit(TRAINED, data, run=str(run.folder))
    summarise("training", data, describe_training(run))
    return Completed(message=f"Trained {run.folder.name} on release {data.name}.")


@flow("evaluate")
def evaluate(recipe: str, release: str = "latest") -> State[Any]:
    """Score a release's model beside the previous model, both on this release's held-out plans."""
    ledger, data = _open(recipe, release)
    with ledger.claimed(data) as is_ours:
        if reason := ledger.why_not_evaluate(data) if is_ours else _busy(data):
            return Completed(name="Skipped", message=reason)
        require_training()
        from discorpus.pipelines.downstream.flow import evaluate_run

        run = ledger.workspace.root / ledger.entry(data.name)["run"]
        earlier = ledger.run(name) if (name := ledger.previous(data)) else None
        previous = earlier.folder if earlier else None
        folder = Path(evaluate_run(str(run), recipe, str(data.path), str(previous) if previous else None))
        summarise("evaluation", data, describe_scores(folder))
        ledger.record(data.name, previous=previous, evaluation=folder)
    emit(EVALUATED, data, run=str(run), evaluation=str(folder))
    return Completed(message=f"Evaluated {run.name} on release {data.name}.")


def _open(recipe: str, release: str) -> tuple[Ledger, Release]:
    """`release` is a number, `latest`, or the release's folder."""
    settings = load_recipe(recipe)
    workspace = Workspace.existing(kind_of(settings).folder(settings))
    data = workspace.release(Path(release).name)
    if Path(release).is_absolute() and Path(release).resolve() != data.path:
        raise DiscorpusError(f"{release} is not in {workspace.root}, the out of {recipe}. Deploy it again.")
    return Ledger(workspace, settings.schedule.min_new_rows), data


def _busy(release: Release) -> str:
    return f"Another job is working on release {release.name}."


def _absolute(out: str | None) -> str | None:
    if out and not Path(out).expanduser().is_absolute():
        raise DiscorpusError(
            f"out is '{out}', which would be in a worker's temporary folder. Give a whole path."
        )
    return out
