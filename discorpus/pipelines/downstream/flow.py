"""The Prefect flows that follow a build. Each may be repeated: it finds its finished work and goes on."""

import sys
from typing import Any

from discorpus.pipelines.kinds import KINDS, kind_of
from discorpus.pipelines.orchestration.published import summarise
from discorpus.pipelines.orchestration.tasks import flow, step
from discorpus.pipelines.recipe import Recipe, load_recipe
from discorpus.schemas.release.reader import Release, open_release
from discorpus.trainers.harness.runs import Run


@flow("train-generator")
def train_on_release(release: str, recipe: str | None = None) -> str:
    """Train the recipe's generator on a release (or a dataset's latest), and return the run's folder."""
    data = open_release(release)
    return str(KINDS[data.manifest.kind].train(load_recipe(recipe), data).folder)


@flow("evaluate-generator")
def evaluate_run(
    run: str, recipe: str | None = None, release: str | None = None, previous: str | None = None
) -> str:
    """Score a run on a release (by default its own), and return the folder of the scores and the report.

    `previous` is another run, to be scored beside it on the same plans.
    """
    runs = {"this model": Run.load(run)}
    if previous:
        runs["previous model"] = Run.load(previous, runs["this model"].kind)
    data = open_release(release) if release else runs["this model"].release()
    return str(KINDS[data.manifest.kind].evaluate(load_recipe(recipe), data, runs))


@flow("run-recipe")
def run_recipe(recipe: Recipe, allow_shrink: bool = False) -> Any:
    """Build if the recipe has sources, then train and evaluate."""
    return _run(recipe, allow_shrink, ablations=False)


@flow("run-ablations")
def run_ablations(recipe: Recipe, allow_shrink: bool = False) -> Any:
    """The same for each model of the ablation series, with one report."""
    return _run(recipe, allow_shrink, ablations=True)


def refresh_dataset(recipe: Recipe, allow_shrink: bool = False) -> Release:
    """Build, and publish if the recipe says where: also with no new release, as after a `forget`."""
    release = kind_of(recipe).build(recipe, allow_shrink)
    if recipe.publish:
        from discorpus.pipelines.mirrors.api import publish

        published = step("mirror", publish, None, None, recipe)
        print(published, file=sys.stderr)
        if published.sent or published.removed:
            summarise("mirror", release, str(published))
    return release


def _run(recipe: Recipe, allow_shrink: bool, ablations: bool) -> Any:
    kind = kind_of(recipe)
    study = kind.study(recipe, ablations)
    return study(
        refresh_dataset(recipe, allow_shrink)
        if recipe.has_sources
        else open_release(kind.folder(recipe), kind.name)
    )
