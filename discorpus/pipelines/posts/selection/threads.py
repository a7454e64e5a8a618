"""Finding the threads of comments whose source names only their parents."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from discorpus.pipelines.storage.grouping import addresses
from discorpus.pipelines.storage.parquet import read_parquet

_COLUMNS = ["_id_key", "_thread_key", "_parent_as_post_key", "_reason"]
_FOUND = pl.Schema({"at": pl.Int64, "thread_key": pl.UInt64, "thread_at": pl.Int64})


def follow_parents(parts: list[Path]) -> pl.DataFrame:
    """For each such record, by address: its thread's key, and a record whose `thread_id` names that thread.

    Cleaning has put the parent in the place of the thread. Where a chain ends at a parent that no source
    holds, that parent stays the thread, so its replies are still together. Only these records are in memory.
    """
    is_loose = pl.col("as_post").is_not_null()
    loose = pl.concat(frame.filter(is_loose) for frame in _links(parts))
    if loose.is_empty():
        return pl.DataFrame(schema=_FOUND)
    # A forgotten record has lost the sign of being loose, and may still link two that are.
    named = pl.col("id").is_in(pl.concat([loose["id"], loose["thread"], loose["as_post"]]).implode())
    links = pl.concat(frame.filter(named | pl.col("is_blank")) for frame in _links(parts))
    held = links["id"].implode()
    answers_post = ~pl.col("thread").is_in(held) & pl.col("as_post").is_in(held)
    links = links.with_columns(thread=pl.when(answers_post).then("as_post").otherwise("thread"))

    nodes, ends = np.unique(pl.concat([links["id"], links["thread"]]).to_numpy(), return_inverse=True)
    graph = coo_array((np.ones(len(links), bool), np.split(ends, 2)), shape=(len(nodes), len(nodes)))
    links = links.with_columns(group=connected_components(graph, directed=False)[1][ends[: len(links)]])
    leads_on = pl.col("thread").is_in(links.filter(pl.col("id") != pl.col("thread"))["id"].implode())
    root = pl.col("thread").sort_by("leads_on", is_loose, "thread").first().over("group")
    found = links.with_columns(leads_on=leads_on).with_columns(root=root)
    found = found.filter(is_loose | pl.col("is_blank")).select("at", thread_key="root")

    roots = pl.col("thread").is_in(found["thread_key"].unique().implode()) & ~pl.col("is_blank")
    naming = pl.concat(frame.filter(roots).unique("thread") for frame in _links(parts)).unique("thread")
    found = found.join(naming.select(thread_key="thread", thread_at="at"), on="thread_key", how="left")
    return found.with_columns(pl.col("thread_at").fill_null(pl.col("at"))).sort("at")


def _links(parts: list[Path]) -> Iterator[pl.DataFrame]:
    for number, part in enumerate(parts):
        yield pl.DataFrame(read_parquet(part, _COLUMNS)).select(
            at=addresses(number),
            id="_id_key",
            thread="_thread_key",
            as_post="_parent_as_post_key",
            is_blank=pl.col("_reason").eq_missing("forgotten"),
        )
