"""Tables of keys that pass through memory a piece at a time.

A row names its place in a list of Parquet files by one number, its address: the file's position in the
list, then 32 bits for the row's position in the file.
"""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl

from discorpus.pipelines.storage.spill import Spill, load

GROUP_ROWS = 500_000
FILE_ROWS = 2**32

Frames = Iterable[pl.DataFrame]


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

    def store(self, frames: Frames = ()) -> "Stored":
        return Stored(frames, Path(tempfile.mkdtemp(dir=self.scratch)))


class Stored:
    """Frames set aside on disk, to be gone through more than once."""

    def __init__(self, frames: Frames, folder: Path) -> None:
        self._folder, self._files = folder, list[Path]()
        for frame in frames:
            self.add(frame)

    def add(self, frame: pl.DataFrame) -> None:
        self._files.append(self._folder / f"{len(self._files)}.arrow")
        frame.write_ipc(self._files[-1])

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return (pl.read_ipc(file.read_bytes()) for file in self._files)
