"""A corpus as flat tables, with texts in place of offsets.

A class is one table's rows within one chunk. It works out a column only when asked, and only for the rows
that are left, so that counting or searching reads little and cuts few texts.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import polars as pl
import pyarrow as pa

from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.release.chunks import Chunk, Coded, in_threads, plan_chunks
from discorpus.schemas.release.reader import Release

Columns = dict[str, pl.DataType | type[pl.DataType]]

_OF_POST: Columns = {
    "id": pl.String,
    "split": pl.String,
    "subreddit": pl.String,
    "created_utc": pl.Datetime("us", "UTC"),
    "thread_id": pl.String,
}
PERIODS = {"month": ("1mo", "%Y-%m"), "year": ("1y", "%Y")}
_NUCLEI = {"NS": "left", "SN": "right", "NN": "both"}
_RENAMED = "source_"


def _numbers(*names: str) -> Columns:
    return dict.fromkeys(names, pl.Int32)


def _texts(*names: str) -> Columns:
    return dict.fromkeys(names, pl.String)


class Rows:
    items: ClassVar[str]
    """The list column whose items are the rows."""
    columns: ClassVar[Columns]

    def __init__(self, chunk: Chunk, at: np.ndarray | None = None) -> None:
        """`at` is the positions of some of the chunk's rows. None means all."""
        self.chunk, self.at = chunk, at

    @classmethod
    def schema(cls, release: Release) -> pl.Schema:
        return pl.Schema(_OF_POST | cls.columns)

    def __len__(self) -> int:
        return int(self.chunk.lengths(self.items).sum()) if self.at is None else len(self.at)

    def __getitem__(self, name: str) -> pl.Series:
        if name == "split":
            return pl.repeat(self.chunk.split, len(self), eager=True)
        return self.chunk.column(name).gather(self.posts) if name in _OF_POST else self._column(name)

    def frame(self, names: Iterable[str], schema: pl.Schema) -> pl.DataFrame:
        return pl.DataFrame({name: self[name].cast(schema[name]) for name in names})

    def where(self, mask: np.ndarray) -> Self:
        return type(self)(self.chunk, np.flatnonzero(mask) if self.at is None else self.at[mask])

    @property
    def positions(self) -> np.ndarray:
        return np.arange(len(self)) if self.at is None else self.at

    @cached_property
    def posts(self) -> np.ndarray:
        """The number, within the chunk, of each row's post."""
        return self._kept(self.chunk.owners(self.items))

    @property
    def is_explicit(self) -> np.ndarray:
        """Whether each has words of its own."""
        return self.numbers("start") < self.numbers("end")

    def numbers(self, name: str) -> np.ndarray:
        return self._kept(self.chunk.numbers(self.items, name))

    def coded(self, name: str) -> Coded:
        values, codes = Coded.of(self.chunk.field(self.items, name))
        return Coded(values, self._kept(codes))

    def cut(self, start: np.ndarray, end: np.ndarray) -> pl.Series:
        """Polars counts code points, as the offsets do, and its slices share the posts' bytes."""
        texts = self.chunk.column("text").gather(self.posts)
        return texts.str.slice(pl.lit(pl.Series(start)), pl.lit(pl.Series(end - start)))

    def _column(self, name: str) -> pl.Series:
        values = pl.Series(self.chunk.field(self.items, name))
        return values if self.at is None else values.gather(self.at)

    def _kept(self, values: np.ndarray) -> np.ndarray:
        return values if self.at is None else values[self.at]

    def _places(self) -> np.ndarray:
        """Each row's place in its post's list."""
        return self.positions - self.chunk.offsets(self.items)[self.posts]

    def _span(self, prefix: str = "") -> pl.Series:
        return self.cut(self.numbers(f"{prefix}start"), self.numbers(f"{prefix}end"))


