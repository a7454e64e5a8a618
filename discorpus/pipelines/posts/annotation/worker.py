"""A worker's job: annotate some texts into one new file of the cache."""

import functools
import statistics
import time
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from discorpus.annotators.annotator import Annotator
from discorpus.pipelines.storage.parquet import read_rows, write_parquet
from discorpus.schemas.annotation import Annotation
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.release.columns import ANNOTATION_COLUMNS
from discorpus.schemas.tree import Discourse

# A text's first owner is stored so that `forget` finds its keyphrases after its source has gone.
_OWNER = ["_text_key", "id", "author", "subreddit"]
_RESULT = pa.schema([*ANNOTATION_COLUMNS, ("edu_count", pa.int32()), ("confidence", pa.float32())])
_TEXTS_AT_ONCE = 256

Rows = list[tuple[Path, np.ndarray]]
"""Parquet files, and positions in each."""


def read_records(records: Rows) -> pa.Table:
    return pa.concat_tables(read_rows(path, rows, [*_OWNER, "text"]) for path, rows in records)


def read_cached(annotations: Rows, columns: list[str]) -> dict[int, dict[str, Any]]:
    """By `_text_key`."""
    return {
        row["_text_key"]: row
        for path, rows in annotations
        for row in read_rows(path, rows, ["_text_key", *columns]).to_pylist()
    }


def write_cached(cache: Path, results: pa.Table, records: pa.Table) -> None:
    """Add one file to a cache. `results` has a row for each of `records`."""
    for name in _OWNER:
        results = results.append_column(name, records[name])
    write_parquet(cache / f"{uuid.uuid4().hex}.parquet", results)


class Models(NamedTuple):
    parser: str
    tagger: str
    device: str


@dataclass(frozen=True)
class AnnotateJob:
    models: Models
    fingerprints: dict[str, str]
    cache: Path
    records: Rows
    trees: Rows
    """Cached annotations of some of these texts, by the same parser and another tagger."""
    texts: int
    words: int


def annotate_texts(job: AnnotateJob) -> None:
    annotator = _annotator(job.models)
    if annotator.fingerprints != job.fingerprints:
        raise DiscorpusError("A worker has other models than the build began with. Run the build again.")
    records = read_records(job.records)
    texts, known = records["text"].to_pylist(), _known_trees(job, records)
    results = []
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        batch = slice(start, start + _TEXTS_AT_ONCE)
        annotations = annotator.annotate(texts[batch], known[batch])
        results.append(pa.Table.from_pylist(list(map(_row, annotations)), _RESULT))
    write_cached(job.cache, pa.concat_tables(results), records)


def measure_speed(job: AnnotateJob) -> float:
    """Words a second, with nothing stored."""
    load_models(job.models)
    records = read_records(job.records)
    texts, known = records["text"].to_pylist(), _known_trees(job, records)
    start = time.perf_counter()
    _annotator(job.models).annotate(texts, known)
    return job.words / (time.perf_counter() - start)


def load_models(models: Models) -> None:
    """Pay now for what a process does only once."""
    annotations = _annotator(models).annotate(["The models load, because they are used."])
    pa.Table.from_pylist(list(map(_row, annotations)), _RESULT)


@functools.lru_cache(maxsize=1)
def _annotator(models: Models) -> Annotator:
    return Annotator(*models, threads=1, workers=1)


def _known_trees(job: AnnotateJob, records: pa.Table) -> list[Discourse | None]:
    stored = read_cached(job.trees, ["edus", "tree", "connectives"])
    return [
        Discourse.from_dict(row | {"text": text}) if (row := stored.get(key)) else None
        for key, text in zip(records["_text_key"].to_pylist(), records["text"].to_pylist(), strict=True)
    ]


def _row(annotation: Annotation) -> dict[str, Any]:
    return {
        "edus": annotation.edus,
        "tree": annotation.tree,
        "keyphrases": annotation.keyphrases,
        "connectives": annotation.connectives,
        "edu_count": len(annotation.edus),
        "confidence": statistics.fmean([node.confidence for node in annotation.tree] or [1]),
    }
