"""A worker's job: read one source into raw parts, which can then be cleaned side by side."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from discorpus.pipelines.posts.forgetting.forget_list import ForgetList
from discorpus.pipelines.posts.keys import author_hash, published_subreddit
from discorpus.pipelines.posts.records.cleaning import CleanJob, clean_part
from discorpus.pipelines.posts.records.extras import typed_extras
from discorpus.pipelines.posts.records.ids import Restarts, Scope
from discorpus.pipelines.posts.records.raw import Outlines, write_raw
from discorpus.pipelines.posts.records.sieve import Sieve
from discorpus.pipelines.posts.records.store import Reading, RecordStore
from discorpus.pipelines.sources import Item, Malformed, Record, Skipped, Source, Understood
from discorpus.pipelines.sources.formats.streams import counting_bytes
from discorpus.pipelines.storage.sources import stamp
from discorpus.pipelines.storage.workspace import SeePrivateFiles
from discorpus.schemas.atomic import write_text
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.formats.characters import encodable

# Parts start small and grow, so that a small source still spreads over the workers.
_SMALLEST_PART, _LARGEST_PART = 500_000, 8_000_000
_RECORD_OVERHEAD = 200
_REJECTS_KEPT, _REJECT_CHARACTERS = 10_000, 10_000
_SIFTED_CHARACTERS = 2_000_000
_REPORT_SECONDS = 0.5


@dataclass(frozen=True)
class ReadJob:
    source: Source
    name: str
    stamps: list[str]
    """Of the source's files, from before they were checksummed."""
    scope: Scope
    store: RecordStore
    progress: Path | None = None
    """Where to note how many bytes have been read. A file reaches the flow from any machine."""
    wanted: str = ""
    """For a second pass: the name of the store's table of the records to fetch."""


def read_source(job: ReadJob) -> Reading:
    """What it reads is kept at once, so a build that is stopped later need not read it again."""
    reading, rejects = Reading(wanted=job.wanted), list[Malformed]()
    outlines = Outlines(job.store, reading)
    records: list[Record] = []
    size = total = 0
    with counting_bytes(_reporter(job.progress)):
        for record in stored_records(job, reading, rejects, outlines.add):
            reading.records += 1
            if job.store.options.passthrough:
                _type_extras(record, job, reading)
            records.append(record)
            size += len(record.text) + _RECORD_OVERHEAD
            if size >= min(_LARGEST_PART, _SMALLEST_PART + total // 4):
                reading.parts.append(_keep_part(job.store, records))
                records, size, total = [], 0, total + size
    if records:
        reading.parts.append(_keep_part(job.store, records))
    outlines.write()
    if [stamp(file) for file in job.source.files] != job.stamps:
        raise DiscorpusError(f"{job.source.path} changed while it was read. Run again when it is complete.")
    if rejects and not job.wanted:
        _keep_rejects(job, reading, rejects)
    job.store.remember(job.name, reading)
    return reading


def stored_records(
    job: ReadJob,
    reading: Reading,
    rejects: list[Malformed],
    outline: Callable[[pl.DataFrame, list[Record]], None] = lambda *_: None,
) -> Iterator[Record]:
    """Those that go into the job's parts, in order. The other arguments are told of the rest."""
    options, sieve = job.store.options, job.store.options.sieve
    if not isinstance(sieve, Sieve):
        yield from _records(job.source.read(options), job.scope, reading, rejects, outline)
        return
    missing = None
    if job.wanted:
        sieve = replace(sieve, wanted=job.store.wanted(job.wanted))
        options = replace(options, sieve=sieve, text_period=(None, None))
        missing, outline = pq.read_metadata(sieve.wanted).num_rows, lambda *_: None
    with closing(job.source.read(options)) as items:  # type: ignore[type-var]
        for batch in _batches(_records(items, job.scope, reading, rejects, outline), lambda: missing):
            taken, left, outlines = sieve.sift(batch)
            reading.skipped += len(left)
            outline(outlines, left)
            yield from taken
            if missing is not None and (missing := missing - len(taken)) <= 0:
                return


def _records(
    items: Iterator[Item],
    scope: Scope,
    reading: Reading,
    rejects: list[Malformed],
    outline: Callable[[pl.DataFrame, list[Record]], None],
) -> Iterator[Record]:
    restarts = Restarts()
    for item in items:
        if isinstance(item, Record):
            if item.own_id or item.own_thread:
                reading.has_own_ids = True
                restarts.apply(item)
                scope.apply(item)
            yield item
        elif isinstance(item, Skipped):
            reading.skipped += item.count
            if item.outlines is not None:
                outline(item.outlines, [])
        elif isinstance(item, Understood):
            reading.layouts.append(item)
        else:
            reading.malformed += 1
            if len(rejects) < _REJECTS_KEPT:
                rejects.append(msgspec.structs.replace(item, raw=item.raw[:_REJECT_CHARACTERS]))
            elif reading.malformed > reading.records + reading.skipped + 50_000:
                return  # Hopeless; `_keep_rejects` will stop the run.


def _batches(records: Iterator[Record], missing: Callable[[], int | None]) -> Iterator[list[Record]]:
    """One ends early when it may hold all that a second pass still lacks, so that the pass can stop."""
    batch, size, least, most = list[Record](), 0, 1, missing()
    for record in records:
        batch.append(record)
        size += len(record.text) + _RECORD_OVERHEAD
        if size >= _SIFTED_CHARACTERS or (most is not None and len(batch) >= max(most, least)):
            yield batch
            batch, size, least, most = [], 0, least + 1, missing()
    if batch:
        yield batch


def _type_extras(record: Record, job: ReadJob, reading: Reading) -> None:
    try:
        record.extra = typed_extras(record.extra, job.store.extras, job.store.split_column)
    except ValueError as error:
        raise DiscorpusError(f"{job.source.path}, record {record.id}: {error}.") from None
    reading.filled.update(name for name, value in record.extra.items() if value is not None)


def _reporter(file: Path | None) -> Callable[[int], None]:
    total, due = 0, time.monotonic() + _REPORT_SECONDS

    def report(count: int) -> None:
        nonlocal total, due
        total += count
        if file and time.monotonic() >= due:
            file.write_text(str(total))
            due = time.monotonic() + _REPORT_SECONDS

    return report


def _keep_part(store: RecordStore, records: list[Record]) -> str:
    """One that has a forgotten post is cleaned at once, or a build that stops would leave that behind."""
    name = write_raw(store, records)
    if (forgotten := ForgetList.load(store.private)) and forgotten.matches(
        _owners(records, store)
    ).named.any():
        clean_part(CleanJob(store.raw(name), store))
    return name


def _owners(records: list[Record], store: RecordStore) -> pa.Table:
    rows = [
        {
            "id": encodable(each.id),
            "author": each.author and author_hash(each.author, store.salt),
            "subreddit": each.subreddit and published_subreddit(encodable(each.subreddit), store.salt),
        }
        for each in records
    ]
    return pa.Table.from_pylist(rows, pa.schema(dict.fromkeys(rows[0], pa.string())))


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
