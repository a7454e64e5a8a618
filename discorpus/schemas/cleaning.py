"""The recipe's `[cleaning]` table."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Treatment = Literal["omit", "keep", "drop"]


class Cleaning(BaseModel):
    """`omit` takes the passage out and marks the gap, `keep` leaves it in, and `drop` drops the post."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    quotes: Treatment = "omit"
    """Quoted blocks."""
    edits: Treatment = "omit"
    """ "Edit:" notes. `omit` takes out only short asides, but `drop` drops a post for any note."""
