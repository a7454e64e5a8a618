"""Which of a source's columns holds which field."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from discorpus.pipelines.sources.record import ReadOptions
from discorpus.pipelines.sources.values import to_flag, to_name, to_score, to_text, to_time
from discorpus.schemas.errors import DiscorpusError


def _as_given(value: object) -> object:
    return value


# Field -> how to read it, and its columns: Reddit's name first. The first that has a value counts.
_FIELDS: dict[str, tuple[Callable[[Any], Any], tuple[str, ...]]] = {
    "id": (to_name, ("id",)),
    "thread_id": (to_name, ("link_id", "thread_id", "conversation_id")),
    "parent_id": (to_name, ("parent_id", "reply_to")),
    "subreddit": (to_name, ("subreddit",)),
    "title": (to_text, ("title", "link_title")),
    "author": (to_name, ("author", "author_name", "speaker")),
    "created_utc": (to_time, ("created_utc", "timestamp", "created")),
    "score": (to_score, ("score", "ups")),
    "retrieved_utc": (to_time, ("retrieved_on", "retrieved_utc")),
    "text": (to_text, ("body", "selftext", "text")),
    "over_18": (to_flag, ("over_18",)),
    "permalink": (to_name, ("permalink",)),
    "name": (_as_given, ("name",)),
    "distinguished": (_as_given, ("distinguished",)),
    "removed_by_category": (_as_given, ("removed_by_category",)),
    "flair": (to_name, ("link_flair_text", "flair")),
    "thread_author": (to_name, ("link_author",)),
    "crosspost_of": (to_name, ("crosspost_parent",)),
    "crossposts": (_as_given, ("crosspost_parent_list",)),
    "_meta": (_as_given, ("_meta",)),
}
FIELDS = tuple(_FIELDS)[: tuple(_FIELDS).index("name")]
"""The fields that a recipe can map."""

_SEPARATORS = re.compile(r"[\s_-]+")


class Layout(NamedTuple):
    """How to read rows that have one set of columns."""

    fields: list[tuple[str, str, Callable[[Any], Any]]]  # field, column, conversion; in order of preference
    passthrough: dict[str, str | None]  # the recipe's name -> column
    has_text: bool
    body: str | None  # the column that only comments fill

    @property
    def columns(self) -> list[str]:
        """The columns that are read."""
        passed = [column for column in self.passthrough.values() if column is not None]
        return list(dict.fromkeys([column for _, column, _ in self.fields] + passed))

    def columns_of(self, wanted: str) -> list[str]:
        return [column for field, column, _ in self.fields if field == wanted]


def fold(column: str) -> str:
    """One spelling for `created_utc`, `Created UTC` and `createdUtc`."""
    return _SEPARATORS.sub("", column).lower()


def find_layout(columns: Iterable[str], options: ReadOptions) -> Layout:
    """Match columns to fields. Where a source lacks the recipe's column, the usual names apply."""
    if unknown := sorted(set(options.columns) - set(FIELDS)):
        raise DiscorpusError(
            f"A column is mapped to '{unknown[0]}', which is not one of: {', '.join(FIELDS)}."
        )
    exact = list(columns)
    folded = {fold(column): column for column in reversed(exact)}

    def find(name: str) -> str | None:
        return name if name in exact else folded.get(fold(name))

    mapped = {field: column for field, name in options.columns.items() if (column := find(name)) is not None}
    fields = []
    for field, (convert, names) in _FIELDS.items():
        usual = [column for name in names if (column := find(name)) and column not in mapped.values()]
        fields += [(field, column, convert) for column in ([mapped[field]] if field in mapped else usual)]
    return Layout(
        fields,
        passthrough={name: find(name) for name in options.passthrough},
        has_text=any(field == "text" for field, _, _ in fields),
        body=find("body"),
    )


def no_text_column(columns: Iterable[str], options: ReadOptions) -> str:
    """The cause and the remedy when nothing holds the text."""
    expected = options.columns.get("text", "body, selftext or text")
    found = ", ".join(column[:30] for column in list(columns)[:20]) or "nothing"
    return f"no column is named {expected} (found {found}); rename the text column or map it in the recipe"
