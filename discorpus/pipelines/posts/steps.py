"""The steps of one build, in order. Each keeps what it finishes, so a second run resumes for free."""

import itertools
import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from discorpus.annotators.annotator import Annotator
from discorpus.pipelines.analysis.scores import parser_scores
from discorpus.pipelines.extensions.declared import Extensions
from discorpus.pipelines.orchestration.workers import Workers
from discorpus.pipelines.posts.annotation.cache import AnnotationCache, Backlog, look_up
from discorpus.pipelines.posts.annotation.extending import fill_cache
from discorpus.pipelines.posts.annotation.worker import Models
from discorpus.pipelines.posts.forgetting.forget_list import ForgetList
from discorpus.pipelines.posts.forgetting.sweep import finish_forgetting, forget_new_finds
from discorpus.pipelines.posts.history import History
from discorpus.pipelines.posts.records.collection import (
    Collected,
    Records,
    clean_records,
    collect_sources,
    read_sources,
    record_store,
)
from discorpus.pipelines.posts.records.fetching import fetch_needed
from discorpus.pipelines.posts.records.ids import remember_scopes
from discorpus.pipelines.posts.records.store import VERSIONS, RecordStore
from discorpus.pipelines.posts.report import DOCUMENTS
from discorpus.pipelines.posts.result import BuildPlan
from discorpus.pipelines.posts.selection.candidates import Selector
from discorpus.pipelines.posts.selection.funnel import Funnel
from discorpus.pipelines.posts.selection.quotas import Quotas
from discorpus.pipelines.posts.shards import ColumnStore, plan_shards, stage_shards
from discorpus.pipelines.posts.showing import draw
from discorpus.pipelines.recipe import Recipe
from discorpus.pipelines.sources import describe
from discorpus.pipelines.storage import publishing
from discorpus.pipelines.storage.grouping import Grouper, Stored
from discorpus.pipelines.storage.sources import refuse_to_shrink
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.fingerprint import fingerprint
from discorpus.schemas.release.columns import ANNOTATION_COLUMNS, release_columns
from discorpus.schemas.release.manifest import FORMAT_VERSION, Counts, Manifest
from discorpus.schemas.release.reader import Release

# Raise "selection" whenever the same records can give other rows.
_VERSIONS = VERSIONS | {"selection": 3}
_IS_ONE_EDU = pl.col("edu_count") < 2


@dataclass(frozen=True)
class CorpusBuild:
    """What every step works with."""

    recipe: Recipe
    workspace: Workspace
    workers: Workers
    allow_shrink: bool
    is_dry_run: bool
    sources: list[Collected]
    extensions: Extensions
    store: RecordStore
    cache: AnnotationCache
    models: dict[str, Any]
    inputs: str
    """A fingerprint of all that determines the rows."""
    is_needed: bool

    @property
    def previous(self) -> Release | None:
        """Opened afresh, since cleaning can find forgotten posts, and revise it."""
        return self.workspace.latest("posts")


@dataclass(frozen=True)
class Chosen:
    """The rows of the coming release so far, as hashes and as addresses in the private files."""

    records: Records
    rows: Stored
    funnel: Funnel
    grouper: Grouper


@dataclass(frozen=True)
class Annotated(Chosen):
    stores: list[ColumnStore]
    """Where the rows' annotations lie."""
    annotated: int
    reused: int
    models: dict[str, Any]


@dataclass(frozen=True)
class Staged:
    records: Records
    folder: Path
    manifest: Manifest


def collect(
    recipe: Recipe, workspace: Workspace, workers: Workers, allow_shrink: bool, is_dry_run: bool = False
) -> CorpusBuild:
    """Find and checksum the sources, and see whether any input has changed. The workspace must be locked."""
    if not is_dry_run:
        finish_forgetting(workspace)
    previous = workspace.latest("posts")
    if previous and "standoff" in previous.manifest.recipe:
        raise DiscorpusError(
            f"{workspace.root} was made by `discorpus rehydrate`, and a build would replace its trees, "
            "splits and authors. Build into another folder, or run rehydrate again to add sources."
        )
    workspace.require_private_state()
    models = Models(recipe.parser, recipe.tagger, recipe.device)
    annotator, extensions = Annotator(*models), Extensions(recipe)
    cache = AnnotationCache(workspace.private, models, annotator.fingerprints)
    sources = collect_sources(recipe, workspace, extensions.sources)
    store = record_store(recipe, workspace, extensions.kept)
    store.options.check_constants(each.source.path for each in sources)
    inputs = fingerprint(
        [(each.identity, store.options.identity(each.source.path)) for each in sources],
        recipe.data_settings(),
        store.settings,
        cache.fingerprints,
        [step["fingerprint"] for step in extensions.described.values()],
        ForgetList.load(workspace.private).fingerprint,
        _VERSIONS,
    )
    is_needed = not publishing.is_current(workspace, inputs)
    if is_needed and not allow_shrink:
        refuse_to_shrink(previous, [source.entry for source in sources])
    History(workspace).note_releases(workers)
    described = annotator.describe() | extensions.described
    return CorpusBuild(
        recipe,
        workspace,
        workers,
        allow_shrink,
        is_dry_run,
        sources,
        extensions,
        store,
        cache,
        described,
        inputs,
        is_needed,
    )


