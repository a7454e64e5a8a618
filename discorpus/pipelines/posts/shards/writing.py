"""Staging a release's shards. Each private file is read once, in whatever order the sources were."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl
import pyarrow as pa

from discorpus.pipelines.orchestration.progress import progress_bar
from discorpus.pipelines.orchestration.tasks import Workers
from discorpus.pipelines.posts.selection.frames import Grouper
from discorpus.pipelines.posts.shards.layout import PlannedShard
from discorpus.pipelines.posts.shards.worker import WriteJob, write_shards
from discorpus.pipelines.storage.atomic import read_rows
from discorpus.pipelines.storage.shards import link_shard
from discorpus.pipelines.storage.spill import Spill
from discorpus.schemas.release.columns import ANNOTATION_COLUMNS
from discorpus.schemas.release.manifest import Shard
from discorpus.schemas.release.reader import Release

# Small shards share a task, up to these limits.
_JOB_ROWS, _JOB_SHARDS = 10_000, 64


def stage_shards(
    planned: Iterable[PlannedShard],
    schema: pa.Schema,
    parts: list[Path],
    annotations: list[Path],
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
    own = [name for name in schema.names if name not in ("title", *ANNOTATION_COLUMNS.names)]
    for address, files, columns in (
        ("at", parts, own),
        ("title_at", parts, ["title"]),
        ("annotation_at", annotations, ANNOTATION_COLUMNS.names),
    ):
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
        yield pl.concat(rows).select(
            "at", "title_at", "annotation_at", job=job, position=pl.int_range(pl.len())
        )
