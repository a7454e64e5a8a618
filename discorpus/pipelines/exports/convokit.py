"""Posts as a ConvoKit corpus. The utterances are streamed, where ConvoKit would hold them all in memory."""

import json
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

DELETED = "[deleted]"


def write_corpus(frames: Iterable[pl.DataFrame], folder: Path) -> None:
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
