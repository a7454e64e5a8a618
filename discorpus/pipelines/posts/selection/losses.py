"""A published row may leave only for a reason that is counted. Otherwise a source has been cut short."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa

from discorpus.pipelines.posts import keys
from discorpus.pipelines.posts.records.ids import is_made_up
from discorpus.pipelines.recipe import Recipe
from discorpus.pipelines.storage.grouping import Frames, Grouper, addresses
from discorpus.pipelines.storage.parquet import read_parquet, read_rows
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.release.manifest import SourceEntry
from discorpus.schemas.release.reader import Release

_MOST_COMPARISONS = 2 * 10**8
_CHOOSING = ("filters", "sample", "cleaning")


def published_keys(previous: Release | None, *columns: str) -> Iterator[pl.DataFrame]:
    """For each row of the release, its address there and the keys of its id and of `columns`."""
    names = ["id", *columns]
    yield pl.DataFrame(schema={f"{name}_key": pl.UInt64 for name in names} | {"published_at": pl.Int64})
    for number, file in enumerate(previous.files() if previous else ()):
        try:
            table = read_parquet(file, names)
        except DiscorpusError, FileNotFoundError:  # A new build is the cure, so it must not stop.
            logging.getLogger(__name__).warning("%s is damaged or missing, and will be made again", file)
            continue
        frame = pl.DataFrame({f"{name}_key": keys.keys(table[name].to_pylist()) for name in names})
        yield frame.with_columns(published_at=addresses(number))


def refuse_lost_rows(
    unread: Frames,
    previous: Release,
    parts: list[Path],
    sources: Sequence[SourceEntry],
    recipe: Recipe,
    salt: bytes,
    grouper: Grouper,
) -> None:
    """`unread` has the `published_at` of the rows whose ids no source gave."""
    if recipe.data_settings().get("task") != previous.manifest.recipe.get("task"):
        return  # It says how many pairs are read.
    wanted = [keys.published_subreddit(name, salt).lower() for name in recipe.filters.subreddits]
    lost, example, successors = 0, "", None
    for number, frame in grouper.by_file(unread, "published_at"):
        columns = ["id", "subreddit", "text"]
        rows = pl.DataFrame(read_rows(previous.files()[number], frame["offset"].to_numpy(), columns))
        if wanted:  # Other subreddits are skipped while reading, and counted as filtered.
            rows = rows.filter(pl.col("subreddit").str.to_lowercase().is_in(wanted))
        if len(rows):
            successors = successors or _Successors(parts, previous, bool(_shortened(previous, sources)))
            ids = [name for name, _, text in rows.iter_rows() if not successors.hold(name, text)]
            lost, example = lost + len(ids), example or next(iter(ids), "")
    if lost:
        rows_are = "1 row" if lost == 1 else f"{lost:,} rows"
        raise _cut_short(f"{rows_are} of release {previous.name}, such as {example}", previous, sources)


def refuse_older_rows(
    candidates: Frames,
    previous: Release,
    sources: Sequence[SourceEntry],
    keeps_parents: bool,
    grouper: Grouper,
) -> None:
    """A shortened source may have lost a row's newest copy, its title or its parent, and not the row."""
    if not _shortened(previous, sources):
        return
    has_parents = keeps_parents and previous.manifest.recipe.get("parent_text")
    columns = ["text", "title", *(["parent_text"] if has_parents else [])]
    before = grouper.by_key(published_keys(previous, *columns), "id_key")
    differs = pl.col("text_key") != pl.col("text_key_was")
    is_untitled = pl.col("title_key").is_null() & pl.col("title_key_was").is_not_null()
    if has_parents:
        differs |= pl.col("lacks_parent") & pl.col("parent_text_key").is_not_null()
    count = sum(
        len(now.join(was, on="id_key", suffix="_was").filter(differs | is_untitled))
        for now, was in zip(grouper.by_key(candidates, "id_key"), before, strict=True)
    )
    if count:
        lost = "the text, the title or the parent" if has_parents else "the text or the title"
        what = f"{lost} that {count:,} of the rows of release {previous.name} had"
        raise _cut_short(what, previous, sources)


def refuse_ruled_out_rows(
    count: int, previous: Release, sources: Sequence[SourceEntry], recipe: Recipe
) -> None:
    """Or it may have lost the copy of a row, or the record in its thread, that passed a filter."""
    now, before = recipe.data_settings(), previous.manifest.recipe
    if count and _shortened(previous, sources) and all(now[key] == before.get(key) for key in _CHOOSING):
        raise _cut_short(f"what chose {count:,} of the rows of release {previous.name}", previous, sources)


class _Successors:
    """The unpublished records whose ids an edit can change, among which a lost row may live on."""

    def __init__(self, parts: list[Path], previous: Release, is_shortened: bool) -> None:
        self._is_shortened = is_shortened
        columns = ["_id_key", "_given_key", "_is_movable", "_signature"]
        tables = (read_parquet(part, columns) for part in parts)
        movable = pa.concat_tables(table.filter(table["_is_movable"]) for table in tables)
        is_new = np.ones(len(movable), bool)
        for frame in published_keys(previous):
            is_new &= ~np.isin(movable["_id_key"].to_numpy(), frame["id_key"].to_numpy())
        new = movable.filter(is_new)
        self._given = set(new["_given_key"].drop_null().to_pylist())
        self._signatures = keys.signature_rows(new["_signature"])
        self._comparisons = 0

    def hold(self, name: str, text: str) -> bool:
        """Whether the row is still there: with a suffix on its id or, if it never had an id, edited."""
        if not is_made_up(name):
            return keys.key(name) in self._given
        self._comparisons += len(self._signatures)
        # In a shortened source, what looks like an edit is a text that was cut off.
        if self._is_shortened or self._comparisons > _MOST_COMPARISONS:
            return False
        return bool(
            (keys.similarity(self._signatures, keys.signatures([text])) >= keys.EDITED_SIMILARITY).any()
        )


def _shortened(previous: Release, sources: Sequence[SourceEntry]) -> list[str]:
    """The names that have fewer records than they had, or are smaller and now stop within a line."""
    fewer: Counter[str] = Counter()
    for sign, entries in (1, previous.manifest.sources), (-1, sources):
        for entry in entries:
            fewer[entry.name] += sign * (entry.records or 0)
    sizes = {entry.name: entry.bytes for entry in previous.manifest.sources if entry.ends_with_line_break}
    for entry in sources:
        fewer[entry.name] += entry.ends_with_line_break is False and entry.bytes < sizes.get(entry.name, 0)
    return [name for name in dict.fromkeys(entry.name for entry in sources) if fewer[name] > 0]


def _cut_short(what: str, previous: Release, sources: Sequence[SourceEntry]) -> DiscorpusError:
    before = {entry.checksum for entry in previous.manifest.sources}
    shortened = _shortened(previous, sources)
    names = shortened or [entry.name for entry in sources if entry.checksum not in before]
    sign = f" {'Shortened' if shortened else 'Changed'} since then: {', '.join(names[:10])}." if names else ""
    return DiscorpusError(
        f"The sources no longer hold {what}.{sign} Nothing was published. Let any download finish, "
        "or restore the file. If you took the records out yourself, pass --allow-shrink."
    )
