"""Lessons: unlabelled texts with what teachers said about them, in a Parquet file.

spaCy teaches the tag columns and larger parsers the tree columns. Either group may be absent.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset
import pyarrow.parquet as pq

from discorpus.annotators.parser.tagging import Lemmas
from discorpus.annotators.tags import CONTENT_TAGS
from discorpus.schemas.atomic import replacing
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.tree import LABELS
from discorpus.trainers.parser.data.examples import LabelledText

TAG_COLUMNS = pa.schema(
    {
        "word_tags": pa.list_(pa.uint8()),  # for each word: starts a sentence, tag, chunk, entity
        "lemmas": pa.list_(pa.string()),  # "TAG form lemma" wherever the two differ
    }
)
TREE_COLUMNS = pa.schema(
    {
        "edu_starts": pa.list_(pa.int32()),
        "boundary_odds": pa.list_(pa.uint8()),  # for each word, the probability of an EDU start in 255ths
        "nodes": pa.list_(pa.int32()),  # for each node: first, split, last
        "split_odds": pa.list_(pa.uint8()),  # for each node, each candidate split's probability
        "label_odds": pa.list_(pa.uint8()),  # likewise for each label
    }
)
ODDS = 255
_COLUMNS = ["text", *TAG_COLUMNS.names, *TREE_COLUMNS.names]


def read_lessons(paths: Sequence[Path]) -> pa.Table:
    """The `text` and lesson columns of Parquet files, or of all those in folders."""
    files = [
        file for path in paths for file in (sorted(path.rglob("*.parquet")) if path.is_dir() else [path])
    ]
    named = ", ".join(map(str, paths))
    try:
        dataset = pyarrow.dataset.dataset(files, format="parquet")
        if "text" not in dataset.schema.names:
            raise DiscorpusError(f"{named}: found no Parquet file with a 'text' column.")
        table = dataset.to_table([name for name in _COLUMNS if name in dataset.schema.names])
    except pa.ArrowException as error:
        raise DiscorpusError(f"Cannot read {named} as Parquet: {error}") from error
    return table.filter(
        pa.array([bool(text and text.strip()) for text in table["text"].to_pylist()], pa.bool_())
    )


def check_replaceable(path: Path) -> None:
    """Lessons keep only the text of their sources, so they may replace nothing but texts or lessons."""
    if not path.exists():
        return
    with suppress(pa.ArrowException, OSError):
        if set(pq.read_schema(path).names) <= set(_COLUMNS):
            return
    raise DiscorpusError(
        f"{path} holds more than texts and lessons, which would be lost. Give another --out."
    )


def write_lessons(table: pa.Table, path: Path) -> None:
    with replacing(path) as partial:
        pq.write_table(table, partial, compression="zstd", compression_level=9, use_dictionary=False)


def has_tags(lessons: pa.Table) -> bool:
    return TAG_COLUMNS.names[0] in lessons.column_names


def has_trees(lessons: pa.Table) -> bool:
    return set(TREE_COLUMNS.names) <= set(lessons.column_names)


def lesson_example(lessons: pa.Table, row: int) -> LabelledText:
    """A bare text has no targets until a teacher gives them."""

    def column(name: str) -> np.ndarray:
        return lessons[name][row].values.to_numpy() if name in lessons.column_names else np.empty(0)

    nodes = column("nodes").reshape(-1, 3).astype(np.int64)
    return LabelledText(
        text=lessons["text"][row].as_py(),
        edu_starts=column("edu_starts"),
        nodes=nodes,
        split_targets=column("split_odds") / np.float32(ODDS),
        label_targets=column("label_odds").reshape(-1, len(LABELS)) / np.float32(ODDS),
        own_labels=np.full(len(nodes), -1),
        word_tags=column("word_tags").reshape(-1, 4) if has_tags(lessons) else None,
        boundary_odds=column("boundary_odds") / np.float32(ODDS),
    )


def lemma_table(lessons: pa.Table, known: Lemmas | None) -> Lemmas:
    """`known`, and the commonest lemma of each new form. Forms seen once are mostly names or slips."""
    counts = pc.value_counts(pc.list_flatten(lessons["lemmas"])).to_pylist()
    table: Lemmas = {tag: dict(known[tag]) if known else {} for tag in CONTENT_TAGS}
    for entry, count in Counter({row["values"]: row["counts"] for row in counts}).most_common():
        if count > 1:
            tag, form, lemma = entry.split(" ", 2)
            table[tag].setdefault(form, lemma)
    return table
