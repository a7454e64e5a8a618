"""Bots that only their repetition gives away: the name suggests one, and the texts follow a template."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from discorpus.pipelines.storage.grouping import Grouper, addresses
from discorpus.pipelines.storage.parquet import read_parquet

_MIN_REPEATS = 3
_MIN_SHARE = 0.5


def templated(parts: Sequence[Path], scratch: Path) -> pl.Series:
    """The sorted addresses of the records to drop as `bot`.

    A text follows a template if three of its account's texts open alike, or close alike. An account is a
    bot if half of its texts do. Copies of a record count once, and order plays no part.
    """
    if not parts:
        return pl.Series("at", [], pl.Int64)
    grouper = Grouper(scratch, 0)
    suspects = grouper.store(_suspects(part, number) for number, part in enumerate(parts))
    accounts = Grouper(scratch, sum(map(len, suspects))).by_key(suspects, "account")
    records = pl.col("_id_key").n_unique()
    opening, closing = (records.over("account", end) >= _MIN_REPEATS for end in ("opening", "closing"))
    repeating = pl.col("_id_key").filter("repeats").n_unique()
    is_bot = (repeating / records).over("account") >= _MIN_SHARE
    found = (frame.with_columns(repeats=opening | closing).filter(is_bot)["at"] for frame in accounts)
    return pl.concat(found).sort()


def _suspects(part: Path, number: int) -> pl.DataFrame:
    frame = pl.DataFrame(read_parquet(part, ["author", "_id_key", "_template"]))
    suspects = frame.with_columns(at=addresses(number)).drop_nulls(["author", "_template"])
    key = pl.col("_template")
    return suspects.select(
        "at", "_id_key", account=pl.col("author").hash(), opening=key // 2**32, closing=key % 2**32
    )