class Posts(Rows):
    columns = _numbers("word_count", "edu_count")

    @classmethod
    def schema(cls, release: Release) -> pl.Schema:
        """A recipe's column gives way to one of ours that has its name."""
        kinds = release.scan().collect_schema()
        own = {
            _RENAMED * (field.name in ("split", *cls.columns)) + field.name: kinds[field.name]
            for field in release.schema
            if not _holds_structs(field.type)
        }
        return pl.Schema(_OF_POST | own | cls.columns)

    def __len__(self) -> int:
        return self.chunk.posts if self.at is None else len(self.at)

    @cached_property
    def posts(self) -> np.ndarray:
        return self.positions

    def periods(self, unit: str) -> Coded:
        """Each post's month or year, as text."""
        length, pattern = PERIODS[unit]
        values, codes = Coded.of(self["created_utc"].dt.date().dt.truncate(length).to_arrow())
        return Coded(values.dt.strftime(pattern), codes)

    def _column(self, name: str) -> pl.Series:
        if name == "word_count":
            return self["text"].str.count_matches(r"\S+")
        if name == "edu_count":
            return pl.Series(self._kept(self.chunk.lengths("edus")))
        if name not in self.chunk.names:
            name = name.removeprefix(_RENAMED)
        return self.chunk.column(name).gather(self.posts)


class Edus(Rows):
    items = "edus"
    columns = _numbers("edu") | _texts("text") | _numbers("start", "end")

    def _column(self, name: str) -> pl.Series:
        if name == "edu":
            return pl.Series(self._places())
        return self._span() if name == "text" else super()._column(name)


class Keyphrases(Rows):
    items = "keyphrases"
    columns = _numbers("rank") | _texts("text") | {"score": pl.Float32} | _numbers("edu", "start", "end")

    def _column(self, name: str) -> pl.Series:
        return pl.Series(self._places() + 1) if name == "rank" else super()._column(name)


class Relations(Rows):
    items = "tree"
    columns = (
        _texts("relation", "label", "nuclearity")
        | {"confidence": pl.Float32}
        | _texts("left", "right", "nucleus", "connective", "sense")
        | _numbers("node", "first", "last", "left_start", "left_end", "right_start", "right_end")
    )

    def numbers(self, name: str) -> np.ndarray:
        if not name.startswith(("left_", "right_")):
            return super().numbers(name)
        field = {"left_start": "first", "right_end": "last"}.get(name, "split")
        edus = self.chunk.offsets("edus")[self.posts] + self.numbers(field) + (name == "right_start")
        return self.chunk.numbers("edus", name.partition("_")[2])[edus]

    def coded(self, name: str) -> Coded:
        if name not in ("connective", "sense"):
            return super().coded(name)
        signals = self._kept(_signals(self.chunk))
        return _spread(Connectives(self.chunk, signals[signals >= 0]).coded(name), signals >= 0)

    def _column(self, name: str) -> pl.Series:
        if name in ("left", "right"):
            return self._span(f"{name}_")
        if name == "nucleus":
            values, codes = self.coded("nuclearity")
            return pl.Series([_NUCLEI[value] for value in values], dtype=pl.String).gather(codes)
        if name == "node":
            return pl.Series(self._places())
        return (
            self.coded(name).decoded() if self.columns[name] == pl.String else pl.Series(self.numbers(name))
        )


class Connectives(Rows):
    """It can also give the other columns of each connective's node."""

    items = "connectives"
    columns = (
        _texts("connective", "sense")
        | {"explicit": pl.Boolean, "confidence": pl.Float32}
        | _texts("arg1", "arg2", "relation", "label")
        | _numbers("node", "start", "end", "arg1_start", "arg1_end", "arg2_start", "arg2_end")
    )

    def nodes(self) -> tuple[Relations, np.ndarray]:
        """The nodes of the connectives that have one, and which those connectives are."""
        nodes = self._kept(_nodes(self.chunk))
        return Relations(self.chunk, nodes[nodes >= 0]), nodes >= 0

    def coded(self, name: str) -> Coded:
        if name == "sense":
            return super().coded(name)
        if name == "connective":
            is_explicit = self.is_explicit
            values, codes = Coded.of(self.where(is_explicit)._span().to_arrow())
            spellings = pl.Series([connective_spelling(value) for value in values], dtype=pl.String)
            return _spread(Coded(spellings, codes), is_explicit)
        nodes, has_node = self.nodes()
        return _spread(nodes.coded(name), has_node)

    def _column(self, name: str) -> pl.Series:
        if name in ("connective", "sense"):
            return self.coded(name).decoded()
        if name in ("arg1", "arg2"):
            return self._span(f"{name}_")
        if name == "explicit":
            return pl.Series(self.is_explicit)
        if name in Relations.columns and name != "confidence":
            nodes, has_node = self.nodes()
            return _spread(Coded(nodes[name], np.arange(len(nodes))), has_node).decoded()
        return super()._column(name)


