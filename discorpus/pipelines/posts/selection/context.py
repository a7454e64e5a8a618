"""What a record has from the others of its thread: its title, flair and depth, and its parent's text."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from discorpus.pipelines.posts.records.codes import is_post
from discorpus.pipelines.posts.selection.copies import IS_FORGOTTEN, IS_REMOVED
from discorpus.pipelines.storage.grouping import Stored

_RELATIVES = pl.Schema(dict.fromkeys(("thread_key", "id_code", "parent_code"), pl.UInt64))
_IS_ROOT = pl.col("id_key") == pl.col("thread_key")


def keyed_relatives(relatives: Stored | None, records: Stored) -> Iterator[pl.DataFrame]:
    """The outlines of records that were ruled out, with the `thread_key` by which the others are grouped."""
    yield pl.DataFrame(schema=_RELATIVES)
    if relatives is None:
        return
    named = (frame.filter("names_thread").select("thread_code", "thread_key").unique() for frame in records)
    threads = pl.concat(named).unique("thread_code").sort("thread_code")
    for frame in relatives if len(threads) else ():
        found = threads[threads["thread_code"].search_sorted(frame["thread"]).clip(0, len(threads) - 1)]
        keyed = frame.select(found["thread_key"], id_code="id", parent_code="parent")
        yield keyed.filter(found["thread_code"] == frame["thread"])


def with_context(frame: pl.DataFrame, relatives: pl.DataFrame, parent_text: bool) -> pl.DataFrame:
    """`frame` has whole threads. `X_at` points at the record that gives X, and `X_key` is X's key."""
    if frame["is_loose"].any():
        root = pl.col("thread_code").filter("names_thread").first().over("thread_key")
        # Where a source gives neither threads nor prefixes, every parent was taken for a comment.
        answers_root = pl.col("is_loose") & ((pl.col("parent_code") + 1) == pl.col("thread_code"))
        frame = frame.with_columns(thread_code=pl.coalesce(root, "thread_code")).with_columns(
            parent_code=pl.when(answers_root & is_post(pl.col("thread_code")))
            .then("thread_code")
            .otherwise("parent_code")
        )
    return _with_parents(_placed(_with_flairs(_titled(frame)), relatives), parent_text)


def _titled(frame: pl.DataFrame) -> pl.DataFrame:
    """Its own title, its post's, or another's of the thread."""
    has_title = pl.col("title_key").is_not_null()
    titles = (
        frame.filter(has_title, "is_newest")
        .sort(~_IS_ROOT, "order", "at")
        .unique("thread_key", keep="first")
        .select("thread_key", title_at="at", thread_title="title_key")
    )
    went_with_post = IS_REMOVED & pl.col("is_newest") & is_post(pl.col("id_code")) & ~has_title
    erased = frame.filter(_IS_ROOT, IS_FORGOTTEN | went_with_post)["thread_key"]
    is_shown = ~pl.col("thread_key").is_in(erased.implode())
    return frame.join(titles, on="thread_key", how="left").with_columns(
        title_at=pl.when(is_shown).then(pl.when(has_title).then("at").otherwise("title_at")),
        title_key=pl.when(is_shown).then(pl.coalesce("title_key", "thread_title")),
    )


def _with_flairs(frame: pl.DataFrame) -> pl.DataFrame:
    """Its own flair, or its post's."""
    has_flair = pl.col("flair_key").is_not_null()
    posts = frame.filter(has_flair, "is_newest", _IS_ROOT)
    flairs = posts.select("thread_key", flair_at="at", thread_flair="flair_key")
    return frame.join(flairs, on="thread_key", how="left").with_columns(
        has_own_flair=has_flair,
        flair_at=pl.when(has_flair).then("at").otherwise("flair_at"),
        flair_key=pl.coalesce("flair_key", "thread_flair"),
    )


def _placed(frame: pl.DataFrame, relatives: pl.DataFrame) -> pl.DataFrame:
    """Add `depth` and `thread_size`."""
    own = frame.filter("is_newest").select(_RELATIVES.names())
    nodes = pl.concat([own, relatives]).unique("id_code", keep="first").sort("id_code")
    places = nodes.select("id_code", depth=_depths(nodes), thread_size=pl.len().over("thread_key"))
    return frame.join(places, on="id_code", how="left")


def _depths(nodes: pl.DataFrame) -> pl.Series:
    """Each round doubles how far up a comment looks, so a chain of any length takes a few."""
    ids, parents = nodes["id_code"].to_numpy(), nodes["parent_code"].fill_null(0).to_numpy()
    top, lost = len(ids), len(ids) + 1
    above = ids.searchsorted(parents)
    above[np.append(ids, np.uint64(1))[above] != parents] = lost
    above[(ids % 2 == 1) | (parents % 2 == 1)] = top
    above, steps = np.append(above, [top, lost]), np.append(ids % 2 == 0, [0, 0])
    for _ in range(top.bit_length()):  # A circle of replies never gets to the top.
        if above.min() >= top:
            break
        above, steps = above[above], steps + steps[above]
    return pl.Series(steps[:top], dtype=pl.Int32).set(pl.Series(above[:top] != top), None)


def _with_parents(frame: pl.DataFrame, is_wanted: bool) -> pl.DataFrame:
    """A row `lacks_parent` if no source holds that at all."""
    shows = pl.col("text_key").is_not_null() & ~IS_REMOVED
    parents = frame.filter(pl.col("is_newest") & is_wanted).select(
        parent_code="id_code",
        parent_at=pl.when(shows).then("at"),
        parent_key=pl.when(shows).then("text_key"),
        lacks_parent=pl.repeat(False, pl.len()),
    )
    frame = frame.join(parents.unique("parent_code"), on="parent_code", how="left")
    return frame.with_columns(pl.col("lacks_parent").fill_null(True))
