"""From a row in any format to the records in it."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from discorpus.pipelines.sources import values
from discorpus.pipelines.sources.dates import Dates, UnknownOrder
from discorpus.pipelines.sources.fields import DUMP_NAMES, Layout, find_layout, no_text_column
from discorpus.pipelines.sources.ids import FULL_NAME, Former, Ids, Row, find_link, full_names
from discorpus.pipelines.sources.nesting import is_record, replies_in, transposed, unwrap
from discorpus.pipelines.sources.record import Item, Malformed, ReadOptions, Record, Skipped
from discorpus.pipelines.sources.shortcut import UNUSUAL, shortcut
from discorpus.pipelines.sources.understood import Tally
from discorpus.pipelines.sources.values import PLACEHOLDERS, shown, to_nested
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.json_lines import MAX_RECORD_BYTES, TOO_LARGE
from discorpus.schemas.reddit import bare_subreddit, fold

_CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("text", "title", "thread_title"), values.to_prose),
    **dict.fromkeys(("author", "thread_author"), values.to_account),
    **dict.fromkeys(("over_18", "was_deleted_later", "was_initially_deleted"), values.to_flag),
    **dict.fromkeys(("_meta", "crossposts"), to_nested),
    "subreddit": values.to_subreddit,
    "score": values.to_score,
    "kind": values.to_kind,
}
# RedditExtractoR keeps only the low byte of each typographic mark.
_LOW_BYTES = {ord(mark) & 0xFF: mark for mark in "–—‘’“”"}
_ADDRESS = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}|(?:[0-9a-f]{0,4}:){3,7}[0-9a-f]{0,4}", re.IGNORECASE)
_SKIPPED_AT_ONCE = 50_000
_POSTS_REMEMBERED = 10_000

Outcome = Record | Malformed | Skipped | int | None
"""None stands for a record of a subreddit that was not asked for, and a number for so many."""


@dataclass(slots=True)
class _Plan:
    """A layout, made ready for reading one file."""

    layout: Layout
    steps: list[tuple[str, str, Callable[[Any], Any]]]  # field, column, conversion
    former: Former
    count: Callable[[Record, bool, str | None], None]
    post: _Plan | None
    shortcut: Callable[[Row], Record | None]
    id_column: str | None
    passthrough: list[tuple[str, str | None]]


class Normaliser:
    """Turns one file's rows into records."""

    def __init__(self, file: str, options: ReadOptions, dates: Dates) -> None:
        self.file, self.options, self.dates = file, options, dates
        self.subreddits = frozenset(bare_subreddit(name).lower() for name in options.subreddits)
        self.is_unwanted = lru_cache(maxsize=100_000)(self._is_unwanted)
        self.constants = options.constants_for(Path(file))
        self._subreddit = bare_subreddit(str(self.constants.get("subreddit", ""))) or None
        self.tally = Tally(has_subreddit=self._subreddit is not None)
        self._plan = lru_cache(maxsize=1024)(lambda columns: self._prepare(find_layout(columns, options)))
        self._ids, self._has_addresses, self._has_dates = Ids(), False, False
        self._posts: dict[int, Record] = {}
        self._line = 0

    @classmethod
    def read(
        cls, file: object, options: ReadOptions, outcomes: Callable[[Normaliser], Iterable[Outcome]]
    ) -> Iterator[Item]:
        """All that a reader yields, given how it passes each of the file's rows to a normaliser."""

        def look_ahead() -> bool | None:
            scout = cls(str(file), replace(options, subreddits=frozenset(), sieve=None), Dates(None))
            scout._has_dates = True
            next((each for each in outcomes(scout) if scout.dates.day_first is not None), None)
            return scout.dates.day_first

        normaliser, skipped = cls(str(file), options, Dates(options.day_first, look_ahead)), 0
        for outcome in outcomes(normaliser):
            if outcome is not None and not isinstance(outcome, int):
                yield outcome
            elif (skipped := skipped + (1 if outcome is None else outcome)) >= _SKIPPED_AT_ONCE:
                yield Skipped(skipped)
                skipped = 0
        if skipped:
            yield Skipped(skipped)
        if options.describe:
            yield from normaliser.tally.layouts()

    def layout(self, columns: tuple[str, ...]) -> Layout:
        return self._plan(columns).layout

    def _is_unwanted(self, subreddit: str | None) -> bool:
        """Whether the name alone rules a record out, so that a reader need not decode the rest."""
        name = "" if not subreddit or subreddit in PLACEHOLDERS else values.to_subreddit(subreddit).lower()
        return bool(self.subreddits and name) and name not in self.subreddits

    def outcomes(self, row: object, line: int, raw: bytes | str | None = None) -> list[Outcome]:
        """One for each record in the row, however deeply it is wrapped or nested."""
        self._line = line if self.options.sieve else 0
        if type(row) is dict:
            plan = self._plan(tuple(row))
            try:
                record = plan.shortcut(row)
            except UNUSUAL:
                record = None
            if record is not None:
                return [self._finished(record, row, plan, bool(row.get(plan.id_column)), None)]
        return self._flattened(row, line, raw)

    def _flattened(self, row: object, line: int, raw: bytes | str | None) -> list[Outcome]:
        results: list[Outcome] = []
        pending: list[tuple[Any, Record | None]] = [(row, None)]
        while pending:
            value, above = pending.pop()
            inside: list[Any] | None = None
            try:
                if not isinstance(value, dict):
                    if not isinstance(value, list) or (value is row and not _has_objects(value)):
                        raise ValueError("not a JSON object")
                    inside = value
                elif (plan := self._plan(tuple(value))).layout.has_text or is_record(value, plan.layout):
                    above = self._read(value, plan, above, results)
                    for column in plan.layout.nested:
                        if value[column]:
                            inside = (inside or []) + replies_in(_converted(to_nested, value, column))
                elif (inside := unwrap(value, plan.layout, self.layout)) is None:
                    raise ValueError(no_text_column(value, self.options))
                else:
                    above = self._lent(value, plan) or above
            except ValueError as error:
                if isinstance(error, UnknownOrder) and not self._has_dates:
                    raise DiscorpusError(f"{self.file}, line {line}: {error}.") from None
                if not isinstance(value, dict) or not (inside := transposed(value, self.layout)):
                    given = raw if value is row and raw is not None else json.dumps(value, default=str)
                    results.append(self.malformed(line, str(error), given))
                    inside = self._orphans(value)
            if inside:
                pending += [(each, above) for each in reversed(inside)]
        return results

    def malformed(self, line: int, cause: str, raw: bytes | str) -> Malformed:
        text = raw.decode(errors="backslashreplace") if isinstance(raw, bytes) else raw
        if self._has_addresses:
            text = _ADDRESS.sub("[ip]", text)
        return Malformed(self.file, line, cause, text.rstrip("\r\n"))

    def _prepare(self, layout: Layout) -> _Plan:
        self._has_addresses |= "ip" in layout.names
        conversions = _CONVERSIONS | dict.fromkeys(("created_utc", "retrieved_utc"), self.dates.to_time)
        if layout.is_from_r:
            conversions |= dict.fromkeys(("text", "title", "thread_title"), _with_typographic_marks)
        steps = [
            (field, column, conversions.get(field, values.to_name))
            for field, columns in layout.columns.items()
            for column in columns
        ]
        post = self._prepare(layout.post) if layout.post else None
        return _Plan(
            layout,
            steps,
            Former(layout, self.options.columns),
            self.tally.counter(layout),
            post,
            shortcut(layout, self._ids, self.dates),
            next(iter(layout.columns.get("id", ())), None),
            list(layout.passthrough.items()),
        )

    def _read(self, row: Row, plan: _Plan, above: Record | None, results: list[Outcome]) -> Record:
        """Add the row's record to `results`, after its post's if that stands in the same row."""
        found = self._convert(row, plan)
        if post := plan.post:
            is_comment = "text" in found or "id" in found
            if not post.layout.has_text:  # One column has the texts of both, and a post has no comment's id.
                is_titled = "thread_title" in found and "id" in plan.layout.columns and "id" not in found
                if found.get("kind", "t3_" if is_titled else "t1_") == "t3_":
                    found["kind"] = "t3_"
            elif "text" in (posts := self._convert(row, post)) or (not is_comment and "title" in posts):
                key = hash((posts.get("id"), posts.get("title"), posts.get("text")))
                if key not in self._posts or not is_comment:
                    if len(self._posts) > _POSTS_REMEMBERED:
                        self._posts.clear()
                    self._posts[key] = self._record(row, posts | {"kind": "t3_"}, post, None, results)
                above = self._posts[key]
                if not is_comment:
                    return above
        return self._record(row, found, plan, above, results)

    def _record(
        self, row: Row, found: Row, plan: _Plan, above: Record | None, results: list[Outcome]
    ) -> Record:
        layout, get = plan.layout, found.get
        given, name = get("id"), get("name")
        is_own = given is not None and not self._ids.is_reddits(given, layout)
        if name is not None and (given is None or is_own) and name.startswith(FULL_NAME):
            found["id"], is_own = name, False
        is_reddits = "id" in found and not is_own
        is_whole = is_reddits and "subreddit" in found and "thread_id" in found
        linked = None if is_whole else find_link(found, row, layout, is_reddits)
        if above and above.subreddit:
            found.setdefault("subreddit", above.subreddit)
        if layout.body is not None and row[layout.body] is not None:
            found["has_body"] = True
        within = above if above and above.id else None
        is_own, own_thread = self._ids.complete(found, layout, linked and linked[1], within, is_own)
        own, thread, parent = full_names(found, row, has_body=False)
        former = None if above and not layout.post else plan.former.id(row)
        if thread == own:
            own_thread = is_own
        elif "thread_id" not in found:
            own_thread = False  # Only a parent with Reddit's prefix can have given it.

        author, text, meta = get("author"), get("text", ""), get("_meta")
        if len(text) > MAX_RECORD_BYTES:
            raise DiscorpusError(f"{self.file}: a record {TOO_LARGE}. Shorten it or leave it out.")
        record = Record(
            id=own,
            thread_id=thread,
            parent_id=parent,
            subreddit=get("subreddit"),
            title=get("title"),
            author=author,
            created_utc=get("created_utc"),
            score=get("score"),
            retrieved_utc=get("retrieved_utc"),
            text=text,
            over_18=get("over_18"),
            flair=get("flair"),
            thread_author=get("thread_author"),
            crosspost_of=get("crosspost_of"),
            own_id=is_own,
            own_thread=own_thread,
            former_id=None if former == own else former,
            # A distinguished post is usually an announcement in the moderator's own words.
            bot=get("distinguished") == "moderator" and own.startswith("t1_"),
        )
        if meta or "removed_by_category" in found or "was_deleted_later" in found:
            marks = found | meta if isinstance(meta, dict) else found
            record.removed = values.is_removed(marks)
            record.retrieved_utc = self.dates.to_time(marks.get("retrieved_2nd_on")) or record.retrieved_utc
        if isinstance(originals := get("crossposts"), list) and originals and isinstance(originals[0], dict):
            record.crosspost_author = values.to_account(originals[0].get("author") or "") or None
        for column in plan.former.author_columns:
            if row[column] != author and (was := plan.former.author(row)) != author and not above:
                record.former_author = was
        results.append(self._finished(record, row, plan, "id" in found, linked and linked[0]))
        return record

    def _finished(self, record: Record, row: Row, plan: _Plan, has_id: bool, link: str | None) -> Outcome:
        """With what the recipe adds, and counted."""
        if record.subreddit is None:
            record.subreddit = self._subreddit
        for name, passed in plan.passthrough:
            value = passed and row[passed]
            record.extra[name] = self.constants.get(name, value) if value is None or value == "" else value
        if not self._has_dates and record.created_utc is not None and not self.dates.has_year_last:
            self._has_dates = True  # After dates in another form, one such as 01/02/2024 is a lone slip.
        if self.subreddits and (record.subreddit or "").lower() not in self.subreddits:
            return None
        record.line = self._line
        plan.count(record, has_id, link)
        return record

    def _convert(self, row: Row, plan: _Plan) -> Row:
        """The fields that have a value."""
        found: Row = {}
        for field, column, convert in plan.steps:
            if (value := row[column]) is None or field in found:
                continue
            if type(value) is str and len(value) < 5 and (not value or value in PLACEHOLDERS):
                continue
            try:
                if (converted := convert(value)) is not None and converted != "":
                    found[field] = converted
            except ValueError as error:
                is_sure = field == "text" or fold(column) in DUMP_NAMES or field in self.options.columns
                if is_sure or isinstance(error, UnknownOrder):
                    raise _blamed(error, column, value) from None
        return found

    def _lent(self, wrapper: Row, plan: _Plan) -> Record | None:
        """What a wrapper tells of the records in it, as a post would: its subreddit, and perhaps a thread."""
        found = self._convert(
            {key: None if type(v) in (dict, list) else v for key, v in wrapper.items()}, plan
        )
        thread, subreddit, is_own = None, found.get("subreddit"), False
        if plan.layout.nested:
            if linked := find_link(found, wrapper, plan.layout, is_reddits=False):
                thread, subreddit = linked[1].thread, subreddit or linked[1].subreddit
            if not thread and (given := found.get("thread_id") or found.get("post_id")):
                thread, is_own = given, not self._ids.is_reddits(given, plan.layout)
        post = f"t3_{thread.removeprefix('t3_')}" if thread else ""
        if not (post or subreddit):
            return None
        return Record(id=post, thread_id=post, text="", subreddit=subreddit, own_thread=is_own)

    def _orphans(self, row: object) -> list[Any]:
        """The replies to a malformed record, which may be sound."""
        if not isinstance(row, dict):
            return []
        nested = (row[column] for column in self.layout(tuple(row)).nested)
        return [each for value in nested if isinstance(value, dict | list) for each in replies_in(value)]


def _has_objects(items: list[Any]) -> bool:
    return not items or any(isinstance(each, dict) or (isinstance(each, list) and each) for each in items)


def _converted(convert: Callable[[Any], Any], row: Row, column: str) -> Any:
    try:
        return convert(row[column])
    except ValueError as error:
        raise _blamed(error, column, row[column]) from None


def _blamed(error: ValueError, column: str, value: object) -> ValueError:
    if isinstance(error, UnicodeError):
        return ValueError(f"{column} is not UTF-8 text")
    return type(error)(f"{column}{shown(value)} {error}")


def _with_typographic_marks(value: object) -> str:
    return values.to_text(value).translate(_LOW_BYTES)
