"""Files of outputs from any system: JSON Lines, or plain text with one output a line."""

import io
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from discorpus.annotators.annotator import check_text
from discorpus.pipelines.sources.formats.json_values import decode
from discorpus.pipelines.sources.formats.streams import COMPRESSIONS, MAX_RECORD_BYTES, open_bytes
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.tree import Node
from discorpus.trainers.evaluation.outputs import EXPERIMENTS, Output
from discorpus.trainers.generator.plans.notation import EXAMPLE, read_brackets
from discorpus.trainers.generator.plans.plan import Phrase, Plan, check_plan

# Redundancy compares every pair of sentences. A story of 2,000 words has about 11,000 characters.
MAX_CHARACTERS = 50_000
MAX_EDUS = 2_000
_JSON = (".jsonl", ".ndjson", ".json")
_TABLES = (".csv", ".tsv", ".parquet", ".zip", ".xlsx")


def read_outputs(path: Path, references: Path | None = None, field: str = "text") -> list[Output]:
    """`references` is a file of the same kind, in the same order. `field` holds a JSON line's text."""
    outputs = list(_read(path, field))
    if not outputs:
        raise DiscorpusError(f"{path} holds no outputs. Write one a line.")
    if references is None:
        return outputs
    texts = [each.text for each in _read(references, "text")]
    if len(texts) != len(outputs):
        raise DiscorpusError(
            f"{path} has {len(outputs):,} outputs, and {references} has {len(texts):,} references. "
            "Give one reference for each output, in the same order."
        )
    return [replace(output, reference=text) for output, text in zip(outputs, texts, strict=True)]


def _read(path: Path, field: str) -> Iterator[Output]:
    suffix = (path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()
    if suffix in _TABLES:
        raise DiscorpusError(f"{path} is a table. Save it as JSON Lines, or as text with one output a line.")
    with open_bytes(path) as stream:
        is_json = suffix in _JSON or stream.peek().lstrip().startswith(b'{"')
        text, blank = io.TextIOWrapper(stream, "utf-8"), 0
        for number, line in enumerate(iter(lambda: text.readline(MAX_RECORD_BYTES), ""), 1):
            if line.isspace():
                blank += 1
                continue
            try:
                if is_json:
                    yield _output(_row(line), field)
                else:  # A blank line is an empty output, unless only blank lines follow it.
                    yield from [Output("")] * blank
                    yield Output(_text(line.strip(), "The text"))
            except DiscorpusError as error:
                raise DiscorpusError(f"{path}, line {number}: {error}") from None
            blank = 0


def _row(line: str) -> dict[str, Any]:
    try:
        row = decode(line.encode())
    except (ValueError, RecursionError) as error:
        raise DiscorpusError(f"not JSON ({getattr(error, 'msg', error)}). Write one object a line.") from None
    if not isinstance(row, dict):
        raise DiscorpusError("not a JSON object. Write one object a line.")
    return row


def _output(row: dict[str, Any], field: str) -> Output:
    if field not in row:
        raise DiscorpusError(
            f'there is no "{field}" (found {", ".join(row):.200}). '
            "Name the key that holds the text with --field."
        )
    if (experiment := row.get("experiment", "test")) not in EXPERIMENTS:
        raise DiscorpusError(f'"experiment" is {experiment!r:.40}. Leave it out.')
    reference = None if row.get("reference") is None else _text(row["reference"], '"reference"')
    plan = _plan(row["plan"] if isinstance(row.get("plan"), dict) else row)
    name = None if row.get("id") is None else str(row["id"])
    return Output(_text(row[field], f'"{field}"'), reference, plan, name, experiment)


def _text(value: Any, place: str) -> str:
    if isinstance(value, str) and len(value) > MAX_CHARACTERS:
        raise DiscorpusError(
            f"{place} is longer than the limit of {MAX_CHARACTERS:,} characters. Shorten it."
        )
    check_text(value, place)
    return value


def _plan(values: dict[str, Any]) -> Plan:
    tree, phrases = values.get("tree") or (), values.get("keyphrases") or []
    try:
        if not isinstance(phrases, list):
            raise TypeError
        plan = Plan(
            read_brackets(tree) if isinstance(tree, str) else tuple(Node(**node) for node in tree),
            [
                Phrase(each) if isinstance(each, str) else Phrase(each["text"], each.get("edu"))
                for each in phrases
            ],
            *(str(values.get(name) or "") for name in ("title", "claim")),
        )
        check_plan(plan, MAX_EDUS)
    except (TypeError, KeyError, AttributeError):
        raise DiscorpusError(
            f'the plan is malformed. Write "tree" like "{EXAMPLE}" or as in a release, '
            'and "keyphrases" like ["a phrase", {"text": "another", "edu": 0}].'
        ) from None
    return plan
