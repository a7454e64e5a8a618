"""The texts that `parse` is given: whole files, or lines of JSON. Nothing is cleaned or dropped."""

import io
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from discorpus.annotators.annotator import MAX_CHARACTERS, check_text
from discorpus.pipelines.sources.formats.streams import (
    blaming,
    buffered,
    open_bytes,
    uncompressed,
)
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.formats.files import READERS
from discorpus.schemas.json_lines import json_lines

JSON_LINES = (".jsonl", ".ndjson")
NOT_PROSE = (".json", ".csv", ".tsv", ".parquet", ".zip", *READERS)
MAX_BATCH_TEXTS = 4096

NamedText = tuple[str, str]
"""A name for the text's output file, and the text."""


def read_texts(paths: Sequence[Path]) -> Iterator[NamedText]:
    for path in paths:
        if str(path) != "-" and (path.is_dir() or not path.exists()):
            cause = "is a folder" if path.is_dir() else "does not exist"
            raise DiscorpusError(
                f"{path} {cause}. Name text or .jsonl files, or pipe a text to standard input."
            )
    for path in paths:
        inner = uncompressed(path)
        if str(path) == "-":
            if sys.stdin.isatty():
                print("Type a text, then Ctrl-D on a line of its own.", file=sys.stderr)
            with blaming("Standard input"):
                yield "stdin", whole_text(buffered(sys.stdin.buffer), "Standard input")
        elif inner.suffix.lower() in NOT_PROSE:
            raise DiscorpusError(
                f"{path} is not a text or .jsonl file. For tables and dumps, use discorpus build; "
                'for JSON Lines with a "text" in each, end the name in .jsonl.'
            )
        else:
            with open_bytes(path) as stream:
                if inner.suffix.lower() in JSON_LINES:
                    yield from json_texts(stream, path, inner.stem)
                else:
                    yield inner.stem, whole_text(stream, str(path))


def whole_text(stream: io.BufferedReader, place: str) -> str:
    # Offsets count every character of the file, so line ends are not translated.
    text = io.TextIOWrapper(stream, "utf-8", newline="").read(MAX_CHARACTERS + 1)
    check_text(text, place)
    return text


def json_texts(stream: io.BufferedReader, path: Path, stem: str) -> Iterator[NamedText]:
    for number, row in json_lines(stream, path, exactly=True):
        place = f"{path}, line {number}"
        if not isinstance(row, dict) or "text" not in row:
            raise DiscorpusError(
                f'{place} has no "text". Give each line one; for Reddit dumps, use discorpus build.'
            )
        check_text(row["text"], f'{place}: "text"')
        yield f"{stem}-{number:06}", row["text"]


def in_batches(texts: Iterable[NamedText], characters: int) -> Iterator[list[NamedText]]:
    """Batches of about `characters`. The texts before a bad one are yielded before its error is raised."""
    batch: list[NamedText] = []
    size = 0
    try:
        for name, text in texts:
            batch.append((name, text))
            size += len(text)
            if size >= characters or len(batch) == MAX_BATCH_TEXTS:
                yield batch
                batch, size = [], 0
    except DiscorpusError:
        yield batch
        raise
    yield batch
