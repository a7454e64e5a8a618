"""Of the records that share an id, which one counts; and what earlier releases knew of it."""

import polars as pl

from discorpus.pipelines.posts.selection.funnel import Funnel
from discorpus.schemas.post import REASONS

IS_FORGOTTEN = pl.col("reason") == REASONS.index("forgotten")
IS_REMOVED = pl.col("reason").eq_missing(REASONS.index("removed"))
_NEVER_UNDONE = 2**62
_UNDATED = 2**40


def newest_copies(frame: pl.DataFrame, marks: pl.DataFrame, funnel: Funnel) -> pl.DataFrame:
    """Keep the copy of each id that was retrieved last or, where a copy does not say, comes last.

    A deletion, in a source or among the remembered `marks`, wins over any copy that is not known to be
    later. The old text of a deleted post stays, with `is_newest` false, until duplicates are sought, so that
    no repost takes its place.
    """
    retrieved, reason = pl.col("retrieved"), pl.col("reason")
    is_repeated = frame["id_key"].is_duplicated()
    deleted_at = retrieved.fill_null(_NEVER_UNDONE).filter(IS_REMOVED).max().over("id_key")
    is_later = deleted_at.is_null() | (retrieved > deleted_at).fill_null(False)
    repeated = (
        frame.filter(is_repeated)
        .with_columns(standing=pl.when(IS_REMOVED).then(1).when(is_later).then(2).otherwise(0))
        .sort(
            "standing",
            pl.when(retrieved.is_not_null().all().over("id_key", "standing")).then(retrieved),
            pl.col("^order$"),
            "at",
        )
        .with_columns(
            is_newest=pl.col("id_key").is_last_distinct(),
            reason=_becomes("forgotten", IS_FORGOTTEN.any().over("id_key")),
            nsfw=pl.col("nsfw").forward_fill().over("id_key").fill_null(pl.col("nsfw").max().over("id_key")),
        )
        .drop("standing")
    )
    was_deleted = reason.is_null() & IS_REMOVED.last().over("id_key")
    if "is_context" in frame.columns:
        repeated = funnel.drop(repeated, "filtered", ~pl.col("is_newest") & pl.col("is_context"))
    repeated = funnel.drop(repeated, "duplicate", ~pl.col("is_newest") & ~was_deleted)
    frame = pl.concat([frame.filter(~is_repeated).with_columns(is_newest=True), repeated])

    deletions = marks.filter("is_removed").group_by("id_key")
    frame = frame.join(
        deletions.agg(deleted_at=retrieved.fill_null(_NEVER_UNDONE).max()), on="id_key", how="left"
    )
    is_overruled = pl.col("deleted_at").is_not_null() & ~(retrieved > pl.col("deleted_at")).fill_null(False)
    is_overruled &= pl.col("is_newest") & ~IS_FORGOTTEN.fill_null(False)
    return frame.with_columns(reason=_becomes("removed", is_overruled)).drop("deleted_at", "retrieved")


def with_past(frame: pl.DataFrame, past: pl.DataFrame, published: pl.Series) -> pl.DataFrame:
    """Add the split that each record has had (`pinned`), and its claim to its text (`priority`, low first).

    `past` is the history's texts, with a null `split` where the rules were others; `published` the ids in
    the latest release.
    """
    past = past.sort("past_at").with_columns(pinned="split")
    same_text = past.group_by("id_key", "text_key").agg(pl.col("pinned").drop_nulls().last(), is_noted=True)
    same_id = past.group_by("id_key").agg(
        edited=pl.col("pinned").drop_nulls().last(), older=pl.col("is_format_1").last()
    )
    frame = frame.join(same_text, on=["id_key", "text_key"], how="left").join(
        same_id, on="id_key", how="left"
    )
    is_noted, is_published = pl.col("is_noted"), pl.col("id_key").is_in(published.implode())
    # Where rows can be renumbered, an id with another text may be another row.
    is_same_row = ~pl.col("is_movable") | pl.col("older")
    # Of equal texts, the published one stays; then one in an official test split; then the oldest.
    rank = (
        pl.when(~pl.col("is_newest"))
        .then(2)
        .when(is_published)
        .then(pl.when(is_noted).then(0).otherwise(1))
        .when(is_noted)
        .then(3)
        .otherwise(6 - pl.col("split").fill_null(0).cast(pl.Int64))
    )
    return (
        frame.with_columns(is_noted.fill_null(False))
        .with_columns(
            is_published=is_published,
            pinned=pl.coalesce("pinned", pl.when(is_same_row).then("edited")),
            priority=rank.cast(pl.Int64) * 2 * _UNDATED + pl.col("created").fill_null(_UNDATED),
        )
        .drop("edited", "older")
    )


def with_deletions(past: pl.DataFrame, frame: pl.DataFrame, marks: pl.DataFrame) -> pl.DataFrame:
    """Say of each text in the history whether its post `is_deleted` now. `frame` is from `newest_copies`."""
    unheld = marks.filter("is_removed", ~pl.col("id_key").is_in(frame["id_key"].implode()))
    deleted = pl.concat([frame.filter("is_newest", IS_REMOVED)["id_key"], unheld["id_key"]])
    return past.select("past_at", "text_key", "split", is_deleted=pl.col("id_key").is_in(deleted.implode()))


def _becomes(reason: str, condition: pl.Expr) -> pl.Expr:
    return pl.when(condition).then(pl.lit(REASONS.index(reason), pl.UInt8)).otherwise("reason")
