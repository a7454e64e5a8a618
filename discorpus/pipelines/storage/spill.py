"""Grouping more rows than fit in memory, through scratch files."""

import uuid
from collections import defaultdict
from pathlib import Path

import numpy as np
import pyarrow as pa

_BUFFER_BYTES = 2**26
_OPTIONS = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)

Pieces = list[tuple[Path, int]]
"""Where a group's rows lie: files, and a batch in each."""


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
