"""The steps that a recipe names, and their places in a build."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import ValidationError

from discorpus.pipelines.extensions.annotators import StepJob, annotate_with_step
from discorpus.pipelines.extensions.loading import StepSpec, find_step
from discorpus.pipelines.extensions.sources import step_sources
from discorpus.pipelines.extensions.steps import AnnotatorStep, FilterStep, SourceStep
from discorpus.pipelines.orchestration.progress import progress_bar
from discorpus.pipelines.orchestration.tasks import Workers
from discorpus.pipelines.posts.annotation.cache import AnnotationCache, look_up, rows_at
from discorpus.pipelines.posts.selection.frames import Frames, Grouper
from discorpus.pipelines.posts.shards.writing import ColumnStore
from discorpus.pipelines.recipe import Columns, Recipe
from discorpus.pipelines.sources import Source
from discorpus.schemas.errors import DiscorpusError

_JOB_TEXTS = 1000


class Extensions:
    def __init__(self, recipe: Recipe) -> None:
        self.sources: list[Source] = []
        self.filters: dict[str, StepSpec] = {}
        self.annotators: dict[str, StepSpec] = {}
        self.kept: dict[str, str] = recipe.kept_columns
        """The columns that come from sources, with their types."""
        self.columns = dict(self.kept)
        """Those and the annotators' columns."""
        self.described: dict[str, dict[str, Any]] = {}
        """Each step by its import path, for the manifest. Annotators add their counts."""
        for position, entry in enumerate(recipe.extensions, 1):
            spec, step = find_step(entry.use, entry.folder.expanduser().resolve(), entry.settings)
            name = f"{entry.use} ({position})" if entry.use in self.described else entry.use
            self.described[name] = {"fingerprint": spec.fingerprint, "settings": entry.settings}
            if isinstance(step, SourceStep) != bool(entry.files):
                raise DiscorpusError(
                    f"{entry.use}: give `files` in the recipe for a SourceStep, and no other."
                )
            if isinstance(step, FilterStep):
                self.filters[name] = spec
                continue
            self._declare(spec, step, recipe)
            if isinstance(step, SourceStep):
                self.sources += step_sources(spec, entry.files)
                self.kept |= step.columns
            else:
                self.annotators[name] = spec

    def _declare(self, spec: StepSpec, step: SourceStep | AnnotatorStep, recipe: Recipe) -> None:
        try:
            columns = Columns(rename=recipe.columns.rename, keep=step.columns).keep  # type: ignore[arg-type]
        except ValidationError as error:
            cause = error.errors()[0]["msg"].removeprefix("Value error, keep ")
            raise DiscorpusError(f"{spec.use}.columns cannot be used: {cause}.") from error
        is_source = isinstance(step, SourceStep)
        if not columns and not is_source:
            raise DiscorpusError(
                f'{spec.use} adds nothing. Declare its columns, as in columns = {{"n": "int"}}.'
            )
        for name, kind in columns.items():
            if name in self.columns and not (is_source and self.kept.get(name) == kind):
                raise DiscorpusError(f"{spec.use} declares '{name}', which is already a column. Rename it.")
        self.columns |= columns

    def annotate(
        self, posts: Frames, parts: list[Path], cache: AnnotationCache, grouper: Grouper, workers: Workers
    ) -> tuple[Frames, list[ColumnStore]]:
        """Fill each annotator's cache, and give the posts their addresses in it."""
        stores = []
        for number, (name, spec) in enumerate(self.annotators.items()):
            # Inside the parser's cache, since the results depend on its trees, and `forget` looks there.
            posts, folder, address = grouper.store(posts), cache.folder / spec.fingerprint, f"step{number}_at"
            known = look_up(posts, sorted(folder.glob("*.parquet")), grouper, address, {})
            missing = grouper.store(frame.filter(pl.col(address).is_null()) for frame in known)
            texts = sum(map(len, missing))
            with progress_bar(name, texts, "posts") as bar:
                jobs = _jobs(spec, folder, grouper.by_file(missing), parts, cache.files())
                for _, done in workers.map("extend", annotate_with_step, jobs):
                    bar.update(done)
            self.described[name] |= {"annotated": texts, "reused": sum(map(len, posts)) - texts}
            stores.append(ColumnStore(address, sorted(folder.glob("*.parquet")), list(spec.columns)))
            posts = look_up(posts, stores[-1].files, grouper, address, {})
        return posts, stores


def _jobs(
    spec: StepSpec,
    folder: Path,
    frames: Iterator[tuple[int, pl.DataFrame]],
    parts: list[Path],
    parsed: list[Path],
) -> Iterator[StepJob]:
    for _, frame in frames:
        for rows in frame.iter_slices(_JOB_TEXTS):
            yield StepJob(spec, folder, rows_at(rows["at"], parts), rows_at(rows["annotation_at"], parsed))