def read(build: CorpusBuild) -> Records:
    """Cut the sources that are new into parts."""
    from_format_1 = (previous := build.previous) is not None and previous.manifest.format_version == 1
    return read_sources(build.sources, build.store, build.workers, build.workspace.scratch(), from_format_1)


def clean(build: CorpusBuild, records: Records) -> Records:
    """Clean and judge the new parts, and then what they turn out to need of the records that were ruled out.

    Copies of a forgotten post in them go from earlier releases too.
    """
    clean_records(records, build.store, build.workers)
    records = fetch_needed(records, build.store, build.recipe.parent_text, build.workspace, build.workers)
    clean_records(records, build.store, build.workers)
    for column in build.store.extras:
        if records.count and not any(column in reading.filled for reading in records.readings):
            if not records.is_sifted:
                raise DiscorpusError(f"No source has a value in '{column}'. Check the recipe's columns.keep.")
            logging.getLogger(__name__).warning("No chosen record has a value in '%s'", column)
    if not build.is_dry_run:
        forget_new_finds(build.workspace, records.parts)
    return records


def select(build: CorpusBuild, records: Records, show: int = 0) -> Chosen:
    """Choose the distinct, usable texts, and give each its split."""
    funnel = Funnel(records.dropped, build.extensions.filters, show)
    grouper = Grouper(
        build.workspace.scratch(), records.count + (records.relatives.count if records.relatives else 0)
    )
    if not records.count:
        raise _nothing_left(records, funnel)
    history, retired = History(build.workspace), build.store.parts() - set(records.parts)
    selector = Selector(
        records, build.recipe, build.store.salt, build.previous, history, retired, grouper, funnel
    )
    rows = selector.candidates(build.extensions.filters, build.workers, build.allow_shrink)
    return Chosen(records, rows, funnel, grouper)


def annotate(build: CorpusBuild, chosen: Chosen) -> Annotated:
    """Parse the texts that the cache lacks, and drop those whose trees are not wanted.

    A quota is filled in rounds, since it takes a tree to tell whether a row will be published.
    """
    records, funnel, grouper = chosen.records, chosen.funnel, chosen.grouper
    quotas, annotated = Quotas(build.recipe.sample, build.previous), 0
    for number in itertools.count():
        drawn = quotas.draw(chosen.rows, _judged(build, chosen), grouper, number)
        backlog = Backlog(drawn, records.parts, build.cache, grouper)
        backlog.annotate(build.workers, build.recipe.shard_rows)
        annotated += backlog.texts
        if not (quotas and backlog.texts):
            break
    drawn = quotas.settle(chosen.rows, _judged(build, chosen), grouper, funnel)
    files, rows = build.cache.files(), grouper.store()
    for frame in look_up(drawn, files, grouper):
        if frame["annotation_at"].has_nulls():
            raise DiscorpusError(f"Files went missing from {build.cache.folder}. Run the build again.")
        frame = funnel.drop(frame, "single_edu", _IS_ONE_EDU)
        rows.add(funnel.drop(frame, "filtered", _is_unsure(build.recipe)))
    funnel.write_examples(records.parts, build.workspace.private)
    if not rows.count:
        raise _nothing_left(records, funnel)
    stores = [ColumnStore("annotation_at", files, ANNOTATION_COLUMNS.names)]
    reused = max(drawn.count - annotated, 0)
    return Annotated(records, rows, funnel, grouper, stores, annotated, reused, build.models)


