"""Writing the standoff form of a release. The same release gives the same bytes."""

import gzip
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from discorpus.pipelines.orchestration.progress import progress_bar
from discorpus.pipelines.standoff import form
from discorpus.pipelines.standoff.documents import POSTS_FILE, StandoffDocuments, Tally, flat_posts
from discorpus.pipelines.standoff.faults import first_fault
from discorpus.pipelines.storage.parquet import read_parquet
from discorpus.pipelines.storage.shards import write_shard
from discorpus.pipelines.storage.upkeep import find_damage
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.atomic import write_text
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.release.columns import recipe_columns
from discorpus.schemas.release.manifest import FORMAT_VERSION, MANIFEST_FILE, Shard
from discorpus.schemas.release.reader import Release

_THREADS = 4


def write_standoff(release: Release, folder: Path) -> int:
    """Fill a new or empty folder, and return the number of posts."""
    old = release.manifest
    if old.kind != "posts":
        raise DiscorpusError(
            f"{release.path} holds {old.kind}, and only a corpus of posts has a standoff form. "
            "Publish the recipe instead, so that readers can build the same from their own sources."
        )
    if damage := next(find_damage([release]), None):
        raise DiscorpusError(f"Release {release.name} is damaged: {damage}. Restore it, or roll back.")
    schema = form.standoff_schema(release.schema, recipe_columns(release.schema))
    write = partial(_write_shard, release, folder, schema, _deleted_posts(release))
    shards, tally = list[Shard](), Tally()
    folder.mkdir(parents=True, exist_ok=True)
    with (
        ThreadPoolExecutor(min(_THREADS, os.cpu_count() or 1)) as threads,
        gzip.GzipFile(folder / POSTS_FILE, "wb", compresslevel=4, mtime=0) as table,
        progress_bar("Exporting", old.rows(), "rows") as bar,
    ):
        for shard, posts in threads.map(write, old.shards):
            table.write(posts.write_csv(include_header=not shards, datetime_format="%F %T").encode())
            shards.append(shard)
            tally.add(posts)
            bar.update(shard.rows)
    manifest = replace(
        form.public_manifest(old, tally.subreddits),
        format_version=FORMAT_VERSION,
        kind=form.KIND,
        inputs=old.fingerprint,
        versions=old.versions | {"release": old.format_version},
        shards=shards,
    )
    write_text(folder / MANIFEST_FILE, manifest.to_json())
    StandoffDocuments.of(tally)(Release(folder, manifest), None)
    return manifest.rows()


def _write_shard(
    release: Release, folder: Path, schema: pa.Schema, deleted: np.ndarray, shard: Shard
) -> tuple[Shard, pl.DataFrame]:
    posts = read_parquet(release.path / shard.path)
    columns = [_stand_in(field, column.combine_chunks()) for field, column in zip(schema, posts.columns)]  # noqa: B905
    threads = form.id_keys(posts["thread_id"].combine_chunks())
    added = {
        "split": pa.repeat(shard.split, len(posts)),
        "characters": pc.utf8_length(posts["text"]),
        "thread_deleted": deleted.searchsorted(threads, "right") > deleted.searchsorted(threads),
    }
    table = pa.table([*columns, *(added[name] for name in form.ADDED.names)], schema=schema)
    if fault := first_fault(table):
        raise DiscorpusError(f"{release.path / shard.path} could not be rehydrated: {fault}.")
    return write_shard(folder, shard.path, table), flat_posts(table)


def _stand_in(field: pa.Field, column: pa.Array) -> pa.Array:
    if field.name.startswith(form.EXTRA):
        # Not even a checksum: from one, a name or a label of few values could be found by trying them all.
        return pa.nulls(len(column), field.type) if form.holds_words(field.type) else column
    if field.name.endswith(form.CHECKSUM):
        texts = column.to_pylist()
        return pa.array([None if text is None else form.text_checksum(text) for text in texts], pa.string())
    if field.name in form.IDS:
        return form.public_ids(column)
    if field.name == "subreddit":
        return form.public_subreddits(column)
    if field.name == "keyphrases":
        return form.with_items(column, form.item_fields(column), form.SPANS)
    return column


def _deleted_posts(release: Release) -> np.ndarray:
    """The sorted keys of the posts that the build saw as deleted, whose titles their comments still have.

    Only `private/` knows them, and only for the newest release. Other deletions count as later ones.
    """
    workspace = Workspace(release.path.parent.parent)
    is_known = release.path.parent == workspace.releases and os.access(workspace.private, os.R_OK)
    if not is_known or workspace.last_published().get("name") != release.name:
        return np.empty(0, np.uint64)

    def posts(files: list[Path], *columns: str) -> Iterator[np.ndarray]:
        yield np.empty(0, np.uint64)
        for file in files:
            table = read_parquet(file, ["id", *columns])
            if columns:
                table = table.filter(pc.field("_reason") == "removed")
            yield form.id_keys(table["id"].filter(pc.starts_with(table["id"], "t3_")).combine_chunks())

    removed = np.concatenate([*posts(sorted(workspace.private.glob("records/[!.]*.parquet")), "_reason")])
    # One that is in the release was restored.
    return np.setdiff1d(removed, np.concatenate([*posts(release.files())]))
