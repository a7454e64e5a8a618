"""Showing a sieve a few fields of many rows, which takes a fraction of the time of reading the rows.

That is sound only for a row whose fields need no repair. Any other is read in full.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl
import pyarrow as pa

from discorpus.pipelines.sources.fields import Layout
from discorpus.pipelines.sources.ids import COUNTED, FULL_NAME, LETTER_AND_NUMBER
from discorpus.pipelines.sources.record import Glancing, Skipped
from discorpus.pipelines.sources.values import PLACEHOLDERS

NUMBERS = ("created_utc", "score")
_DUMPS = {"thread_id": "link_id", "text": "body", "flair": "link_flair_text"}
_COUNTED_ID = rf"^(?:{COUNTED})?[0-9]+$"


class Glancer:
    """For one file."""

    def __init__(self, sieve: Glancing, needs_subreddit: bool) -> None:
        self._sieve, self._has_shown_one, self._own_ids = sieve, False, _COUNTED_ID
        self._fields = [
            "id",
            "thread_id",
            "parent_id",
            "title",
            *sieve.fields,
            *["subreddit"] * needs_subreddit,
        ]

    def columns(self, layout: Layout, with_names: bool) -> dict[str, str] | None:
        """The column of each field that `look` needs, or None unless the rows are laid out as a dump's are.

        An id that is all digits, or long, is taken for Reddit's only `with_names` such as t1_123.
        """
        has_choices = any(len(layout.columns.get(field, ())) > 1 for field in ("title", "flair"))
        if has_choices or not (layout.is_plain and layout.is_reddits):
            return None
        if not layout.is_dumps:
            self._own_ids = f"{_COUNTED_ID}|{LETTER_AND_NUMBER}"
        fields = [*self._fields, *["name"] * with_names]
        columns = {field: layout.columns.get(field, [_DUMPS.get(field, field)])[0] for field in fields}
        if "text" in columns:  # Posts and comments can share a file.
            columns["other_text"] = "body" if columns["text"] == "selftext" else "selftext"
        return columns if len(set(columns.values())) == len(columns) else None

    def look(self, rows: pl.DataFrame) -> tuple[np.ndarray, Skipped]:
        """The places of the rows to read in full, and an account of the others."""
        if "text" in rows.columns and rows["other_text"].count():
            text, other = pl.col("text"), pl.col("other_text")
            one = pl.when(other.fill_null("") == "").then(text.fill_null(other))
            rows = rows.with_columns(text=one.when(text.fill_null("") == "").then(other))
        if rows["id"].head(1).str.slice(0, 3).is_in(FULL_NAME).any():
            rows = rows.with_columns(name="id", id=pl.col("id").str.slice(3))
        rows = rows.with_columns(is_plain=_is_plain(rows.columns, self._own_ids))
        if not self._has_shown_one and rows["is_plain"].any():
            # From this one, the normaliser learns that an id of digits alone can be Reddit's here.
            rows = rows.with_columns(pl.col("is_plain") & ~pl.col("is_plain").is_first_distinct())
            self._has_shown_one = True
        is_needed, outlines = self._sieve.glance(rows)
        return np.flatnonzero(is_needed), Skipped(int((~is_needed).sum()), outlines)

    def look_at_batch(
        self, batch: pa.RecordBatch, layout: Layout, has_texts: bool
    ) -> tuple[np.ndarray, Skipped]:
        """The same for a table, in which a value of another type than the dumps' needs repair."""
        columns = self.columns(layout, "name" in layout.columns) or {}
        held = {field: batch[name] for field, name in columns.items() if name in batch.schema.names}
        rows = pl.DataFrame(
            {field: values for field, values in held.items() if values.null_count < len(batch)}
        )
        if "id" not in rows.columns or any(
            kind.is_nested() or (field not in NUMBERS and kind not in (pl.String, pl.Categorical))
            for field, kind in rows.schema.items()
        ):
            return np.arange(len(batch)), Skipped(0)
        rows = rows.with_columns(pl.col(pl.Datetime).dt.epoch("s")).select(
            (pl.col(field) if field in rows.columns else pl.lit(None))
            .cast(pl.Float64 if field in NUMBERS else pl.String, strict=False)
            .alias(field)
            for field in columns
        )
        return self.look(rows if has_texts else rows.with_columns(text=pl.lit(" "), other_text=None))


def _is_plain(fields: Sequence[str], own_ids: str) -> pl.Expr:
    """Whether a full reading would surely take these fields as they stand."""
    own, title, thread, parent = map(pl.col, ("id", "title", "thread_id", "parent_id"))
    is_post = thread.is_null() & parent.is_null() & (title.str.len_bytes() > 0)
    is_reddits = (own.str.len_bytes() <= 8) & ~own.str.contains(own_ids)
    if "name" in fields:
        is_reddits |= pl.col("name") == pl.when(is_post).then(pl.lit("t3_")).otherwise(pl.lit("t1_")) + own
    conditions = {
        "id": is_reddits & (is_post | thread.is_not_null() & parent.is_not_null()),
        "text": pl.col("text").str.len_bytes().ge(1) | pl.col("text").is_not_null() & is_post,
        "subreddit": _is_name("subreddit"),
        "author": _is_name("author") | (pl.col("author") == "[deleted]"),
        "created_utc": pl.col("created_utc").is_between(10**9, 2**32),
        "score": pl.col("score").is_not_null(),
    }
    return pl.all_horizontal(each for field, each in conditions.items() if field in fields).fill_null(False)


def _is_name(field: str) -> pl.Expr:
    return pl.col(field).str.contains(r"^[0-9A-Za-z_.-]+$") & ~pl.col(field).is_in(PLACEHOLDERS)
