"""Fetching the records that the sieve ruled out, and that the chosen ones turn out to need.

Those are the other copies of a chosen or published record, which may be its edit or its deletion; its post,
for the title and the flair; its parent; and, under a filter on threads, the threads that pass. A source is
read a second time only if its outlines show that it holds some, and only as far as the last of them.
"""

import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain

import msgspec
import polars as pl

from discorpus.pipelines.orchestration.workers import Workers
from discorpus.pipelines.posts.records.codes import CodeSet, codes
from discorpus.pipelines.posts.records.collection import Records, read_all, stored_name
from discorpus.pipelines.posts.records.reading import ReadJob
from discorpus.pipelines.posts.records.sieve import Sieve
from discorpus.pipelines.posts.records.store import Reading, RecordStore
from discorpus.pipelines.storage.grouping import Stored
from discorpus.pipelines.storage.parquet import read_parquet, write_parquet
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.errors import DiscorpusError

_ID, _THREAD = pl.col("id"), pl.col("thread")


@dataclass(frozen=True)
class _Needs:
    records: CodeSet
    texts: CodeSet
    threads: CodeSet
    """Those of the chosen records."""
    untitled: CodeSet
    """The threads whose title any of their comments may have to give."""


def fetch_needed(
    records: Records, store: RecordStore, parent_text: bool, workspace: Workspace, workers: Workers
) -> Records:
    """`records` are from the first pass, and cleaned. The parts that this adds are not."""
    sieve = store.options.sieve
    if not isinstance(sieve, Sieve) or not records.is_sifted:
        return records
    needs = _needs(records, store, sieve.marks, parent_text, _published(workspace))
    relatives = Stored((), workspace.scratch())
    names, seconds, jobs = dict[int, str](), dict[str, Reading](), {}
    for number, (source, first) in enumerate(zip(records.sources, records.readings, strict=True)):
        if (wanted := _wanted(_outlines([first], store), needs, relatives)).is_empty():
            continue
        name = names[number] = stored_name(source, store, "second pass")
        if (held := store.reading(name)) and _holds(held, wanted, store):
            seconds[name] = held
        elif name not in jobs:
            write_parquet(store.wanted(table := uuid.uuid4().hex[:24]), wanted.to_arrow())
            jobs[name] = (
                source,
                ReadJob(source.source, name, source.stamps, source.scope, store, wanted=table),
            )
    seconds |= read_all("Reading again", list(jobs.values()), workers, workspace.scratch())

    passes = {number: seconds[name] for number, name in names.items()}
    readings = [_joined(first, passes.get(number)) for number, first in enumerate(records.readings)]
    return replace(
        records,
        parts=[store.part(part) for reading in readings for part in reading.parts],
        readings=readings,
        files=records.files.union(*(store.files_of(name, reading) for name, reading in seconds.items())),
        second_passes=passes,
        relatives=relatives,
    )


def _needs(records: Records, store: RecordStore, marks: int, parent_text: bool, published: CodeSet) -> _Needs:
    def everything() -> Iterator[pl.DataFrame]:
        return chain(_taken(records), _outlines(records.readings, store))

    is_loose = _THREAD.is_null()
    telling = pl.concat(frame.filter(is_loose | (pl.col("marks") > 0)) for frame in everything())
    # Where a comment names no thread, it takes every such comment, and what each answers, to find it.
    loose = telling.filter(is_loose)
    answered = CodeSet(loose["parent"], loose["parent"] | 1)
    frames = everything() if len(loose) else ()
    linked = CodeSet(*(frame.filter(answered.has(_ID))["thread"] for frame in frames)).sorted

    chosen: Iterator[pl.DataFrame] = (frame.filter("is_waiting") for frame in _taken(records))
    if marks:
        earned = telling.group_by("thread").agg(pl.col("marks").bitwise_or())
        passing = CodeSet(earned.filter(pl.col("marks") == marks)["thread"], linked)
        is_in = passing.has(_THREAD) & (pl.col("is_waiting") | (pl.col("marks") > 0))
        chosen = chain(chosen, (frame.filter(is_in) for frame in _outlines(records.readings, store)))
    ids, parents, threads, untitled = [loose["id"], answered.sorted, published.sorted], [], [linked], [linked]
    for frame in chosen:
        answering = frame.filter(pl.col("is_waiting") & parent_text)
        ids.append(frame["id"])
        parents += [answering["parent"].unique(), answering.filter(is_loose)["parent"] | 1]
        threads.append(frame["thread"].unique())
        untitled.append(frame.filter(~pl.col("has_title"))["thread"].unique())
    return _Needs(CodeSet(*ids, *parents, *threads), CodeSet(*parents), CodeSet(*threads), CodeSet(*untitled))


def _wanted(outlines: Iterator[pl.DataFrame], needs: _Needs, relatives: Stored) -> pl.DataFrame:
    """A row for each record of one source that is to be fetched. This also adds to `relatives`."""
    wanted = [pl.DataFrame(schema={"id": pl.UInt64})]
    for frame in outlines:
        related = frame.filter(needs.threads.has(_THREAD))
        relatives.add(related.select("id", "thread", "parent"))
        titled = related.filter("has_title").filter(needs.untitled.has(_THREAD))
        wanted.append(frame.filter(needs.records.has(_ID) | _ID.is_in(titled["id"].implode())).select("id"))
    return pl.concat(wanted).with_columns(needs_text=needs.texts.has(_ID))


def _holds(held: Reading, wanted: pl.DataFrame, store: RecordStore) -> bool:
    had = pl.DataFrame(read_parquet(store.wanted(held.wanted)))
    is_held = CodeSet(had["id"]).has(_ID)
    has_text = CodeSet(had.filter("needs_text")["id"]).has(_ID)
    return wanted.select((is_held & (has_text | ~pl.col("needs_text"))).all()).item()


def _joined(first: Reading, second: Reading | None) -> Reading:
    if second is None:
        return first
    return msgspec.structs.replace(
        first,
        parts=first.parts + second.parts,
        records=first.records + second.records,
        skipped=first.skipped - second.records,
        filled=first.filled | second.filled,
    )


def _taken(records: Records) -> Iterator[pl.DataFrame]:
    """The outlines of the first pass's own records. Those that could be published are waiting."""
    columns = ["_id_code", "_thread_code", "_parent_code", "_parent_as_post_key", "_title_key", "_marks"]
    for part in dict.fromkeys(records.parts):
        yield pl.DataFrame(read_parquet(part, [*columns, "_reason"])).select(
            id="_id_code",
            thread=pl.when(pl.col("_parent_as_post_key").is_null()).then("_thread_code"),
            parent="_parent_code",
            has_title=pl.col("_title_key").is_not_null(),
            marks="_marks",
            is_waiting=pl.col("_reason").is_null(),
        )


def _outlines(readings: list[Reading], store: RecordStore) -> Iterator[pl.DataFrame]:
    for reading in readings:
        yield from (pl.DataFrame(read_parquet(store.outlines(name))) for name in reading.outlines)


def _published(workspace: Workspace) -> CodeSet:
    """Those of the latest release and, after a rollback, of the newest."""
    found = []
    for name in {*workspace.names()[-1:], *filter(None, [workspace.latest_name()])}:
        with suppress(DiscorpusError):  # A new build is the cure for a damaged release.
            for file in workspace.release(name).files():
                with suppress(DiscorpusError, FileNotFoundError):
                    found.append(codes(pl.Series(read_parquet(file, ["id"])["id"])))
    return CodeSet(*found)
