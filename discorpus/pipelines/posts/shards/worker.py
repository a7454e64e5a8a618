"""A worker's job: join records, titles and annotations into some shards."""

from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from discorpus.pipelines.storage.shards import write_shard
from discorpus.pipelines.storage.spill import Pieces, load
from discorpus.schemas.release.manifest import Shard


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
