"""Finding the records that a standoff form needs among a reader's sources, by way of a build's own steps."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa

from discorpus.pipelines.posts.history import History
from discorpus.pipelines.posts.keys import key
from discorpus.pipelines.posts.records.sieve import OUTLINE
from discorpus.pipelines.posts.selection.copies import newest_copies
from discorpus.pipelines.posts.selection.funnel import Funnel
from discorpus.pipelines.sources import Item, ReadOptions, Record, Skipped, Source
from discorpus.pipelines.sources.tasks.pairs import PairsSource
from discorpus.pipelines.standoff.form import id_key
from discorpus.pipelines.storage.grouping import Frames, Grouper, Pieces, Spill, addresses
from discorpus.pipelines.storage.parquet import read_parquet, read_rows
from discorpus.schemas.fingerprint import fingerprint
from discorpus.schemas.formats.characters import encodable
from discorpus.schemas.post import REASONS

_AT_ONCE = 512
_KEYS = ("id_key", "given_key", "former_key", "thread_key", "title_key", "retrieved", "nsfw")


class _Wanted:
    """It is also a sieve, by which most of a dump's lines are ruled out before they are read in full."""

    def __init__(self, keys: np.ndarray) -> None:
        self._keys, self.fields, self.identity = keys, list[str](), list[object]()

    def has(self, keys: Iterable[int]) -> np.ndarray:
        sought = np.fromiter(keys, np.uint64)
        return self._keys.take(self._keys.searchsorted(sought), mode="clip") == sought

    def glance(self, rows: pl.DataFrame) -> tuple[np.ndarray, pl.DataFrame]:
        """Any comment of a wanted thread may have its title, in a column that the glance lacks."""
        prefix = pl.when(pl.col("parent_id").is_null()).then(pl.lit("t3_")).otherwise(pl.lit("t1_"))
        names = rows.select(prefix + pl.col("id").fill_null("")).to_series().to_list()
        threads = rows["thread_id"].drop_nulls().unique()
        in_thread = pl.col("thread_id").is_in(threads.filter(self.has(map(key, threads.to_list()))).implode())
        is_unsure = ~pl.col("is_plain") | in_thread | ~pl.col("thread_id").str.starts_with("t3_")
        is_needed = rows.select(is_unsure.fill_null(False)).to_series().to_numpy() | self.has(map(key, names))
        return is_needed, pl.DataFrame(schema=OUTLINE)


@dataclass(frozen=True)
class WantedSource(Source):
    """Any source, with all but the wanted records skipped before they are cleaned."""

    inner: Source
    keys: Path
    """An array of sorted `id_key`s, named by its contents."""

    @property
    def files(self) -> list[Path]:
        return self.inner.files

    @property
    def version(self) -> str:  # type: ignore[override]
        return fingerprint(1, type(self.inner).__name__, self.inner.version, self.keys.name)

    def read(self, options: ReadOptions) -> Iterator[Item]:
        wanted = _Wanted(np.load(self.keys, mmap_mode="r"))
        # A task gives its records other ids than their lines have.
        items = self.inner.read(
            options if isinstance(self.inner, PairsSource) else replace(options, sieve=wanted)
        )

        def among(records: list[Record], names: list[str | None]) -> Iterator[Record]:
            found = wanted.has(id_key(encodable(name)) if name else 0 for name in names)
            return (records[number] for number in np.flatnonzero(found))

        while batch := list(islice(items, _AT_ONCE)):
            records = [item for item in batch if isinstance(item, Record)]
            renamed, titled = (
                [each for each in records if each.former_id],
                [each for each in records if each.title],
            )
            chosen = {id(each) for each in among(records, [each.id for each in records])}
            chosen.update(map(id, among(renamed, [each.former_id for each in renamed])))
            for record in among(titled, [each.thread_id for each in titled]):
                if id(record) not in chosen:  # It may be the only one that has its thread's title.
                    record.text = ""
                    chosen.add(id(record))
            yield from (item for item in batch if id(item) in chosen or not isinstance(item, Record))
            yield Skipped(len(records) - len(chosen))


def related_records(
    requests: Frames,
    parts: list[Path],
    columns: list[str],
    history: History,
    retired: set[Path],
    grouper: Grouper,
) -> dict[int, Pieces]:
    """For each `shard` of the requests, the `columns` of the newest copies that its `key`s name.

    Each has its `key` and the `reason` why a build would drop it. One that only lends a title has no key.
    """
    found = _newest(parts, history, retired, grouper)
    pairs = zip(grouper.by_key(requests, "key"), grouper.by_key(found, "key"), strict=True)
    spill = Spill(grouper.scratch, compress=True)
    for number, frame in grouper.by_file(wanted.join(held, on="key") for wanted, held in pairs):
        table = read_rows(parts[number], frame["offset"].to_numpy(), columns)
        table = table.append_column(
            "_key", frame.select(pl.when("is_itself").then("key")).to_series().to_arrow()
        )
        table = table.append_column("_reason", pa.array(REASONS).take(frame["reason"].to_arrow()))
        spill.add(table, frame["shard"].to_numpy())
    return spill.finish()


def _newest(
    parts: list[Path], history: History, retired: set[Path], grouper: Grouper
) -> Iterator[pl.DataFrame]:
    copies = (
        pl.DataFrame(read_parquet(part, [f"_{name}" for name in (*_KEYS, "reason")])).select(
            *(pl.col(f"_{name}").alias(name) for name in _KEYS),
            at=addresses(number),
            reason=pl.col("_reason").cast(pl.Enum(REASONS)).to_physical(),
        )
        for number, part in enumerate(parts)
    )
    groups = grouper.by_key(copies, "id_key"), grouper.by_key(history.marks(retired), "id_key")
    for frame, marks in zip(*groups, strict=True):
        newest = newest_copies(frame, marks, Funnel({})).filter("is_newest")
        # Any copy can give the id that the record had in format 1.
        names = frame.select("id_key", key=pl.concat_list(pl.coalesce("given_key", "id_key"), "former_key"))
        named = names.explode("key").drop_nulls().unique().join(newest, on="id_key")
        yield named.select("key", "at", "reason", is_itself=True)
        lenders = newest.filter(pl.col("id_key") != pl.col("thread_key")).drop_nulls("title_key")
        yield lenders.unique(["thread_key", "title_key"]).select(
            pl.col("thread_key").alias("key"), "at", "reason", is_itself=False
        )
