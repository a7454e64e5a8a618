"""Running a user's annotator on the parsed texts that its cache lacks."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl
import pyarrow as pa

from discorpus.pipelines.extensions.loading import StepSpec, blaming, loaded_step
from discorpus.pipelines.orchestration.progress import progress_bar
from discorpus.pipelines.orchestration.workers import Workers
from discorpus.pipelines.posts.annotation.cache import look_up, rows_at
from discorpus.pipelines.posts.annotation.worker import Rows, read_cached, read_records, write_cached
from discorpus.pipelines.storage.grouping import Grouper, Stored
from discorpus.schemas.annotation import Annotation
from discorpus.schemas.release.columns import ANNOTATION_COLUMNS, extra_columns

_JOB_TEXTS, _TEXTS_AT_ONCE = 1000, 64


@dataclass(frozen=True)
class StepJob:
    spec: StepSpec
    cache: Path
    records: Rows
    annotations: Rows


def fill_cache(
    spec: StepSpec,
    cache: Path,
    posts: Stored,
    parts: list[Path],
    parsed: list[Path],
    grouper: Grouper,
    workers: Workers,
) -> int:
    """Returns the number of texts that the step was given. `posts` point into `parts` and `parsed`."""
    known = look_up(posts, sorted(cache.glob("*.parquet")), grouper, "step_at", {})
    missing = grouper.store(frame.filter(pl.col("step_at").is_null()) for frame in known)
    jobs = (
        StepJob(spec, cache, rows_at(rows["at"], parts), rows_at(rows["annotation_at"], parsed))
        for _, frame in grouper.by_file(missing)
        for rows in frame.iter_slices(_JOB_TEXTS)
    )
    with progress_bar(spec.use, missing.count, "posts") as bar:
        for _, done in workers.map("extend a batch", annotate_with_step, jobs):
            bar.update(done)
    return missing.count


def annotate_with_step(job: StepJob) -> int:
    step = loaded_step(job.spec)
    records, parsed = read_records(job.records), read_cached(job.annotations, ANNOTATION_COLUMNS.names)
    schema, results = extra_columns(step.columns), []
    for start in range(0, len(records), _TEXTS_AT_ONCE):
        batch = records.slice(start, _TEXTS_AT_ONCE).to_pylist()
        posts = [Annotation.from_dict(parsed[row["_text_key"]] | row) for row in batch]
        with blaming(job.spec.use, f"on the {len(batch)} posts that start with {batch[0]['id']}"):
            values = list(step.annotate(posts))
            if len(values) != len(batch):
                raise ValueError(f"annotate() gave {len(values)} results")
        for row, value in zip(batch, values, strict=True):
            with blaming(job.spec.use, f"on record {row['id']}"):
                results.append(_checked(value, schema))
    write_cached(job.cache, pa.concat_tables(results).combine_chunks(), records)
    return len(records)


def _checked(values: object, schema: pa.Schema) -> pa.Table:
    """Arrow alone would take a misspelt key for a null, 0.5 for 0, and a string for its letters."""
    if not isinstance(values, dict) or values.keys() != set(schema.names):
        raise ValueError(f"annotate() gave {values!r:.80}, not a dictionary of {', '.join(schema.names)}")
    for column in schema:
        value = values[column.name]
        if pa.types.is_list(column.type) and isinstance(value, str):
            raise TypeError(f"{column.name} is a string, not a list of strings")
        if pa.types.is_integer(column.type) and value is not None and value != int(value):
            raise TypeError(f"{column.name} is {value!r:.60}, not an int")
    return pa.Table.from_pylist([values], schema)
