"""What the tables of a recipe are made of."""

import difflib
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


def as_list(value: object) -> object:
    values = [value] if isinstance(value, str | Path) else value
    if not isinstance(values, list | tuple):
        return value
    return [str(each) if isinstance(each, Path) else each for each in values]


Names = Annotated[list[str], BeforeValidator(as_list)]
Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[int, Field(ge=1)]


class Section(BaseModel):
    """A table of a recipe."""

    model_config = ConfigDict(extra="forbid", frozen=True)


def explain(problem: Any, section: Any) -> str:
    """One of pydantic's errors in validating the class `section`, in the words of the recipe."""
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "value_error":
        return f"{key}: {problem['ctx']['error']}.".removeprefix(": ")
    if problem["type"] != "extra_forbidden":
        return f"{key} = {problem.get('input')!r:.60}: {problem['msg']}."
    for name in problem["loc"][:-1]:
        if name in section.model_fields:  # Not an index into a list of tables.
            kind = section.model_fields[name].annotation
            section = next(each for each in (kind, *get_args(kind)) if hasattr(each, "model_fields"))
    close = difflib.get_close_matches(problem["loc"][-1], section.model_fields, 1)
    remedy = (
        f"Did you mean '{close[0]}'?" if close else f"The keys here are: {', '.join(section.model_fields)}."
    )
    return f"Unknown key '{key}'. {remedy}"
