"""Reading a corpus of posts."""

from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.post import Post
from discorpus.schemas.release.columns import recipe_columns
from discorpus.schemas.release.reader import Release, open_release
from discorpus.schemas.units import with_texts

if TYPE_CHECKING:
    import networkx as nx
    import polars as pl

_CACHED_GROUPS = 8


class UnknownIdError(DiscorpusError, KeyError):
    __str__ = Exception.__str__  # KeyError would put the message in quotes.


class Corpus(Release):
    """A release of posts.

    `table()` gives flat tables, and `frame()` and `scan()` the nested rows. `posts()`, `corpus[id]` and
    `thread()` give posts whose EDUs and nodes have their texts.
    """

    def __len__(self) -> int:
        return self.manifest.rows()

    def __iter__(self) -> Iterator[Post]:
        return self.posts()

    def __repr__(self) -> str:
        return f"<Corpus of {len(self):,} posts in {self.path}>"

    def __getstate__(self) -> dict[str, Any]:
        return {"path": self.path, "manifest": self.manifest}

    def __contains__(self, post: object) -> bool:
        name = post.id if isinstance(post, Post) else post
        return isinstance(name, str) and any(self._index.places("id", each) for each in _full_names(name))

    def __getitem__(self, id: str) -> Post:
        for name in _full_names(id):
            for row in self._index.rows("id", name):
                return self._post(row)
        raise self._unknown("post", id)

    def posts(self, split: str | None = None) -> Iterator[Post]:
        return map(self._post, self.rows(split))

    def table(self, name: str, split: str | None = None) -> pl.LazyFrame:
        """`posts`, `edus`, `relations`, `connectives` or `keyphrases`, as a lazy Polars frame."""
        from discorpus.schemas.release.tables import scan_table

        return scan_table(self, name, split)

    def thread(self, id: str) -> nx.DiGraph:
        """The conversation that has this id, or that holds this comment. Edges lead to replies.

        A node is an id, with its `post` and its plain columns as attributes. A parent that the corpus lacks
        is a node too: its `post` is None, and so is its `text` unless the corpus has `parent_text`.
        """
        import networkx as nx

        for name in _full_names(id):
            thread_id = self[name].thread_id if name in self else name
            if rows := self._index.rows("thread_id", thread_id):
                break
        else:
            raise self._unknown("thread", id)
        graph = nx.DiGraph(id=thread_id, title=rows[0]["title"], subreddit=rows[0]["subreddit"])
        graph.add_node(thread_id, post=None, text=None)
        for row in rows:
            plain = {name: value for name, value in row.items() if not isinstance(value, list)}
            graph.add_nodes_from([(row["id"], plain | {"post": self._post(row)})])
        for row in rows:
            if parent := row["parent_id"]:
                graph.add_edge(parent, row["id"])
                if graph.nodes[parent].get("text") is None:
                    graph.add_node(parent, post=None, text=row.get("parent_text"))
        return graph

    @cached_property
    def _added(self) -> list[str]:
        return recipe_columns(self.schema)

    @cached_property
    def _index(self) -> _Index:
        return _Index(self.files())

    def _post(self, row: dict[str, Any]) -> Post:
        return with_texts(Post.from_row(row, self._added))

    def _unknown(self, noun: str, id: object) -> UnknownIdError:
        return UnknownIdError(
            f"Release {self.name} has no {noun} {id!r}. Give an id as the id column has it, such as t3_abc."
        )


class _Index:
    """Finds rows by a column of ids, which it reads on first use."""

    def __init__(self, files: list[Path]) -> None:
        self._groups = [
            (file, number) for file in files for number in range(pq.read_metadata(file).num_row_groups)
        ]
        self._hashes: dict[str, tuple] = {}
        self._group: Callable[[Path, int], pa.Table] = lru_cache(_CACHED_GROUPS)(_read_group)

    def places(self, column: str, value: str) -> list[tuple[int, int]]:
        """The row group and row of each that has it."""
        import numpy as np

        if column not in self._hashes:
            parts = [_read_group(*group, [column])[0] for group in self._groups]
            hashes = np.fromiter((hash(each) for part in parts for each in part.to_pylist()), np.int64)
            order = hashes.argsort(kind="stable")
            self._hashes[column] = hashes[order], order, np.cumsum([0, *map(len, parts)]), parts
        hashes, order, starts, parts = self._hashes[column]
        found = order[hashes.searchsorted(hash(value)) : hashes.searchsorted(hash(value), "right")]
        groups = starts.searchsorted(found, "right") - 1
        places = zip(groups.tolist(), (found - starts[groups]).tolist(), strict=True)
        return [(group, row) for group, row in places if parts[group][row].as_py() == value]

    def rows(self, column: str, value: str) -> list[dict[str, Any]]:
        places = self.places(column, value)
        return [self._group(*self._groups[group]).slice(row, 1).to_pylist()[0] for group, row in places]


def _full_names(id: str) -> tuple[str, ...]:
    """Reddit's links have ids without their prefixes."""
    return id, f"t3_{id}", f"t1_{id}"


def _read_group(file: Path, number: int, columns: list[str] | None = None) -> pa.Table:
    with pq.ParquetFile(file) as shard:
        return shard.read_row_group(number, columns)


def open_corpus(path: str | Path | Corpus) -> Corpus:
    """Open the latest release in a `discorpus build` folder, or the folder of one release."""
    if isinstance(path, Corpus):
        return path
    release = open_release(path, "posts")
    return Corpus(release.path, release.manifest)
