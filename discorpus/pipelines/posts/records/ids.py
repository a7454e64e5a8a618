"""Ids that are not Reddit's belong to their source.

Two tables can both number their rows from 1. The second then gets a suffix, as in `t3_1~2`, and keeps it in
every later build. Sources whose ids do not clash share the first scope, which has no suffix, so a table of
posts and a table of their comments still join.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from discorpus.annotators.cleaning import is_removed
from discorpus.pipelines.posts.keys import EDITED_SIMILARITY, key, signatures, similarity
from discorpus.pipelines.posts.records.store import Reading, RecordStore
from discorpus.pipelines.sources import Record, Source
from discorpus.schemas.atomic import replacing, write_text
from discorpus.schemas.fingerprint import fingerprint
from discorpus.schemas.release.manifest import SourceEntry

_FILE = "history/scopes.json"
_IDS = np.dtype([("key", "<u8"), ("is_own", "?")])
_MADE_UP = re.compile(r"t[13]_[0-9a-f]{16}")
_FIRST_NUMBER = re.compile(r"t[13]_0*[01]")
_SUFFIX = re.compile(r"~\d+$")


def is_made_up(name: str) -> bool:
    """Whether the id was made from the content of a row that had none, so that an edit changes it."""
    return len(name) == 19 and _MADE_UP.fullmatch(name) is not None


def without_scope(name: str) -> str:
    return _SUFFIX.sub("", name)


@dataclass(frozen=True)
class Scope:
    number: int = 1
    is_known: bool = False
    """Whether an earlier build had this source."""
    from_format_1: bool = False
    """Whether the latest release, which knew no suffixes, may have its rows under the plain ids."""

    @property
    def effect(self) -> tuple[int, bool]:
        return self.number, self.number > 1 and self.from_format_1

    def apply(self, record: Record) -> None:
        if self.number > 1:
            _add_suffix(record, f"~{self.number}", self.from_format_1)


class Restarts:
    """Notices that one file holds several numbered tables, one after the other, as `pandas.concat` writes.

    A new table starts where the first id, a 0 or a 1, comes again with another text. Its ids get `~t2`.
    """

    def __init__(self) -> None:
        self._first: str | None = None
        self._text, self._table = "", 1

    def apply(self, record: Record) -> None:
        if self._first is None:
            self._first, self._text = record.id, record.text
        elif record.id == self._first and _FIRST_NUMBER.fullmatch(record.id) and self._is_another(record):
            self._text, self._table = record.text, self._table + 1
        if self._table > 1:
            _add_suffix(record, f"~t{self._table}", had_none=False)

    def _is_another(self, record: Record) -> bool:
        """And not a later copy of the first row, which may be edited or deleted."""
        if record.retrieved_utc or record.removed or is_removed(record.text):
            return False
        before, now = signatures([self._text, record.text])
        return bool(similarity(before[None], now[None]).item() < EDITED_SIMILARITY)


def _add_suffix(record: Record, suffix: str, had_none: bool) -> None:
    """`had_none` says that format 1 may have published the record without it."""
    is_own_thread = record.own_thread or (record.own_id and record.thread_id == record.id)
    if record.parent_id and (is_own_thread if record.parent_id == record.thread_id else record.own_id):
        record.parent_id += suffix
    if is_own_thread:
        record.thread_id += suffix
    if record.own_id:
        if had_none:
            record.former_id = record.former_id or record.id
        record.id += suffix


def recall_scopes(private: Path, sources: Sequence[Source], entries: Sequence[SourceEntry]) -> list[Scope]:
    """Know each source by its contents; if it was edited, by its place; if it was moved too, by its name."""
    file = private / _FILE
    unclaimed = json.loads(file.read_bytes()) if file.exists() else []
    marks = [_marks(source, entry) for source, entry in zip(sources, entries, strict=True)]
    scopes = [Scope()] * len(sources)
    for kinds in (("checksum", "place"), ("checksum",), ("place",), ("name",)):
        for position, own in enumerate(marks):
            matches = (each for each in unclaimed if all(each[kind] == own[kind] for kind in kinds))
            if not scopes[position].is_known and (known := next(matches, None)):
                scopes[position] = Scope(known["scope"], is_known=True)
                unclaimed.remove(known)
    return scopes


def remember_scopes(private: Path, owners: Sequence[tuple[Source, SourceEntry, Scope]]) -> None:
    """`owners` have ids of their own. One that has gone stays on the list, in case it comes back."""
    file = private / _FILE
    now = [_marks(source, entry) | {"scope": scope.number} for source, entry, scope in owners]
    present = {each[kind] for each in now for kind in ("checksum", "place")}
    before = json.loads(file.read_bytes()) if file.exists() else []
    gone = [each for each in before if present.isdisjoint((each["checksum"], each["place"]))]
    if now:
        write_text(file, json.dumps(now + gone))


def settle_scopes(
    scopes: Sequence[Scope], readings: Sequence[Reading], store: RecordStore, from_format_1: bool
) -> list[Scope]:
    """Give each source the lowest scope, from the one that it had, in which no other uses its ids."""
    owners = [position for position, reading in enumerate(readings) if reading.has_own_ids]
    if not owners or len(readings) == 1:
        return list(scopes)
    given = {position: np.concatenate([*_keys(readings[position], store, True)]) for position in owners}
    everyones = np.unique(np.concatenate(list(given.values())))
    reddits = (keys for reading in readings for keys in _keys(reading, store, False))
    taken = {
        1: [keys[everyones.searchsorted(keys, "right") > everyones.searchsorted(keys)] for keys in reddits]
    }
    settled = list(scopes)
    # In format 1 the last of two tables was the one published, so that one keeps its ids.
    for position in sorted(owners[:: -1 if from_format_1 else 1], key=lambda each: not scopes[each].is_known):
        number = scopes[position].number
        while np.isin(given[position], np.concatenate(taken.get(number) or [everyones[:0]])).any():
            number += 1
        taken.setdefault(number, []).append(given[position])
        settled[position] = Scope(number, scopes[position].is_known, from_format_1)
    return settled


def write_ids(file: Path, records: Sequence[Record]) -> None:
    ids = ((key(without_scope(each.id) if each.own_id else each.id), each.own_id) for each in records)
    with replacing(file) as partial:
        np.fromiter(ids, _IDS, len(records)).tofile(partial)


def _keys(reading: Reading, store: RecordStore, are_own: bool) -> Iterator[np.ndarray]:
    for part in (*reading.parts, *reading.outlines):
        ids = np.fromfile(store.ids(part), _IDS)
        yield ids["key"][ids["is_own"] == are_own]


def _marks(source: Source, entry: SourceEntry) -> dict[str, object]:
    """Hashes, since a file can be named after an account."""
    place, name = fingerprint("place", source.name), fingerprint("name", Path(source.name).name)
    return {"checksum": entry.checksum, "place": place, "name": name}
