"""From every record to those worth annotating: newest copies, titles, filters, duplicates and splits."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from discorpus.pipelines.extensions.loading import StepSpec
from discorpus.pipelines.orchestration.workers import Workers
from discorpus.pipelines.posts.history import TEXTS, History, rules_key
from discorpus.pipelines.posts.records.collection import Records
from discorpus.pipelines.posts.selection.context import keyed_relatives, with_context
from discorpus.pipelines.posts.selection.copies import newest_copies, with_deletions, with_past
from discorpus.pipelines.posts.selection.duplicates import without_duplicates
from discorpus.pipelines.posts.selection.filters import run_filters
from discorpus.pipelines.posts.selection.funnel import Funnel
from discorpus.pipelines.posts.selection.losses import (
    published_keys,
    refuse_lost_rows,
    refuse_older_rows,
    refuse_ruled_out_rows,
)
from discorpus.pipelines.posts.selection.quotas import is_same_sample
from discorpus.pipelines.posts.selection.rules import passes, thread_passes, with_splits
from discorpus.pipelines.posts.selection.templates import templated
from discorpus.pipelines.posts.selection.threads import follow_parents
from discorpus.pipelines.recipe import Recipe
from discorpus.pipelines.storage.grouping import FILE_ROWS, Grouper, Stored, addresses
from discorpus.pipelines.storage.parquet import read_parquet
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.post import REASONS
from discorpus.schemas.release.reader import Release

_KEYS = (
    *("id_key", "thread_key", "text_key", "title_key", "flair_key", "row_key"),
    *("id_code", "thread_code", "parent_code", "retrieved", "nsfw", "words", "split", "marks", "is_chosen"),
)
_CANDIDATE = (
    *("at", "title_at", "thread_at", "flair_at", "parent_at"),
    *("id_key", "thread_key", "text_key", "title_key", "flair_key", "parent_key", "row_key"),
    *("created", "words", "split", "depth", "subreddit", "is_published", "lacks_parent"),
)
_CLAIM = ("priority", "is_newest", "is_noted", "is_free")
_SOURCE_LINES = 2**40


@dataclass
class Selector:
    """Chooses from hashes alone. The records pass through memory grouped by id, by thread and by text."""

    records: Records
    recipe: Recipe
    salt: bytes
    previous: Release | None
    history: History
    retired: set[Path]
    """Cleaned parts that no source gives any longer."""
    grouper: Grouper
    funnel: Funnel
    _ruled_out: int = 0
    """The published rows that now fail a filter."""

    def candidates(self, filters: dict[str, StepSpec], workers: Workers, allow_shrink: bool) -> Stored:
        """A row of `_CANDIDATE` for each distinct text, in the frames of `grouper.by_key` for `text_key`."""
        grouper, parts, sources = self.grouper, self.records.parts, self.records.entries
        guarded = None if allow_shrink else self.previous
        newest, past, unread = self._by_id()
        if guarded:
            refuse_lost_rows(unread, guarded, parts, sources, self.recipe, self.salt, grouper)
        usable = run_filters(filters, self._by_thread(newest), self.records, grouper, self.funnel, workers)
        distinct = without_duplicates(
            usable, past, parts, self.history.text_files(), self.recipe.duplicates, grouper, self.funnel
        )
        candidates = grouper.store(frame.select(_CANDIDATE) for frame in distinct)
        if guarded:
            refuse_older_rows(candidates, guarded, sources, self.recipe.parent_text, grouper)
            refuse_ruled_out_rows(self._ruled_out, guarded, sources, self.recipe)
        return candidates

    def _by_id(self) -> tuple[Stored, Stored, Stored]:
        """The newest copies; the history's texts; and the published rows that no source gave."""
        newest, texts, unread = (self.grouper.store() for _ in range(3))
        is_format_1 = pl.lit(bool(self.previous and self.previous.manifest.format_version == 1))
        published = (self._with_new_ids(frame, is_format_1) for frame in published_keys(self.previous))
        streams = self._keys(), self._past(), self.history.marks(self.retired), published
        for frame, past, marks, rows in zip(
            *(self.grouper.by_key(each, "id_key") for each in streams), strict=True
        ):
            unread.add(rows.join(frame, on="id_key", how="anti").select("published_at").unique())
            # A record that was fetched for the sake of others counts as filtered, whatever else it is.
            is_of_use = pl.col("is_chosen") | pl.col("id_key").is_in(past["id_key"].implode())
            is_context = ~is_of_use.any().over("id_key") if not frame["is_chosen"].all() else pl.lit(False)
            frame = newest_copies(frame.with_columns(is_context=is_context), marks, self.funnel)
            texts.add(with_deletions(past, frame, marks))
            newest.add(with_past(frame, past, rows["id_key"]))
        return newest, texts, unread

    def _by_thread(self, newest: Stored) -> Iterator[pl.DataFrame]:
        filters, funnel = self.recipe.filters, self.funnel
        marks = self.history.marks(self.retired) if filters.exclude_nsfw else ()
        once_nsfw = pl.concat(
            [pl.Series(dtype=pl.UInt64), *(each.filter("nsfw")["id_key"] for each in marks)]
        )
        unknown = known = 0
        streams = newest, keyed_relatives(self.records.relatives, newest)
        is_same = is_same_sample(self.recipe.sample, self.previous)
        for frame, relatives in zip(
            *(self.grouper.by_key(each, "thread_key") for each in streams), strict=True
        ):
            frame = with_splits(with_context(frame, relatives, self.recipe.parent_text), self.recipe.splits)
            if filters.exclude_nsfw:
                is_known = frame.select(pl.col("nsfw").is_not_null().any().over("thread_key")).to_series()
                known, unknown = known + int(is_known.sum()), unknown + int((~is_known).sum())
            frame = frame.with_columns(
                pl.col("passes") & thread_passes(frame, self.recipe, once_nsfw, is_same)
            )
            frame = _without_context(frame, funnel)
            for number in frame["reason"].drop_nulls().unique():
                frame = funnel.drop(frame, REASONS[number], pl.col("reason") == number)
            self._ruled_out += len(frame.filter("is_newest", "is_published", ~pl.col("passes")))
            frame = funnel.drop(frame, "filtered", pl.col("is_newest") & ~pl.col("passes"))
            yield frame.select(*_CANDIDATE, *_CLAIM)
        if unknown and not known:
            raise _cannot_filter(
                "exclude_nsfw", "over_18", "ConvoKit's corpora lack it, and in dumps only posts have it"
            )
        if unknown:
            message = "exclude_nsfw: no source says whether the threads of %s records are NSFW, so they stay"
            logging.getLogger(__name__).warning(message, f"{unknown:,}")

    def _keys(self) -> Iterator[pl.DataFrame]:
        parts, filters = self.records.parts, self.recipe.filters
        threads, bots = follow_parents(parts), templated(parts, self.grouper.scratch)
        known = set[str]()
        for number, (part, source) in enumerate(zip(parts, self.records.part_sources, strict=True)):
            stored = [f"_{name}" for name in (*_KEYS, "is_movable", "reason", "line")]
            table = pl.DataFrame(read_parquet(part, [*stored, "subreddit", "author", "created_utc"]))
            known.update(name for name in ("subreddit", "author") if table[name].count())
            is_bot = pl.when(addresses(number).is_in(_within(bots.to_frame(), number)["at"].implode()))
            frame = table.select(
                *(pl.col(f"_{name}").alias(name) for name in _KEYS),
                is_movable=pl.col("_is_movable").fill_null(False),
                at=addresses(number),
                created=pl.col("created_utc").dt.epoch("s"),
                reason=pl.coalesce("_reason", is_bot.then(pl.lit("bot")))
                .cast(pl.Enum(REASONS))
                .to_physical(),
                passes=passes(filters),
                order=pl.col("_line") + source * _SOURCE_LINES,
                subreddit=pl.col("subreddit").str.to_lowercase().hash(),
            )
            yield (
                frame.join(_within(threads, number), on="at", how="left", suffix="_found")
                .with_columns(
                    is_loose=pl.col("thread_key_found").is_not_null(),
                    names_thread=pl.col("thread_key_found").fill_null(pl.col("thread_key"))
                    == pl.col("thread_key"),
                    thread_key=pl.coalesce("thread_key_found", "thread_key"),
                    thread_at=pl.coalesce("thread_at", "at"),
                )
                .drop("thread_key_found")
            )
        if filters.exclude_subreddits and "subreddit" not in known:
            raise _cannot_filter("exclude_subreddits", "subreddit", "A recipe can give a source one")
        if filters.exclude_authors and "author" not in known and not self.records.is_sifted:
            raise _cannot_filter("exclude_authors", "author", "A recipe can name its column")

    def _past(self) -> Iterator[pl.DataFrame]:
        rules = pl.lit(rules_key(self.recipe.data_settings()), pl.UInt64)
        files = self.history.text_files()
        tables = (pl.DataFrame(read_parquet(file, TEXTS.names())) for file in files)
        for number, frame in enumerate(tables if files else [pl.DataFrame(schema=TEXTS)]):
            frame = frame.with_columns(
                past_at=addresses(number), split=pl.when(pl.col("rules") == rules).then("split")
            )
            yield self._with_new_ids(frame.drop("rules"), pl.col("is_format_1"))

    def _with_new_ids(self, frame: pl.DataFrame, is_format_1: pl.Expr) -> pl.DataFrame:
        """Give rows of format 1 the ids that their records have now. Two records can have shared one."""
        if not frame.select(is_format_1.any()).item() or self._new_ids.is_empty():
            return frame
        renamed = frame.join(
            self._new_ids, left_on=pl.when(is_format_1).then("id_key"), right_on="former", how="left"
        )
        return renamed.with_columns(id_key=pl.coalesce("new", "id_key")).select(frame.columns)

    @cached_property
    def _new_ids(self) -> pl.DataFrame:
        tables = (pl.DataFrame(read_parquet(part, ["_former_key", "_id_key"])) for part in self.records.parts)
        changed = pl.concat(table.drop_nulls() for table in tables).select(
            former="_former_key", new="_id_key"
        )
        formers = pl.col("_id_key").is_in(changed["former"].implode())
        tables = (pl.DataFrame(read_parquet(part, ["_id_key"])) for part in self.records.parts)
        unchanged = pl.concat(table.filter(formers) for table in tables).select(
            former="_id_key", new="_id_key"
        )
        return pl.concat([changed, unchanged]).unique()


def _within(frame: pl.DataFrame, part: int) -> pl.DataFrame:
    """The rows that point into one part, of a frame that is sorted by `at`."""
    start, end = np.searchsorted(frame["at"].to_numpy(), [part * FILE_ROWS, (part + 1) * FILE_ROWS])
    return frame[start:end]


def _without_context(frame: pl.DataFrame, funnel: Funnel) -> pl.DataFrame:
    """Once it has lent its title or its text. A deletion of a chosen post keeps its own reason."""
    is_gone = pl.col("reason").is_in([REASONS.index("removed"), REASONS.index("forgotten")])
    is_textless = pl.col("is_newest") & ~pl.col("is_chosen") & ~is_gone
    frame = frame.with_columns(reason=pl.when(~is_textless).then("reason"))
    return funnel.drop(frame, "filtered", pl.col("is_context"))


def _cannot_filter(setting: str, field: str, hint: str) -> DiscorpusError:
    return DiscorpusError(
        f"filters.{setting} would do nothing, because no source has the field {field}. {hint}. "
        "Add a source that has it, or take the filter out."
    )
