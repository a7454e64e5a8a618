"""Posts in random order, without holding a corpus in memory."""

import random
from collections.abc import Collection, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.post import Post
from discorpus.schemas.release.columns import EXTRA_TYPES, POST_COLUMNS
from discorpus.schemas.release.reader import Release
from discorpus.trainers.generator.settings import Columns, Parts

# Shards are cut by time, so row groups from all over the corpus are mixed, this many rows at a time.
WINDOW_ROWS = 40_000
CONVERTED_ROWS = 128


def shuffled_posts(
    release: Release, split: str, seed: object, exclude: Collection[str] = (), share: tuple[int, int] = (0, 1)
) -> Iterator[Post]:
    """`exclude` holds ids of posts or threads. `share` is a reader's number, and how many there are."""
    chance = random.Random(str(seed))
    groups = [
        (file, group)
        for file in release.files(split)
        for group in range(pq.read_metadata(file).num_row_groups)
    ]
    chance.shuffle(groups)
    for window in _windows(groups):
        order = chance.sample(range(len(window)), len(window))[share[0] :: share[1]]
        for start in range(0, len(order), CONVERTED_ROWS):
            for row in window.take(order[start : start + CONVERTED_ROWS]).to_pylist():
                if row["id"] not in exclude and row["thread_id"] not in exclude:
                    yield Post.from_row(row)


def _windows(groups: list[tuple[Path, int]]) -> Iterator[pa.Table]:
    tables: list[pa.Table] = []
    for number, (file, group) in enumerate(groups, 1):
        with pq.ParquetFile(file) as shard:
            tables.append(shard.read_row_group(group, use_threads=False))
        if sum(map(len, tables)) >= WINDOW_ROWS or number == len(groups):
            window, tables = pa.concat_tables(tables).combine_chunks(), []
            yield window


def check_columns(release: Release, parts: Parts, columns: Columns) -> None:
    schema = release.schema
    read = [columns.claim] * parts.claim + [columns.keyphrases] * (columns.keyphrases != "keyphrases")
    usable = [
        field.name
        for field in schema
        if field.name not in POST_COLUMNS.names
        and field.type in (EXTRA_TYPES["string"], EXTRA_TYPES["strings"])
    ]
    for name in read:
        if name not in usable:
            raise DiscorpusError(
                f"{release.path} has no extra column of strings called '{name}' (it has: "
                f"{', '.join(usable) or 'none'}). Pass the column through in the recipe, and build again."
            )
