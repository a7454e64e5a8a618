"""What reading a source leaves in the store: parts to be cleaned, and outlines of what was ruled out."""

import hashlib
import io
import pickle
import uuid
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from discorpus.pipelines.posts.records.ids import write_ids
from discorpus.pipelines.posts.records.store import Reading, RecordStore
from discorpus.pipelines.sources import Record
from discorpus.schemas.atomic import replacing
from discorpus.schemas.errors import DiscorpusError

_OUTLINED_AT_ONCE = 500_000


def write_raw(store: RecordStore, records: list[Record]) -> str:
    """Named by its contents, so that appending to a source leaves its earlier parts cleaned."""
    data = pickle.dumps(records, protocol=5)  # Pickle carries lone surrogates.
    name = hashlib.sha256(store.settings.encode() + data).hexdigest()[:24]
    if not store.ids(name).exists():
        write_ids(store.ids(name), records)
    if not store.part(name).exists():
        with replacing(store.raw(name)) as partial, pa.output_stream(partial, compression="zstd") as file:
            file.write(data)
    return name


def read_raw(path: Path) -> list[Record]:
    try:
        with pa.input_stream(path, compression="zstd") as file:
            return _RecordsOnly(io.BytesIO(file.read())).load()
    except (OSError, EOFError, pickle.UnpicklingError) as error:
        raise DiscorpusError(f"{path} is damaged ({error}). Delete it and build again.") from error


class _RecordsOnly(pickle.Unpickler):
    """Others in a group can write to a dataset, and a pickle could otherwise run any code."""

    def find_class(self, module: str, name: str) -> Any:
        rebuild = Record(id="", thread_id="", text="").__reduce__()[0]
        for allowed in Record, rebuild:
            if (module, name) == (allowed.__module__, allowed.__name__):  # type: ignore[union-attr]
                return allowed
        raise pickle.UnpicklingError("it holds something other than records")


class Outlines:
    """Collects the outlines of what the sieve rules out, and writes them in pieces."""

    def __init__(self, store: RecordStore, reading: Reading) -> None:
        self._store, self._reading = store, reading
        self._frames, self._own, self._rows = list[pl.DataFrame](), list[Record](), 0

    def add(self, outlines: pl.DataFrame, records: list[Record]) -> None:
        self._frames.append(outlines)
        # Which source an id belongs to must not depend on the filters.
        self._own += [
            Record(id=each.id, thread_id="", text="", own_id=True) for each in records if each.own_id
        ]
        self._rows += len(outlines)
        if self._rows >= _OUTLINED_AT_ONCE:
            self.write()

    def write(self) -> None:
        if self._rows:
            name = uuid.uuid4().hex[:24]
            with replacing(self._store.outlines(name)) as partial:
                table = pl.concat(self._frames).to_arrow()
                encodings = dict.fromkeys(("id", "thread", "parent"), "DELTA_BINARY_PACKED")
                pq.write_table(table, partial, use_dictionary=False, column_encoding=encodings)
            write_ids(self._store.ids(name), self._own)
            self._reading.outlines.append(name)
        self._frames, self._own, self._rows = [], [], 0
