"""Parquet files."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from discorpus.pipelines.sources.fields import Layout, no_text_column
from discorpus.pipelines.sources.formats.streams import blaming, refuse_padding
from discorpus.pipelines.sources.normalise import Normaliser, Outcome
from discorpus.pipelines.sources.record import Item, ReadOptions, Source
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.json_lines import MAX_RECORD_BYTES, TOO_LARGE
from discorpus.schemas.reddit import fold, read_link

_BATCH_ROWS = 4096
_TELLING = ("golds", "dateutc", "commsnum", "numcomments", "isself", "url", "structure", "upvoteratio")


class ParquetSource(Source):
    """Only the columns in use are read, a batch at a time."""

    def read(self, options: ReadOptions) -> Iterator[Item]:
        return Normaliser.read(self.path, options, self._outcomes)

    def _outcomes(self, normaliser: Normaliser) -> Iterator[Outcome]:
        with blaming(self.path):
            refuse_padding(self.path)
            with pq.ParquetFile(self.path, buffer_size=2**20, pre_buffer=False) as file:
                yield from _read_rows(file, normaliser)


def _read_rows(file: pq.ParquetFile, normaliser: Normaliser) -> Iterator[Outcome]:
    names = file.schema_arrow.names
    layout = normaliser.layout(tuple(names))
    if not layout.has_text:
        raise DiscorpusError(f"{normaliser.file}: {no_text_column(names, normaliser.options)}.")
    rows = _batch_rows(file, normaliser.file)
    wanted = {*layout.used, *layout.nested, *_links(file, layout, rows)}
    columns = [name for name in names if name in wanted or fold(name) in _TELLING]
    is_one_record = not layout.post and not any(
        pa.types.is_nested(file.schema_arrow.field(name).type) for name in layout.nested
    )
    subreddit = layout.columns.get("subreddit") if normaliser.subreddits and is_one_record else None
    first_row = 1
    for batch in file.iter_batches(batch_size=rows, columns=columns, use_threads=False):
        numbers = list(range(first_row, first_row + batch.num_rows))
        first_row += batch.num_rows
        if subreddit:
            kept = [
                not (isinstance(name, str) and normaliser.is_unwanted(name))
                for name in batch[subreddit[0]].to_pylist()
            ]
            yield from [None] * kept.count(False)
            batch = batch.filter(pa.array(kept))
            numbers = [number for number, keep in zip(numbers, kept, strict=True) if keep]
        for row, number in zip(_without_nanoseconds(batch).to_pylist(), numbers, strict=True):
            yield from normaliser.outcomes(row, number)


def _batch_rows(file: pq.ParquetFile, name: str) -> int:
    """Fewer where rows are long. The sizes are in the footer, so huge rows are refused unread."""
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    longest = max((group.total_byte_size // max(group.num_rows, 1) for group in groups), default=0)
    if longest > MAX_RECORD_BYTES:
        raise DiscorpusError(f"{name}: a record {TOO_LARGE}. Shorten it or leave it out.")
    return min(_BATCH_ROWS, MAX_RECORD_BYTES // max(longest, 1))


def _links(file: pq.ParquetFile, layout: Layout, rows: int) -> list[str]:
    """The columns of other names whose first rows hold links to Reddit."""
    if layout.permalinks or not (others := [name for name in layout.links if name not in layout.used]):
        return []
    for batch in file.iter_batches(batch_size=min(rows, 100), columns=others, use_threads=False):
        top = _without_nanoseconds(batch).to_pydict()
        return [name for name in top if any(isinstance(cell, str) and read_link(cell) for cell in top[name])]
    return []


def _without_nanoseconds(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Python's datetime cannot hold them, and pandas writes them by default."""
    for index, field in enumerate(batch.schema):
        if pa.types.is_timestamp(field.type):
            coarser = batch[index].cast(pa.timestamp("us", field.type.tz), safe=False)
            batch = batch.set_column(index, field.name, coarser)
    return batch
