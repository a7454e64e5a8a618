"""From a standoff form and a reader's own sources to a dataset."""

import hashlib
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa

from discorpus.pipelines.extensions.declared import Extensions
from discorpus.pipelines.orchestration import refuse_windows
from discorpus.pipelines.orchestration.pool import default_workers
from discorpus.pipelines.orchestration.progress import progress_bar
from discorpus.pipelines.orchestration.workers import Workers, plain_workers
from discorpus.pipelines.posts.api import Sources
from discorpus.pipelines.posts.forgetting.forget_list import ForgetList
from discorpus.pipelines.posts.forgetting.sweep import finish_forgetting, forget_new_finds
from discorpus.pipelines.posts.history import History
from discorpus.pipelines.posts.keys import keys
from discorpus.pipelines.posts.records.collection import (
    Collected,
    Records,
    clean_records,
    collect_sources,
    read_sources,
)
from discorpus.pipelines.posts.records.store import VERSIONS, RecordStore
from discorpus.pipelines.posts.report import DOCUMENTS
from discorpus.pipelines.recipe import Recipe, load_recipe
from discorpus.pipelines.sections import Task
from discorpus.pipelines.sources import ReadOptions
from discorpus.pipelines.standoff import form
from discorpus.pipelines.standoff.finding import WantedSource, related_records
from discorpus.pipelines.standoff.opening import Standoff, open_standoff
from discorpus.pipelines.standoff.restoring import RestoreJob, record_columns, restore_shard
from discorpus.pipelines.standoff.result import LEFT_OUT_FILE, Rehydrated, nothing_came_back
from discorpus.pipelines.storage import publishing
from discorpus.pipelines.storage.grouping import Grouper, Stored
from discorpus.pipelines.storage.parquet import read_parquet
from discorpus.pipelines.storage.sources import refuse_to_shrink
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.atomic import replacing
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.fingerprint import fingerprint
from discorpus.schemas.release.corpus import open_corpus
from discorpus.schemas.release.manifest import Counts, Shard


def rehydrate(
    standoff: str | Path,
    sources: Sources = None,
    out: str | Path | None = None,
    config: str | Path | Recipe | None = None,
    *,
    workers: int | None = None,
    allow_shrink: bool = False,
) -> Rehydrated:
    """Put the text back into a standoff form, from your own sources, as `discorpus rehydrate` does.

    `config` is a recipe of your own. It says where the sources are and how to read them, and no more.
    """
    refuse_windows()
    given, recipe = (
        open_standoff(standoff),
        load_recipe(config, sources=sources or None, out=out, workers=workers),
    )
    if not recipe.has_sources:
        raise DiscorpusError("There is nothing to read. After the standoff folder, give your own dumps.")
    if recipe.folder().expanduser().resolve().is_relative_to(given.path):
        raise DiscorpusError(f"{recipe.out} would put the text into the standoff folder. Give another --out.")
    with (
        Workspace(recipe.folder()).locked() as workspace,
        plain_workers(recipe.workers or default_workers()) as pool,
    ):
        previous = workspace.latest("posts")
        if previous and form.KIND not in previous.manifest.recipe:
            raise DiscorpusError(f"{workspace.root} holds a corpus that `build` made. Give another --out.")
        finish_forgetting(workspace)
        workspace.require_private_state()
        grouper = Grouper(workspace.scratch(), given.manifest.rows())
        needs = _needs(given, grouper)
        collected, store = _collect(given, needs, recipe, workspace)
        inputs = fingerprint(
            [given.manifest.fingerprint, store.settings, ForgetList.load(workspace.private).fingerprint],
            [(each.identity, store.options.identity(each.source.path)) for each in collected],
        )
        if publishing.is_current(workspace, inputs):
            return Rehydrated(open_corpus(workspace.root), is_new=False)
        if not allow_shrink:
            refuse_to_shrink(previous, [each.entry for each in collected])
        records = _read(given, needs.keys, collected, store, pool, workspace)
        return _publish(given, needs, records, store, inputs, grouper, pool, workspace)


@dataclass(frozen=True)
class _Needs:
    """The records that a standoff form names."""

    requests: Stored
    """The `key` of each, for each `shard` that needs it."""
    keys: np.ndarray
    subreddits: set[str | None]


def _needs(standoff: Standoff, grouper: Grouper) -> _Needs:
    """This checks every shard, before any source is read."""
    requests, ids, subreddits = grouper.store(), [], set[str | None]()
    with progress_bar("Checking", standoff.manifest.rows(), "rows") as bar:
        for number, shard in enumerate(standoff.manifest.shards):
            table = standoff.check(shard)
            names = [table["id"], table["thread_id"]]
            if (parents := "parent_text" + form.CHECKSUM) in table.column_names:
                names.append(table["parent_id"].filter(table[parents].is_valid()))
            wanted = np.unique(form.id_keys(pa.concat_arrays([each.combine_chunks() for each in names])))
            requests.add(pl.DataFrame({"key": wanted}).with_columns(shard=number))
            ids.append(keys(table["id"].to_pylist()).to_numpy())
            subreddits.update(table["subreddit"].unique().to_pylist())
            bar.update(shard.rows)
    if not requests.count:
        raise DiscorpusError(f"{standoff.path} has no posts, so there is nothing to rehydrate.")
    if pl.Series(np.concatenate(ids)).n_unique() < standoff.manifest.rows():
        raise DiscorpusError(f"{standoff.path} has an id twice. Ask its publisher to export it again.")
    return _Needs(
        requests, pl.concat(each["key"] for each in requests).unique().sort().to_numpy(), subreddits
    )


