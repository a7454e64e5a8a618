"""A record's id, its thread's and its parent's, from whatever its row tells of them."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from discorpus.pipelines.sources.fields import Layout
from discorpus.pipelines.sources.record import Record
from discorpus.pipelines.sources.values import is_missing, to_name, to_text
from discorpus.schemas.fingerprint import fingerprint
from discorpus.schemas.reddit import Link, fold, read_link

FULL_NAME = ("t1_", "t3_")
Row = dict[str, Any]

_BASE_36 = "0123456789abcdefghijklmnopqrstuvwxyz"
COUNTED = "row|doc|id|item|post|text|comment|msg|utt|sample|line|thread|conv"
_LIKE_REDDITS = re.compile(rf"(?!(?:{COUNTED})?\d+$)[0-9a-z]{{1,8}}")
LETTER_AND_NUMBER = "^[a-z][0-9]+$"
_POSITION = re.compile(r"\d{1,4}(?:_\d+)*")
_NOT_IN_SLUG = re.compile(r"[^a-z0-9]|%..")
_POSTS_REMEMBERED = 100_000


def full_names(found: Row, row: Row, has_body: bool) -> tuple[str, str, str | None]:
    """The record's id, its thread's and its parent's, with the prefixes that many sources leave off.

    Ids are stored, and `Former` relies on this too: for the same `found` it must never answer otherwise.
    """
    own, thread, parent = found.get("id"), found.get("thread_id"), found.get("parent_id")
    if isinstance(name := found.get("name"), str) and name.startswith(FULL_NAME) and own in (None, name[3:]):
        own = name
    if own is None:
        own = fingerprint(found.get("title"), found.get("text", "").replace("\r\n", "\n").strip())
    if thread is not None and not thread.startswith(FULL_NAME):
        thread = "t3_" + thread
    if parent is not None and not parent.startswith(FULL_NAME):
        if is_missing(parent):
            parent = None
        else:
            if type(row.get("parent_id")) is int and not own.isdecimal():
                parent = _base_36(row["parent_id"])  # some dumps give the number that the id stands for
            parent = thread if "t3_" + parent == thread else "t1_" + parent
    if not own.startswith(FULL_NAME):
        if parent or thread:
            is_comment = parent is not None or thread != "t3_" + own
        else:
            is_comment = has_body and "title" not in found
        own = found.get("kind", "t1_" if is_comment else "t3_") + own
    if own.startswith("t3_"):
        return own, thread or own, None
    return own, thread or (parent if parent and parent.startswith("t3_") else own), parent


class Ids:
    """Completes the ids of one file's rows from their links, their nesting and their columns' names."""

    def __init__(self) -> None:
        self._has_reddits = False
        self._posts: dict[str, int] = {}

    def is_reddits(self, name: str, layout: Layout) -> bool:
        """A few of Reddit's ids look like `12345` or `p1234`, and only their neighbours tell them apart."""
        if layout.is_reddits and _LIKE_REDDITS.fullmatch(name):
            if not self._has_reddits and not layout.is_dumps and re.match(LETTER_AND_NUMBER, name):
                return False
            self._has_reddits = True
            return True
        return name.startswith(FULL_NAME) or (self._has_reddits and name.isdecimal() and len(name) > 4)

    def complete(
        self, found: Row, layout: Layout, link: Link | None, above: Record | None, is_own: bool
    ) -> tuple[bool, bool]:
        """Fill in `found`, and say whether the id and the thread's id are the source's own.

        `above` is the record that this one is nested in, and `is_own` is of the id in `found`.
        """
        given, linked = found.get("id"), link and link.thread
        if link and link.subreddit:
            found.setdefault("subreddit", link.subreddit)
        if link and given and given in (link.comment, linked):
            is_own = False
        thread = found.get("thread_id") or linked or found.get("post_id")
        if found.get("parent_id") == given or is_missing(found.get("parent_id")):  # as scripts mark a post
            found.pop("parent_id", None)
        kind = found["kind"] = "t1_" if above else self._kind(found, layout, link, thread, is_own)
        own_thread = bool(thread) and thread != linked and not self.is_reddits(thread or "", layout)
        if kind == "t3_":
            if thread and (given is None or is_own) and ("thread_id" not in found or linked):
                found["id"], is_own = thread, own_thread
            thread = found.get("thread_id") if found.get("id") != thread else None
        else:
            if above and (thread is None or thread == above.thread_id[3:]):
                thread, own_thread = above.thread_id, above.own_thread
            is_own = _complete_comment(found, layout, link, thread, is_own)
            if above and "parent_id" not in found and "position" not in found and not layout.post:
                found["parent_id"] = above.id
        if thread:
            found["thread_id"] = thread
        if "thread_title" in found:
            found.setdefault("title", found["thread_title"])
        return is_own, own_thread

    def _kind(self, found: Row, layout: Layout, link: Link | None, thread: str | None, is_own: bool) -> str:
        given, name, is_titled = found.get("id"), found.get("name", ""), "title" in found
        if given and (named := name if name[3:] == given else given).startswith(FULL_NAME):
            return named[:3]
        if kind := found.get("kind"):
            return kind
        if found.get("title") == "Comment" and "commsnum" in layout.names:  # a much-copied PRAW script
            del found["title"]
            return "t1_"
        if layout.of_comments or "parent_id" in found or (link and link.comment):
            return "t1_"
        if thread is None:
            return "t1_" if "has_body" in found and not is_titled else "t3_"
        if given and given == thread.removeprefix("t3_"):
            return "t3_"
        if "thread_id" in found:
            return "t1_"
        if layout.of_posts and (is_titled or not layout.body):
            return "t3_"
        if given and not is_own:
            return "t1_"
        if not is_titled and (layout.body or not layout.permalinks):
            return "t1_"
        # A title and a link may as well be those of each comment's thread. Only one row can be its post.
        if len(self._posts) > _POSTS_REMEMBERED:
            self._posts.clear()
        text = hash(found.get("text"))
        return "t3_" if self._posts.setdefault(thread, text) == text else "t1_"


