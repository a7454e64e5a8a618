"""The steps that a recipe names, loaded and checked."""

import glob
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from discorpus.pipelines.extensions import AnnotatorStep, FilterStep, SourceStep
from discorpus.pipelines.extensions.loading import StepSpec, blaming, find_step, loaded_step
from discorpus.pipelines.recipe import Columns, Recipe
from discorpus.pipelines.sources import Item, ReadOptions, Source
from discorpus.pipelines.sources.normalise import Normaliser, Outcome
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.fingerprint import fingerprint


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
        """Each step by its import path, for the manifest."""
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


@dataclass(frozen=True)
class StepSource(Source):
    """One file of a user's source step."""

    spec: StepSpec

    @property
    def version(self) -> str:  # type: ignore[override]
        """The step may make ids from the file's name."""
        return fingerprint(Source.version, self.spec.fingerprint, self.path)

    def read(self, options: ReadOptions) -> Iterator[Item]:
        return Normaliser.read(self.path, options, self._outcomes)

    def _outcomes(self, normaliser: Normaliser) -> Iterator[Outcome]:
        for number, row in enumerate(self._rows(), 1):
            yield from normaliser.outcomes(row, number)

    def _rows(self) -> Iterator[object]:
        step = loaded_step(self.spec)
        with blaming(self.spec.use, f"on {self.path}"):
            yield from step.read(self.path)


def step_sources(spec: StepSpec, patterns: list[str]) -> list[Source]:
    sources: list[Source] = []
    for pattern in patterns:
        given = spec.folder / Path(pattern).expanduser()
        names = glob.glob(str(Path(pattern).expanduser()), root_dir=spec.folder, recursive=True)  # noqa: PTH207
        files = sorted(filter(Path.is_file, {given, *(spec.folder / name for name in names)}))
        if not files:
            raise DiscorpusError(f"{spec.use} has no files: none matches {given}. Give a file or a glob.")
        sources += [StepSource(file, str(file), spec) for file in files]
    return sources
