"""From every record to those worth annotating: newest copies, titles, filters, duplicates and splits."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl

from discorpus.pipelines.extensions.filters import FilterJob
from discorpus.pipelines.extensions.loading import StepSpec
from discorpus.pipelines.posts.records.keys import keys
from discorpus.pipelines.posts.records.store import KEY_COLUMNS
from discorpus.pipelines.posts.selection.frames import Frames, Grouper, Stored, addresses
from discorpus.pipelines.posts.selection.funnel import Funnel
from discorpus.pipelines.posts.selection.near_duplicates import near_duplicates
from discorpus.pipelines.posts.selection.rules import passes, thread_passes, with_splits
from discorpus.pipelines.recipe import Recipe
from discorpus.pipelines.storage.parquet import read_parquet
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.post import REASONS
from discorpus.schemas.release.reader import Release

_KEYS = [name for name in KEY_COLUMNS.names if name not in ("_signature", "_reason")]
_CANDIDATE = ("at", "title_at", "text_key", "title_key", "row_key", "created", "words", "split")
_IS_FORGOTTEN = pl.col("reason") == REASONS.index("forgotten")
_UNDATED = 2**40


def select_candidates(
    parts: list[Path],
    recipe: Recipe,
    steps: dict[str, StepSpec],
    salt: bytes,
    previous: Release | None,
    grouper: Grouper,
    funnel: Funnel,
) -> Stored:
    """A row of `_CANDIDATE` for each distinct text, in the frames of `grouper.by_key` for `text_key`.

    `steps` are the user's filters by name, which have judged every part.
    """
    by_id = zip(
        grouper.by_key(_keys(parts, passes(recipe.filters, salt), steps), "id_key"),
        grouper.by_key(_published(previous), "id_key"),
        strict=True,
    )
    newest = (_newest_copies(frame, published, funnel) for frame, published in by_id)
    usable = (
        _usable(_titled(frame), recipe, steps, funnel) for frame in grouper.by_key(newest, "thread_key")
    )
    distinct = grouper.store(
        funnel.drop(frame.sort("priority", "at"), "duplicate", ~pl.col("text_key").is_first_distinct())
        for frame in grouper.by_key(usable, "text_key")
    )
    is_copy = ~pl.col("is_newest")
    if recipe.duplicates.near:
        copies = near_duplicates(distinct, parts, recipe.duplicates.threshold, grouper)
        is_copy |= pl.col("at").is_in(copies.implode())
    return grouper.store(funnel.drop(frame, "duplicate", is_copy).select(_CANDIDATE) for frame in distinct)


def _keys(parts: list[Path], is_wanted: pl.Expr, steps: dict[str, StepSpec]) -> Iterator[pl.DataFrame]:
    for number, part in enumerate(parts):
        table = read_parquet(part, [*_KEYS, "_reason", "subreddit", "created_utc", "score"])
        yield pl.DataFrame(table).select(
            *(pl.col(name).alias(name.lstrip("_")) for name in _KEYS),
            *(pl.Series(name, FilterJob(spec, part).dropped()) for name, spec in steps.items()),
            at=addresses(number),
            created=pl.col("created_utc").dt.epoch("s"),
            reason=pl.col("_reason").cast(pl.Enum(REASONS)).to_physical(),
            passes=is_wanted,
        )


def _published(previous: Release | None) -> Frames:
    yield pl.DataFrame(schema={"id_key": pl.UInt64})
    for file in previous.files() if previous else ():
        try:
            yield pl.DataFrame({"id_key": keys(read_parquet(file, ["id"])["id"].to_pylist())})
        except (DiscorpusError, FileNotFoundError):  # A new build is the cure, so it must not stop.
            logging.getLogger(__name__).warning("%s is damaged or missing, and will be made again", file)


def _newest_copies(frame: pl.DataFrame, published: pl.DataFrame, funnel: Funnel) -> pl.DataFrame:
    """Keep the copy of each id that was retrieved last or, where a copy does not say, comes last.

    The old text of a post that has since been deleted stays until duplicates are sought, so that no repost
    of it takes its place, perhaps in another split.
    """
    is_repeated = frame["id_key"].is_duplicated()
    retrieved, reason = pl.col("retrieved"), pl.col("reason")
    repeated = (
        frame.filter(is_repeated)
        .sort(pl.when(retrieved.is_not_null().all().over("id_key")).then(retrieved), "at")
        .with_columns(
            is_newest=pl.col("id_key").is_last_distinct(),
            reason=pl.when(_IS_FORGOTTEN.any().over("id_key"))
            .then(pl.lit(REASONS.index("forgotten"), frame["reason"].dtype))
            .otherwise(reason),
        )
    )
    was_deleted = reason.is_null() & reason.last().over("id_key").eq_missing(REASONS.index("removed"))
    repeated = funnel.drop(repeated, "duplicate", ~pl.col("is_newest") & ~was_deleted)
    frame = pl.concat([frame.filter(~is_repeated).with_columns(is_newest=True), repeated])
    # Of equal texts, the published one stays; then one in an official test split; then the oldest.
    rank = (
        pl.when(~pl.col("is_newest"))
        .then(1)
        .when(pl.col("id_key").is_in(published["id_key"].implode()))
        .then(0)
        .otherwise(4 - pl.col("split").fill_null(0).cast(pl.Int64))
    )
    return frame.with_columns(
        priority=rank * 2 * _UNDATED + pl.col("created").fill_null(_UNDATED),
        is_post=pl.col("id_key") == pl.col("thread_key"),
    ).drop("id_key", "retrieved")


def _titled(frame: pl.DataFrame) -> pl.DataFrame:
    """Point each record at its title: its own, its post's, or another's of the thread."""
    has_title = pl.col("title_key").is_not_null()
    titles = (
        frame.filter(has_title, "is_newest")
        .sort(~pl.col("is_post"), "at")
        .unique("thread_key", keep="first")
        .select("thread_key", title_at="at", thread_title="title_key")
    )
    forgotten = frame.filter("is_post", _IS_FORGOTTEN)["thread_key"]
    is_shown = ~pl.col("thread_key").is_in(forgotten.implode())
    return frame.join(titles, on="thread_key", how="left").with_columns(
        title_at=pl.when(is_shown).then(pl.when(has_title).then("at").otherwise("title_at")),
        title_key=pl.when(is_shown).then(pl.coalesce("title_key", "thread_title")),
    )


def _usable(frame: pl.DataFrame, recipe: Recipe, steps: Iterable[str], funnel: Funnel) -> pl.DataFrame:
    frame = frame.with_columns(passes=pl.col("passes") & thread_passes(recipe.filters))
    for number in frame["reason"].drop_nulls().unique():
        frame = funnel.drop(frame, REASONS[number], pl.col("reason") == number)
    frame = funnel.drop(frame, "filtered", pl.col("is_newest") & ~pl.col("passes"))
    for name in steps:
        frame = funnel.drop(frame, name, pl.col("is_newest") & pl.col(name))
    return with_splits(frame, recipe.splits).select(*_CANDIDATE, "priority", "is_newest")
