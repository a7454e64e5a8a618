"""What prefect.yaml takes from a recipe."""

from pathlib import Path
from typing import Any

import discorpus.pipelines.orchestration  # noqa: F401  (switches Prefect's analytics off before it loads)

# isort: split
from prefect.client.schemas.schedules import CronSchedule
from pydantic import ValidationError

from discorpus.pipelines.kinds import kind_of
from discorpus.pipelines.orchestration.published import dataset_name, resource_id
from discorpus.pipelines.recipe import Recipe, load_recipe
from discorpus.schemas.errors import DiscorpusError


def read_recipe(path: str = "") -> dict[str, Any]:
    """The build step of prefect.yaml."""
    if not path or "{{" in path:
        raise DiscorpusError("Name the recipe to deploy: DISCORPUS_RECIPE=recipe.toml prefect deploy --all")
    recipe = load_recipe(path)
    if not recipe.has_sources or not recipe.out:
        raise DiscorpusError(f"{path}: a refresh needs both sources and out. Set them in the recipe.")
    schedule = recipe.schedule
    try:
        CronSchedule(cron=schedule.cron, timezone=schedule.timezone)
    except ValidationError as error:
        key = str(error.errors()[0]["loc"][0])
        example = {"cron": '"0 3 * * 1" (Mondays at 03:00)', "timezone": '"Europe/Berlin"'}[key]
        raise DiscorpusError(
            f"{path}: schedule.{key} = {getattr(schedule, key)!r} is not valid. Write it like {example}."
        ) from error
    return {
        "path": str(Path(path).expanduser().absolute()),
        "name": dataset_name(recipe.out),
        "dataset": resource_id(kind_of(recipe).folder(recipe)),
        "cron": schedule.cron,
        "timezone": schedule.timezone,
        "trains": trains(recipe),
    }


def trains(recipe: Recipe) -> bool:
    return kind_of(recipe).trains_unattended(recipe)
