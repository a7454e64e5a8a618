"""Our own Parquet files: written whole or not at all, and named when they are damaged."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from discorpus.schemas.atomic import replacing
from discorpus.schemas.errors import DiscorpusError


def write_parquet(path: Path, table: pa.Table, row_group_size: int = 5000) -> None:
    with replacing(path) as partial:
        pq.write_table(table, partial, compression="zstd", row_group_size=row_group_size)


@contextmanager
def open_parquet(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(path) as file:
            yield file
    except (pa.ArrowInvalid, OSError) as error:
        if getattr(error, "errno", None):  # Arrow reports damage as an OSError without a number.
            raise
        raise DiscorpusError(
            f"{path} is damaged ({error}). If it is in private/, delete it and build again; "
            "if it is in a release, restore it or prune that release."
        ) from error


def read_parquet(path: Path, columns: list[str] | None = None) -> pa.Table:
    with open_parquet(path) as file:
        return file.read(columns, use_threads=False)


def read_rows(path: Path, rows: np.ndarray, columns: list[str]) -> pa.Table:
    """The rows at some positions, reading only the row groups that they span."""
    with open_parquet(path) as file:
        sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
        starts = np.cumsum([0, *sizes])
        first, last = np.searchsorted(starts, [rows.min(), rows.max()], side="right") - 1
        return file.read_row_groups(range(first, last + 1), columns, use_threads=False).take(
            rows - starts[first]
        )
