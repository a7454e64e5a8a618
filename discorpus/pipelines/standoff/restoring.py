"""A worker's job: give one shard of a standoff form its words back."""

import uuid
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from discorpus.pipelines.posts.forgetting.forget_list import ForgetList
from discorpus.pipelines.posts.records.ids import without_scope
from discorpus.pipelines.standoff import form
from discorpus.pipelines.standoff.opening import Standoff
from discorpus.pipelines.storage.grouping import Pieces, load
from discorpus.pipelines.storage.parquet import write_parquet
from discorpus.pipelines.storage.shards import write_shard
from discorpus.schemas.release.columns import KEYPHRASES
from discorpus.schemas.release.manifest import Shard

BORROWED = {
    "title": ("thread_id", "title"),
    "flair": ("thread_id", "_flair"),
    "parent_text": ("parent_id", "text"),
}
"""The columns that can hold another post's words: whose they are, and where a cleaned record has them."""


@dataclass(frozen=True)
class RestoreJob:
    standoff: Standoff
    shard: Shard
    records: Pieces
    private: Path
    staging: Path
    is_as_published: bool
    """Whether every source is one of the publisher's own, so that no deletion is later than the release."""


class Restored(NamedTuple):
    shard: Shard | None
    left_out: pa.Table
    """Each `id`, and the `reason`."""
    blanks: Counter[str]
    """By column, the rows that came back without a value that they had."""


class _Records:
    """The reader's records that bear on a shard."""

    def __init__(self, pieces: Pieces) -> None:
        self.table = load(pieces)
        self.columns: dict[str, list[Any]] = self.table.select(["_key", "_reason", "text"]).to_pydict()
        self.by_key: dict[int, list[int]] = defaultdict(list)
        for number, key in enumerate(self.columns["_key"]):
            self.by_key[key].append(number)

    def find(self, key: int, checksum: str, characters: int, may_be_cut: bool) -> int | str:
        """The number of the record that has this very text, or the reason why none has."""
        numbers, reasons = self.by_key.get(key, ()), self.columns["_reason"]
        for number in numbers:
            if (text := self.columns["text"][number]) and reasons[number] != "removed":
                text = text[:characters] if may_be_cut else text
                if len(text) == characters and form.text_checksum(text) == checksum:
                    return number
        known = [reasons[number] for number in numbers]
        return next(
            (each for each in ("forgotten", "removed") if each in known), "changed" if known else "missing"
        )

    def have(self, reason: str, keys: np.ndarray) -> np.ndarray:
        marked = self.table.filter(pc.field("_reason") == reason)["_key"].drop_null()
        return np.isin(keys, marked.to_numpy())

    def words(self, name: str) -> dict[str, str]:
        """Each value of a column, by its checksum."""
        return {form.text_checksum(text): text for text in self.table[name].unique().drop_null().to_pylist()}

    def shown(self, name: str | None) -> str | None:
        """A hidden id as the reader's source has it. It stays hidden if no record names it."""
        if name is None or not form.is_hidden(name) or form.id_key(name) not in self._ids:
            return name
        return self._ids[form.id_key(name)] + form.scope_of(name)

    @cached_property
    def _ids(self) -> dict[int, str]:
        names = {name for column in form.IDS for name in self.table[column].drop_null().to_pylist()}
        return {form.id_key(name): without_scope(name) for name in names}


def record_columns(standoff: Standoff, kept: Iterable[str]) -> list[str]:
    """What `restore_shard` needs of the cleaned records. `kept` are the further columns that they have."""
    ours = [name for name in standoff.schema.names if name not in standoff.extras]
    borrowed = [stored for name, (_, stored) in BORROWED.items() if name in ours]
    return list(dict.fromkeys([*form.IDS, "subreddit", "author", "text", *borrowed, *kept]))


