"""The steps of one build, in order. Each keeps what it finishes, so a second run resumes for free."""

import time
from dataclasses import dataclass
from functools import cached_property

import polars as pl
import pyarrow as pa

from discorpus.annotators.annotator import Annotator
from discorpus.pipelines.extensions.filters import run_filters
from discorpus.pipelines.extensions.running import Extensions
from discorpus.pipelines.orchestration.tasks import Workers
from discorpus.pipelines.posts.annotation.cache import AnnotationCache, Backlog, look_up
from discorpus.pipelines.posts.annotation.worker import Models
from discorpus.pipelines.posts.forgetting.forget_list import ForgetList
from discorpus.pipelines.posts.forgetting.sweep import forget_new_finds
from discorpus.pipelines.posts.history import History
from discorpus.pipelines.posts.records.collection import Records, collect, read_and_clean, record_store
from discorpus.pipelines.posts.records.ids import remember_scopes
from discorpus.pipelines.posts.records.store import VERSIONS
from discorpus.pipelines.posts.result import BuildPlan
from discorpus.pipelines.posts.selection.candidates import Selector
from discorpus.pipelines.posts.selection.frames import Frames, Grouper
from discorpus.pipelines.posts.selection.funnel import Funnel
from discorpus.pipelines.posts.shards.layout import plan_shards
from discorpus.pipelines.posts.shards.writing import ColumnStore, stage_shards
from discorpus.pipelines.posts.showing import draw
from discorpus.pipelines.recipe import Recipe
from discorpus.pipelines.sources import describe
from discorpus.pipelines.storage.publishing import is_current, publish
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.fingerprint import fingerprint
from discorpus.schemas.release.columns import ANNOTATION_COLUMNS, POST_COLUMNS, extra_columns
from discorpus.schemas.release.manifest import FORMAT_VERSION, Counts, Manifest
from discorpus.schemas.release.reader import Release

# Raise "selection" whenever the same records can give other rows.
_VERSIONS = VERSIONS | {"selection": 2}


@dataclass
class Selection:
    """The distinct, usable texts among some records."""

    records: Records
    candidates: Frames
    backlog: Backlog
    funnel: Funnel
    grouper: Grouper


