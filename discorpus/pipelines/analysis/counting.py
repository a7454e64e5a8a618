"""Counting a corpus's relations or connectives by thread, group and value."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import csr_array, vstack

from discorpus.pipelines.analysis.intervals import Shares
from discorpus.pipelines.analysis.query import IMPLICIT, Query
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.release.chunks import Chunk, Coded, RowGroup, in_threads, plan_chunks
from discorpus.schemas.release.reader import Release
from discorpus.schemas.release.tables import PERIODS, Connectives, Posts, Relations, Rows

OF_NODES = ("relation", "label", "nuclearity")
OF_CONNECTIVES = ("connective", "sense", "implicit")
COUNTED = (*OF_NODES, *OF_CONNECTIVES)
_MOST_CELLS = 2_000_000


class Counted(NamedTuple):
    groups: pl.Series
    values: list[str]
    shares: Shares


class _Part(NamedTuple):
    units: pl.DataFrame
    """The `thread` and `group` of each row of `cells`."""
    values: pl.Series
    cells: csr_array


def is_of_items(release: Release, by: str | None) -> bool:
    """Whether the groups are kinds of relation, and not of post. A column of the corpus comes first."""
    columns = Posts.schema(release)
    if by is None or by in (*PERIODS, "kind") or (by in columns and not columns[by].is_nested()):
        return False
    if by not in COUNTED:
        flat = [name for name, kind in columns.items() if not kind.is_nested()]
        choices = ", ".join(dict.fromkeys(["subreddit", *PERIODS, "kind", *COUNTED, *flat]))
        raise DiscorpusError(f"Cannot group by '{by}': choose from {choices}.")
    return True


def count(
    release: Release, of: str, by: str | None, level: int, query: Query, is_shown: Callable[[str], bool]
) -> Counted:
    """Values that are not shown get no column, but count towards the totals."""
    by_items = is_of_items(release, by)
    has_connectives = query.needs_connectives or of in OF_CONNECTIVES or (by_items and by in OF_CONNECTIVES)
    table = Connectives if has_connectives else Relations

    def count_chunk(groups: list[RowGroup]) -> _Part | None:
        rows = query.narrow(table(Chunk(groups)))
        if of == "connective":
            rows = rows.where(rows.is_explicit)
        if not len(rows):
            return None
        values, codes = _coded(rows, of, level)
        threads = rows.chunk.column("thread_id").hash()
        if by and by_items:
            names, kinds = _coded(rows, by, level)
            keys, unit = np.unique(rows.posts * len(names) + kinds, return_inverse=True)
            units = {"thread": threads.gather(keys // len(names)), "group": names.gather(keys % len(names))}
        else:
            unit, units = rows.posts, {"thread": threads, "group": _groups(rows.chunk, by)}
        cells = csr_array((np.ones(len(codes), np.int32), (unit, codes)), (len(units["thread"]), len(values)))
        return _Part(pl.DataFrame(units), values, cells)

    parts = [part for part in in_threads(count_chunk, plan_chunks(release, query.split)) if part]
    if not parts:
        raise DiscorpusError(f"Nothing in release {release.name} meets these conditions.")
    return _gathered(parts, by, is_shown)


def _coded(rows: Rows, column: str, level: int) -> Coded:
    if column == "implicit":
        return Coded(pl.Series(["implicit", "explicit"]), rows.is_explicit.astype(np.int8))
    values, codes = rows.coded(column)
    if column == "sense":
        values = values.str.split(".").list.head(level).list.join(".")
    return Coded(values.fill_null(IMPLICIT), codes)


def _groups(chunk: Chunk, by: str | None) -> pl.Series:
    posts = Posts(chunk)
    if by is None:
        return pl.repeat("all", chunk.posts, eager=True)
    if by in chunk.names or by not in (*PERIODS, "kind"):
        return posts[by]
    if by == "kind":
        parents = posts["parent_id"].str.head(3)
        kinds = parents.replace_strict({"t3_": "top_level"}, default="reply")
        return kinds.scatter(posts["id"].str.starts_with("t3_").arg_true(), "post")
    return posts.periods(by).decoded()


def _gathered(parts: list[_Part], by: str | None, is_shown: Callable[[str], bool]) -> Counted:
    """A thread's posts can be in several chunks, and each chunk numbers its values in its own way."""
    numbers: dict[str, int] = {}
    columns = [np.array([numbers.setdefault(each, len(numbers)) for each in part.values]) for part in parts]
    cells = vstack(
        [
            csr_array((cells.data, own[cells.indices], cells.indptr), (cells.shape[0], len(numbers)))
            for (_, _, cells), own in zip(parts, columns, strict=True)
        ]
    )
    used = np.flatnonzero(np.diff(cells.indptr))
    units = pl.concat(part.units for part in parts)[used]
    parts.clear()
    groups, group = _numbered(units["group"], is_any_case=by == "subreddit")
    thread = np.unique(units["thread"].to_numpy(), return_inverse=True)[1]
    keys, unit = np.unique(thread * len(groups) + group, return_inverse=True)
    cells = csr_array((np.ones(len(used)), (unit, used)), (len(keys), cells.shape[0])) @ cells

    totals = cells.sum(axis=0)
    values = sorted(value for value, number in numbers.items() if totals[number] and is_shown(value))
    if len(groups) * len(values) > _MOST_CELLS:
        raise DiscorpusError(
            f"That is {len(groups):,} groups by {len(values):,} values, and stats gives at most "
            f"{_MOST_CELLS:,} rows. Group by a column with fewer values, or choose some, as with --relation."
        )
    shown = cells[:, [numbers[value] for value in values]]
    return Counted(groups, values, Shares(shown, cells.sum(axis=1), keys % len(groups), keys // len(groups)))


def _numbered(groups: pl.Series, is_any_case: bool) -> tuple[pl.Series, np.ndarray]:
    """The distinct groups in order, with an unknown one last, and each row's number among them."""
    values, codes = Coded.of(groups.rechunk().to_arrow())
    ranks = (values.str.to_lowercase() if is_any_case else values).rank("dense")
    numbers = ranks.fill_null(ranks.drop_nulls().n_unique() + 1).to_numpy().astype(np.int64) - 1
    return values.gather(np.unique(numbers, return_index=True)[1]), numbers[codes]
