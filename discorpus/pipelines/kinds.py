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

Writer = Callable[[Iterable["pl.DataFrame"], Path], None]
"""Makes the file or folder that it is given, from rows that each have their `split`."""


class Kind(ABC):
    name: ClassVar[str]
    """As a manifest has it."""
    model_tables: ClassVar[tuple[str, ...]]
    """The recipe's tables that each train a model, the main one first."""

    @abstractmethod
    def build(self, recipe: "Recipe", allow_shrink: bool) -> "Release":
        """Bring the recipe's dataset up to date, and return its latest release."""

    @abstractmethod
    def documents(self) -> "Documents":
        """Its card and the sections of its report."""

    @abstractmethod
    def writers(self) -> Mapping[str, Writer]:
        """Its formats for export, beside JSON Lines."""

    @abstractmethod
    def study(self, recipe: "Recipe", ablations: bool) -> Callable[["Release"], Any]:
        """Training and evaluation. The recipe is checked at once, so a slip need not wait for a build."""


class Posts(Kind):
    name = "posts"
    model_tables = ("training", "base", "tree_predictor", "order_head")

    def build(self, recipe: "Recipe", allow_shrink: bool) -> "Release":
        from discorpus.pipelines.posts.api import build

        return build(config=recipe, allow_shrink=allow_shrink).corpus

    def documents(self) -> "Documents":
        from discorpus.pipelines.posts.report import DOCUMENTS

        return DOCUMENTS

    def writers(self) -> Mapping[str, Writer]:
        from discorpus.pipelines.posts.exports import WRITERS

        return WRITERS

    def study(self, recipe: "Recipe", ablations: bool) -> Callable[["Release"], Any]:
        from discorpus.pipelines.evaluation.study import plan_study

        return plan_study(recipe, ablations)


class Connectives(Kind):
    name = "connectives"
    model_tables = ("connectives",)

    def build(self, recipe: "Recipe", allow_shrink: bool) -> "Release":
        from discorpus.pipelines.connectives.api import build_connectives

        return build_connectives(config=recipe, allow_shrink=allow_shrink).dataset

    def documents(self) -> "Documents":
        from discorpus.pipelines.connectives.documents import DOCUMENTS

        return DOCUMENTS

    def writers(self) -> Mapping[str, Writer]:
        from discorpus.pipelines.connectives.exports import write_pairs

        return {"seq2seq": write_pairs}

    def study(self, recipe: "Recipe", ablations: bool) -> Callable[["Release"], Any]:
        from discorpus.pipelines.connectives.experiment import Experiment

        if ablations:
            raise DiscorpusError("--ablations is for generators. List variants under [connectives] instead.")
        return Experiment(recipe).run


KINDS: dict[str, Kind] = {kind.name: kind for kind in (Posts(), Connectives())}


def kind_of(recipe: "Recipe") -> Kind:
    """A recipe builds posts, unless it has the table that is named after another kind."""
    return next((kind for name, kind in KINDS.items() if getattr(recipe, name, None)), KINDS["posts"])
