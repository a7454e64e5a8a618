"""Connective examples as source and target files, for sequence-to-sequence toolkits."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from discorpus.schemas.connectives.example import Example
from discorpus.schemas.connectives.variants import Variant
from discorpus.schemas.formats.characters import one_line


def write_pairs(frames: Iterable[pl.DataFrame], folder: Path, variant: str | None = None) -> None:
    """Line N of `SPLIT.source`, `SPLIT.target` and `SPLIT.id` is one example."""
    shown = Variant.named(variant) if variant else Variant()
    folder.mkdir()
    for frame in frames:
        examples = [Example._make(row) for row in frame.select(Example._fields).iter_rows()]
        for suffix, view in ("source", shown.input), ("target", shown.output), ("id", lambda row: row.id):
            with (folder / f"{frame['split'][0]}.{suffix}").open("a", encoding="utf-8", newline="") as file:
                file.writelines(one_line(view(example)) + "\n" for example in examples)
