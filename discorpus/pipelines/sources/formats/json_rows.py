"""Pushshift and Arctic Shift dumps, other JSON Lines, and JSON arrays."""

import io
import re
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from discorpus.pipelines.sources.formats.json_values import decode, stream_values
from discorpus.pipelines.sources.formats.streams import (
    numbered_lines,
    open_bytes,
)
from discorpus.pipelines.sources.normalise import Normaliser, count_skipped
from discorpus.pipelines.sources.record import Item, Malformed, ReadOptions, Record, Source
from discorpus.schemas.errors import DiscorpusError

_ARRAY = re.compile(rb"\s*\[\s*(?:\{|\]\s*$)")
_INDENTED_OBJECT = re.compile(rb'\s*\{\r?\n[ \t]+"')


class JsonSource(Source):
    """One object for each post or comment."""

    def read(self, options: ReadOptions) -> Iterator[Item]:
        with open_bytes(self.path) as stream:
            yield from count_skipped(read_json(stream, Normaliser(str(self.path), options)))


def read_json(
    stream: io.BufferedReader, normaliser: Normaliser, adapt: Callable[[Any], Any] = lambda row: row
) -> Iterator[Record | Malformed | None]:
    """Read lines or one array, whichever the stream holds, passing each row through `adapt`."""
    start = stream.peek()
    if _ARRAY.match(start) or _INDENTED_OBJECT.match(start):
        rows = stream_values(stream, "[]" if _ARRAY.match(start) else "")
        return (normaliser.item(adapt(row), number) for number, row in enumerate(rows, 1))
    if start.strip() and b"{" not in start:
        raise DiscorpusError(
            f"{normaliser.file}: unknown format: expected JSON Lines, but it starts {start[:40]!r}. "
            "If it is a table, end its name in .csv, .tsv or .parquet."
        )
    return _read_lines(stream, normaliser, adapt)


def _read_lines(
    stream: io.BufferedReader, normaliser: Normaliser, adapt: Callable[[Any], Any]
) -> Iterator[Record | Malformed | None]:
    # Decoding one field still checks the whole line's syntax, so a damaged line is never counted as skipped.
    column = normaliser.options.columns.get("subreddit", "subreddit")
    only_subreddit = msgspec.defstruct("Row", [("name", str, "")], rename={"name": column}, gc=False)
    glance: Callable[[bytes], Any] = msgspec.json.Decoder(only_subreddit).decode
    selecting, is_unwanted = bool(normaliser.subreddits), normaliser.is_unwanted
    for number, line in numbered_lines(stream, normaliser.file):
        if selecting:
            try:
                if is_unwanted(glance(line).name):
                    yield None
                    continue
            except (ValueError, RecursionError):
                pass  # the full decoding below has the last word
        if line.isspace():
            continue
        try:
            row = decode(line)
        except UnicodeDecodeError:
            yield normaliser.malformed(number, "not UTF-8 text; save the file as UTF-8", line)
        except (ValueError, RecursionError) as error:
            yield normaliser.malformed(number, f"not valid JSON ({getattr(error, 'msg', error)})", line)
        else:
            yield normaliser.item(adapt(row), number, line)
