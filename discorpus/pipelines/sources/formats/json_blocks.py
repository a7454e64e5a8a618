"""Ruling out a dump's lines by the block, with only a few fields of each decoded.

The syntax of every line is still checked. A line that is damaged, or unusual in any way, is read in full.
"""

import io
from collections.abc import Generator
from functools import lru_cache
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np
import polars as pl

from discorpus.pipelines.sources.formats.blocks import Block, ahead, blocks, pieces
from discorpus.pipelines.sources.formats.glances import NUMBERS, Glancer
from discorpus.pipelines.sources.ids import FULL_NAME
from discorpus.pipelines.sources.normalise import Normaliser
from discorpus.pipelines.sources.record import Skipped

_HOLDERS = ("comments", "replies", "children", "posts", "data")
_NO_REPLIES = str | float | tuple[()] | None
_LINES_AT_ONCE = 256  # The decoder keeps other threads waiting.


def glanced_lines(
    stream: io.BufferedReader, normaliser: Normaliser
) -> Generator[tuple[int, bytes] | Skipped | int]:
    """The lines that may hold a wanted record, with their numbers, and an account of all the others."""
    sieve = normaliser.options.sieve
    glancer = Glancer(sieve, bool(normaliser.subreddits)) if sieve else None

    def decoded(block: Block) -> tuple[int, Block, pl.DataFrame | None]:
        count = len(block.numbers)
        if normaliser.subreddits:
            block = _in_subreddits(block, normaliser)
        return count - len(block.numbers), block, _rows(block, glancer, normaliser) if glancer else None

    with (
        ahead(pieces(stream)) as unpacked,
        ahead(blocks(unpacked, normaliser.file)) as lines,
        ahead(map(decoded, lines)) as glances,
    ):
        for skipped, block, rows in glances:
            yield skipped
            places = np.arange(len(block.numbers))
            if glancer and rows is not None:
                places, others = glancer.look(rows)
                yield others
            yield from zip(block.numbers[places].tolist(), map(bytes, block.lines(places)), strict=True)


def _in_subreddits(block: Block, normaliser: Normaliser) -> Block:
    column = normaliser.options.columns.get("subreddit", "subreddit")
    names = map(attrgetter("subreddit"), _decode(block, (("subreddit", column),)))
    return block.only(np.flatnonzero(~np.fromiter(map(normaliser.is_unwanted, names), bool)))


def _rows(block: Block, glancer: Glancer, normaliser: Normaliser) -> pl.DataFrame | None:
    """By the layout of the block's first sound line."""
    decoder = msgspec.json.Decoder(dict)
    firsts = (_decode_line(decoder, line) for line in block.lines(np.arange(min(len(block.numbers), 10))))
    row: dict[str, Any] = next(filter(None, firsts), {})
    layout, given = normaliser.layout(tuple(row)), str(row.get("id"))
    with_names = (given.isdecimal() or len(given) > 8) and str(row.get("name")).startswith(FULL_NAME)
    columns = glancer.columns(layout, with_names)
    if not columns or set(layout.nested) - set(_HOLDERS) or set(columns.values()) & set(_HOLDERS):
        return None
    decoded = _decode(block, tuple(columns.items()))
    return pl.DataFrame(
        pl.Series(field, list(map(attrgetter(field), decoded)), pl.Float64 if field in NUMBERS else pl.String)
        for field in columns
    )


def _decode(block: Block, columns: tuple[tuple[str, str], ...]) -> list[Any]:
    """A row for each line. It is blank if the line is damaged, or holds other than one record."""
    decoder, rows = _decoder(columns), list[Any]()
    # The decoder takes any white space for the end of a line, so a blank line could hide two on one.
    is_tidy = (np.frombuffer(block.data, np.uint8)[block.bounds[:-1]] == ord("{")).all()
    for first in range(0, len(block.numbers), _LINES_AT_ONCE):
        last = min(first + _LINES_AT_ONCE, len(block.numbers))
        try:
            some = decoder.decode_lines(block.data[block.bounds[first] : block.bounds[last]])
        except ValueError, RecursionError:
            some = []
        if len(some) != last - first or not is_tidy:
            some = [_decode_line(decoder, line) for line in block.lines(np.arange(first, last))]
        rows += some
    return rows


def _decode_line(decoder: msgspec.json.Decoder[Any], line: memoryview) -> Any:
    try:
        return decoder.decode(line)
    except ValueError, RecursionError:
        return decoder.type()


@lru_cache(maxsize=64)
def _decoder(columns: tuple[tuple[str, str], ...]) -> msgspec.json.Decoder[Any]:
    fields = [(field, (float if field in NUMBERS else str) | None, None) for field, _ in columns]
    holders = [(name, _NO_REPLIES, None) for name in _HOLDERS]
    row = msgspec.defstruct("Row", [*fields, *holders], rename=dict(columns), gc=False)
    return msgspec.json.Decoder(row, strict=False)  # Some years have their numbers in quotation marks.
