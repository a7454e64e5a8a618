"""The texts that `parse` is given: whole files, or lines of JSON. Nothing is cleaned or dropped."""

import io
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple

from discorpus.annotators.annotator import MAX_CHARACTERS, check_text
from discorpus.annotators.given_edus import joined, place_edus
from discorpus.pipelines.sources.formats.streams import (
    blaming,
    buffered,
    open_bytes,
    uncompressed,
)
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.formats.files import READERS, read_tree
from discorpus.schemas.formats.rs3 import read_segments
from discorpus.schemas.json_lines import json_lines
from discorpus.schemas.tree import Edu

JSON_LINES = (".jsonl", ".ndjson")
NOT_PROSE = (".json", ".csv", ".tsv", ".parquet", ".zip", *READERS)
# Each text costs memory, however short it is.
LEAST_COUNTED_CHARACTERS = 40


class NamedText(NamedTuple):
    name: str
    """For its output file."""
    text: str
    edus: list[Edu] | None = None


def read_texts(paths: Sequence[Path], segmented: bool = False) -> Iterator[NamedText]:
    """If they are `segmented`, each text comes with its EDUs."""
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
                yield whole_text(buffered(sys.stdin.buffer), "Standard input", "stdin", segmented)
        elif segmented and path.suffix.lower() in READERS:
            yield tree_file_text(path)
        elif inner.suffix.lower() in NOT_PROSE:
            raise DiscorpusError(
                f"{path} is not a text or .jsonl file. For tables and dumps, use discorpus build; "
                'for JSON Lines with a "text" in each, end the name in .jsonl.'
            )
        else:
            with open_bytes(path) as stream:
                if inner.suffix.lower() in JSON_LINES:
                    yield from json_texts(stream, path, inner.stem, segmented)
                else:
                    yield whole_text(stream, str(path), inner.stem, segmented)


def whole_text(stream: io.BufferedReader, place: str, name: str, segmented: bool) -> NamedText:
    # Offsets count every character of the file, so line ends are not translated.
    text = io.TextIOWrapper(stream, "utf-8", newline="").read(MAX_CHARACTERS + 1)
    check_text(text, place)
    if not segmented:
        return NamedText(name, text)
    # One EDU a line. Those line ends are not the author's, but a blank line still starts a paragraph.
    lines = [line.strip() for line in text.splitlines()]
    text = "\n\n".join(" ".join(paragraph) for has_text, paragraph in groupby(lines, bool) if has_text)
    return NamedText(name, text, place_edus(text, list(filter(None, lines)), place))


def tree_file_text(path: Path) -> NamedText:
    if path.suffix.lower() in (".rs3", ".rs4"):
        try:
            segments = read_segments(path.read_bytes())
        except DiscorpusError as error:
            raise DiscorpusError(
                f"{path} has no usable EDUs: {error}. Mend the file or leave it out."
            ) from error
    else:
        tree = read_tree(path)
        segments = [
            tree.text[start:end] for start, end in pairwise([*(edu.start for edu in tree.edus), None])
        ]
    check_text(text := joined(segments, str(path)).strip(), str(path))
    return NamedText(path.stem, text, place_edus(text, segments, str(path)))


def json_texts(stream: io.BufferedReader, path: Path, stem: str, segmented: bool) -> Iterator[NamedText]:
    for number, row in json_lines(stream, path, exactly=True):
        place = f"{path}, line {number}"
        if segmented and isinstance(row, dict):
            if "edus" not in row:
                raise DiscorpusError(
                    f'{place} has no "edus". Give each line a list of them, or leave out --edus.'
                )
            if "text" not in row:
                row["text"] = joined(row["edus"], place).strip()
        if not isinstance(row, dict) or "text" not in row:
            raise DiscorpusError(
                f'{place} has no "text". Give each line one; for Reddit dumps, use discorpus build.'
            )
        check_text(row["text"], f'{place}: "text"')
        edus = place_edus(row["text"], row["edus"], place) if segmented else None
        yield NamedText(f"{stem}-{number:06}", row["text"], edus)


def in_batches(texts: Iterable[NamedText], characters: int) -> Iterator[list[NamedText]]:
    """Batches of about `characters`. The texts before a bad one are yielded before its error is raised."""
    batch: list[NamedText] = []
    size = 0
    try:
        for each in texts:
            batch.append(each)
            size += max(len(each.text), LEAST_COUNTED_CHARACTERS)
            if size >= characters:
                yield batch
                batch, size = [], 0
    except DiscorpusError:
        yield batch
        raise
    yield batch
