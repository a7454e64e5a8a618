"""Building a dataset of connectives, and running the experiment, from Python."""

from __future__ import annotations  # Or `inspect.signature` fails on names that only mypy imports.

from pathlib import Path
from typing import TYPE_CHECKING, Any

from discorpus.pipelines.orchestration.server import prefect_server, start_server_early
from discorpus.pipelines.posts.api import Sources
from discorpus.pipelines.recipe import Recipe, load_recipe
from discorpus.schemas.errors import DiscorpusError

if TYPE_CHECKING:
    from discorpus.pipelines.connectives.building import ConnectivesResult
    from discorpus.pipelines.connectives.experiment import ExperimentResult


def build_connectives(
    sources: Sources = None,
    out: str | Path | None = None,
    config: str | Path | Recipe | None = None,
    *,
    allow_shrink: bool = False,
    workers: int | None = None,
    **settings: Any,
) -> ConnectivesResult:
    """As `discorpus connectives`. `settings` are keys of a recipe's `[connectives]`, and override it."""
    recipe = load_recipe(_recipe(sources, out, config, settings), workers=workers)
    if not recipe.sources:
        raise DiscorpusError("There is nothing to read. Give a PATH, or set sources in the recipe.")
    start_server_early()
    from discorpus.pipelines.connectives import flow

    with prefect_server():
        return flow.build_connectives(recipe, allow_shrink)


def connectives_experiment(
    sources: Sources = None,
    out: str | Path | None = None,
    config: str | Path | Recipe | None = None,
    *,
    allow_shrink: bool = False,
    **settings: Any,
) -> ExperimentResult:
    """As `discorpus connectives-experiment`. Without sources, it uses the latest release in `out`."""
    recipe = _recipe(sources, out, config, settings)
    with prefect_server():
        from discorpus.pipelines.connectives import flow

        return flow.run_experiment(recipe, allow_shrink)


def _recipe(sources: Sources, out: Any, config: Any, settings: dict[str, Any]) -> Recipe:
    given = {key: value for key, value in settings.items() if value is not None}
    recipe = load_recipe(config, sources=sources or None, out=out, connectives=given)
    recipe.folder()
    if not sources and (recipe.folder() / "latest").exists():  # A recipe of dumps, whose corpus is built.
        from discorpus.pipelines.connectives.sources import examples_recipe

        recipe = examples_recipe(recipe)
    for table in ("columns", "filters", "sample", "splits", "duplicates"):
        if getattr(recipe, table) != getattr(Recipe(), table):
            raise DiscorpusError(
                f"The recipe's [{table}] applies only to posts, as they are built. Remove it; this "
                "dataset's settings, such as shares and seed, go under [connectives]."
            )
    return recipe
