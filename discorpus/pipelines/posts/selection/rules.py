"""The recipe's filters and splits, as expressions."""

from itertools import accumulate

import numpy as np
import polars as pl

from discorpus.pipelines.posts.records.keys import key, published_subreddit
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


def thread_passes(filters: Filters) -> pl.Expr:
    """Whether a record's thread does. Dumps mark only the post as NSFW, so its comments follow it."""
    condition = pl.lit(True)
    if filters.min_thread_size is not None:
        condition &= pl.col("is_newest").sum().over("thread_key") >= filters.min_thread_size
    if filters.exclude_nsfw:
        condition &= ~pl.col("nsfw").any().over("thread_key")
    return condition


def with_splits(frame: pl.DataFrame, splits: Splits) -> pl.DataFrame:
    """Fill in `split`, a position in SPLITS, from nothing but the thread's id and the seed."""
    if splits.column:
        return frame
    # SplitMix64's finaliser. Polars' own hashes change between its versions.
    mixed = frame["thread_key"].to_numpy() ^ np.uint64(key(str(splits.seed)))
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    draws = (mixed >> np.uint64(11)) / 2**53
    numbers = np.searchsorted(list(accumulate([splits.train, splits.validation])), draws, side="right")
    return frame.with_columns(split=pl.Series(numbers, dtype=pl.UInt8))
