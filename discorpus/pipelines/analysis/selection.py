"""The rows of a table that meet a query. They are counted first, and read only when they are wanted."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from discorpus.pipelines.analysis.query import Query
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.release.chunks import Chunk, RowGroup, in_threads, plan_chunks
from discorpus.schemas.release.reader import Release
from discorpus.schemas.release.tables import Rows

_FRAME_ROWS = 20_000


@dataclass
class Selection:
    table: type[Rows]
    schema: pl.Schema
    total: int
    """Before sampling."""
    parts: list[tuple[list[RowGroup], np.ndarray | int]]
    """Each chunk with the positions of its chosen rows, or with their number if all are chosen."""

    def __len__(self) -> int:
        return sum(_size(chosen) for _, chosen in self.parts)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        """In the release's order. A frame is small, since a writer copies its texts."""

        def read(part: tuple[list[RowGroup], np.ndarray | int]) -> pl.DataFrame:
            groups, chosen = part
            rows = self.table(Chunk(groups), None if isinstance(chosen, int) else chosen)
            return rows.frame(self.schema, self.schema)

        for frame in in_threads(read, self.parts):
            yield from frame.iter_slices(_FRAME_ROWS)


def select(release: Release, table: type[Rows], query: Query, sample: int | None, seed: int) -> Selection:
    if (sample is not None and sample < 0) or seed < 0:
        raise DiscorpusError("--sample and --seed cannot be negative.")

    def find(groups: list[RowGroup]) -> tuple[list[RowGroup], np.ndarray | int]:
        rows = query.narrow(table(Chunk(groups)))
        return groups, len(rows) if rows.at is None else rows.at.astype(np.int32)

    parts = list(in_threads(find, plan_chunks(release, query.split)))
    starts = np.cumsum([0, *(_size(chosen) for _, chosen in parts)])
    if sample is not None and sample < starts[-1]:
        drawn = np.sort(np.random.default_rng(seed).choice(starts[-1], sample, replace=False))
        for number, some in enumerate(np.split(drawn, np.searchsorted(drawn, starts[1:-1]))):
            groups, chosen = parts[number]
            some = some - starts[number]
            parts[number] = groups, some if isinstance(chosen, int) else chosen[some]
    return Selection(
        table, table.schema(release), int(starts[-1]), [part for part in parts if _size(part[1])]
    )


def _size(chosen: np.ndarray | int) -> int:
    return chosen if isinstance(chosen, int) else len(chosen)
