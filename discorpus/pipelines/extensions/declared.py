"""The steps that a recipe names, loaded and checked."""

from typing import Any

from pydantic import ValidationError

from discorpus.pipelines.extensions import AnnotatorStep, FilterStep, SourceStep
from discorpus.pipelines.extensions.loading import StepSpec, find_step
from discorpus.pipelines.extensions.sources import step_sources
from discorpus.pipelines.recipe import Columns, Recipe
from discorpus.pipelines.sources import Source
from discorpus.schemas.errors import DiscorpusError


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
