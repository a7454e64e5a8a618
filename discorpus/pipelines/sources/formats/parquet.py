"""Parquet files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from discorpus.pipelines.sources.fields import Layout, no_text_column
from discorpus.pipelines.sources.formats.row_groups import lies_outside, may_hold, value_range
from discorpus.pipelines.sources.formats.streams import blaming, count_read, refuse_padding
from discorpus.pipelines.sources.normalise import Normaliser, Outcome
from discorpus.pipelines.sources.record import Item, ReadOptions, Source
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.json_lines import MAX_RECORD_BYTES, TOO_LARGE
from discorpus.schemas.reddit import fold, read_link

_BATCH_ROWS = 16_384
_TELLING = ("golds", "dateutc", "commsnum", "numcomments", "isself", "url", "structure", "upvoteratio")


class ParquetSource(Source):
    """Only the columns in use are read, from the row groups that have a wanted subreddit."""

    def read(self, options: ReadOptions) -> Iterator[Item]:
        return Normaliser.read(self.path, options, self._outcomes)

    def _outcomes(self, normaliser: Normaliser) -> Iterator[Outcome]:
        with blaming(self.path):
            refuse_padding(self.path)
            with _opened(self.path) as file:
                yield from _read_rows(file, normaliser)


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    if isinstance(path, Path):
        with pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            yield file
    else:  # Each filling of a column's buffer is one request.
        with path.open(reads_ahead=False) as stream:
            yield pq.ParquetFile(stream, buffer_size=2**24, pre_buffer=False)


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
    first_row, glancer = 1, None
    if (sieve := normaliser.options.sieve) and is_one_record:
        from discorpus.pipelines.sources.formats.glances import Glancer  # It imports Polars.

        glancer = Glancer(sieve, bool(normaliser.subreddits))
    for index in range(file.num_row_groups):
        count = (group := file.metadata.row_group(index)).num_rows
        kept = _wanted_rows(file, index, subreddit[0], normaliser) if subreddit else np.ones(count, bool)
        yield count - int(kept.sum())
        left, at = np.count_nonzero(kept), 0
        blank = _needless_text(group, layout, normaliser.options) if is_one_record else {}
        batches = file.iter_batches(rows, [index], [c for c in columns if c not in blank], use_threads=False)
        while left:
            places = np.flatnonzero(kept[at : at + len(batch := next(batches))])
            chosen = _without_nanoseconds(batch if len(places) == len(batch) else batch.take(places))
            numbers, left, at = first_row + at + places, left - len(places), at + len(batch)
            if glancer:
                needed, others = glancer.look_at_batch(chosen, layout, has_texts=not blank)
                chosen, numbers = chosen.take(needed), numbers[needed]
                yield others
            for row, number in zip(chosen.to_pylist(), numbers.tolist(), strict=True):
                yield from normaliser.outcomes(row | blank if blank else row, number)
        first_row += count
        count_read(sum(group.column(each).total_compressed_size for each in range(group.num_columns)))


def _needless_text(group: pq.RowGroupMetaData, layout: Layout, options: ReadOptions) -> dict[str, str]:
    """An empty text for rows that are all outside the period. Their ids and titles still place the others."""
    texts, ids, times = (layout.columns.get(field, []) for field in ("text", "id", "created_utc"))
    if options.text_period == (None, None) or len(texts) > 1 or not ids or not times:
        return {}
    is_needless = lies_outside(group, times[0], options.text_period) and value_range(group, ids[0])
    return {texts[0]: ""} if is_needless else {}


def _wanted_rows(file: pq.ParquetFile, index: int, column: str, normaliser: Normaliser) -> np.ndarray:
    """Those of a row group that the subreddit does not rule out, by the footer or by that column."""
    group = file.metadata.row_group(index)
    if not may_hold(group, column, normaliser.subreddits):
        return np.zeros(group.num_rows, bool)
    kept = [np.empty(0, bool)]
    for batch in file.iter_batches(2**16, [index], [column], use_threads=False):
        if pa.types.is_nested(batch[0].type) or pa.types.is_null(batch[0].type):
            return np.ones(group.num_rows, bool)
        names = pc.dictionary_encode(batch[0])
        verdicts = [
            not (isinstance(name, str) and normaliser.is_unwanted(name))
            for name in names.dictionary.to_pylist()
        ]
        chosen = pa.array(verdicts, pa.bool_()).take(names.indices).fill_null(True)
        kept.append(chosen.to_numpy(zero_copy_only=False))
    return np.concatenate(kept)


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
