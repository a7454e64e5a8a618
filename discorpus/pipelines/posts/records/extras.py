"""The further columns that a recipe takes from the sources."""

import json
from collections.abc import Callable, Mapping
from typing import Any

from discorpus.pipelines.sources.values import is_missing, shown, to_flag, to_score, to_text
from discorpus.schemas.formats.characters import encodable
from discorpus.schemas.release.manifest import SPLITS

_SPLIT_NAMES = {name: number for number, name in enumerate(SPLITS)} | {"dev": 1, "val": 1, "valid": 1}


def _to_string(value: object) -> str:
    if isinstance(value, str | bytes | int | float):
        return encodable(to_text(value))
    return json.dumps(value, default=str) if isinstance(value, list | dict) else str(value)


def _to_float(value: Any) -> float:
    try:
        return float(value)
    except TypeError, ValueError, OverflowError:
        raise ValueError("is not a number") from None


def _to_strings(value: object) -> list[str]:
    """A list, or a JSON list in a table's cell."""
    try:
        items = json.loads(value) if isinstance(value, str) else value
    except ValueError:
        items = None
    if not isinstance(items, list):
        raise ValueError('is not a list, such as ["one", "two"]')
    return [_to_string(item) for item in items if item is not None]


_CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    "string": _to_string,
    "int": to_score,
    "float": _to_float,
    "bool": to_flag,
    "strings": _to_strings,
}


def typed_extras(
    given: Mapping[str, Any], types: Mapping[str, str], split_column: str | None
) -> dict[str, Any]:
    """The values in the types that the recipe declares, and `_split`. Raises ValueError with the remedy."""
    typed: dict[str, Any] = {}
    for name, kind in types.items():
        value = given.get(name)
        is_null = value is None or (kind != "string" and is_missing(value))
        try:
            typed[name] = None if is_null else _CONVERSIONS[kind](value)
        except ValueError as error:
            raise ValueError(
                f"{name}{shown(value)} {error}. Correct it, or change its type in the recipe's columns.keep"
            ) from None
    if split_column:
        value = given.get(split_column)
        if (number := _SPLIT_NAMES.get(str(value).strip().lower())) is None:
            found = "is missing" if value is None else f"has another value{shown(value)}"
            raise ValueError(f"the split column '{split_column}' {found}. Write train, validation or test")
        typed["_split"] = number
    return typed
