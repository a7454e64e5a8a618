"""Building a corpus from Python."""

from __future__ import annotations  # Or `inspect.signature` fails on names that only mypy imports.

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from discorpus.pipelines.orchestration import refuse_windows
from discorpus.pipelines.orchestration.pool import default_workers, worker_pool
from discorpus.pipelines.orchestration.server import prefect_server, start_server_early
from discorpus.pipelines.recipe import Recipe, load_recipe
from discorpus.schemas.errors import DiscorpusError

if TYPE_CHECKING:
    from discorpus.pipelines.posts.result import BuildPlan, BuildResult

Sources = str | Path | Sequence[str | Path] | None


def build(
    sources: Sources = None,
    out: str | Path | None = None,
    config: str | Path | Recipe | None = None,
    *,
    allow_shrink: bool = False,
    **settings: Any,
) -> BuildResult:
    """Build or refresh the corpus in `out`, as `discorpus build` does.

    `settings` are a recipe's keys, and override those of `config`:

        build("dumps/", "corpus", workers=4, filters={"min_words": 20}).corpus.frame("train")
    """
    recipe = load_recipe(config, sources=sources or None, out=out, **settings)
    with _flows(recipe) as flows:
        return flows.build_corpus(recipe, allow_shrink)


def plan(
    sources: Sources = None,
    out: str | Path | None = None,
    config: str | Path | Recipe | None = None,
    *,
    allow_shrink: bool = False,
    show: int = 0,
    **settings: Any,
) -> BuildPlan:
    """What `build` would do with the same arguments, and about how long it would take.

    `show` draws that many kept and that many dropped records into the plan's `shown`.
    """
    recipe = load_recipe(config, sources=sources or None, out=out, **settings)
    with _flows(recipe) as flows:
        return flows.plan_corpus(recipe, allow_shrink, show)


@contextmanager
def _flows(recipe: Recipe) -> Iterator[Any]:
    """Start the server, the workers' models and our own imports side by side: each takes seconds."""
    refuse_windows()
    if not recipe.has_sources:
        raise DiscorpusError("There is nothing to read. Give a SOURCE, or set sources in the recipe.")
    recipe.folder()
    start_server_early()
    with worker_pool(recipe.workers or default_workers(recipe.device)) as pool:
        if not recipe.dask_scheduler:
            pool.warm_up(partial(_warm_up, recipe.parser, recipe.tagger, recipe.device))
        flows = import_module("discorpus.pipelines.posts.flow")
        with prefect_server():
            yield flows


def _warm_up(*models: str) -> None:
    from discorpus.pipelines.posts.annotation.worker import Models, load_models

    import_module("discorpus.pipelines.posts.records.cleaning")
    load_models(Models(*models))
