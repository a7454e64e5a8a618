"""The Prefect flows: the build, and the experiment that follows it."""

from discorpus.pipelines.connectives import building, from_posts
from discorpus.pipelines.connectives.building import ConnectivesResult
from discorpus.pipelines.connectives.experiment import Experiment, ExperimentResult
from discorpus.pipelines.connectives.sources import reads_corpus
from discorpus.pipelines.orchestration.published import announce
from discorpus.pipelines.orchestration.tasks import flow, open_workers, step
from discorpus.pipelines.recipe import Recipe
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.connectives.dataset import open_connectives


@flow("build-connectives")
def build_connectives(recipe: Recipe, allow_shrink: bool = False) -> ConnectivesResult:
    """Build a dataset of connectives, or bring it up to date."""
    is_new = _from_posts(recipe) if reads_corpus(recipe) else _from_treebank(recipe, allow_shrink)
    announce(dataset := open_connectives(recipe.folder()), is_new)
    return ConnectivesResult(dataset, is_new)


def _from_posts(recipe: Recipe) -> bool:
    corpus = step("find", from_posts.find, recipe)
    with Workspace(recipe.folder()).locked() as workspace:
        build = step("collect", from_posts.collect, recipe, workspace, corpus)
        if build.is_needed:
            with open_workers(recipe) as workers:
                staging, shards = step("extract", from_posts.extract, build, workers)
            step("publish", from_posts.publish, build, staging, shards)
    return build.is_needed


def _from_treebank(recipe: Recipe, allow_shrink: bool) -> bool:
    articles = step("find", building.find, recipe)
    with Workspace(recipe.folder()).locked() as workspace:
        build = step("collect", building.collect, recipe, workspace, articles, allow_shrink)
        if build.is_needed:
            examples, dropped = step("reconstruct", building.reconstruct_all, build)
            splits = step("split", building.split, build, examples)
            step("publish", building.write_and_publish, build, examples, splits, dropped)
    return build.is_needed


@flow("connectives-experiment")
def run_experiment(recipe: Recipe, allow_shrink: bool = False) -> ExperimentResult:
    """Build if the recipe has sources, then train and score each variant beside the baselines."""
    experiment = Experiment(recipe)
    if recipe.sources:
        return experiment.run(build_connectives(recipe, allow_shrink).dataset)
    return experiment.run(open_connectives(recipe.folder()))
