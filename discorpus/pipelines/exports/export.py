"""Exporting a release. The result appears whole or not at all, and never replaces anything."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import polars as pl
from xopen import xopen

from discorpus.pipelines.analysis.outputs import aside, outside
from discorpus.pipelines.analysis.query import Query
from discorpus.pipelines.analysis.selection import select
from discorpus.pipelines.analysis.sheets import TABLE_FORMATS, write_table
from discorpus.pipelines.exports.selection import select_rows
from discorpus.pipelines.kinds import KINDS
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.release.corpus import Corpus
from discorpus.schemas.release.reader import open_release
from discorpus.schemas.release.tables import find_table

_FILES = ("jsonl", *TABLE_FORMATS)


def export(
    dataset: str | Path,
    format: str,
    to: str | Path,
    *,
    table: str | None = None,
    split: str | None = None,
    ids: Sequence[str] = (),
    subreddits: Sequence[str] = (),
    sample: int | None = None,
    seed: int = 0,
    variant: str | None = None,
) -> int:
    """Write the chosen rows to the file or folder `to`, and return how many they are.

    `csv`, `xlsx` and `parquet` hold one flat `table` of a corpus, by default `posts`. So can `jsonl`.
    """
    release = open_release(dataset)
    kind, to = release.manifest.kind, outside(release, to)
    if kind == "standoff":
        raise DiscorpusError(f"{dataset} has no text. Make a corpus of it first, with `discorpus rehydrate`.")
    writers: dict[str, Any] = {**(KINDS[kind].writers() if kind in KINDS else {}), "jsonl": _write_lines}
    formats = [*writers, *TABLE_FORMATS, *(["standoff"] if kind == "posts" else [])]
    if format not in formats:
        raise DiscorpusError(
            f"{dataset} holds {kind}, so its formats are {', '.join(formats)}, not {format}."
        )
    if variant and format != "seq2seq":
        raise DiscorpusError("--variant goes with --format seq2seq, on a dataset of connectives.")
    if table and (kind != "posts" or format not in _FILES):
        raise DiscorpusError(f"--table goes with a corpus of posts, and the formats {', '.join(_FILES)}.")
    if kind == "posts" and format in TABLE_FORMATS:
        table = table or "posts"
    if format == "standoff":
        from discorpus.pipelines.standoff.writing import write_standoff

        if split or ids or subreddits or sample is not None:
            raise DiscorpusError(
                "The standoff form is of a whole release. Leave out --split, --id, --subreddit and --sample."
            )
        with aside(to) as staged:
            return write_standoff(release, staged)

    if format in _FILES and to.is_dir():
        to /= f"{table or kind}.{format}"
    with aside(to) as staged:
        frames: Iterable[pl.DataFrame]
        if table:
            corpus = Corpus(release.path, release.manifest)
            query = Query(subreddit=subreddits, ids=ids, split=split)
            query.ids = [corpus[each].id for each in query.ids]
            query.check(corpus, ["connective"] if table == "connectives" else [])
            frames = found = select(corpus, find_table(table), query, sample, seed)
            count, schema = len(found), found.schema
        else:
            count, frames = select_rows(release, split, ids, subreddits, sample, seed)
            schema = release.scan().collect_schema()
        if not count:
            raise DiscorpusError(
                f"No row of release {release.name} is chosen. Check --split and --subreddit."
            )
        if format in TABLE_FORMATS:
            write_table(format, frames, schema, count, staged)
        else:
            writers[format](frames, staged, **({"variant": variant} if variant else {}))
    return count


def _write_lines(frames: Iterable[pl.DataFrame], path: Path) -> None:
    """A name that ends in .gz, .zst, .bz2 or .xz is compressed."""
    with xopen(path, "wb") as file:
        for frame in frames:
            # JSON allows these three in a string, but Python's `splitlines` would break the line at them.
            lines = frame.write_ndjson()
            for character in "\x85\u2028\u2029":
                lines = lines.replace(character, f"\\u{ord(character):04x}")
            file.write(lines.encode())
