"""The kinds of dataset, and all that the rest of the pipelines need to know of each.

A new kind is a package like `posts` or `connectives`, and a class here. The classes import only what they
are asked for, since an export should not wait for Prefect, nor a build for torch.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from discorpus.schemas.errors import DiscorpusError

if TYPE_CHECKING:
    import polars as pl

    from discorpus.pipelines.recipe import Recipe
    from discorpus.pipelines.storage.publishing import Documents
    from discorpus.schemas.release.reader import Release
    from discorpus.trainers.harness.runs import Run

Writer = Callable[[Iterable["pl.DataFrame"], Path], None]
"""Makes the file or folder that it is given, from rows that each have their `split`."""


class Kind(ABC):
    name: ClassVar[str]
    """As a manifest has it."""
    model_tables: ClassVar[tuple[str, ...]]
    """The recipe's tables that each train a model, the main one first."""

    def folder(self, recipe: Recipe) -> Path:
        """Of the dataset that the recipe's models learn from."""
        return recipe.folder()

    @abstractmethod
    def build(self, recipe: Recipe, allow_shrink: bool) -> Release:
        """Bring the recipe's dataset up to date, and return its latest release."""

    @abstractmethod
    def documents(self) -> Documents:
        """Its card and the sections of its report."""

    @abstractmethod
    def writers(self) -> Mapping[str, Writer]:
        """Its formats for export, beside JSON Lines."""

    @abstractmethod
    def study(self, recipe: Recipe, ablations: bool) -> Callable[[Release], Any]:
        """Training and evaluation. The recipe is checked at once, so a slip need not wait for a build."""

    @abstractmethod
    def trains_unattended(self, recipe: Recipe) -> bool:
        """Whether the recipe asks for training, which can take days, to follow each scheduled release."""

    @abstractmethod
    def train(self, recipe: Recipe, release: Release) -> Run:
        """The first half of the study, which a schedule runs on its own. Returns the main model."""

    @abstractmethod
    def evaluate(self, recipe: Recipe, release: Release, runs: dict[str, Run]) -> Path:
        """The second half. Returns the folder of its scores and report."""


class Posts(Kind):
    name = "posts"
    model_tables = ("training", "base", "tree_predictor", "order_head")

    def build(self, recipe: Recipe, allow_shrink: bool) -> Release:
        from discorpus.pipelines.posts.api import build

        return build(config=recipe, allow_shrink=allow_shrink).corpus

    def documents(self) -> Documents:
        from discorpus.pipelines.posts.report import DOCUMENTS

        return DOCUMENTS

    def writers(self) -> Mapping[str, Writer]:
        from discorpus.pipelines.posts.exports import WRITERS

        return WRITERS

    def study(self, recipe: Recipe, ablations: bool) -> Callable[[Release], Any]:
        from discorpus.pipelines.evaluation.study import plan_study

        return plan_study(recipe, ablations)

    def trains_unattended(self, recipe: Recipe) -> bool:
        return "training" in recipe.model_fields_set

    def train(self, recipe: Recipe, release: Release) -> Run:
        from discorpus.pipelines.evaluation.study import GeneratorStudy
        from discorpus.pipelines.orchestration.tasks import step

        return step("train", GeneratorStudy(recipe, release).train)

    def evaluate(self, recipe: Recipe, release: Release, runs: dict[str, Run]) -> Path:
        from discorpus.pipelines.evaluation.study import GeneratorStudy

        return GeneratorStudy(recipe, release).evaluate(runs, "Evaluation").folder


class Connectives(Kind):
    name = "connectives"
    model_tables = ("connectives",)

    def folder(self, recipe: Recipe) -> Path:
        from discorpus.pipelines.connectives.sources import examples_recipe

        return examples_recipe(recipe).folder()

    def build(self, recipe: Recipe, allow_shrink: bool) -> Release:
        from discorpus.pipelines.connectives.api import build_connectives
        from discorpus.pipelines.connectives.sources import examples_recipe

        if (examples := examples_recipe(recipe)) is not recipe:
            Posts().build(recipe, allow_shrink)
        return build_connectives(config=examples, allow_shrink=allow_shrink).dataset

    def documents(self) -> Documents:
        from discorpus.pipelines.connectives.documents import DOCUMENTS

        return DOCUMENTS

    def writers(self) -> Mapping[str, Writer]:
        from discorpus.pipelines.connectives.exports import write_pairs

        return {"seq2seq": write_pairs}

    def study(self, recipe: Recipe, ablations: bool) -> Callable[[Release], Any]:
        from discorpus.pipelines.connectives.experiment import Experiment

        if ablations:
            raise DiscorpusError("--ablations is for generators. List variants under [connectives] instead.")
        return Experiment(recipe).run

    def trains_unattended(self, recipe: Recipe) -> bool:
        from discorpus.pipelines.connectives.sources import reads_corpus, reads_dumps

        table = recipe.connectives
        names_models = table and table.variants and table.model_fields_set & {"model", "variants"}
        return bool(names_models) and (reads_corpus(recipe) or reads_dumps(recipe))

    def train(self, recipe: Recipe, release: Release) -> Run:
        from discorpus.pipelines.connectives.experiment import Experiment

        return Experiment(recipe).train_all(release)[0]

    def evaluate(self, recipe: Recipe, release: Release, runs: dict[str, Run]) -> Path:
        from discorpus.pipelines.connectives.experiment import Experiment

        return Experiment(recipe).run(release).folder  # It finds its own runs.


KINDS: dict[str, Kind] = {kind.name: kind for kind in (Posts(), Connectives())}


def kind_of(recipe: Recipe) -> Kind:
    """A recipe builds posts, unless it has the table that is named after another kind."""
    return next((kind for name, kind in KINDS.items() if getattr(recipe, name, None)), KINDS["posts"])