def extend(build: CorpusBuild, posts: Annotated) -> Annotated:
    """Add the columns of the users' own annotators."""
    parts, parsed, grouper = posts.records.parts, posts.stores[0].files, posts.grouper
    for number, (name, spec) in enumerate(build.extensions.annotators.items()):
        # Inside the parser's cache, since the results depend on its trees, and `forget` looks there.
        cache = build.cache.folder / spec.fingerprint
        texts = fill_cache(spec, cache, posts.rows, parts, parsed, grouper, build.workers)
        store = ColumnStore(f"step{number}_at", sorted(cache.glob("*.parquet")), list(spec.columns))
        counts = {"annotated": texts, "reused": posts.rows.count - texts}
        posts = replace(
            posts,
            rows=grouper.store(look_up(posts.rows, store.files, grouper, store.address, {})),
            stores=[*posts.stores, store],
            models=posts.models | {name: posts.models[name] | counts},
        )
    return posts


def write(build: CorpusBuild, posts: Annotated) -> Staged:
    """Join the records with their annotations into shards. An unchanged shard is linked, not written."""
    recipe, records, previous, folder = build.recipe, posts.records, build.previous, build.workspace.scratch()
    schema = release_columns(build.extensions.columns)
    settings = fingerprint(
        FORMAT_VERSION,
        build.store.settings,
        build.cache.fingerprints,
        recipe.shard_rows,
        *(spec.fingerprint for spec in build.extensions.annotators.values()),
    )
    planned = plan_shards(posts.rows, recipe.shard_rows, settings, previous, posts.grouper)
    shards = stage_shards(
        planned, schema, records.parts, posts.stores, previous, folder, posts.grouper, build.workers
    )
    read, kept = records.count + sum(records.dropped.values()), sum(shard.rows for shard in shards)
    manifest = Manifest(
        kind="posts",
        inputs=build.inputs,
        counts=Counts(read, kept, posts.funnel.dropped, posts.annotated, posts.reused),
        recipe=recipe.model_names() | recipe.data_settings(),
        models=posts.models,
        versions=_VERSIONS,
        scores=parser_scores(recipe.parser),
        sources=records.entries,
        shards=shards,
    )
    return Staged(records, folder, manifest)


def publish(build: CorpusBuild, staged: Staged) -> Release:
    """Make it the latest release, and remember what later builds must know of it."""
    workspace, records, history = build.workspace, staged.records, History(build.workspace)
    sources = zip(records.sources, records.readings, strict=True)
    owners = [(each.source, each.entry, each.scope) for each, reading in sources if reading.has_own_ids]
    remember_scopes(workspace.private, owners)
    history.keep_marks(retired := build.store.parts() - set(records.parts))
    history.keep_parents(retired, build.recipe.parent_text)
    build.store.keep_only(records.files)
    release = publishing.publish(workspace, staged.folder, staged.manifest, DOCUMENTS)
    history.note_releases(build.workers)
    finish_forgetting(workspace)
    return release


def estimate(build: CorpusBuild, chosen: Chosen, seconds: float, show: int) -> BuildPlan:
    """In a dry run, in place of the steps from `annotate` on. Those before took `seconds`."""
    records, workers = chosen.records, build.workers
    rows = Quotas(build.recipe.sample, build.previous).draw(
        chosen.rows, _judged(build, chosen), chosen.grouper
    )
    backlog = Backlog(rows, records.parts, build.cache, chosen.grouper)
    return BuildPlan(
        is_needed=build.is_needed,
        sources=len(records.sources),
        new_sources=records.sources_read,
        records=records.count,
        texts=backlog.texts,
        words=backlog.words,
        reused=backlog.reused,
        seconds=seconds + backlog.estimate_seconds(workers),
        workers=workers.count,
        understood=describe(records.layouts),
        shown=draw(show, rows, chosen.funnel, records, build.store, workers) if show else [],
    )


def _is_unsure(recipe: Recipe) -> pl.Expr:
    return pl.col("confidence") < (recipe.filters.min_confidence or 0)


def _judged(build: CorpusBuild, chosen: Chosen) -> Iterator[pl.DataFrame]:
    """The candidates, and whether each `fails` for its tree, as far as the cache knows."""
    for frame in look_up(chosen.rows, build.cache.files(), chosen.grouper):
        yield frame.with_columns(fails=(_IS_ONE_EDU | _is_unsure(build.recipe)).fill_null(False))


def _nothing_left(records: Records, funnel: Funnel) -> DiscorpusError:
    names = ", ".join(each.source.name for each in records.sources[:3])
    more = f" and {len(records.sources) - 3} more" if len(records.sources) > 3 else ""
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in funnel.dropped.items() if count)
    cause = f"every record was dropped ({reasons})" if reasons else "there are no records"
    return DiscorpusError(
        f"No posts are left from {names}{more}: {cause}. Nothing was published. "
        "Check the sources and the recipe's filters."
    )
