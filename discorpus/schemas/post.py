"""An annotated post or comment: one row of a corpus."""

from dataclasses import dataclass, field, fields
from datetime import datetime
from typing import Any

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
    extra: dict[str, Any] = field(default_factory=dict)
    """The further columns that the recipe asked for."""

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> "Post":
        annotation = Annotation.from_dict(row)
        typed = row | {name: getattr(annotation, name) for name in _ANNOTATIONS}
        own = {name: typed.pop(name) for name in _COLUMNS}
        return cls(**own, extra=typed)


_ANNOTATIONS = [column.name for column in fields(Annotation)]
_COLUMNS = [column.name for column in fields(Post) if column.name != "extra"]
