"""A release of connective examples."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from discorpus.schemas.connectives.example import Example
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.release.manifest import SPLITS
from discorpus.schemas.release.reader import Release, open_release

KIND = "connectives"
MODEL_LABELLED = (
    "These examples are model-labelled. The parser read each sense off the connective, so the sense gives "
    "the answer away, and scores on these examples prove nothing. Score a model on a treebank, such as GDTB."
)
_TYPES = {str: pa.string(), bool: pa.bool_(), int: pa.int32()}
EXAMPLE_COLUMNS = pa.schema([(name, _TYPES[kind]) for name, kind in Example.__annotations__.items()])


class ConnectiveDataset(Release):
    def examples(self, split: str | None = None) -> list[Example]:
        return list(self.stream(split))

    def stream(self, split: str | None = None) -> Iterator[Example]:
        for batch in self.batches(split, Example._fields):
            yield from map(Example, *(column.to_pylist() for column in batch.columns))

    @property
    def is_model_labelled(self) -> bool:
        """Whether the examples come from parsed posts, and not from a treebank."""
        return "parser" in self.manifest.models

    @property
    def empty_splits(self) -> list[str]:
        return [split for split in SPLITS if not self.manifest.rows(split)]

    def require(self, purpose: str, *splits: str) -> None:
        if empty := [split for split in splits if not self.files(split)]:
            raise DiscorpusError(
                f"Cannot {purpose} {self.path}: {describe_empty(empty)}. Articles are never divided, "
                "so three splits need at least three. Build the dataset from more articles."
            )


def describe_empty(splits: Sequence[str]) -> str:
    return f"the {' and '.join(splits)} {'splits are' if len(splits) > 1 else 'split is'} empty"


def open_connectives(path: str | Path) -> ConnectiveDataset:
    """Open the latest release in a `discorpus connectives` folder, or the folder of one release."""
    release = open_release(path, KIND)
    return ConnectiveDataset(release.path, release.manifest)


def as_table(examples: Sequence[Example]) -> pa.Table:
    columns = [[example[at] for example in examples] for at in range(len(EXAMPLE_COLUMNS))]
    return pa.table(columns, schema=EXAMPLE_COLUMNS)
