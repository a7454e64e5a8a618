"""The Prefect flow that builds or refreshes a corpus."""

import time

import discorpus.pipelines.orchestration  # noqa: F401  (switches Prefect's analytics off before it loads)

# isort: split
from prefect import flow

from discorpus.pipelines.orchestration.errors import discreet
from discorpus.pipelines.orchestration.published import announce
from discorpus.pipelines.orchestration.tasks import open_workers
from discorpus.pipelines.posts.forgetting.sweep import finish_forgetting
from discorpus.pipelines.posts.result import BuildPlan, BuildResult
from discorpus.pipelines.posts.steps import Build
from discorpus.pipelines.recipe import Recipe
from discorpus.pipelines.sources import describe
from discorpus.pipelines.storage.sources import refuse_to_shrink
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.release.corpus import open_corpus


@flow(name="build-corpus", persist_result=False)
@discreet
def build_corpus(recipe: Recipe, allow_shrink: bool = False) -> BuildResult:
    """Collect, clean, select, annotate, write and publish."""
    start = time.perf_counter()
    with Workspace(recipe.folder()).locked() as workspace, open_workers(recipe) as workers:
        finish_forgetting(workspace)
        build = Build(recipe, workspace, workers)
        understood = ""
        if is_new := build.is_needed:
            if not allow_shrink:
                refuse_to_shrink(build.previous, [source.entry for source in build.sources])
            records = build.clean()
            build.forget_copies(records)
            selection = build.select(records, allow_shrink)
            build.annotate(selection)
            build.write_and_publish(selection)
            finish_forgetting(workspace)
            understood = describe(records.layouts)
        corpus = open_corpus(workspace.root)
    announce(corpus, is_new)
    return BuildResult(corpus, is_new, time.perf_counter() - start, workspace.private / "rejects", understood)


@flow(name="plan-corpus", persist_result=False)
@discreet
def plan_corpus(recipe: Recipe, allow_shrink: bool = False, show: int = 0) -> BuildPlan:
    """Say what `build_corpus` would do."""
    with Workspace(recipe.folder()).borrowed() as workspace, open_workers(recipe) as workers:
        build = Build(recipe, workspace, workers)
        if build.is_needed and not allow_shrink:
            refuse_to_shrink(build.previous, [source.entry for source in build.sources])
        return build.rehearse(allow_shrink, show)
