"""The classes that users derive their steps from. A recipe's `settings` go to the constructor."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from discorpus.schemas.annotation import Annotation


class Step:
    version: str = "1"
    """Stored results go when this, the settings or the class's file changes. Raise it for anything else."""

    def load(self) -> None:
        """Called once in each worker that has work for the step: the place for heavy imports and models."""


class SourceStep(Step, ABC):
    columns: Mapping[str, str] = {}
    """Further keys of its rows to publish, each with a type: string, int, float, bool or strings."""

    @abstractmethod
    def read(self, path: Path) -> Iterable[dict[str, Any]]:
        """The rows of one file, with the keys that a line of JSON would have."""


class FilterStep(Step, ABC):
    @abstractmethod
    def keep(self, record: dict[str, Any]) -> bool:
        """Whether to keep a cleaned record, which has a release's columns up to `text`, and any kept ones."""


class AnnotatorStep(Step, ABC):
    columns: Mapping[str, str] = {}
    """What it adds to each row, each with a type: string, int, float, bool or strings."""

    @abstractmethod
    def annotate(self, posts: Sequence[Annotation]) -> Iterable[dict[str, Any]]:
        """For each parsed text in turn, a value for each of `columns`."""
