"""Files of outputs from any system: JSON Lines, or plain text with one output a line."""

import io
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import astuple

from discorpus.pipelines.sources.formats.streams import (
    open_bytes,
    uncompressed,
)
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.json_lines import MAX_RECORD_BYTES, json_lines, stream_values
from discorpus.schemas.tree import Node
from discorpus.trainers.evaluation.outputs import EXPERIMENTS, Output
from discorpus.trainers.generator.plans.notation import EXAMPLE, read_brackets
from discorpus.trainers.generator.plans.plan import Phrase, Plan, check_plan

# Redundancy compares every pair of sentences. A story of 2,000 words has about 11,000 characters.
MAX_CHARACTERS = 50_000
MAX_EDUS = 2_000
_JSON = (".jsonl", ".ndjson", ".json")
# Single quotes are Python's. They are no JSON, but no prose either, and so get an error.
_JSON_START = re.compile(rb"""\[\s*[{"]|\{\s*["']|\['""")
_LISTS_A_LINE = re.compile(rb'\[\s*"[^\n]*\]\s*\n\s*\[')  # Tokens or n-best lists, not one output a string.
_TABLES = (".csv", ".tsv", ".parquet", ".zip", ".xlsx")
# Words are matched by their characters, and an accent can be encoded in two ways.
_composed = partial(unicodedata.normalize, "NFC")


class _GivenNode(msgspec.Struct):
    first: int
    split: int
    last: int
    path: str
    relation: str
    nuclearity: str


class _GivenPhrase(msgspec.Struct):
    text: str
    edu: int | None = None


class _GivenPlan(msgspec.Struct):
    tree: str | list[_GivenNode] | None = None
    keyphrases: list[str | _GivenPhrase] | None = None
    title: str | None = None
    claim: str | None = None


def read_outputs(path: Path, references: Path | None = None, field: str = "text") -> list[Output]:
    """`references` is a file of the same kind, in the same order. `field` holds a JSON line's text."""
    outputs, blank = _read(path, partial(_output, field=field))
    if not outputs:
        raise DiscorpusError(f"{path} holds no outputs. Write one a line.")
    if references is None:
        return outputs
    texts = [each.text for each in _read(references, _reference)[0] if each.experiment == "test"]
    outputs += [Output("")] * min(blank, len(texts) - len(outputs))
    if len(texts) != len(outputs):
        raise DiscorpusError(
            f"{path} has {len(outputs):,} outputs, and {references} has {len(texts):,} references. "
            "Give one reference for each output, in the same order."
        )
    return [replace(output, reference=text) for output, text in zip(outputs, texts, strict=True)]


def _read(path: Path, from_json: Callable[[Any], Output]) -> tuple[list[Output], int]:
    """The outputs, and how many blank lines of a text file follow the last. Those may be outputs too."""
    suffix = uncompressed(path).suffix.lower()
    if suffix in _TABLES:
        raise DiscorpusError(f"{path} is a table. Save it as JSON Lines, or as text with one output a line.")
    with open_bytes(path) as stream:
        start = stream.peek().lstrip()
        is_json = suffix in _JSON or bool(_JSON_START.match(start))
        is_array = is_json and start.startswith(b"[") and not _LISTS_A_LINE.match(start)
        items: Iterator[tuple[int, Any]]
        if is_array:
            items = enumerate(stream_values(stream, "[]", path), 1)
        else:
            items = json_lines(stream, path) if is_json else enumerate(_lines(stream), 1)
        outputs, blank = list[Output](), 0
        for number, item in items:
            if not is_json and item.isspace():
                blank += 1
                continue
            try:
                if is_json:
                    outputs.append(Output(_text(item, "The text")) if type(item) is str else from_json(item))
                else:
                    outputs += [*[Output("")] * blank, Output(_text(item.strip(), "The text"))]
            except DiscorpusError as error:
                raise DiscorpusError(f"{path}, {'item' if is_array else 'line'} {number}: {error}") from None
            blank = 0
    return outputs, blank


def _lines(stream: io.BufferedReader) -> Iterator[str]:
    return iter(partial(io.TextIOWrapper(stream, "utf-8").readline, MAX_RECORD_BYTES), "")


def _reference(row: Any) -> Output:
    """A run's own outputs.jsonl has both keys, and its "text" is the model's."""
    field = "reference" if isinstance(row, dict) and row.get("reference") is not None else "text"
    if isinstance(row, dict) and row.get("experiment") in EXPERIMENTS[1:]:
        return Output("", experiment=row["experiment"])
    return _output(row, field, 'Keep the references under "reference" or "text".')


def _output(row: Any, field: str, remedy: str = "Name the key that holds the text with --field.") -> Output:
    if not isinstance(row, dict):
        raise DiscorpusError(f'{row!r:.40} is not a JSON object. Write it like {{"{field}": "..."}}.')
    if field not in row:
        raise DiscorpusError(f'there is no "{field}" (found {", ".join(row):.200}). {remedy}')
    if (experiment := row.get("experiment", "test")) not in EXPERIMENTS:
        raise DiscorpusError(f'"experiment" is {experiment!r:.40}. Leave it out.')
    reference = None if row.get("reference") is None else _text(row["reference"], '"reference"')
    plan = _plan(row["plan"] if isinstance(row.get("plan"), dict) else row)
    name = None if row.get("id") is None else str(row["id"])
    return Output(_text(row[field], f'"{field}"'), reference, plan, name, experiment)


def _text(value: Any, place: str) -> str:
    if not isinstance(value, str):
        raise DiscorpusError(f'{place} is {value!r:.40}, not a string. Write "" for an empty text.')
    if len(value) > MAX_CHARACTERS:
        raise DiscorpusError(
            f"{place} is longer than the limit of {MAX_CHARACTERS:,} characters. Shorten it."
        )
    return _composed(value)


def _plan(values: dict[str, Any]) -> Plan:
    try:
        given = msgspec.convert(values, _GivenPlan, strict=False)
    except msgspec.ValidationError as error:
        raise DiscorpusError(
            f'the plan is malformed ({error}). Write "tree" like "{EXAMPLE}" or as in a release, '
            'and "keyphrases" like ["a phrase", {"text": "another", "edu": 0}].'
        ) from None
    tree = given.tree or ()
    plan = Plan(
        read_brackets(tree) if isinstance(tree, str) else tuple(Node(*astuple(node)) for node in tree),
        [
            Phrase(_composed(each)) if isinstance(each, str) else Phrase(_composed(each.text), each.edu)
            for each in given.keyphrases or ()
        ],
        given.title or "",
        given.claim or "",
    )
    check_plan(plan, MAX_EDUS, first_edu=0)
    return plan
