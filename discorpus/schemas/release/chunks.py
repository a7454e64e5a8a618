"""Reading a corpus a few thousand posts at a time, and only the fields that a question needs.

Polars decodes all the fields of a list of structs to get at one, which takes several times as long.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.release.reader import Release

_ROWS, _GROUPS, _THREADS = 4000, 32, 4
_FEW_VALUES = {("tree", "relation"), ("tree", "label"), ("tree", "nuclearity"), ("connectives", "sense")}


class RowGroup(NamedTuple):
    file: Path
    metadata: pq.FileMetaData
    number: int
    rows: int


class Coded(NamedTuple):
    """A column of few distinct values: row `i` holds `values[codes[i]]`. Values can repeat, or be null."""

    values: pl.Series
    codes: np.ndarray

    @staticmethod
    def of(array: pa.Array) -> Coded:
        array = array if pa.types.is_dictionary(array.type) else array.dictionary_encode()
        values, codes = pl.Series(array.dictionary), pl.Series(array.indices)
        if codes.has_nulls():
            values, codes = values.extend_constant(None, 1), codes.fill_null(len(values))
        return Coded(values, codes.to_numpy())

    def decoded(self) -> pl.Series:
        return self.values.gather(self.codes)


class Chunk:
    """Some row groups of one split. A field is read when it is first asked for, and kept."""

    def __init__(self, groups: list[RowGroup]) -> None:
        self.groups = groups
        self.split = groups[0].file.parent.name
        self.posts = sum(group.rows for group in groups)
        self.derived: dict[str, np.ndarray] = {}
        """For whatever is worked out from the fields."""
        schema = groups[0].metadata.schema
        paths = [schema.column(number).path for number in range(len(schema))]
        self.names = {path.partition(".list.")[0] for path in paths}
        self._leaves = {(path.split(".")[0], path.split(".")[-1]): path for path in paths if ".list." in path}
        self._files: dict[Path, pq.ParquetFile] = {}
        self._columns: dict[str, pl.Series] = {}
        self._fields: dict[tuple[str, str], pa.Array] = {}
        self._lengths: dict[str, np.ndarray] = {}

    def column(self, name: str) -> pl.Series:
        """One value for each post."""
        if name not in self._columns:
            self._columns[name] = pl.Series(pa.chunked_array(self._read(name)))
        return self._columns[name]

    def field(self, column: str, name: str) -> pa.Array:
        """One field of the items of all the posts' lists, end to end. Format 1 lacks some: they are null."""
        key = column, name
        if key not in self._leaves:
            return pa.nulls(self.lengths(column).sum(), pa.string() if key in _FEW_VALUES else pa.int32())
        if key not in self._fields:
            lists = self._read(self._leaves[key])
            self._fields[key] = _joined([each.values.field(0) for each in lists])
            if column not in self._lengths:
                self._lengths[column] = np.concatenate([np.diff(_numbers(each.offsets)) for each in lists])
        return self._fields[key]

    def numbers(self, column: str, name: str) -> np.ndarray:
        return _numbers(self.field(column, name))

    def lengths(self, column: str) -> np.ndarray:
        """Of each post's list."""
        if column not in self._lengths:
            fields = [name for owner, name in self._leaves if owner == column and name != "element"]
            if not fields:
                return np.zeros(self.posts, np.int32)
            self.field(column, "start" if "start" in fields else "relation")
        return self._lengths[column]

    def offsets(self, column: str) -> np.ndarray:
        """Where each post's list starts among the items."""
        lengths = self.lengths(column)
        return np.cumsum(lengths) - lengths

    def owners(self, column: str) -> np.ndarray:
        """The post of each item."""
        if column not in self.derived:
            self.derived[column] = np.repeat(np.arange(self.posts), self.lengths(column))
        return self.derived[column]

    def _read(self, path: str) -> list[pa.Array]:
        arrays = []
        for file, metadata, number, _ in self.groups:
            with _naming_damage(file):
                if file not in self._files:
                    coded = [self._leaves[key] for key in _FEW_VALUES & self._leaves.keys()]
                    self._files[file] = pq.ParquetFile(
                        file, metadata=metadata, read_dictionary=coded, pre_buffer=False
                    )
                arrays += self._files[file].read_row_group(number, [path], use_threads=False)[0].chunks
        return arrays


def plan_chunks(release: Release, split: str | None = None) -> Iterator[list[RowGroup]]:
    """In the release's order. Small shards are put together, since each chunk has a fixed cost."""
    groups: list[RowGroup] = []
    for file in release.files(split):
        with _naming_damage(file):
            metadata = pq.read_metadata(file)
        for number in range(metadata.num_row_groups):
            is_full = len(groups) >= _GROUPS or sum(group.rows for group in groups) >= _ROWS
            if groups and (is_full or groups[0].file.parent != file.parent):
                yield groups
                groups = []
            if rows := metadata.row_group(number).num_rows:
                groups.append(RowGroup(file, metadata, number, rows))
    if groups:
        yield groups


def in_threads[Job, Result](function: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
    """Like `map`. It works only a few jobs ahead, so a slow reader does not fill the memory."""
    threads = min(pl.thread_pool_size(), _THREADS)
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for job in jobs:
            pending.append(pool.submit(function, job))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _numbers(array: pa.Array) -> np.ndarray:
    """Arrow's own `to_numpy` imports pandas if it is installed, which takes longer than a small query."""
    return pl.Series(array).to_numpy()


def _joined(arrays: list[pa.Array]) -> pa.Array:
    return arrays[0] if len(arrays) == 1 else pa.concat_arrays(arrays)


@contextmanager
def _naming_damage(file: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowInvalid, OSError) as error:
        raise DiscorpusError(
            f"Cannot read {file} ({error}). Check the release with `discorpus releases verify`."
        ) from error
