"""A concordance of relations or connectives."""

import textwrap
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from discorpus.pipelines.analysis.outputs import new_file, outside
from discorpus.pipelines.analysis.query import Query
from discorpus.pipelines.analysis.selection import Selection, select
from discorpus.pipelines.analysis.sheets import table_format, write_table
from discorpus.schemas.formats.characters import one_line
from discorpus.schemas.release.corpus import Corpus, open_corpus
from discorpus.schemas.release.tables import Connectives, Relations

SHOWN = 20
_WIDTH, _LONGEST = 100, 240
_OF_NODE = ("nuclearity", "left", "right", "nucleus")


@dataclass(repr=False)
class Hits:
    """`total` counts all that match, and `rows` has the sample of them. Print it to read them."""

    _selection: Selection
    _seed: int

    @property
    def total(self) -> int:
        return self._selection.total

    @cached_property
    def rows(self) -> pl.DataFrame:
        return pl.concat([pl.DataFrame(schema=self._selection.schema), *self._selection])

    def __len__(self) -> int:
        return len(self._selection)

    def __repr__(self) -> str:
        return "\n\n".join([*map(_hit, self.rows.iter_rows(named=True)), self.summary()])

    def summary(self) -> str:
        noun = ("relation" if self._selection.table is Relations else "connective") + "s" * (self.total != 1)
        if len(self) == self.total:
            return f"{self.total:,} {noun} in all."
        return f"{len(self):,} of {self.total:,} {noun}, drawn at random with seed {self._seed}."


def search(
    corpus: Corpus | str | Path,
    *,
    sample: int | None = None,
    seed: int = 0,
    to: str | Path | None = None,
    **conditions: Any,
) -> Hits:
    """Find the relations that meet all the `conditions`.

        search("corpus", relation="Contrast", satellite="I know", subreddit=["books", "cycling"])

    The conditions are `relation`, `label`, `nuclearity`, `connective`, `sense`, `words`, `nucleus`,
    `satellite`, `subreddit`, `split` and `min_confidence`. With `connective` or `sense`, a hit is a
    connective. `sample` is 20, unless the hits are written `to` a .csv, .xlsx or .parquet file: then all are.
    """
    corpus, query = open_corpus(corpus), Query(**conditions)
    query.check(corpus)

    def find(sample: int | None) -> Selection:
        if not query.needs_connectives:
            return select(corpus, Relations, query, sample, seed)
        found = select(corpus, Connectives, query, sample, seed)
        found.schema.update(dict.fromkeys(_OF_NODE, pl.String()))
        return found

    if to is None:
        return Hits(find(SHOWN if sample is None else sample), seed)
    format = table_format(to)
    with new_file(outside(corpus, to)) as staged:
        found = find(sample)
        write_table(format, found, found.schema, len(found), staged)
    return Hits(found, seed)


def _hit(row: dict[str, Any]) -> str:
    """A line of facts, then the two sides in the order of the text. Long ones keep the ends that meet."""
    signal = row["sense"] and f"{row['connective'] or 'implicit'}: {row['sense']}"
    relation = (row["label"] and f"{row['relation']} ({row['label']})") or row["relation"]
    if "arg1" in row:
        names = [signal, f"{row['confidence']:.2f}", relation]
        lead = f"[{row['connective']}] " if row["explicit"] and row["end"] <= row["arg2_start"] else ""
        sides = [("1", row["arg1"]), ("2", lead + row["arg2"])]
        if row["arg2_start"] < row["arg1_start"]:
            sides.reverse()
    else:
        names = [relation, f"{row['confidence']:.2f}", signal]
        sides = list(zip(row["nuclearity"], (row["left"], row["right"]), strict=True))
    facts = [row["id"], row["subreddit"] and f"r/{row['subreddit']}", *names]
    lines = [" · ".join(map(one_line, filter(None, facts)))]
    for number, (role, whole) in enumerate(sides):
        text = one_line(whole)
        if len(text) > _LONGEST:
            text = (
                f"{text[:_LONGEST].rsplit(' ', 1)[0]} …"
                if number
                else f"… {text[-_LONGEST:].split(' ', 1)[-1]}"
            )
        lines.append(textwrap.fill(text, _WIDTH, initial_indent=f"  {role}  ", subsequent_indent=" " * 5))
    return "\n".join(lines)
