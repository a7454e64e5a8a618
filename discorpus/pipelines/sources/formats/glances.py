"""Ruling out a dump's lines by a few of their fields, which takes a fraction of the time of reading them.

The syntax of every line is still checked. A line that is damaged, or unusual in any way, is read in full.
"""

import io
from collections.abc import Generator, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np
import polars as pl

from discorpus.pipelines.sources.fields import Layout
from discorpus.pipelines.sources.formats.blocks import Block, ahead, blocks, pieces
from discorpus.pipelines.sources.ids import COUNTED, FULL_NAME
from discorpus.pipelines.sources.normalise import Normaliser
from discorpus.pipelines.sources.record import Skipped
from discorpus.pipelines.sources.values import PLACEHOLDERS

_HOLDERS = ("comments", "replies", "children", "posts", "data")
_NO_REPLIES = str | float | tuple[()] | None
_DUMPS = {"thread_id": "link_id", "text": "body", "flair": "link_flair_text"}
_NUMBERS = ("created_utc", "score")
_LINES_AT_ONCE = 256  # The decoder keeps other threads waiting.
_COUNTED_ID = rf"^(?:{COUNTED})?[0-9]+$"


def glanced_lines(
    stream: io.BufferedReader, normaliser: Normaliser
) -> Generator[tuple[int, bytes] | Skipped | int]:
    """The lines that may hold a wanted record, with their numbers, and an account of all the others."""
    sieve = normaliser.options.sieve
    has_shown_one = False

    def decoded(block: Block) -> tuple[int, Block, pl.DataFrame | None]:
        count = len(block.numbers)
        if normaliser.subreddits:
            block = _in_subreddits(block, normaliser)
        return count - len(block.numbers), block, sieve and _rows(block, sieve.fields, normaliser)

    with (
        ahead(pieces(stream)) as unpacked,
        ahead(blocks(unpacked, normaliser.file)) as lines,
        ahead(map(decoded, lines)) as glances,
    ):
        for skipped, block, rows in glances:
            yield skipped
            places = np.arange(len(block.numbers))
            if sieve and rows is not None:
                rows = rows.with_columns(is_plain=_is_plain(rows.columns))
                # From this one, the normaliser learns that an id of digits alone can be Reddit's here.
                if not has_shown_one and (has_shown_one := bool(rows["is_plain"].any())):
                    rows = rows.with_columns(pl.col("is_plain") & ~pl.col("is_plain").is_first_distinct())
                is_needed, outlines = sieve.glance(rows)
                places = places[is_needed]
                yield Skipped(len(rows) - len(places), outlines)
            yield from zip(block.numbers[places].tolist(), map(bytes, block.lines(places)), strict=True)


def _in_subreddits(block: Block, normaliser: Normaliser) -> Block:
    column = normaliser.options.columns.get("subreddit", "subreddit")
    names = map(attrgetter("subreddit"), _decode(block, (("subreddit", column),)))
    return block.only(np.flatnonzero(~np.fromiter(map(normaliser.is_unwanted, names), bool)))


def _rows(block: Block, wanted: Sequence[str], normaliser: Normaliser) -> pl.DataFrame | None:
    """None unless the block is laid out as a dump is."""
    if not (found := _layout(block, normaliser)):
        return None
    layout, is_named = found
    fields = ["id", "thread_id", "parent_id", "title", *wanted]
    fields += ["name"] * is_named + ["subreddit"] * bool(normaliser.subreddits)
    columns = {field: layout.columns.get(field, [_DUMPS.get(field, field)])[0] for field in fields}
    if "text" in columns:  # Posts and comments can share a file.
        columns["other_text"] = "body" if columns["text"] == "selftext" else "selftext"
    if len({*columns.values(), *_HOLDERS}) < len(columns) + len(_HOLDERS):
        return None
    decoded = _decode(block, tuple(columns.items()))
    rows = pl.DataFrame(
        pl.Series(
            field, list(map(attrgetter(field), decoded)), pl.Float64 if field in _NUMBERS else pl.String
        )
        for field in columns
    )
    if "text" in columns and rows["other_text"].count():
        text, other = pl.col("text"), pl.col("other_text")
        rows = rows.with_columns(text=pl.when(text.is_null() | other.is_null()).then(text.fill_null(other)))
    return rows


def _layout(block: Block, normaliser: Normaliser) -> tuple[Layout, bool] | None:
    """That of the first sound line, and whether it takes a full name to show that its id is Reddit's."""
    for line in block.lines(np.arange(min(len(block.numbers), 10))):
        try:
            row = msgspec.json.decode(line, type=dict)
        except (ValueError, RecursionError):
            continue
        layout = normaliser.layout(tuple(row))
        has_choices = any(len(layout.columns.get(field, ())) > 1 for field in ("title", "flair"))
        if not (layout.is_plain and layout.is_reddits) or has_choices or set(layout.nested) - set(_HOLDERS):
            return None
        given = str(row.get("id"))
        return layout, (given.isdecimal() or len(given) > 8) and str(row.get("name")).startswith(FULL_NAME)
    return None


def _is_plain(fields: Sequence[str]) -> pl.Expr:
    """Whether a full reading would surely take these fields as they stand."""
    own, title, thread, parent = map(pl.col, ("id", "title", "thread_id", "parent_id"))
    is_post = thread.is_null() & parent.is_null() & (title.str.len_bytes() > 0)
    is_reddits = (own.str.len_bytes() <= 8) & ~own.str.contains(_COUNTED_ID)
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


def _decode(block: Block, columns: tuple[tuple[str, str], ...]) -> list[Any]:
    """A row for each line. It is blank if the line is damaged, or holds other than one record."""
    decoder, rows = _decoder(columns), list[Any]()
    # The decoder takes any white space for the end of a line, so a blank line could hide two on one.
    is_tidy = (np.frombuffer(block.data, np.uint8)[block.bounds[:-1]] == ord("{")).all()
    for first in range(0, len(block.numbers), _LINES_AT_ONCE):
        last = min(first + _LINES_AT_ONCE, len(block.numbers))
        try:
            some = decoder.decode_lines(block.data[block.bounds[first] : block.bounds[last]])
        except (ValueError, RecursionError):
            some = []
        if len(some) != last - first or not is_tidy:
            some = [_decode_line(decoder, line) for line in block.lines(np.arange(first, last))]
        rows += some
    return rows


def _decode_line(decoder: msgspec.json.Decoder[Any], line: memoryview) -> Any:
    try:
        return decoder.decode(line)
    except (ValueError, RecursionError):
        return decoder.type()


@lru_cache(maxsize=64)
def _decoder(columns: tuple[tuple[str, str], ...]) -> msgspec.json.Decoder[Any]:
    fields = [(field, (float if field in _NUMBERS else str) | None, None) for field, _ in columns]
    holders = [(name, _NO_REPLIES, None) for name in _HOLDERS]
    row = msgspec.defstruct("Row", [*fields, *holders], rename=dict(columns), gc=False)
    return msgspec.json.Decoder(row, strict=False)  # Some years have their numbers in quotation marks.
