"""Cutting the chosen posts into shards, and writing those that the previous release lacks.

Each private file is read once, in whatever order the sources were.
"""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from discorpus.pipelines.orchestration.progress import progress_bar
from discorpus.pipelines.orchestration.workers import Workers
from discorpus.pipelines.storage.grouping import Frames, Grouper, Pieces, Spill, load
from discorpus.pipelines.storage.parquet import read_rows
from discorpus.pipelines.storage.shards import is_intact, link_shard, shard_path, write_shard
from discorpus.schemas.release.columns import recipe_columns
from discorpus.schemas.release.manifest import SPLITS, Shard
from discorpus.schemas.release.reader import Release

_MONTHS = 12 * 10_000
_UNDATED = _MONTHS - 1
# Small shards share a task, up to these limits.
_JOB_ROWS, _JOB_SHARDS = 10_000, 64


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
    deciding = (
        "row_key",
        "thread_key",
        "title_key",
        "flair_key",
        "parent_key",
        pl.col("depth").cast(pl.UInt64) + 1,
    )
    contents = rows.select(deciding).fill_null(0).to_numpy().tobytes()
    return hashlib.sha256(settings.encode() + contents).hexdigest()[:16]


@dataclass
class WriteJob:
    staging: Path
    schema: pa.Schema
    shards: list[tuple[str, int, str]] = field(default_factory=list)
    """The path, number of rows and inputs of each."""
    rows: int = 0
    columns: list[Pieces] = field(default_factory=list)
    """Tables that each hold some of the columns, with each row's `position` in this job."""


def write_shards(job: WriteJob) -> list[Shard]:
    columns = {column.name: pa.nulls(job.rows, column.type) for column in job.schema}
    for pieces in job.columns:
        table = load(pieces)
        order = pc.index_in(pa.arange(0, job.rows), table["position"])
        columns |= {name: table[name].take(order) for name in table.column_names if name != "position"}
    posts = pa.table(columns, job.schema)
    written, start = [], 0
    for path, rows, inputs in job.shards:
        written.append(write_shard(job.staging, path, posts.slice(start, rows), inputs))
        start += rows
    return written


class ColumnStore(NamedTuple):
    """Files that hold some columns. Each planned row points into them by `address`, which ends in `_at`."""

    address: str
    files: list[Path]
    columns: list[str]
    stored: list[str] | None = None
    """Their names in the files, if those differ."""


def stage_shards(
    planned: Iterable[PlannedShard],
    schema: pa.Schema,
    parts: list[Path],
    annotations: list[ColumnStore],
    previous: Release | None,
    staging: Path,
    grouper: Grouper,
    workers: Workers,
) -> list[Shard]:
    shards: list[Shard] = []
    jobs: list[WriteJob] = []

    def assign() -> Iterator[pl.DataFrame]:
        rows: list[pl.DataFrame] = []
        for shard in planned:
            if shard.published and previous:
                link_shard(previous.path, staging, shard.published)
                shards.append(shard.published)
                continue
            if not jobs or jobs[-1].rows >= _JOB_ROWS or len(jobs[-1].shards) >= _JOB_SHARDS:
                yield from _numbered(rows, len(jobs) - 1)
                rows = []
                jobs.append(WriteJob(staging, schema))
            jobs[-1].shards.append((shard.path, len(shard.rows), shard.inputs))
            jobs[-1].rows += len(shard.rows)
            rows.append(shard.rows)
        yield from _numbered(rows, len(jobs) - 1)

    wanted = grouper.store(assign())
    ours = set(schema.names) - set(recipe_columns(schema))
    stores = [
        ColumnStore("title_at", parts, ["title"]),
        ColumnStore("thread_at", parts, ["thread_id"]),
        *([ColumnStore("flair_at", parts, ["flair"], ["_flair"])] if "flair" in ours else []),
        *([ColumnStore("parent_at", parts, ["parent_text"], ["text"])] if "parent_text" in ours else []),
        *annotations,
    ]
    planned_columns = ["depth"] if "depth" in ours else []
    taken = {*planned_columns, *(name for store in stores for name in store.columns)}
    own = [name for name in schema.names if name not in taken]
    for address, files, columns, stored in (ColumnStore("at", parts, own), *stores):
        added = ["position", *(planned_columns if address == "at" else ())]
        spill = Spill(grouper.scratch, compress=True)
        for number, frame in grouper.by_file(
            (each.select(address, "job", *added) for each in wanted), address
        ):
            table = read_rows(files[number], frame["offset"].to_numpy(), stored or columns)
            values = [*table.columns, *frame.select(added).to_arrow().columns]
            spill.add(pa.table(values, [*columns, *added]), frame["job"].to_numpy())
        for number, pieces in spill.finish().items():
            jobs[number].columns.append(pieces)

    with progress_bar("Writing", sum(job.rows for job in jobs), "posts") as bar:
        for job, written in workers.map("write shards", write_shards, jobs):
            shards += written
            bar.update(job.rows)
    return shards


def _numbered(rows: list[pl.DataFrame], job: int) -> Iterator[pl.DataFrame]:
    if rows:
        yield pl.concat(rows).select("at", "^.*_at$", "depth", job=job, position=pl.int_range(pl.len()))
