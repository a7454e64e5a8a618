"""Pushshift and Arctic Shift dumps, other JSON Lines, and whole JSON documents."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import Any

from discorpus.pipelines.sources.formats.streams import open_bytes
from discorpus.pipelines.sources.normalise import Normaliser, Outcome
from discorpus.pipelines.sources.record import Item, ReadOptions, Skipped, Source
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.json_lines import decode, numbered_lines, refuse_zeros, stream_values

_ARRAY = re.compile(rb"\s*\[(?:[\s\[]*\{|\s*\]\s*$)")
_INDENTED_OBJECT = re.compile(rb'\s*\{[ \t]*\r?\n\s*"')


class JsonSource(Source):
    """One object for each post or comment, or objects that wrap them."""

    def read(self, options: ReadOptions) -> Iterator[Item]:
        return Normaliser.read(self.path, options, self.outcomes)

    def outcomes(self, normaliser: Normaliser) -> Iterator[Outcome]:
        with open_bytes(self.path) as stream:
            yield from read_json(stream, normaliser)


def read_json(
    stream: io.BufferedReader, normaliser: Normaliser, adapt: Callable[[Any], Any] | None = None
) -> Iterator[Outcome]:
    """Read lines or documents, whichever the stream holds, passing each row through `adapt`."""
    start = stream.peek()
    if _ARRAY.match(start) or _INDENTED_OBJECT.match(start):
        rows = stream_values(stream, "[]" if _ARRAY.match(start) else "", normaliser.file)
        return (
            outcome
            for number, row in enumerate(rows, 1)
            for outcome in normaliser.outcomes(adapt(row) if adapt else row, number)
        )
    if start.strip() and b"{" not in start:
        refuse_zeros(start, normaliser.file)
        raise DiscorpusError(
            f"{normaliser.file}: unknown format: expected JSON Lines, but it does not start with an object. "
            "If it is a table, end its name in .csv, .tsv, .xlsx or .parquet."
        )
    if not adapt and (normaliser.subreddits or normaliser.options.sieve):
        return _read_chosen_lines(stream, normaliser)
    return _read_lines(numbered_lines(stream, normaliser.file), normaliser, adapt)


def _read_lines(
    lines: Iterable[tuple[int, bytes] | Skipped | int],
    normaliser: Normaliser,
    adapt: Callable[[Any], Any] | None,
) -> Iterator[Outcome]:
    for each in lines:
        if not isinstance(each, tuple):
            yield each
            continue
        number, line = each
        if line.isspace():
            continue
        try:
            row = decode(line)
        except ValueError as error:
            refuse_zeros(line, f"{normaliser.file}, line {number}")
            yield normaliser.malformed(number, str(error), line)
        else:
            yield from normaliser.outcomes(adapt(row) if adapt else row, number, line)


def _read_chosen_lines(stream: io.BufferedReader, normaliser: Normaliser) -> Iterator[Outcome]:
    from discorpus.pipelines.sources.formats.json_blocks import glanced_lines  # It imports Polars.

    with closing(glanced_lines(stream, normaliser)) as lines:  # Its threads must end before the file does.
        yield from _read_lines(lines, normaliser, None)
