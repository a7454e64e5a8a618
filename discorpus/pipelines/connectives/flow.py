"""The Prefect flows: the build, and the experiment that follows it."""

from pathlib import Path

import discorpus.pipelines.orchestration  # noqa: F401  (switches Prefect's analytics off before it loads)

# isort: split
from prefect import flow

from discorpus.annotators.connectives.articles import find_articles
from discorpus.pipelines.connectives.building import Build, ConnectivesResult
from discorpus.pipelines.connectives.experiment import Experiment, ExperimentResult
from discorpus.pipelines.orchestration.errors import discreet
from discorpus.pipelines.orchestration.published import announce
from discorpus.pipelines.orchestration.tasks import step
from discorpus.pipelines.recipe import Recipe
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.connectives.dataset import open_connectives


@flow(name="build-connectives", persist_result=False)
@discreet
def build_connectives(recipe: Recipe, allow_shrink: bool = False) -> ConnectivesResult:
    """Find the articles, reconstruct their examples, split and publish."""
    articles = find_articles([Path(source).expanduser() for source in recipe.sources])
    with Workspace(recipe.folder()).locked() as workspace:
        build = Build(recipe, workspace, articles)
        if is_new := build.is_needed:
            if not allow_shrink:
                build.check_sources()
            examples, dropped = step("reconstruct", build.reconstruct)
            step("publish", build.split_and_publish, examples, dropped)
        dataset = open_connectives(workspace.root)
    announce(dataset, is_new)
    return ConnectivesResult(dataset, is_new)


@flow(name="connectives-experiment", persist_result=False)
@discreet
def run_experiment(recipe: Recipe, allow_shrink: bool = False) -> ExperimentResult:
    """Build if the recipe has sources, then train and score each variant beside the baselines."""
    experiment = Experiment(recipe)
    dataset = (
        build_connectives(recipe, allow_shrink).dataset
        if recipe.sources
        else open_connectives(recipe.folder())
    )
    evaluation = experiment.evaluation(dataset)
    # Baselines go first: one whose model cannot be had should not fail after hours of training.
    baselines = [
        step(f"baseline {name}", experiment.baseline, evaluation, name) for name in experiment.baselines
    ]
    models = []
    for variant in experiment.variants:
        run = step(f"train {variant.name}", experiment.train, dataset, variant)
        models.append(step(f"predict {variant.name}", evaluation.of_run, run))
    return step("report", experiment.report, evaluation, models, baselines)
