"""An annotated post or comment: one row of a corpus."""

from collections.abc import Collection
from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any, NamedTuple

from discorpus.schemas.annotation import Annotation

REASONS = (
    "removed",
    "empty",
    "bot",
    "language",
    "duplicate",
    "single_edu",
    "too_long",
    "malformed",
    "filtered",
    "forgotten",
)
"""Why a record that was read is not in the corpus."""


class Omission(NamedTuple):
    at: int
    """The offset in the cleaned text of what follows the gap, or the text's length if nothing does."""
    kind: str
    """`quote`, `code`, `table` or `edit`."""


@dataclass(slots=True)
class Post(Annotation):
    id: str
    thread_id: str
    parent_id: str | None = None
    subreddit: str | None = None
    title: str | None = None
    author: str | None = None
    """A salted hash of the name."""
    created_utc: datetime | None = None
    score: int | None = None
    flair: str | None = None
    """The label on the thread's post."""
    depth: int | None = None
    """0 for a post, 1 for a comment on it, and so on. None if the sources lack a comment above it."""
    parent_text: str | None = None
    """The cleaned text of what a comment answers, if the recipe asked for it."""
    omitted: list[Omission] = field(default_factory=list)
    """Where cleaning took something out of the text."""
    extra: dict[str, Any] = field(default_factory=dict)
    """The further columns that the recipe asked for."""

    @classmethod
    def from_row(cls, row: dict[str, Any], recipe_columns: Collection[str] = ()) -> Post:
        own = {name: row[name] for name in _COLUMNS if name in row and name not in recipe_columns}
        extra = {name: value for name, value in row.items() if name not in own}
        annotation = Annotation.from_dict(own)
        own |= {name: getattr(annotation, name) for name in _ANNOTATIONS}
        own["omitted"] = [Omission(**gap) for gap in own.get("omitted") or ()]
        return cls(**own, extra=extra)


_ANNOTATIONS = [column.name for column in fields(Annotation)]
_COLUMNS = [column.name for column in fields(Post) if column.name != "extra"]
