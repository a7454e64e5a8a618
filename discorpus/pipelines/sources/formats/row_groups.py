"""What a Parquet file's footer tells of a row group, so that one with nothing for us is not read."""

from collections.abc import Collection
from contextlib import suppress
from datetime import date
from typing import Any

import pyarrow.parquet as pq

from discorpus.pipelines.sources.dates import Dates
from discorpus.pipelines.sources.values import PLACEHOLDERS

# How a cell starts that may be any subreddit: a longer spelling, or one that leaves it to another column.
_UNTELLING = ("r/", "u/", "user/", "http", "www.", *PLACEHOLDERS)


def value_range(group: pq.RowGroupMetaData, name: str) -> tuple[Any, Any] | None:
    """The least and the greatest value of a column, if they are known and no row lacks one."""
    columns = map(group.column, range(group.num_columns))
    known = next((column.statistics for column in columns if column.path_in_schema == name), None)
    if known is not None and known.has_min_max and known.null_count == 0:
        with suppress(ValueError):  # A text cut inside a character, or a time in nanoseconds.
            return known.min, known.max
    return None


def lies_outside(group: pq.RowGroupMetaData, column: str, period: tuple[int | None, int | None]) -> bool:
    """Whether every row's time is outside the half-open period."""
    ends = value_range(group, column) or ("", "")
    # Other dates, and numbers in different units, are not stored in the order of time.
    digits = {len(each) if each.isdecimal() else 0 for each in (str(end).partition(".")[0] for end in ends)}
    if not isinstance(ends[0], date) and (len(digits) > 1 or min(digits) not in (10, 13, 16, 19)):
        return False
    first, last = map(Dates(None).to_time, ends)
    since, before = period
    if first is None or last is None:
        return False
    return (since is not None and last < since) or (before is not None and first >= before)


def may_hold(group: pq.RowGroupMetaData, column: str, subreddits: Collection[str]) -> bool:
    low, high = value_range(group, column) or ("", "")
    if not isinstance(low, str) or low < "0" or "/" in low + high:
        return True
    return any(_may_start_with(start, low, high) for start in (*subreddits, *_UNTELLING))


def _may_start_with(start: str, low: str, high: str) -> bool:
    """Whether a text between `low` and `high` can, in any case. They are in order of bytes, so Z < a."""
    ties = {(True, True)}  # Whether the spelling so far equals the start of `low`, and of `high`.
    for at, letter in enumerate(start):
        least, most = low[at : at + 1], high[at : at + 1]
        ties = {
            (is_low and each == least, is_high and each == most)
            for is_low, is_high in ties
            for each in (letter.lower(), letter.upper())
            if not (is_low and each < least) and not (is_high and each > most)
        }
        if not ties:
            return False
    return True
