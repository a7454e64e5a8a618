"""Which rows go into which shard."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from discorpus.pipelines.posts.selection.frames import Frames, Grouper
from discorpus.pipelines.storage.shards import is_intact, shard_path
from discorpus.schemas.release.manifest import SPLITS, Shard
from discorpus.schemas.release.reader import Release

_MONTHS = 12 * 10_000
_UNDATED = _MONTHS - 1


@dataclass(frozen=True)
class PlannedShard:
    path: str
    inputs: str
    rows: pl.DataFrame
    published: Shard | None
    """The previous release's shard, if it holds exactly these rows."""


def plan_shards(
    posts: Frames, shard_rows: int, settings: str, previous: Release | None, grouper: Grouper
) -> Iterator[PlannedShard]:
    """Partition by split and month, order by time, and cut by size.

    A published shard is kept even if it is not full, so newer posts of its month start another.
    """
    published = {shard.path: shard for shard in previous.manifest.shards} if previous else {}
    time = pl.from_epoch("created", "s")
    month = (time.dt.year() * 12 + time.dt.month().cast(pl.Int32) - 1).fill_null(_UNDATED)
    for group, frame in grouper.by_number(posts, pl.col("split").cast(pl.Int32) * _MONTHS + month):
        split, months = divmod(group, _MONTHS)
        partition = "undated" if months == _UNDATED else f"{months // 12:04d}-{months % 12 + 1:02d}"
        rest, number = frame.sort(["at"] if months == _UNDATED else ["created", "text_key"]), 0
        while len(rest):
            path = shard_path(SPLITS[split], number, partition)
            old = published.get(path)
            is_same = old is not None and old.inputs == _inputs(rest.head(old.rows), settings)
            rows = rest.head(old.rows if old and is_same else shard_rows)
            is_shared = is_same and previous and old and is_intact(previous.path, old)
            yield PlannedShard(path, _inputs(rows, settings), rows, old if is_shared else None)
            rest, number = rest.slice(len(rows)), number + 1


def _inputs(rows: pl.DataFrame, settings: str) -> str:
    contents = rows.select("row_key", "thread_key", "title_key").fill_null(0).to_numpy().tobytes()
    return hashlib.sha256(settings.encode() + contents).hexdigest()[:16]
