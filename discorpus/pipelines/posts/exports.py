"""Posts as tree files, and as a ConvoKit corpus."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec
import polars as pl

from discorpus.schemas.annotation import Annotation, Keyphrase
from discorpus.schemas.fingerprint import fingerprint
from discorpus.schemas.formats import files
from discorpus.schemas.formats.svg import MARKED_KEYPHRASES
from discorpus.schemas.tree import Edu, Node

DELETED = "[deleted]"
_LONGEST_NAME = 100


def write_trees(format: str, frames: Iterable[pl.DataFrame], folder: Path) -> None:
    folder.mkdir()
    for frame in frames:
        keyphrases = _tuples(frame["keyphrases"].list.head(MARKED_KEYPHRASES * (format == "svg")), Keyphrase)
        columns = frame["text"], _tuples(frame["edus"], Edu), _tuples(frame["tree"], Node), keyphrases
        for name, text, edus, tree, best in zip(frame["id"], *columns, strict=True):
            # Exclusively, since two ids can be one name where case does not count.
            with (folder / f"{_file_name(name)}.{format}").open("xb") as file:
                file.write(files.WRITERS[format](Annotation(text, edus, tree, best)).encode())


def write_corpus(frames: Iterable[pl.DataFrame], folder: Path) -> None:
    """The utterances are streamed, where ConvoKit would hold them all in memory."""
    # ConvoKit reads its files in the locale's encoding, so they are kept to ASCII, as `json` does by default.
    folder.mkdir()
    speakers: set[str] = set()
    threads: dict[str, dict[str, Any]] = {}
    types: dict[str, set[type]] = defaultdict(set)
    with (folder / "utterances.jsonl").open("w", encoding="ascii") as file:
        for frame in frames:
            lines = frame.with_columns(pl.col("created_utc").dt.epoch("s")).write_ndjson()
            for row in msgspec.json.Decoder().decode_lines(lines):
                utterance = {
                    "id": row.pop("id"),
                    "conversation_id": row.pop("thread_id"),
                    "reply-to": row.pop("parent_id"),
                    "speaker": row.pop("author") or DELETED,
                    "timestamp": row.pop("created_utc"),
                    "text": row.pop("text"),
                    "meta": row,
                    "vectors": [],
                }
                speakers.add(utterance["speaker"])
                thread = threads.setdefault(utterance["conversation_id"], {})
                for name, value in (
                    ("title", row.pop("title")),
                    *((n, row[n]) for n in ("subreddit", "split")),
                ):
                    thread[name] = thread.get(name) or value
                for name, value in row.items():
                    types[name].add(type(value))
                file.write(json.dumps(utterance) + "\n")

    index = {
        "utterances-index": {name: sorted(map(str, kinds - {type(None)})) for name, kinds in types.items()},
        "conversations-index": {name: [str(str)] for name in ("title", "subreddit", "split")},
        "speakers-index": {},
        "overall-index": {},
        "version": 1,
        "vectors": [],
    }
    documents = {
        "speakers": {name: {"meta": {}, "vectors": []} for name in sorted(speakers)},
        "conversations": {name: {"meta": meta, "vectors": []} for name, meta in threads.items()},
        "corpus": {},
        "index": index,
    }
    for name, content in documents.items():
        (folder / f"{name}.json").write_text(json.dumps(content), encoding="ascii")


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


WRITERS = {format: partial(write_trees, format) for format in files.WRITERS} | {"convokit": write_corpus}
