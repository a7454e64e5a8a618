"""A worker's job: clean and judge one raw part."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from discorpus.annotators import cleaning
from discorpus.pipelines.posts.forgetting.forget_list import ForgetList
from discorpus.pipelines.posts.records.keys import (
    author_hash,
    key,
    published_subreddit,
    signature_column,
    signatures,
)
from discorpus.pipelines.posts.records.reading import read_raw
from discorpus.pipelines.posts.records.store import KEY_COLUMNS, RecordStore
from discorpus.pipelines.sources import Record
from discorpus.pipelines.storage.parquet import write_parquet
from discorpus.schemas.cleaning import Cleaning
from discorpus.schemas.formats.characters import encodable
from discorpus.schemas.release.columns import RECORD_COLUMNS, extra_columns

_TIMES = range(-(2**35), 2**37)  # Years 881 to 6325, which every reader of Parquet can show.


@dataclass(frozen=True)
class CleanJob:
    raw: Path
    store: RecordStore


def clean_part(job: CleanJob) -> None:
    part = job.store.part(job.raw.name)
    if part.exists():  # A worker died after finishing it.
        return
    rows = [_row(record, job.store.salt) for record in read_raw(job.raw)]
    schema = pa.schema([*RECORD_COLUMNS, *extra_columns(job.store.extras), *KEY_COLUMNS])
    table = pa.Table.from_pylist(rows, schema)
    signed = signature_column(signatures([row["text"] for row in rows]))
    table = table.set_column(schema.get_field_index("_signature"), "_signature", signed)
    write_parquet(part, ForgetList.load(job.store.private).screen_records(table))
    job.raw.unlink()


def _row(record: Record, salt: bytes) -> dict[str, Any]:
    text, reason, _, _ = cleaning.judge(
        record.text, Cleaning(), author=record.author, removed=record.removed, bot=record.bot
    )
    title, created = cleaning.published_title(record.title), record.created_utc
    published = {
        "id": encodable(record.id),
        "thread_id": encodable(record.thread_id),
        "parent_id": record.parent_id and encodable(record.parent_id),
        "subreddit": record.subreddit and published_subreddit(encodable(record.subreddit), salt),
        "author": record.author and author_hash(record.author, salt),
        "created_utc": created * 1_000_000 if created is not None and created in _TIMES else None,
        "score": record.score,
        "text": text,
        **record.extra,
    }
    return published | {
        "title": title,
        "_id_key": key(published["id"]),
        "_thread_key": key(published["thread_id"]),
        "_text_key": key(text) if text else None,
        "_title_key": key(title) if title else None,
        "_row_key": key(ascii(list(published.values()))),
        "_retrieved": record.retrieved_utc,
        "_nsfw": record.over_18,
        "_words": len(text.split()) if text else 0,
        "_reason": reason,
    }
