"""Rows as tree files, JSON lines, and source and target files. Each writer makes the path it is given."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from urllib.parse import quote

import polars as pl
from xopen import xopen

from discorpus.schemas.annotation import Annotation, Keyphrase
from discorpus.schemas.connectives.example import Example
from discorpus.schemas.connectives.variants import Variant
from discorpus.schemas.fingerprint import fingerprint
from discorpus.schemas.formats.characters import one_line
from discorpus.schemas.formats.files import WRITERS
from discorpus.schemas.formats.svg import MARKED_KEYPHRASES
from discorpus.schemas.tree import Edu, Node

Writer = Callable[[Iterable[pl.DataFrame], Path], None]

_LONGEST_NAME = 100


def write_trees(format: str, frames: Iterable[pl.DataFrame], folder: Path) -> None:
    folder.mkdir()
    for frame in frames:
        keyphrases = _tuples(frame["keyphrases"].list.head(MARKED_KEYPHRASES * (format == "svg")), Keyphrase)
        columns = frame["text"], _tuples(frame["edus"], Edu), _tuples(frame["tree"], Node), keyphrases
        for name, text, edus, tree, best in zip(frame["id"], *columns, strict=True):
            # Exclusively, since two ids can be one name where case does not count.
            with (folder / f"{_file_name(name)}.{format}").open("xb") as file:
                file.write(WRITERS[format](Annotation(text, edus, tree, best)).encode())


def write_lines(frames: Iterable[pl.DataFrame], path: Path) -> None:
    """A name that ends in .gz, .zst, .bz2 or .xz is compressed."""
    with xopen(path, "wb") as file:
        for frame in frames:
            # JSON allows these three in a string, but Python's `splitlines` would break the line at them.
            lines = frame.write_ndjson()
            for character in "\x85\u2028\u2029":
                lines = lines.replace(character, f"\\u{ord(character):04x}")
            file.write(lines.encode())


def write_pairs(variant: Variant, frames: Iterable[pl.DataFrame], folder: Path) -> None:
    """Line N of `SPLIT.source`, `SPLIT.target` and `SPLIT.id` is one example."""
    folder.mkdir()
    for frame in frames:
        examples = [Example._make(row) for row in frame.select(Example._fields).iter_rows()]
        for suffix, view in ("source", variant.input), ("target", variant.output), ("id", lambda row: row.id):
            with (folder / f"{frame['split'][0]}.{suffix}").open("a", encoding="utf-8", newline="") as file:
                file.writelines(one_line(view(example)) + "\n" for example in examples)


def _tuples(lists: pl.Series, kind: type[Edu | Node | Keyphrase]) -> Iterator[list]:
    """Going by way of flat rows is several times as fast as a dictionary for each item."""
    flat = lists.explode().drop_nulls().struct.unnest()
    # The nodes of format 1 lack their last field, the label.
    items = iter(flat.select(name for name in kind._fields if name in flat.columns).rows())
    return ([kind(*next(items)) for _ in range(length)] for length in lists.list.len())


def _file_name(identifier: str) -> str:
    """An id from a user's table can hold anything, such as a slash."""
    name = quote(identifier, safe="").replace(".", "%2E")
    return name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}-{fingerprint(identifier)}"
