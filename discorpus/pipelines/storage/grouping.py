"""Tables that pass through memory a group at a time, by way of scratch files.

A row names its place in a list of Parquet files by one number, its address: the file's position in the
list, then 32 bits for the row's position in the file.

Polars' streaming engine does not replace this. Its sorts, joins and `unique` hold their whole input, so its
memory grows with the number of records, and ours stays flat: see `benchmarks/grouping.py`.
"""

import shutil
import tempfile
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa

GROUP_ROWS = 500_000
FILE_ROWS = 2**32
_BUFFER_BYTES = 2**26
_OPTIONS = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)

Frames = Iterable[pl.DataFrame]
Pieces = list[tuple[Path, int]]
"""Where a group's rows lie: files, and a batch in each."""


def addresses(file_number: int) -> pl.Expr:
    return pl.int_range(pl.len(), dtype=pl.Int64) + file_number * FILE_ROWS


class Grouper:
    """Regroups streams of frames, of which there are about `rows` rows in all."""

    def __init__(self, scratch: Path, rows: int) -> None:
        self.scratch = scratch
        self.groups = rows // GROUP_ROWS + 1

    def by_key(self, frames: Frames, column: str) -> Iterator[pl.DataFrame]:
        """Frames that each hold all the rows of their keys. Two streams come out in matching frames."""
        if self.groups == 1:
            yield pl.concat(frames, rechunk=True)
            return
        empty: list[pl.DataFrame] = []

        def noting_schema() -> Iterator[pl.DataFrame]:
            for frame in frames:
                empty[:] = [pl.DataFrame(schema=frame.schema)]
                yield frame

        wanted = 0
        for number, frame in self.by_number(noting_schema(), pl.col(column).fill_null(0) % self.groups):
            yield from empty * (number - wanted)
            yield frame
            wanted = number + 1
        yield from empty * (self.groups - wanted)

    def by_number(self, frames: Frames, number: pl.Expr) -> Iterator[tuple[int, pl.DataFrame]]:
        """One frame for each value of `number`, in rising order."""
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        spill = Spill(folder)
        for frame in frames:
            spill.add(frame.to_arrow(), frame.select(number).to_series().to_numpy())
        for value, pieces in spill.finish().items():
            yield value, pl.DataFrame(load(pieces)).rechunk()
        shutil.rmtree(folder)

    def by_file(self, frames: Frames, column: str = "at") -> Iterator[tuple[int, pl.DataFrame]]:
        """The rows that point into each file, with their `offset` in it, in that order."""
        pointing = (frame.drop_nulls(column) for frame in frames)
        for number, frame in self.by_number(pointing, pl.col(column) // FILE_ROWS):
            yield number, frame.with_columns(offset=pl.col(column) % FILE_ROWS).sort("offset")

    def store(self, frames: Frames = ()) -> Stored:
        return Stored(frames, Path(tempfile.mkdtemp(dir=self.scratch)))


class Stored:
    """Frames set aside on disk, to be gone through more than once."""

    def __init__(self, frames: Frames, folder: Path) -> None:
        self._folder, self._files, self.count = folder, list[Path](), 0
        for frame in frames:
            self.add(frame)

    def add(self, frame: pl.DataFrame) -> None:
        self._files.append(self._folder / f"{len(self._files)}.arrow")
        frame.write_ipc(self._files[-1])
        self.count += len(frame)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return (pl.read_ipc(file.read_bytes()) for file in self._files)


class Spill:
    """Rows go in with a group number each, and come out group by group, in the order they went in."""

    def __init__(self, folder: Path, compress: bool = False) -> None:
        self._folder = folder
        self._options = _OPTIONS if compress else None
        self._tables: list[pa.Table] = []
        self._numbers: list[np.ndarray] = []
        self._bytes = 0
        self._groups: dict[int, Pieces] = defaultdict(list)

    def add(self, table: pa.Table, groups: np.ndarray) -> None:
        if table.num_rows:
            self._tables.append(table)
            self._numbers.append(groups)
            self._bytes += table.nbytes
        if self._bytes > _BUFFER_BYTES:
            self._flush()

    def finish(self) -> dict[int, Pieces]:
        """The groups that have rows, by rising number. Any process can give them to `load`."""
        self._flush()
        return dict(sorted(self._groups.items()))

    def _flush(self) -> None:
        if not self._tables:
            return
        table, numbers = pa.concat_tables(self._tables).combine_chunks(), np.concatenate(self._numbers)
        self._tables, self._numbers, self._bytes = [], [], 0
        path = self._folder / f"{uuid.uuid4().hex}.arrow"
        with pa.ipc.new_file(path, table.schema, options=self._options) as file:
            for batch, (number, rows) in enumerate(positions_by_number(numbers).items()):
                file.write_batch(table.take(rows).to_batches()[0])
                self._groups[number].append((path, batch))


def load(pieces: Pieces) -> pa.Table:
    batches = []
    for path, batch in pieces:
        with pa.OSFile(str(path)) as file:
            batches.append(pa.ipc.open_file(file).get_batch(batch))
    return pa.Table.from_batches(batches)


def positions_by_number(numbers: np.ndarray) -> dict[int, np.ndarray]:
    """Where each number occurs, by rising number."""
    # Narrow integers are sorted by radix, several times faster.
    order = np.argsort(numbers.astype(np.min_scalar_type(numbers.max(initial=0))), kind="stable")
    runs = np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1)
    return {int(numbers[run[0]]): run for run in runs if len(run)}
