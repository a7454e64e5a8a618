"""Parquet files."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from discorpus.pipelines.sources.fields import no_text_column
from discorpus.pipelines.sources.formats.streams import blaming
from discorpus.pipelines.sources.normalise import Normaliser, count_skipped
from discorpus.pipelines.sources.record import Item, Malformed, ReadOptions, Record, Source
from discorpus.schemas.errors import DiscorpusError


class ParquetSource(Source):
    """Only the columns in use are read, a batch at a time."""

    def read(self, options: ReadOptions) -> Iterator[Item]:
        with blaming(self.path), pq.ParquetFile(self.path, buffer_size=2**20, pre_buffer=False) as file:
            yield from count_skipped(_read_rows(file, Normaliser(str(self.path), options)))


def _read_rows(file: pq.ParquetFile, normaliser: Normaliser) -> Iterator[Record | Malformed | None]:
    names = file.schema_arrow.names
    layout = normaliser.layout(tuple(names))
    if not layout.has_text:
        raise DiscorpusError(f"{normaliser.file}: {no_text_column(names, normaliser.options)}.")
    subreddit = layout.columns_of("subreddit") if normaliser.subreddits else []
    first_row = 1
    for batch in file.iter_batches(batch_size=4096, columns=layout.columns, use_threads=False):
        numbers = list(range(first_row, first_row + batch.num_rows))
        first_row += batch.num_rows
        if subreddit:
            wanted = [
                not (isinstance(name, str) and normaliser.is_unwanted(name))
                for name in batch[subreddit[0]].to_pylist()
            ]
            yield from [None] * wanted.count(False)
            batch = batch.filter(pa.array(wanted))
            numbers = [number for number, keep in zip(numbers, wanted, strict=True) if keep]
        yield from map(normaliser.item, _without_nanoseconds(batch).to_pylist(), numbers)


def _without_nanoseconds(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Python's datetime cannot hold them, and pandas writes them by default."""
    for index, field in enumerate(batch.schema):
        if pa.types.is_timestamp(field.type):
            coarser = batch[index].cast(pa.timestamp("us", field.type.tz), safe=False)
            batch = batch.set_column(index, field.name, coarser)
    return batch
