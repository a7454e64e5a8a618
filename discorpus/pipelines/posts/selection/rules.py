"""The recipe's filters and splits, as expressions."""

from itertools import accumulate

import numpy as np
import polars as pl

from discorpus.pipelines.posts.keys import key, published_subreddit
from discorpus.pipelines.recipe import Filters, Splits


def passes(filters: Filters, salt: bytes) -> pl.Expr:
    """Whether a cleaned record meets the filters that need nothing else. An unknown value fails a bound."""
    subreddit = pl.col("subreddit").str.to_lowercase().fill_null("")
    excluded = [published_subreddit(name, salt) for name in filters.exclude_subreddits]
    conditions = [~subreddit.is_in(pl.Series(excluded, dtype=pl.String).implode())]
    if filters.since is not None:
        conditions.append(pl.col("created_utc") >= filters.since)
    if filters.before is not None:
        conditions.append(pl.col("created_utc") < filters.before)
    if filters.min_score is not None:
        conditions.append(pl.col("score") >= filters.min_score)
    if filters.min_words is not None:
        conditions.append(pl.col("_words") >= filters.min_words)
    if filters.max_words is not None:
        conditions.append(pl.col("_words") <= filters.max_words)
    return pl.all_horizontal(conditions).fill_null(False)


def thread_passes(filters: Filters, once_nsfw: pl.Series) -> pl.Expr:
    """Whether a record's thread does. Dumps mark only the post as NSFW, so its comments follow it.

    `once_nsfw` are the posts that were marked in a source that has changed since.
    """
    condition = pl.lit(True)
    if filters.min_thread_size is not None:
        condition &= pl.col("is_newest").sum().over("thread_key") >= filters.min_thread_size
    if filters.exclude_nsfw:
        is_remembered = pl.col("thread_key").is_in(once_nsfw.implode())
        condition &= ~pl.col("nsfw").max().over("thread_key").fill_null(is_remembered)
    return condition


def with_splits(frame: pl.DataFrame, splits: Splits) -> pl.DataFrame:
    """Fill in `split`, a position in SPLITS: the one that a record or its thread has had, or else a draw.

    The draw depends on nothing but the thread's id and the seed. A record `is_free` to follow its text into
    another split if its id is not for good and it is alone in its thread.
    """
    if splits.column:
        return frame.with_columns(is_free=False)
    # SplitMix64's finaliser. Polars' own hashes change between its versions.
    mixed = frame["thread_key"].to_numpy() ^ np.uint64(key(str(splits.seed)))
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    draws = (mixed >> np.uint64(11)) / 2**53
    numbers = np.searchsorted(list(accumulate([splits.train, splits.validation])), draws, side="right")
    # Threads can grow together when a missing parent arrives. New records then join the one in training.
    pinned, is_alone = pl.col("pinned"), pl.len().over("thread_key") == 1
    return frame.with_columns(
        split=pl.coalesce(pinned, pinned.min().over("thread_key"), pl.Series(numbers, dtype=pl.UInt8)),
        is_free=pl.col("is_movable") & is_alone & pinned.is_null(),
    )
