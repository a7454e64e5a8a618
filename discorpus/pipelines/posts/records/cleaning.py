"""A worker's job: clean and judge one raw part."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa

from discorpus.annotators import cleaning
from discorpus.pipelines.posts.forgetting.forget_list import ForgetList
from discorpus.pipelines.posts.keys import (
    author_hash,
    key,
    published_subreddit,
    signature_column,
    signatures,
)
from discorpus.pipelines.posts.records.codes import codes
from discorpus.pipelines.posts.records.ids import is_made_up, without_scope
from discorpus.pipelines.posts.records.raw import read_raw
from discorpus.pipelines.posts.records.store import KEY_COLUMNS, VERSIONS_METADATA, RecordStore
from discorpus.pipelines.sources import Record
from discorpus.pipelines.storage.parquet import write_parquet
from discorpus.schemas.formats.characters import encodable
from discorpus.schemas.release.columns import CONTEXT_COLUMNS, RECORD_COLUMNS, extra_columns

_TIMES = range(-(2**35), 2**37)  # Years 881 to 6325, which every reader of Parquet can show.


@dataclass(frozen=True)
class CleanJob:
    raw: Path
    store: RecordStore


def clean_part(job: CleanJob) -> None:
    store, part = job.store, job.store.part(job.raw.stem)
    if part.exists():  # A worker died after finishing it.
        job.raw.unlink(missing_ok=True)
        return
    forgotten = ForgetList.load(store.private)
    author = partial(_author, store.salt, store.former_authors(), forgotten)
    rows = [_row(record, store, author) for record in read_raw(job.raw)]
    columns = [*RECORD_COLUMNS, *CONTEXT_COLUMNS, *extra_columns(store.extras), *KEY_COLUMNS]
    table = pa.Table.from_pylist(rows, pa.schema(columns, VERSIONS_METADATA))
    signed = signature_column(signatures([row["text"] for row in rows]))
    made = {"_signature": signed}
    for name, column in ("id", "id"), ("thread", "thread_id"), ("parent", "parent_id"):
        made[f"_{name}_code"] = codes(pl.Series(table[column])).to_arrow()
    for name, values in made.items():
        table = table.set_column(table.schema.get_field_index(name), name, values)
    write_parquet(part, forgotten.screen_records(table))
    job.raw.unlink()


def _author(salt: bytes, published: frozenset[str], forgotten: ForgetList, record: Record) -> str | None:
    """Format 1 hashed `u/name` with its prefix. An account that was published so keeps that hash."""
    if not record.author:
        return None
    hashed = author_hash(record.author, salt)
    if record.former_author and published and key(hashed) not in forgotten.hashes["author"]:
        former = author_hash(record.former_author, salt)
        return former if former in published else hashed
    return hashed


def _row(record: Record, store: RecordStore, author: Callable[[Record], str | None]) -> dict[str, Any]:
    text, reason, omitted, template = cleaning.judge(
        record.text, store.cleaning, author=record.author, removed=record.removed, bot=record.bot
    )
    title, created, salt = cleaning.published_title(record.title), record.created_utc, store.salt
    flair = cleaning.published_title(record.flair)
    parent = record.parent_id and encodable(record.parent_id)
    stand_in = parent if record.thread_id == record.id else None
    published = {
        "id": encodable(record.id),
        "thread_id": stand_in or encodable(record.thread_id),
        "parent_id": parent,
        "subreddit": record.subreddit and published_subreddit(encodable(record.subreddit), salt),
        "author": author(record),
        "created_utc": created * 1_000_000 if created is not None and created in _TIMES else None,
        "score": record.score,
        "text": text,
        "omitted": omitted,
        **record.extra,
    }
    return published | {
        "title": title,
        "_id_key": key(published["id"]),
        "_former_key": key(encodable(record.former_id)) if record.former_id else None,
        "_given_key": key(without_scope(published["id"])) if record.own_id else None,
        "_thread_key": key(published["thread_id"]),
        "_parent_as_post_key": key("t3_" + stand_in[3:]) if stand_in else None,
        "_is_movable": record.own_id or is_made_up(record.id),
        "_text_key": key(text) if text else None,
        "_title_key": key(title) if title else None,
        "_row_key": key(ascii(list(published.values()))),
        "_retrieved": record.retrieved_utc,
        "_nsfw": record.over_18,
        "_words": len(text.split()) if text else 0,
        "_template": template,
        "_thread_author": record.thread_author and author_hash(record.thread_author, salt),
        "_crosspost_key": key(record.crosspost_of) if record.crosspost_of else None,
        "_crosspost_author": record.crosspost_author and author_hash(record.crosspost_author, salt),
        "_reason": reason,
        "_flair": flair,
        "_flair_key": key(flair) if flair else None,
        "_line": record.line,
        "_is_chosen": record.is_chosen,
        "_marks": record.marks,
    }
