"""Staging a release's shards. Each private file is read once, in whatever order the sources were."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl
import pyarrow as pa

from discorpus.pipelines.orchestration.progress import progress_bar
from discorpus.pipelines.orchestration.tasks import Workers
from discorpus.pipelines.posts.selection.frames import Grouper
from discorpus.pipelines.posts.shards.layout import PlannedShard
from discorpus.pipelines.posts.shards.worker import WriteJob, write_shards
from discorpus.pipelines.storage.parquet import read_rows
from discorpus.pipelines.storage.shards import link_shard
from discorpus.pipelines.storage.spill import Spill
from discorpus.schemas.release.manifest import Shard
from discorpus.schemas.release.reader import Release

# Small shards share a task, up to these limits.
_JOB_ROWS, _JOB_SHARDS = 10_000, 64


class ColumnStore(NamedTuple):
    """Files that hold some columns. Each planned row points into them by `address`, which ends in `_at`."""

    address: str
    files: list[Path]
    columns: list[str]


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
    stores = [
        ColumnStore("title_at", parts, ["title"]),
        ColumnStore("thread_at", parts, ["thread_id"]),
        *annotations,
    ]
    own = [name for name in schema.names if not any(name in store.columns for store in stores)]
    for address, files, columns in (ColumnStore("at", parts, own), *stores):
        spill = Spill(grouper.scratch, compress=True)
        for number, frame in grouper.by_file(
            (each.select(address, "job", "position") for each in wanted), address
        ):
            table = read_rows(files[number], frame["offset"].to_numpy(), columns)
            spill.add(table.append_column("position", frame["position"].to_arrow()), frame["job"].to_numpy())
        for number, pieces in spill.finish().items():
            jobs[number].columns.append(pieces)

    with progress_bar("Writing", sum(job.rows for job in jobs), "posts") as bar:
        for job, written in workers.map("write", write_shards, jobs):
            shards += written
            bar.update(job.rows)
    return shards


def _numbered(rows: list[pl.DataFrame], job: int) -> Iterator[pl.DataFrame]:
    if rows:
        yield pl.concat(rows).select("at", "^.*_at$", job=job, position=pl.int_range(pl.len()))
