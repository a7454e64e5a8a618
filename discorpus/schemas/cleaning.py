"""The recipe's `[cleaning]` table, and the marks that cleaning leaves where it takes something out."""

from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

Treatment = Literal["omit", "keep", "drop"]


class Cleaning(BaseModel):
    """`omit` takes the passage out and marks the gap, `keep` leaves it in, and `drop` drops the post."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    quotes: Treatment = "omit"
    """Quoted blocks."""
    edits: Treatment = "omit"
    """ "Edit:" notes. `omit` takes out only short asides, but `drop` drops a post for any note."""


class Omission(NamedTuple):
    at: int
    """The offset in the cleaned text of what follows the gap, or the text's length if nothing does."""
    kind: str
    """`quote`, `code`, `table` or `edit`."""
