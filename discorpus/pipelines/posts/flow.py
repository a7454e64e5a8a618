"""The Prefect flows that build or refresh a corpus, and that say what a build would do."""

import time

from discorpus.pipelines.orchestration.published import announce
from discorpus.pipelines.orchestration.tasks import flow, open_workers, step
from discorpus.pipelines.posts import steps
from discorpus.pipelines.posts.result import BuildPlan, BuildResult
from discorpus.pipelines.recipe import Recipe
from discorpus.pipelines.sources import describe
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.release.corpus import open_corpus


@flow("build-corpus")
def build_corpus(recipe: Recipe, allow_shrink: bool = False) -> BuildResult:
    """Build a corpus, or bring it up to date."""
    start, understood = time.perf_counter(), ""
    with Workspace(recipe.folder()).locked() as workspace, open_workers(recipe) as workers:
        build = step("collect", steps.collect, recipe, workspace, workers, allow_shrink)
        if build.is_needed:
            raw = step("read", steps.read, build)
            records = step("clean", steps.clean, build, raw)
            chosen = step("select", steps.select, build, records)
            annotated = step("annotate", steps.annotate, build, chosen)
            extended = step("extend", steps.extend, build, annotated)
            staged = step("write", steps.write, build, extended)
            step("publish", steps.publish, build, staged)
            understood = describe(records.layouts)
        corpus = open_corpus(workspace.root)
    announce(corpus, build.is_needed)
    seconds = time.perf_counter() - start
    return BuildResult(corpus, build.is_needed, seconds, workspace.private / "rejects", understood)


@flow("plan-corpus")
def plan_corpus(recipe: Recipe, allow_shrink: bool = False, show: int = 0) -> BuildPlan:
    """Go as far as choosing the records, then take back what that stored."""
    with Workspace(recipe.folder()).borrowed() as workspace, open_workers(recipe) as workers:
        build = step("collect", steps.collect, recipe, workspace, workers, allow_shrink, True)
        if not build.is_needed and not show:
            return BuildPlan(is_needed=False)
        stored, start = build.store.files(), time.perf_counter()
        try:
            raw = step("read", steps.read, build)
            records = step("clean", steps.clean, build, raw)
            chosen = step("select", steps.select, build, records, show)
            return step("estimate", steps.estimate, build, chosen, time.perf_counter() - start, show)
        finally:
            # What a stopped build had read has been cleaned now.
            stored |= {build.store.part(file.stem) for file in stored if file == build.store.raw(file.stem)}
            build.store.keep_only(stored | set(workspace.private.glob("rejects/*.jsonl")))
