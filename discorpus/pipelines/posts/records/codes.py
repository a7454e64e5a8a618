"""Ids as numbers that can be made for millions of records a second. They are stored, so they never change.

Reddit's ids are numbers already, in base 36. Any other id is hashed. The lowest bit says that it is a post's.
"""

import numpy as np
import polars as pl

from discorpus.pipelines.posts.keys import key

_HASHED = 2**63


def reddit_code(digits: pl.Expr, is_post: pl.Expr) -> pl.Expr:
    """Of an id without its prefix. Null unless it has the form of Reddit's."""
    number = digits.str.to_integer(base=36, dtype=pl.UInt64, strict=False)
    # With the length, `0a` differs from `a`.
    code = (number * 16 + digits.str.len_bytes()) * 2 + is_post.cast(pl.UInt64)
    return pl.when(digits.str.contains(r"^[0-9a-z]{1,11}$")).then(code)


def full_name_code(name: pl.Expr) -> pl.Expr:
    """Of an id with its prefix. Null unless it has the form of Reddit's."""
    is_post = name.str.starts_with("t3_")
    return pl.when(is_post | name.str.starts_with("t1_")).then(reddit_code(name.str.slice(3), is_post))


def codes(names: pl.Series) -> pl.Series:
    found = pl.select(full_name_code(pl.lit(names))).to_series()
    if len(others := (found.is_null() & names.is_not_null()).arg_true()):
        hashes = [(key(name[3:]) | _HASHED) & ~1 | name.startswith("t3_") for name in names.gather(others)]
        found.scatter(others, pl.Series(hashes, dtype=pl.UInt64))
    return found.alias(names.name)


def is_post(code: pl.Expr) -> pl.Expr:
    return code % 2 == 1


class CodeSet:
    """Sorted once, where Polars would hash all its members again for each frame."""

    def __init__(self, *members: pl.Series) -> None:
        self.sorted = pl.concat([pl.Series(dtype=pl.UInt64), *members]).drop_nulls().sort()

    def has(self, code: pl.Expr) -> pl.Expr:
        return code.map_batches(self._has, pl.Boolean)

    def _has(self, wanted: pl.Series) -> pl.Series:
        if self.sorted.is_empty():
            return pl.Series(np.zeros(len(wanted), bool))
        members, numbers = self.sorted.to_numpy(), wanted.fill_null(0).to_numpy()
        return pl.Series(members.take(members.searchsorted(numbers), mode="clip") == numbers)
