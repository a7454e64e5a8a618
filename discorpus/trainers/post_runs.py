"""A training run on a release of posts: what names it, what it must not see, and how it reads them."""

import random
from collections.abc import Callable, Collection, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from discorpus.schemas.fingerprint import fingerprint
from discorpus.schemas.post import Post
from discorpus.schemas.release.reader import Release
from discorpus.trainers.harness.processes import is_main_process
from discorpus.trainers.harness.runs import Run, model_identity, runs_named, write_json
from discorpus.trainers.held_out import EXCLUDED_FILE, task_exclusions

# Raise this with any change to the code that alters what is learnt, so that finished runs are made again.
VERSION = 3

Trainer = Callable[[Run, Release, Any, Collection[str]], dict[str, Any]]
"""Takes the settings and the excluded ids, saves its model in the run, and returns the figures."""
# Shards are cut by time, so row groups from all over the corpus are mixed, this many rows at a time.
WINDOW_ROWS = 40_000
CONVERTED_ROWS = 128


def train_on_posts(
    release: Release,
    kind: str,
    settings: Any,
    exclude: Collection[str] | None,
    train: Trainer,
    version: int = VERSION,
) -> Run:
    """Train, resume, or find finished.

    `exclude` holds the ids of posts or threads that must not be seen. Without it, a task's release leaves
    out the posts that hold its test texts or prompts. A trainer that has changed by itself gives its
    own `version`.
    """
    exclude = task_exclusions(release.path, settings.model) if exclude is None else frozenset(exclude)
    parents = runs_named(settings.model, "generator")
    # A run is known by its name, which stands for its data and settings.
    start = parents[0].folder.resolve().name if parents else model_identity(settings.model)
    identity = asdict(settings) | {"model": start, "version": version}
    if exclude:
        identity["excluded"] = fingerprint(sorted(exclude))
    run = Run.on_release(release, kind, identity, parents)
    with run.claimed() as unfinished:
        if unfinished:
            if exclude and is_main_process():
                write_json(run.folder / EXCLUDED_FILE, sorted(exclude))
            run.finish(train(run, release, settings, exclude))
    return run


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
