"""The hashes of what has been forgotten, and the screen that keeps it out of the private files."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from discorpus.pipelines.posts.records import keys
from discorpus.pipelines.storage.parquet import read_parquet, write_parquet
from discorpus.pipelines.storage.sources import stamp
from discorpus.schemas.fingerprint import fingerprint

KINDS = ("id", "author", "subreddit", "thread", "text")
"""The first three name posts. A `thread` loses its title, and a `text` goes whoever wrote it."""

_FILE = "forgotten.parquet"
_SCHEMA = pa.schema([("kind", pa.string()), ("key", pa.uint64()), ("signature", keys.SIGNATURE)])
_SIMILARITY = 0.7
_TOKEN = re.compile(r"[\w-]+")
_SURVIVING = ("_id_key", "_thread_key", "_nsfw", "_words")


@dataclass
class ForgetList:
    hashes: dict[str, set[int]] = field(default_factory=lambda: {kind: set() for kind in KINDS})
    signatures: set[bytes] = field(default_factory=set)
    """Of the forgotten texts, to know their near-duplicates."""

    @staticmethod
    def load(private: Path) -> "ForgetList":
        """Shared between callers, so do not change it."""
        path = private / _FILE
        return _read(path, stamp(path)) if path.exists() else ForgetList()

    def save(self, private: Path) -> None:
        rows: list[dict[str, Any]] = [{"kind": "signature", "signature": each} for each in self.signatures]
        rows += [{"kind": kind, "key": key} for kind in KINDS for key in self.hashes[kind]]
        write_parquet(private / _FILE, pa.Table.from_pylist(rows, _SCHEMA))

    def copy(self) -> "ForgetList":
        return ForgetList({kind: set(each) for kind, each in self.hashes.items()}, set(self.signatures))

    @property
    def fingerprint(self) -> str:
        return fingerprint({kind: sorted(each) for kind, each in self.hashes.items()})

    def names(self, table: pa.Table) -> np.ndarray:
        """Which rows have a listed id, author or subreddit."""
        subreddits = pc.utf8_lower(table["subreddit"])
        columns = {"id": table["id"], "author": table["author"], "subreddit": subreddits}
        return np.any([self._lists(kind, column) for kind, column in columns.items()], axis=0)

    def covers(self, table: pa.Table) -> np.ndarray:
        """Which rows are named, or copy a forgotten text. Near-duplicates need a `_signature` column."""
        if "_text_key" in table.column_names:
            listed = self.hashes["text"]
            copies = np.array([key in listed for key in table["_text_key"].to_pylist()], bool)
        else:
            copies = self._lists("text", table["text"])
        if self.signatures and "_signature" in table.column_names:
            has_text = table["text"].is_valid().to_numpy(False)
            copies |= has_text & self._resembles(keys.signature_rows(table["_signature"]))
        return self.names(table) | copies

    def loses_title(self, table: pa.Table) -> np.ndarray:
        listed = self._lists("id", table["thread_id"]) | self._lists("thread", table["thread_id"])
        return listed & table["title"].is_valid().to_numpy(False)

    def screen_records(self, table: pa.Table) -> pa.Table:
        """Blank a part's forgotten records, which still count as read. Without any, returns `table`."""
        if not any(self.hashes.values()):
            return table
        gone, untitled = self.covers(table), self.loses_title(table)
        if not (gone | untitled).any():
            return table
        stand_ins = {"_reason": "forgotten", "_signature": bytes(keys.SIGNATURE_BYTES)}
        columns = [
            column
            if name in _SURVIVING
            else pc.if_else(
                gone | untitled if name in ("title", "_title_key") else gone,
                pa.scalar(stand_ins.get(name), column.type),
                column,
            )
            for name, column in zip(table.column_names, table.columns, strict=True)
        ]
        return pa.table(columns, table.schema)

    def screen_reject(self, reject: dict[str, Any], salt: bytes) -> dict[str, Any]:
        """A malformed line has no fields, so it goes if any word in it is a listed id or name."""
        if any(self.hashes.values()):
            for token in set(_TOKEN.findall(reject["raw"])):
                if (
                    any(keys.key(prefix + token) in self.hashes["id"] for prefix in ("", "t1_", "t3_"))
                    or keys.key(keys.author_hash(token, salt)) in self.hashes["author"]
                    or keys.key(token.lower()) in self.hashes["subreddit"]
                ):
                    return reject | {"cause": "forgotten", "raw": ""}
        return reject

    def add(self, kind: str, values: Iterable[str | None]) -> None:
        self.hashes[kind].update(keys.key(value) for value in values if value)

    def _lists(self, kind: str, column: pa.ChunkedArray) -> np.ndarray:
        if not (listed := self.hashes[kind]):
            return np.zeros(len(column), bool)
        found = [value for value in pc.unique(column).to_pylist() if value and keys.key(value) in listed]
        return pc.is_in(column, pa.array(found, pa.string())).to_numpy(False)

    @cached_property
    def _bands(self) -> tuple[np.ndarray, list[tuple[np.ndarray, np.ndarray]]]:
        rows = np.frombuffer(b"".join(sorted(self.signatures)), np.uint8).reshape(-1, keys.SIGNATURE_BYTES)
        return rows, [np.unique(keys.band_keys(rows, band), return_index=True) for band in range(keys.BANDS)]

    def _resembles(self, rows: np.ndarray) -> np.ndarray:
        forgotten, bands = self._bands
        found = np.zeros(len(rows), bool)
        for band, (listed, owners) in enumerate(bands):
            wanted = keys.band_keys(rows, band)
            nearest = np.searchsorted(listed, wanted).clip(max=len(listed) - 1)
            hits = np.flatnonzero(listed[nearest] == wanted)
            found[hits] |= keys.similarity(rows[hits], forgotten[owners[nearest[hits]]]) >= _SIMILARITY
        return found


@lru_cache(maxsize=1)
def _read(path: Path, _stamp: str) -> ForgetList:
    forgotten = ForgetList()
    for row in read_parquet(path).to_pylist():
        if row["kind"] == "signature":
            forgotten.signatures.add(row["signature"])
        else:
            forgotten.hashes[row["kind"]].add(row["key"])
    return forgotten
