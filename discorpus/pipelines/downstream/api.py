"""Running a whole recipe from Python."""

from __future__ import annotations  # Or `inspect.signature` fails on names that only mypy imports.

from pathlib import Path
from typing import TYPE_CHECKING, Any

from discorpus.pipelines.kinds import kind_of
from discorpus.pipelines.orchestration.server import prefect_server, start_server_early
from discorpus.pipelines.recipe import Recipe, load_recipe
from discorpus.schemas.errors import require_extra

if TYPE_CHECKING:
    from discorpus.pipelines.connectives.experiment import ExperimentResult
    from discorpus.pipelines.evaluation.study import RunResult


def run(
    config: str | Path | Recipe,
    *,
    ablations: bool = False,
    allow_shrink: bool = False,
    model: str | None = None,
    max_steps: int | None = None,
    **settings: Any,
) -> RunResult | ExperimentResult:
    """Build, train and evaluate, as `discorpus run` does. `settings` are a recipe's keys, and override it.

    `max_steps` applies to every model that the recipe trains.
    """
    require_training()
    recipe = load_recipe(config, **settings)
    recipe.folder()
    tables = kind_of(recipe).model_tables
    if model:
        recipe = load_recipe(recipe, **{tables[0]: {"model": model}})
    if max_steps:
        recipe = load_recipe(
            recipe, **{name: {"max_steps": max_steps} for name in tables if getattr(recipe, name)}
        )
    start_server_early()
    from discorpus.pipelines.downstream import flow

    with prefect_server():
        return (flow.run_ablations if ablations else flow.run_recipe)(recipe, allow_shrink)


def require_training() -> None:
    require_extra("train", "torch", "transformers", "accelerate", "nltk", "rapidfuzz")