def restore_shard(job: RestoreJob) -> Restored:
    standoff, blanks = job.standoff, Counter[str]()
    table = standoff.read(job.shard)
    if not job.records:
        return Restored(None, _left_out(table["id"], ["missing"] * len(table)), blanks)
    records = _Records(job.records)
    wanted = (form.id_keys(table["id"].combine_chunks()).tolist(), table["text_checksum"].to_pylist())
    found = [
        records.find(*each, standoff.has_openings)
        for each in zip(*wanted, table["characters"].to_pylist(), strict=True)
    ]
    is_back = np.array([isinstance(each, int) for each in found], bool)
    left_out = [_left_out(table["id"].filter(~is_back), [each for each in found if isinstance(each, str)])]
    rows = table.filter(is_back)
    own = records.table.take(pa.array([each for each in found if isinstance(each, int)], pa.int64()))
    posts = _posts(job, rows, own, records)

    # A row that was forgotten by an id which its record lacks is known only now.
    is_gone = ForgetList.load(job.private).matches(posts).gone
    left_out.append(_left_out(rows["id"].filter(is_gone), ["forgotten"] * int(is_gone.sum())))
    posts, rows, own = (each.filter(~is_gone) for each in (posts, rows, own))
    _note_authors(job.private, posts, own)
    for name, stand_in in zip(posts.column_names, rows.column_names, strict=False):
        if not stand_in.startswith(form.EXTRA):
            blanks[name] = max(posts[name].null_count - rows[stand_in].null_count, 0)
        elif form.holds_words(posts[name].type) and name not in own.column_names:
            blanks[name] = len(posts)
    shard = write_shard(job.staging, job.shard.path, posts) if len(posts) else None
    return Restored(shard, pa.concat_tables(left_out), blanks)


def _posts(job: RestoreJob, rows: pa.Table, own: pa.Table, records: _Records) -> pa.Table:
    """`own` has the reader's record of each row."""
    schema, extras = job.standoff.schema, job.standoff.extras
    columns = {name: rows[name].combine_chunks() for name in rows.column_names}
    texts = [
        text[:end] for text, end in zip(own["text"].to_pylist(), rows["characters"].to_pylist(), strict=True)
    ]
    threads = form.id_keys(columns["thread_id"])
    was_deleted = rows["thread_deleted"].to_numpy() | job.is_as_published

    def has_gone(keys: np.ndarray) -> np.ndarray:
        is_new = ~(was_deleted & (keys == threads))
        return records.have("forgotten", keys) | (records.have("removed", keys) & is_new)

    def borrowed(checksums: pa.Array, lender: str, stored: str) -> pa.Array:
        if checksums.null_count == len(checksums):
            return checksums
        allowed = pc.if_else(has_gone(form.id_keys(columns[lender])), None, checksums)
        return pa.array(map(records.words(stored).get, allowed.to_pylist()), pa.string())

    restored = {
        name: pa.array(map(records.shown, columns[name].to_pylist()), pa.string()) for name in form.IDS
    }
    restored |= {
        "subreddit": pc.coalesce(rows["subreddit"], own["subreddit"]),
        # The hash would link the posts of an account that has been deleted since.
        "author": pc.if_else(own["author"].is_valid(), rows["author"], None),
        "text": pa.array(texts, pa.string()),
        "keyphrases": _keyphrases(columns["keyphrases"], texts),
    }
    for name, origin in BORROWED.items():
        if name + form.CHECKSUM in columns:
            restored[name] = borrowed(columns[name + form.CHECKSUM], *origin)
    for name in extras:
        is_read = name in own.column_names and own[name].type == schema.field(name).type
        restored[name] = own[name] if is_read else columns[form.EXTRA + name]
    return pa.table([(columns | restored)[name] for name in schema.names], schema=schema)


def _keyphrases(spans: pa.ListArray, texts: list[str]) -> pa.ListArray:
    fields = form.item_fields(spans)
    places = (
        each.to_numpy().tolist() for each in (pc.list_parent_indices(spans), fields["start"], fields["end"])
    )
    phrases = [texts[row][start:end] for row, start, end in zip(*places, strict=True)]
    return form.with_items(spans, fields | {"text": pa.array(phrases, pa.string())}, KEYPHRASES)


def _note_authors(private: Path, posts: pa.Table, own: pa.Table) -> None:
    """The rows have the publisher's hashes, so `forget --author` finds them by their cleaned records' ids.

    Where a row's id is not its record's, a table among the caches, which `forget` searches too, links them.
    """
    links = pa.table({"id": posts["id"], "author": own["author"]}).filter(
        pc.not_equal(posts["id"], own["id"])
    )
    if len(links):
        write_parquet(private / "annotations" / form.KIND / f"{uuid.uuid4().hex}.parquet", links)


def _left_out(ids: pa.ChunkedArray, reasons: list[str]) -> pa.Table:
    return pa.table({"id": ids, "reason": pa.array(reasons, pa.string())})