def _complete_comment(
    found: Row, layout: Layout, link: Link | None, thread: str | None, is_own: bool
) -> bool:
    given, parent = found.get("id"), found.get("parent_id")
    has_parents = "parent_id" in layout.columns
    if parent and (parents_link := read_link(parent)) and parents_link.thread:
        parent = found["parent_id"] = parents_link.comment or parents_link.thread
    if link and link.comment:
        # Where rows name their parents by the source's own ids, those ids must stay.
        if given is None or (is_own and (not has_parents or (parent or "").startswith(FULL_NAME))):
            found["id"], is_own = link.comment, False
    elif thread and layout.of_comments and not has_parents:
        position = found.get("position") or (given if is_own else None)
        if position and _POSITION.fullmatch(position):  # RedditExtractoR: 1_1 answers 1, in each thread
            root, answered = thread.removeprefix("t3_"), position.rpartition("_")[0]
            found["id"], is_own = f"{root}_{position}", True
            if answered or link:
                found["parent_id"] = f"{root}_{answered}" if answered else root
    if thread and parent is None and "parent" in layout.names:  # Reddit's export leaves the post out
        found.setdefault("parent_id", thread)
    return is_own


def find_link(found: Row, row: Row, layout: Layout, is_reddits: bool) -> tuple[str, Link] | None:
    """The column that links to the record or its thread, and the link. `is_reddits` is of the row's id."""
    best = None
    for column in layout.links:
        value = row[column]
        if type(value) is not str or "/" not in value or not (link := read_link(value)):
            continue
        if (
            column in layout.permalinks
            or layout.of_comments
            or _is_own_link(found, layout, link, value, is_reddits)
        ):
            if link.comment or (link.thread and not layout.of_comments):
                return column, link
            if best is None or (link.thread and not best[1].thread):
                best = column, link
    return best


def _is_own_link(found: Row, layout: Layout, link: Link, value: str, is_reddits: bool) -> bool:
    """A link post or a crosspost has another thread's link in the column where others have their own."""
    given = found.get("id") if is_reddits else found.get("post_id")
    if given and given[3 if given.startswith(FULL_NAME) else 0 :] == (link.comment or link.thread):
        return True
    if "title" not in found or ("text" in found and not layout.of_posts):
        return link.thread is not None
    if link.comment or not link.thread or (given and is_reddits):
        return False
    slug, title = (_NOT_IN_SLUG.sub("", each.lower()) for each in (link.slug or "", found["title"]))
    return "text" in found or (title.startswith(slug) and not value.startswith("/"))


class Former:
    """The id and the author that datasets of format 1 gave a row, which knew only the dumps' names."""

    _NAMES: Mapping[str, tuple[str, ...]] = {
        "id": ("id",),
        "thread_id": ("linkid", "threadid", "conversationid"),
        "parent_id": ("parentid", "replyto"),
        "title": ("title", "linktitle"),
        "author": ("author", "authorname", "speaker"),
        "text": ("body", "selftext", "text"),
        "permalink": ("permalink",),
        "name": ("name",),
    }
    _THREAD = re.compile(r"/r/[^/]+(?:/comments/([a-z0-9]+))?")

    def __init__(self, layout: Layout, mapped: Mapping[str, str]) -> None:
        taken = {
            field: layout.names[fold(name)] for field, name in mapped.items() if fold(name) in layout.names
        }
        free = {
            name: column
            for name, column in layout.names.items()
            if column not in taken.values() and not _has_punctuation(column)
        }
        self._columns = {
            field: [taken[field]] if field in taken else [free[name] for name in names if name in free]
            for field, names in self._NAMES.items()
        }
        self._body = layout.body
        self.was_read = bool(self._columns["text"]) or (
            "title" in free and not free.keys().isdisjoint(("url", "isself", "numcomments"))
        )
        self.author_columns = self._columns["author"] if self.was_read else []

    def id(self, row: Row) -> str | None:
        if not self.was_read:
            return None
        try:
            found = {field: value for field in self._NAMES if (value := self._value(row, field))}
        except ValueError:
            return None
        if "thread_id" not in found and (link := self._THREAD.search(found.get("permalink", ""))):
            found["thread_id"] = link[1]
        return full_names(found, row, self._body is not None and row[self._body] is not None)[0]

    def author(self, row: Row) -> str | None:
        try:
            name = self._value(row, "author") if self.was_read else None
        except ValueError:
            return None
        return None if name in ("[deleted]", "[removed]") else name

    def _value(self, row: Row, field: str) -> str | None:
        for column in self._columns[field]:
            if (value := row[column]) is not None and (
                text := to_text(value) if field in ("title", "text") else to_name(value)
            ):
                return text
        return None


@lru_cache(maxsize=1024)
def _has_punctuation(column: str) -> bool:
    return any(mark in column for mark in ".()")


def _base_36(number: int) -> str:
    digits = ""
    while number > 0:
        number, digit = divmod(number, 36)
        digits = _BASE_36[digit] + digits
    return digits or "0"
