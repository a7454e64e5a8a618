"""What every annotating job reads and writes, whether it runs the parser or a user's step."""

import uuid
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from discorpus.pipelines.storage.parquet import read_rows, write_parquet

# A text's first owner is stored so that `forget` finds its keyphrases after its source has gone.
_OWNER = ["_text_key", "id", "author", "subreddit"]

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