class Build:
    """Creating one collects the sources. The workspace must be locked."""

    def __init__(self, recipe: Recipe, workspace: Workspace, workers: Workers) -> None:
        self.recipe, self.workspace, self.workers = recipe, workspace, workers
        self.previous = workspace.latest("posts")
        workspace.require_private_state()
        self.history = History(workspace)
        models = Models(recipe.parser, recipe.tagger, recipe.device)
        self.annotator = Annotator(*models)
        self.cache = AnnotationCache(workspace.private, models, self.annotator.fingerprints)
        self.extensions = Extensions(recipe)
        self.sources = collect(recipe, workspace, self.extensions.sources)
        self.store = record_store(recipe, workspace, self.extensions.kept)
        self.store.options.check_constants(each.source.path for each in self.sources)

    @cached_property
    def inputs(self) -> str:
        return fingerprint(
            [(each.identity, self.store.options.identity(each.source.path)) for each in self.sources],
            self.recipe.data_settings(),
            self.store.settings,
            self.cache.fingerprints,
            [step["fingerprint"] for step in self.extensions.described.values()],
            ForgetList.load(self.workspace.private).fingerprint,
            _VERSIONS,
        )

    @property
    def is_needed(self) -> bool:
        return not is_current(self.workspace, self.inputs)

    def clean(self) -> Records:
        self.history.note_releases(self.workers)
        from_format_1 = self.previous is not None and self.previous.manifest.format_version == 1
        return read_and_clean(self.sources, self.store, self.workers, self.workspace.scratch(), from_format_1)

    def forget_copies(self, records: Records) -> None:
        """New sources can hold forgotten posts, whose copies must go too, from earlier releases as well."""
        if forget_new_finds(self.workspace, records.parts):
            self.previous = self.workspace.latest("posts")

    def select(self, records: Records, allow_shrink: bool, show: int = 0) -> Selection:
        funnel = Funnel(records.dropped, self.extensions.filters, show)
        grouper = Grouper(self.workspace.scratch(), records.count)
        if not records.count:
            raise self._nothing_left(funnel)
        retired = self.store.parts() - set(records.parts)
        selector = Selector(
            records, self.recipe, self.store.salt, self.previous, self.history, retired, grouper, funnel
        )
        filters = list(self.extensions.filters.items())
        candidates = selector.candidates(
            lambda usable: run_filters(filters, usable, records, grouper, funnel, self.workers), allow_shrink
        )
        return Selection(
            records, candidates, Backlog(candidates, records.parts, self.cache, grouper), funnel, grouper
        )

    def annotate(self, selection: Selection) -> None:
        selection.backlog.annotate(self.workers, self.recipe.shard_rows)

    def write_and_publish(self, selection: Selection) -> Release:
        recipe, records, grouper = self.recipe, selection.records, selection.grouper
        staging, annotations = self.workspace.scratch(), self.cache.files()
        schema = pa.schema([*POST_COLUMNS, *extra_columns(self.extensions.columns)])
        settings = fingerprint(
            FORMAT_VERSION,
            self.store.settings,
            self.cache.fingerprints,
            recipe.shard_rows,
            *(spec.fingerprint for spec in self.extensions.annotators.values()),
        )
        posts = self._posts(look_up(selection.candidates, annotations, grouper), selection.funnel)
        posts, stores = self.extensions.annotate(posts, records.parts, self.cache, grouper, self.workers)
        stores.append(ColumnStore("annotation_at", annotations, ANNOTATION_COLUMNS.names))
        planned = plan_shards(posts, recipe.shard_rows, settings, self.previous, grouper)
        shards = stage_shards(
            planned, schema, records.parts, stores, self.previous, staging, grouper, self.workers
        )
        selection.funnel.write_examples(records.parts, self.workspace.private)
        if not shards:
            raise self._nothing_left(selection.funnel)
        manifest = Manifest(
            kind="posts",
            inputs=self.inputs,
            counts=Counts(
                read=records.count + sum(records.dropped.values()),
                kept=sum(shard.rows for shard in shards),
                dropped=selection.funnel.dropped,
                annotated=selection.backlog.texts,
                reused=selection.backlog.reused,
            ),
            recipe=recipe.model_names() | recipe.data_settings(),
            models=self.annotator.describe() | self.extensions.described,
            versions=_VERSIONS,
            sources=records.entries,
            shards=shards,
        )
        owners = zip(records.sources, records.readings, strict=True)
        remember_scopes(
            self.workspace.private,
            [(each.source, each.entry, each.scope) for each, reading in owners if reading.has_own_ids],
        )
        self.history.keep_marks(self.store.parts() - set(records.parts))
        self.store.keep_only(records.files)
        release = publish(self.workspace, staging, manifest)
        self.history.note_releases(self.workers)
        return release

    def rehearse(self, allow_shrink: bool, show: int) -> BuildPlan:
        """Go as far as annotation, then take back what that stored."""
        if not self.is_needed and not show:
            return BuildPlan(is_needed=False)
        stored, start = self.store.files(), time.perf_counter()
        try:
            selection = self.select(self.clean(), allow_shrink, show)
            records, backlog = selection.records, selection.backlog
            return BuildPlan(
                is_needed=self.is_needed,
                sources=len(self.sources),
                new_sources=records.sources_read,
                records=records.count,
                texts=backlog.texts,
                words=backlog.words,
                reused=backlog.reused,
                seconds=time.perf_counter() - start + backlog.estimate_seconds(self.workers),
                workers=self.workers.count,
                understood=describe(records.layouts),
                shown=draw(show, selection.candidates, selection.funnel, records, self.store, self.workers)
                if show
                else [],
            )
        finally:
            self.store.keep_only(stored | set(self.workspace.private.glob("rejects/*.jsonl")))

    def _posts(self, annotated: Frames, funnel: Funnel) -> Frames:
        least = self.recipe.filters.min_confidence or 0
        for frame in annotated:
            if frame["annotation_at"].has_nulls():
                raise DiscorpusError(f"Files went missing from {self.cache.folder}. Run the build again.")
            frame = funnel.drop(frame, "single_edu", pl.col("edu_count") < 2)
            yield funnel.drop(frame, "filtered", pl.col("confidence") < least)

    def _nothing_left(self, funnel: Funnel) -> DiscorpusError:
        names = ", ".join(source.source.name for source in self.sources[:3])
        more = f" and {len(self.sources) - 3} more" if len(self.sources) > 3 else ""
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in funnel.dropped.items() if count)
        cause = f"every record was dropped ({reasons})" if reasons else "there are no records"
        return DiscorpusError(
            f"No posts are left from {names}{more}: {cause}. Nothing was published. "
            "Check the sources and the recipe's filters."
        )
