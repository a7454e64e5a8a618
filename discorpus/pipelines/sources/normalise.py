"""From a row in any format to a Record."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from discorpus.pipelines.sources.fields import Layout, find_layout, no_text_column
from discorpus.pipelines.sources.record import Item, Malformed, ReadOptions, Record, Skipped
from discorpus.pipelines.sources.values import bare_subreddit, is_missing, to_time
from discorpus.schemas.fingerprint import fingerprint

_PERMALINK = re.compile(r"/r/([^/]+)(?:/comments/([a-z0-9]+))?")
_LIKE_REDDITS = re.compile(r"(?!\d+$|row\d+$)[0-9a-z]{1,8}")
_FULL_NAME = ("t1_", "t3_")
_REMOVAL_MARKS = ("was_deleted_later", "was_initially_deleted", "removal_type")
_LINK_POST_FIELDS = frozenset({"url", "is_self", "num_comments"})
_BASE_36 = "0123456789abcdefghijklmnopqrstuvwxyz"
_SKIPPED_AT_ONCE = 50_000

Row = dict[str, Any]


class Normaliser:
    """Turns one file's rows into records."""

    def __init__(self, file: str, options: ReadOptions) -> None:
        self.file, self.options = file, options
        self.subreddits = frozenset(bare_subreddit(name).lower() for name in options.subreddits)
        self.layout = lru_cache(maxsize=1024)(lambda columns: find_layout(columns, options))
        self.is_unwanted = lru_cache(maxsize=100_000)(self._is_unwanted)

    def _is_unwanted(self, subreddit: str) -> bool:
        """Whether the name alone rules a record out, so that a reader need not decode the rest."""
        name = bare_subreddit(subreddit).lower()
        return bool(self.subreddits and name) and name not in self.subreddits

    def item(self, row: object, line: int, raw: bytes | str | None = None) -> Record | Malformed | None:
        """The record, why there is none, or None if its subreddit was not asked for."""
        try:
            if not isinstance(row, dict):
                raise ValueError("not a JSON object")
            record = self._record(row, self.layout(tuple(row)))
        except ValueError as error:
            return self.malformed(line, str(error), json.dumps(row, default=str) if raw is None else raw)
        if self.subreddits and (record.subreddit or "").lower() not in self.subreddits:
            return None
        return record

    def malformed(self, line: int, cause: str, raw: bytes | str) -> Malformed:
        text = raw.decode(errors="backslashreplace") if isinstance(raw, bytes) else raw
        return Malformed(self.file, line, cause, text.rstrip("\r\n"))

    def _record(self, row: Row, layout: Layout) -> Record:
        if not layout.has_text and ("title" not in row or _LINK_POST_FIELDS.isdisjoint(row)):
            raise ValueError(no_text_column(row, self.options))
        found = _convert(row, layout)
        if ("subreddit" not in found or "thread_id" not in found) and (
            link := _PERMALINK.search(found.get("permalink", ""))
        ):
            found = {"subreddit": link[1], "thread_id": link[2]} | found
        own, thread, parent = _full_names(found, row, layout)
        meta = found["_meta"] if isinstance(found.get("_meta"), dict) else {}
        author = found.get("author")
        own_id = found.get("name") != own and _is_own(found.get("id"), found)
        return Record(
            id=own,
            thread_id=thread,
            parent_id=parent,
            subreddit=bare_subreddit(found.get("subreddit", "")) or None,
            title=found.get("title"),
            author=None if author in ("[deleted]", "[removed]") else author,
            created_utc=found.get("created_utc"),
            score=found.get("score"),
            retrieved_utc=(meta and to_time(meta.get("retrieved_2nd_on"))) or found.get("retrieved_utc"),
            text=found.get("text", ""),
            over_18=found.get("over_18"),
            flair=found.get("flair"),
            thread_author=found.get("thread_author"),
            crosspost_of=found.get("crosspost_of"),
            crosspost_author=_crosspost_author(found.get("crossposts")),
            own_id=own_id,
            own_thread=own_id if thread == own else _is_own(found.get("thread_id", parent), found),
            removed=not is_missing(found.get("removed_by_category")) or any(map(meta.get, _REMOVAL_MARKS)),
            # A distinguished post is usually an announcement in the moderator's own words.
            bot=found.get("distinguished") == "moderator" and own.startswith("t1_"),
            extra={name: column and row[column] for name, column in layout.passthrough.items()},
        )


def count_skipped(items: Iterable[Record | Malformed | None]) -> Iterator[Item]:
    """Replace the Nones by their number, often enough for a progress bar to move."""
    skipped = 0
    for item in items:
        if item is not None:
            yield item
        elif (skipped := skipped + 1) == _SKIPPED_AT_ONCE:
            yield Skipped(skipped)
            skipped = 0
    if skipped:
        yield Skipped(skipped)


def _convert(row: Row, layout: Layout) -> Row:
    """The fields that have a value."""
    found: Row = {}
    for field, column, convert in layout.fields:
        if field not in found and (value := row[column]) is not None:
            try:
                converted = convert(value)
            except ValueError as error:
                raise ValueError(f"{column} {value!r:.60} {error}") from None
            if converted is not None and converted != "":
                found[field] = converted
    return found


def _full_names(found: Row, row: Row, layout: Layout) -> tuple[str, str, str | None]:
    """The record's id, its thread's and its parent's, with the prefixes that many sources leave off."""
    own, thread, parent = found.get("id"), found.get("thread_id"), found.get("parent_id")
    if isinstance(name := found.get("name"), str) and name.startswith(_FULL_NAME) and own in (None, name[3:]):
        own = name
    if own is None:
        own = fingerprint(found.get("title"), found.get("text", "").replace("\r\n", "\n").strip())
    if thread is not None and not thread.startswith(_FULL_NAME):
        thread = "t3_" + thread
    if parent is not None and not parent.startswith(_FULL_NAME):
        if is_missing(parent):
            parent = None
        else:
            if type(row.get("parent_id")) is int and not own.isdecimal():
                parent = _base_36(row["parent_id"])  # some dumps give the number that the id stands for
            parent = thread if "t3_" + parent == thread else "t1_" + parent
    if not own.startswith(_FULL_NAME):
        if parent or thread:
            is_comment = parent is not None or thread != "t3_" + own
        else:
            is_comment = layout.body is not None and row[layout.body] is not None and "title" not in found
        own = ("t1_" if is_comment else "t3_") + own
    if own.startswith("t3_"):
        return own, thread or own, None
    return own, thread or (parent if parent and parent.startswith("t3_") else own), parent


def _is_own(given: str | None, found: Row) -> bool:
    if given is None or given.startswith(_FULL_NAME) or f"/{given}/" in found.get("permalink", ""):
        return False
    return not (_LIKE_REDDITS.fullmatch(given) and found.keys() & {"subreddit", "created_utc", "thread_id"})


def _crosspost_author(originals: object) -> str | None:
    original = originals[0] if isinstance(originals, list) and originals else None
    return original.get("author") if isinstance(original, dict) else None


def _base_36(number: int) -> str:
    digits = ""
    while number > 0:
        number, digit = divmod(number, 36)
        digits = _BASE_36[digit] + digits
    return digits or "0"
