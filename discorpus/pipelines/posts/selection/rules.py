"""The recipe's filters and splits, as expressions."""

from itertools import accumulate

import numpy as np
import polars as pl

from discorpus.pipelines.posts.keys import draws
from discorpus.pipelines.posts.records.codes import is_post
from discorpus.pipelines.posts.records.sieve import HAS_FLAIR, HAS_KEYWORD, is_in_share, is_of_kind
from discorpus.pipelines.recipe import Filters, Recipe, Splits


def passes(filters: Filters) -> pl.Expr:
    """Whether a cleaned record was chosen while it was read, and has a length that is wanted."""
    words = pl.col("_words").is_between(filters.min_words or 0, filters.max_words or 2**31 - 1)
    return pl.col("_is_chosen") & words


def thread_passes(frame: pl.DataFrame, recipe: Recipe, once_nsfw: pl.Series, is_same_sample: bool) -> pl.Expr:
    """Whether a record meets the filters that need its whole thread, in a frame from `with_context`.

    Dumps mark only the post as NSFW, so its comments follow it. `once_nsfw` are the posts that were marked
    in a source that has changed since.
    """
    filters, sample, condition = recipe.filters, recipe.sample, pl.lit(True)

    def has(mark: int) -> pl.Expr:
        return pl.col("is_newest") & ((pl.col("marks") & mark) > 0)

    if filters.keywords and filters.keywords_in == "thread":
        condition &= has(HAS_KEYWORD).any().over("thread_key")
    if filters.flairs:
        inherits = (has(HAS_FLAIR) & is_post(pl.col("id_code"))).any().over("thread_key")
        condition &= has(HAS_FLAIR) | inherits & ~pl.col("has_own_flair")
    if filters.kinds:
        condition &= is_of_kind(filters.kinds, pl.col("id_code"), pl.col("parent_code"))
    if sample.share:
        # A thread gets another id when its missing parent arrives.
        is_drawn = is_in_share(frame["thread_code"], sample.share, sample.seed)
        condition &= pl.lit(is_drawn) | pl.col("is_published") & is_same_sample
    if filters.min_thread_size is not None:
        condition &= pl.col("thread_size") >= filters.min_thread_size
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
    drawn = draws(frame["thread_key"].to_numpy(), str(splits.seed))
    numbers = np.searchsorted(list(accumulate([splits.train, splits.validation])), drawn, side="right")
    # Threads can grow together when a missing parent arrives. New records then join the one in training.
    pinned, is_alone = pl.col("pinned"), pl.len().over("thread_key") == 1
    return frame.with_columns(
        split=pl.coalesce(pinned, pinned.min().over("thread_key"), pl.Series(numbers, dtype=pl.UInt8)),
        is_free=pl.col("is_movable") & is_alone & pinned.is_null(),
    )
