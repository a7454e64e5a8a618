"""The one step that flattens what wraps records: listings, the APIs' replies and pandas' JSON."""

import re
from collections.abc import Callable
from typing import Any

from discorpus.pipelines.sources.fields import Layout
from discorpus.pipelines.sources.ids import Row
from discorpus.schemas.reddit import fold

_HOLDERS = frozenset({"data", "json", "things", "hits", "source", "posts", "submissions", "results", "items"})
_NO_HOLDERS = frozenset({"metadata", "scrapesettings", "crosspostparentlist"})
_NO_POSTS = ("t2", "t4", "t5", "t6")  # accounts, private messages, subreddits and awards
_ID = re.compile(r"(?:t1_)?[0-9a-z]{5,8}")
_DEEPEST_SEARCH = 4

LayoutOf = Callable[[tuple[str, ...]], Layout]


def is_record(row: Row, layout: Layout) -> bool:
    """A link post may have no text at all."""
    return layout.has_text or (
        "title" in layout.columns
        and (
            "permalink" in layout.columns
            or bool(layout.nested)
            or not {"is_self", "num_comments"}.isdisjoint(row)
        )
    )


def unwrap(row: Row, layout: Layout, layout_of: LayoutOf) -> list[Any] | None:
    """What an object that is no record holds, or None if it should have been a record itself."""
    kind, data = row.get("kind"), row.get("data")
    if kind in _NO_POSTS:
        return None
    if kind == "more":  # It lists the ids of comments that were not fetched.
        return []
    if isinstance(kind, str) and isinstance(data, dict):
        children = data.get("children") if kind == "Listing" else [data]
        return (
            [each for each in children if not isinstance(each, str)] if isinstance(children, list) else None
        )
    if isinstance(columns := row.get("columns"), list) and isinstance(data, list):  # pandas' orient="split"
        return [
            dict(zip(map(str, columns), each, strict=False)) if type(each) is list else each for each in data
        ]
    held = {
        column: value
        for column, value in row.items()
        if isinstance(value, dict | list)
        and (
            (name := fold(str(column))) in _HOLDERS
            or column in layout.nested
            or (name not in _NO_HOLDERS and _holds_records(value, layout_of, _DEEPEST_SEARCH))
        )
    }
    replies = {column: held.pop(column) for column in layout.nested if column in held}
    posts = [
        each for each in held.values() if isinstance(each, dict) and is_record(each, layout_of(tuple(each)))
    ]
    if replies and len(posts) == len(held) == 1:  # {"post": {...}, "comments": [...]}
        return [posts[0] | replies]
    if not held and not replies:
        return None
    return [*held.values(), *(each for value in replies.values() for each in replies_in(value))]


def replies_in(value: Any) -> list[Any]:
    """The replies in a nested column. A list of strings has either their texts or only their ids."""
    if not isinstance(value, list):
        return [value] if value else []
    texts = [each for each in value if isinstance(each, str)]
    if texts and all(map(_ID.fullmatch, texts)) and not "".join(texts).isalpha():
        return [each for each in value if not isinstance(each, str)]
    return [{"body": each} if isinstance(each, str) else each for each in value if each is not None]


def transposed(row: Row, layout_of: LayoutOf) -> list[Row] | None:
    """The rows of an object of whole columns, as pandas writes a table by default."""
    if not layout_of(tuple(row)).has_text:
        return None
    columns = [list(each.values()) if isinstance(each, dict) else each for each in row.values()]
    if not all(isinstance(each, list) and each and len(each) == len(columns[0]) for each in columns):
        return None
    return [dict(zip(row, cells, strict=True)) for cells in zip(*columns, strict=True)]


def _holds_records(value: Any, layout_of: LayoutOf, depth: int) -> bool:
    if isinstance(value, dict):
        layout = layout_of(tuple(value))
        if value.get("kind") in ("Listing", "t1", "t3") or (layout.nested and is_record(value, layout)):
            return True
        texts = layout.columns.get("text", ())
        if len(value) > 1 and any(isinstance(value[column], str) for column in texts):
            return True
        value = list(value.values())
    return (
        bool(depth)
        and isinstance(value, list)
        and any(_holds_records(v, layout_of, depth - 1) for v in value)
    )
