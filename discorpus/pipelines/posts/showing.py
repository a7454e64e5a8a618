"""What `--dry-run --show` prints: random records as their sources have them, and as a build leaves them."""

from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest
from typing import Any

import pyarrow.parquet as pq

from discorpus.annotators.cleaning import is_too_long
from discorpus.annotators.cleaning.characters import replace_invalid
from discorpus.pipelines.orchestration.memory import reading_memory
from discorpus.pipelines.orchestration.workers import Workers
from discorpus.pipelines.posts.forgetting.forget_list import ForgetList
from discorpus.pipelines.posts.records.collection import Records
from discorpus.pipelines.posts.records.reading import ReadJob, stored_records
from discorpus.pipelines.posts.records.store import Reading, RecordStore
from discorpus.pipelines.posts.result import ShownRecord
from discorpus.pipelines.posts.selection.funnel import Funnel, Sample
from discorpus.pipelines.storage.grouping import FILE_ROWS, Frames
from discorpus.pipelines.storage.parquet import read_parquet
from discorpus.schemas.post import Omission

_START_OF_TOO_LONG = 1000  # characters


@dataclass(frozen=True)
class _RawJob:
    number: int
    passes: list[ReadJob]
    positions: frozenset[int]


def draw(
    count: int, candidates: Frames, funnel: Funnel, records: Records, store: RecordStore, workers: Workers
) -> list[ShownRecord]:
    """`count` kept records, then `count` dropped ones. The reasons take turns, so that rare ones are seen."""
    kept = Sample(count)
    for frame in candidates:
        kept.add(frame["at"])
    by_reason = [
        [(at, reason) for at in sample.addresses]
        for reason, sample in funnel.samples.items()
        if reason != "forgotten"
    ]
    dropped = islice(filter(None, chain.from_iterable(zip_longest(*by_reason))), count)
    reasons: dict[int, str | None] = dict.fromkeys(kept.addresses) | dict(
        sorted(dropped, key=lambda each: each[1])
    )

    rows = _cleaned_rows(list(reasons), records, store)
    places = _places(list(rows), records)
    jobs = [
        _RawJob(number, _passes(number, records, store), positions)
        for number in range(len(records.sources))
        if (positions := frozenset(position for source, position in places.values() if source == number))
    ]
    read = workers.map("read", _raw_texts, jobs, lambda job: reading_memory(job.passes[0].source.files))
    raw = {(job.number, position): text for job, texts in read for position, text in texts.items()}
    return [
        ShownRecord(
            id=row["id"],
            source=records.sources[places[at][0]].entry.name,
            reason=reason,
            raw=raw[places[at]],
            text=row["text"],
            omitted=[Omission(**gap) for gap in row["omitted"]],
        )
        for at, reason in reasons.items()
        if (row := rows.get(at))
    ]


def _cleaned_rows(addresses: list[int], records: Records, store: RecordStore) -> dict[int, dict[str, Any]]:
    """Screened again, since a request to forget may have been cut short before it reached these parts."""
    forgotten, rows = ForgetList.load(store.private), dict[int, dict[str, Any]]()
    for number in {at // FILE_ROWS for at in addresses}:
        within = [at for at in addresses if at // FILE_ROWS == number]
        table = read_parquet(records.parts[number]).take([at % FILE_ROWS for at in within])
        rows.update(zip(within, forgotten.screen_records(table).to_pylist(), strict=True))
    return {at: row for at, row in rows.items() if row["_reason"] != "forgotten"}


def _places(addresses: list[int], records: Records) -> dict[int, tuple[int, int]]:
    """Each address as the number of a source, and a position among that source's records."""
    parts, starts = iter(records.parts), []
    for source, reading in enumerate(records.readings):
        position = 0
        for part in islice(parts, len(reading.parts)):
            starts.append((source, position))
            position += pq.read_metadata(part).num_rows
    return {at: (starts[at // FILE_ROWS][0], starts[at // FILE_ROWS][1] + at % FILE_ROWS) for at in addresses}


def _passes(number: int, records: Records, store: RecordStore) -> list[ReadJob]:
    each, second = records.sources[number], records.second_passes.get(number)
    first = ReadJob(each.source, "", each.stamps, each.scope, store)
    return [first, replace(first, wanted=second.wanted)] if second else [first]


def _raw_texts(job: _RawJob) -> dict[int, str]:
    """Raw texts are not stored, so a worker reads the source again, as far as the last one wanted."""
    texts = (record.text for each in job.passes for record in stored_records(each, Reading(), []))
    return {
        position: replace_invalid(text[:_START_OF_TOO_LONG] + "…" if is_too_long(text) else text)
        for position, text in enumerate(islice(texts, max(job.positions) + 1))
        if position in job.positions
    }
