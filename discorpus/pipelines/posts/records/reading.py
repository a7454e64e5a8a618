"""A worker's job: read one source into raw parts, which can then be cleaned side by side."""

import hashlib
import json
import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec
import pyarrow as pa

from discorpus.pipelines.posts.forgetting.forget_list import ForgetList
from discorpus.pipelines.posts.records.extras import typed_extras
from discorpus.pipelines.posts.records.ids import Scope, write_ids
from discorpus.pipelines.posts.records.store import Reading, RecordStore
from discorpus.pipelines.sources import Malformed, Record, Skipped, Source, Understood
from discorpus.pipelines.storage.sources import stamp
from discorpus.pipelines.storage.workspace import SeePrivateFiles
from discorpus.schemas.atomic import replacing, write_text
from discorpus.schemas.errors import DiscorpusError

# Parts start small and grow, so that a small source still spreads over the workers.
_SMALLEST_PART, _LARGEST_PART = 500_000, 8_000_000
_RECORD_OVERHEAD = 200
_REJECTS_KEPT, _REJECT_CHARACTERS = 10_000, 10_000


@dataclass(frozen=True)
class ReadJob:
    source: Source
    name: str
    stamps: list[str]
    """Of the source's files, from before they were checksummed."""
    scope: Scope
    store: RecordStore
    scratch: Path


def read_source(job: ReadJob) -> Reading:
    reading, rejects = Reading(), list[Malformed]()
    records: list[Record] = []
    size = total = 0
    for record in _records(job, reading, rejects):
        records.append(record)
        size += len(record.text) + _RECORD_OVERHEAD
        if size >= min(_LARGEST_PART, _SMALLEST_PART + total // 4):
            reading.parts.append(_write_raw(job, records))
            records, size, total = [], 0, total + size
    if records:
        reading.parts.append(_write_raw(job, records))
    if [stamp(file) for file in job.source.files] != job.stamps:
        raise DiscorpusError(f"{job.source.path} changed while it was read. Run again when it is complete.")
    if rejects:
        _keep_rejects(job, reading, rejects)
    job.store.remember(job.name, reading)
    return reading


def read_raw(path: Path) -> list[Record]:
    with pa.input_stream(path, compression="zstd") as file:
        return pickle.loads(file.read())


def _records(job: ReadJob, reading: Reading, rejects: list[Malformed]) -> Iterator[Record]:
    store = job.store
    for item in job.source.read(store.options):
        if isinstance(item, Record):
            reading.records += 1
            if item.own_id or item.own_thread:
                reading.has_own_ids = True
                job.scope.apply(item)
            if store.options.passthrough:
                try:
                    item.extra = typed_extras(item.extra, store.extras, store.split_column)
                except ValueError as error:
                    raise DiscorpusError(f"{job.source.path}, record {item.id}: {error}.") from None
                reading.filled.update(name for name, value in item.extra.items() if value is not None)
            yield item
        elif isinstance(item, Skipped):
            reading.skipped += item.count
        elif isinstance(item, Understood):
            reading.layouts.append(item)
        else:
            reading.malformed += 1
            if len(rejects) < _REJECTS_KEPT:
                rejects.append(msgspec.structs.replace(item, raw=item.raw[:_REJECT_CHARACTERS]))
            elif reading.malformed > reading.records + reading.skipped + 50_000:
                return  # Hopeless; `_keep_rejects` will stop the run.


def _write_raw(job: ReadJob, records: list[Record]) -> str:
    """Named by its contents, so that appending to a source leaves its earlier parts cleaned."""
    # Pickle carries lone surrogates. These files never outlive the run, so none but our own is loaded.
    data = pickle.dumps(records, protocol=5)
    name = hashlib.sha256(job.store.settings.encode() + data).hexdigest()[:24]
    if not job.store.ids(name).exists():
        write_ids(job.store.ids(name), records)
    if not job.store.part(name).exists():
        with replacing(job.scratch / name) as partial, pa.output_stream(partial, compression="zstd") as file:
            file.write(data)
    return name


def _keep_rejects(job: ReadJob, reading: Reading, rejects: list[Malformed]) -> None:
    path, forgotten = job.store.rejects(job.name), ForgetList.load(job.store.private)
    lines = [forgotten.screen_reject(msgspec.structs.asdict(each), job.store.salt) for each in rejects]
    write_text(path, "".join(json.dumps(line) + "\n" for line in lines))
    total, first = reading.records + reading.skipped + reading.malformed, rejects[0]
    too_many = reading.malformed > max(10, total / 100)
    if too_many or reading.malformed == total:
        limit = "more than the 1% allowed" if too_many else "which leaves none"
        raise SeePrivateFiles(
            f"{job.source.path}: {reading.malformed:,} of {total:,} records are malformed, {limit}. "
            f"The first is at line {first.line}: {first.cause}. They are listed in {path}. "
            "Repair the file or leave it out."
        )
