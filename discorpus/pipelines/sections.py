"""What a recipe's tables are made of, and the tables that come from the trainers' settings."""

# ruff: noqa: RUF012  (sections are pydantic models, which copy their defaults)

import difflib
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    create_model,
)

from discorpus.pipelines.remote.urls import without_credentials
from discorpus.trainers.evaluation.settings import OrderHeadSettings, Scoring, Trial
from discorpus.trainers.generator.settings import UNFORCED, GeneratorSettings, Parts
from discorpus.trainers.settings import Setting, Settings
from discorpus.trainers.tree_predictor.settings import PredictorSettings

PARTS = tuple(each.name for each in Parts().declared())
ABLATIONS = ("signposts", "attention", "relations", "nuclearity", "positions", "tree")


def as_list(value: object) -> object:
    values = [value] if isinstance(value, str | Path) else value
    if not isinstance(values, list | tuple):
        return value
    return [str(each) if isinstance(each, Path) else each for each in values]


Names = Annotated[list[str], BeforeValidator(as_list)]
Place = Annotated[str, PlainSerializer(without_credentials, when_used="json")]
"""A path or a URL. Prefect stores the arguments of a flow as JSON, which thus has no credentials."""
Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[int, Field(ge=1)]


class Section(BaseModel):
    """A table of a recipe."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)


def table_of(*groups: Settings, only: Collection[str] = (), without: Collection[str] = ()) -> Any:
    """A section with a key for each of the groups' settings. Where they share a name, the first has it."""
    keys: dict[str, Any] = {}
    for name, kind, default, setting in (each for group in groups for each in group.declared()):
        if name not in without and (name in only or not only):
            if setting.among:
                kind, default = Names, list(default)
            keys.setdefault(name, (Annotated[kind, AfterValidator(setting.check)], default))
    return create_model("Table", __base__=Section, **keys)


def _some_of(*known: str) -> AfterValidator:
    return AfterValidator(lambda names: list(dict.fromkeys(Setting(among=known).check(names))))


class Task(Section):
    name: str = "task"
    max_pairs: Positive | None = None
    """Read only the first of each file."""
    max_tokens: Positive | None = None
    """Keep only the opening sentences of a longer text."""
    tokenizer: str = GeneratorSettings.model


class Training(table_of(GeneratorSettings(), without=PARTS)):  # type: ignore[misc]
    parts: Annotated[dict[str, bool], AfterValidator(Setting(among=PARTS).check)] = {}


class Base(table_of(GeneratorSettings(), only=("epochs", "max_steps"))):  # type: ignore[misc]
    """A corpus that the model learns from first. Its other settings are those of `Training`."""

    dataset: Path


class TreePredictor(table_of(PredictorSettings(), without=("max_edus",))):  # type: ignore[misc]
    """Its trees are as large as the generator's."""


class OrderHead(table_of(OrderHeadSettings())):  # type: ignore[misc]
    pass


class EvaluationTable(table_of(Trial(), UNFORCED, Scoring(), without=("trees",))):  # type: ignore[misc]
    trees: Annotated[Names, Field(min_length=1), _some_of("reference", "predicted")] = ["reference"]
    outputs: dict[str, Path] = {}
    """Other systems' files, by name."""
    ablations: Annotated[Names, _some_of(*PARTS)] = list(ABLATIONS)
    """The parts that the ablation series turns off, one more each time."""


def explain(problem: Any, section: Any) -> str:
    """One of pydantic's errors in validating the class `section`, in the words of the recipe."""
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "value_error":
        return f"{key}: {problem['ctx']['error']}.".removeprefix(": ")
    if problem["type"] != "extra_forbidden":
        return f"{key} = {without_credentials(repr(problem.get('input'))):.60}: {problem['msg']}."
    for name in problem["loc"][:-1]:
        if name in section.model_fields:  # Not an index into a list of tables.
            kind = section.model_fields[name].annotation
            section = next(each for each in (kind, *get_args(kind)) if hasattr(each, "model_fields"))
    close = difflib.get_close_matches(problem["loc"][-1], section.model_fields, 1)
    remedy = (
        f"Did you mean '{close[0]}'?" if close else f"The keys here are: {', '.join(section.model_fields)}."
    )
    return f"Unknown key '{key}'. {remedy}"