TABLES: dict[str, type[Rows]] = {
    "posts": Posts,
    "edus": Edus,
    "relations": Relations,
    "connectives": Connectives,
    "keyphrases": Keyphrases,
}


def find_table(name: str) -> type[Rows]:
    if name not in TABLES:
        raise DiscorpusError(f"There is no table '{name}': choose from {', '.join(TABLES)}.")
    return TABLES[name]


def connective_spelling(words: str) -> str:
    return " ".join(words.lower().split())


def scan_table(release: Release, name: str, split: str | None) -> pl.LazyFrame:
    from polars.io.plugins import register_io_source

    table = find_table(name)
    schema = table.schema(release)
    release.files(split)  # A wrong split fails now, and not on collecting.

    def source(
        names: list[str] | None, predicate: pl.Expr | None, limit: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        def chunks() -> Iterator[Rows]:
            left = limit
            for groups in plan_chunks(release, split):
                rows = table(Chunk(groups))
                if left is not None and len(rows) >= left:
                    yield table(rows.chunk, np.arange(left))
                    return
                left = left and left - len(rows)
                yield rows

        def frame(rows: Rows) -> pl.DataFrame:
            if predicate is not None:
                tested = rows.frame(set(predicate.meta.root_names()) or ["split"], schema)
                mask = tested.with_columns(_wanted=predicate.fill_null(False))["_wanted"]
                rows = rows.where(mask.to_numpy())
            return rows.frame(names or schema, schema)

        return in_threads(frame, chunks())

    return register_io_source(source, schema=schema)


def _holds_structs(kind: pa.DataType) -> bool:
    return pa.types.is_list(kind) and pa.types.is_struct(kind.value_type)


def _spread(some: Coded, mask: np.ndarray) -> Coded:
    """A column that has `some` where `mask` is true, and null elsewhere."""
    codes = np.full(len(mask), len(some.values))
    codes[mask] = some.codes
    return Coded(some.values.extend_constant(None, 1), codes)


def _nodes(chunk: Chunk) -> np.ndarray:
    """The position of each connective's node, or -1. This is `Discourse.signal`'s rule, for all at once."""
    if "nodes" not in chunk.derived:
        numbers, posts = Connectives(chunk).numbers, chunk.owners("connectives") << 32
        starts = (chunk.owners("edus") << 32) + chunk.numbers("edus", "start")
        earlier_end = posts + np.minimum(numbers("arg1_end"), numbers("arg2_end"))
        later_start = posts + np.maximum(numbers("arg1_start"), numbers("arg2_start"))
        first, last = (
            np.searchsorted(starts, earlier_end) - 1,
            np.searchsorted(starts, later_start, "right") - 1,
        )
        # One node splits after each EDU but a post's last. Of those in a range, the highest comes first.
        splits = chunk.numbers("tree", "split") + chunk.offsets("edus")[chunk.owners("tree")]
        after = np.full(len(starts), -1)
        after[splits] = np.arange(len(splits))
        highest = np.minimum.reduceat(after, np.column_stack([first, last]).ravel().clip(0))[::2]
        chunk.derived["nodes"] = np.where((first >= 0) & (first < last), highest, -1)
    return chunk.derived["nodes"]


def _signals(chunk: Chunk) -> np.ndarray:
    """The position of each node's connective, or -1: explicit before implicit, then the surest."""
    if "signals" not in chunk.derived:
        nodes, connectives = _nodes(chunk), Connectives(chunk)
        order = np.lexsort((-connectives.numbers("confidence"), ~connectives.is_explicit, nodes))
        best = order[np.diff(nodes[order], prepend=-1) > 0]
        chunk.derived["signals"] = np.full(len(Relations(chunk)), -1)
        chunk.derived["signals"][nodes[best]] = best
    return chunk.derived["signals"]