def _collect(
    standoff: Standoff, needs: _Needs, recipe: Recipe, workspace: Workspace
) -> tuple[list[Collected], RecordStore]:
    """The reader's sources, to be read the publisher's way unless the reader's recipe says otherwise."""
    extensions = Extensions(recipe)
    recipe = recipe.model_copy(update={"task": Task() if standoff.is_task else None})
    sources = collect_sources(recipe, workspace, extensions.sources)
    # Of undated copies the last counts, so the publisher's own files take the publisher's order.
    places = {each.checksum: number for number, each in enumerate(standoff.manifest.sources)}
    known = sorted(
        (each for each in sources if each.entry.checksum in places),
        key=lambda each: places[each.entry.checksum],
    )
    sources = [known.pop(0) if each.entry.checksum in places else each for each in sources]

    texts = [name for name in standoff.extras if form.holds_words(standoff.schema.field(name).type)]
    kept = {name: kind for name, kind in (standoff.columns.keep | extensions.kept).items() if name in texts}
    # Other subreddits are skipped undecoded, unless a row's may not be the one that its record has.
    subreddits = frozenset(name or "" for name in needs.subreddits)
    are_sure = not standoff.has_constants and all(name and not name.startswith("u_") for name in subreddits)
    theirs, ours = standoff.columns, recipe.columns
    options = ReadOptions(
        theirs.rename | ours.rename,
        tuple(kept),
        subreddits | {""} if are_sure else frozenset(),
        theirs.day_first if ours.day_first is None else ours.day_first,
        ours.constants,
    )
    options.check_constants(each.source.path for each in sources)
    return sources, RecordStore(workspace.private, workspace.salt(), options, kept, None, standoff.cleaning)


def _read(
    standoff: Standoff,
    wanted: np.ndarray,
    sources: list[Collected],
    store: RecordStore,
    workers: Workers,
    workspace: Workspace,
) -> Records:
    """The cleaned records are kept for good: by them `forget` knows whose the rows of any release are."""

    def read(keys: np.ndarray) -> Records:
        scratch = workspace.scratch()
        np.save(file := scratch / f"{hashlib.sha256(keys.data).hexdigest()}.npy", keys)
        narrowed = [
            replace(each, source=WantedSource(each.source.path, each.source.name, each.source, file))
            for each in sources
        ]
        records = read_sources(narrowed, store, workers, scratch, False)
        clean_records(records, store, workers)
        forget_new_finds(workspace, records.parts)
        return records

    records = read(wanted)
    if standoff.release_format == 1 and len(sources) > 1:
        # A record that was found by its former id can be deleted in another source, under its present one.
        tables = (read_parquet(part, ["_former_key", "_id_key"]).drop_null() for part in records.parts)
        renamed = np.concatenate([wanted[:0], *(table["_id_key"].to_numpy() for table in tables)])
        if len(more := np.union1d(wanted, renamed)) > len(wanted):
            return read(more)
    return records


def _publish(
    standoff: Standoff,
    needs: _Needs,
    records: Records,
    store: RecordStore,
    inputs: str,
    grouper: Grouper,
    workers: Workers,
    workspace: Workspace,
) -> Rehydrated:
    old, staging, retired = standoff.manifest, workspace.scratch(), store.parts() - set(records.parts)
    if not records.count:
        raise nothing_came_back(old, {"missing": old.rows()})
    columns = record_columns(standoff, store.extras)
    related = related_records(needs.requests, records.parts, columns, History(workspace), retired, grouper)
    is_as_published = not workspace.names() and {each.checksum for each in records.entries} <= {
        each.checksum for each in old.sources
    }
    jobs = [
        RestoreJob(standoff, shard, related.get(number, []), workspace.private, staging, is_as_published)
        for number, shard in enumerate(old.shards)
    ]
    shards, dropped, blanks = list[Shard](), Counter[str](), Counter[str]()
    with (
        progress_bar("Writing", old.rows(), "posts") as bar,
        replacing(workspace.private / LEFT_OUT_FILE) as file,
        file.open("wb") as listed,
    ):
        listed.write(b"id,reason\n")
        for job, restored in workers.map("restore a shard", restore_shard, jobs):
            shards += filter(None, [restored.shard])
            left_out = pl.DataFrame(restored.left_out)
            dropped.update(dict(left_out["reason"].value_counts().iter_rows()))
            listed.write(
                left_out.filter(pl.col("reason") != "forgotten").write_csv(include_header=False).encode()
            )
            blanks += restored.blanks
            bar.update(job.shard.rows)
    if not shards:
        raise nothing_came_back(old, dropped)
    public = form.public_manifest(old, ())
    manifest = replace(
        public,
        format_version=standoff.release_format,
        kind="posts",
        inputs=inputs,
        counts=Counts(old.rows(), old.rows() - dropped.total(), dict(sorted(dropped.items()))),
        recipe=public.recipe | {form.KIND: old.fingerprint},
        versions=old.versions
        | {"cleaning": VERSIONS["cleaning"], "publishers_cleaning": old.versions.get("cleaning")},
        sources=records.entries,
        shards=shards,
    )
    publishing.publish(workspace, staging, manifest, DOCUMENTS)
    finish_forgetting(workspace)
    return Rehydrated(open_corpus(workspace.root), True, dict(blanks), workspace.private / LEFT_OUT_FILE)
