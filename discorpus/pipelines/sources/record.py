"""What a source is, and what it yields."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import msgspec

from discorpus.schemas.errors import DiscorpusError

if TYPE_CHECKING:
    import numpy as np
    import polars as pl


class Record(msgspec.Struct, kw_only=True, gc=False):
    """A post or comment with normalised fields and uncleaned text. Times are seconds since 1970, UTC."""

    id: str  # a full name: t3_ for a post, t1_ for a comment
    thread_id: str
    text: str  # Markdown, as the source has it; empty for a link post
    parent_id: str | None = None
    subreddit: str | None = None
    title: str | None = None  # the thread's; most sources give it only on the post
    author: str | None = None  # the account's name; None for [deleted]
    created_utc: int | None = None
    score: int | None = None
    retrieved_utc: int | None = None
    over_18: bool | None = None  # None where the source does not say
    flair: str | None = None  # a post's
    thread_author: str | None = None  # on a comment, the account that wrote `title`
    crosspost_of: str | None = None  # the original's full name
    crosspost_author: str | None = None
    # Whether the id, or the thread's, is the source's own (a row number, a UUID), so that another source
    # may use it for something else. Reddit's ids and ids made from the content are not.
    own_id: bool = False
    own_thread: bool = False
    # What datasets of format 1 knew this record and its author by, where that differs.
    former_id: str | None = None
    former_author: str | None = None
    removed: bool = False  # marked as deleted or removed, though the text may still be there
    bot: bool = False  # marked as a moderator's notice
    extra: dict[str, Any] = {}  # the passed-through columns; None where the record lacks one
    # Only under a sieve: its place in the file, and the sieve's verdict. One that is not chosen is context.
    line: int = 0
    is_chosen: bool = True
    marks: int = 0


class Malformed(msgspec.Struct):
    """A record that could not be read. `line` counts from 1; in Parquet or a JSON array it is the row."""

    file: str
    line: int
    cause: str
    raw: str


class Skipped(msgspec.Struct):
    """A number of records from subreddits that were not asked for, or that the sieve has outlined."""

    count: int
    outlines: pl.DataFrame | None = None


class Glancing(Protocol):
    """A sieve, which can rule records out by a few `fields` before they are read in full."""

    @property
    def fields(self) -> list[str]: ...

    @property
    def identity(self) -> list[object]: ...

    def glance(self, rows: pl.DataFrame) -> tuple[np.ndarray, pl.DataFrame]: ...


class Understood(msgspec.Struct):
    """One layout that a source has. It holds no record's text or names, so it can be stored and printed."""

    columns: dict[str, str]
    """Field -> where it came from. Empty for the layouts of a source past the first few."""
    records: int = 0
    lacking: dict[str, int] = {}
    """Field -> how many of the records do not have it."""


Item = Record | Malformed | Skipped | Understood


@dataclass(frozen=True)
class ReadOptions:
    """The recipe's say in reading. Column and subreddit names match in any case."""

    columns: Mapping[str, str] = field(default_factory=dict)  # one of FIELDS -> the source's column
    passthrough: tuple[str, ...] = ()
    subreddits: frozenset[str] = frozenset()  # empty for all
    day_first: bool | None = None  # how to read 01/02/2024; None leaves it to the file's other dates
    # A pattern for the end of a path -> the subreddit, or passed-through values, for records that have none.
    constants: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    describe: bool = False  # whether to end with an `Understood` for each layout met
    # Records from before the first time, or from the second on, may come with an empty text.
    text_period: tuple[int | None, int | None] = (None, None)
    sieve: Glancing | None = None

    def constants_for(self, path: Path) -> dict[str, Any]:
        """Those of each pattern that matches the file or a folder above it. The last pattern wins."""
        matching = (values for pattern, values in self.constants.items() if _matches(path, pattern))
        return {name: value for values in matching for name, value in values.items()}

    def check_constants(self, paths: Iterable[Path]) -> None:
        paths = list(paths)
        for pattern in self.constants:
            if not any(_matches(path, pattern) for path in paths):
                raise DiscorpusError(
                    f"columns.constants has '{pattern}', which matches no source. "
                    "Give the name of a source's file or folder, or a pattern such as 'tea_*.csv'."
                )

    def identity(self, path: Path) -> list[object]:
        """All that decides what is read from the source at `path`, to be fingerprinted."""
        return [
            self.columns,
            self.passthrough,
            sorted(self.subreddits),
            self.day_first,
            self.constants_for(path),
            *([self.text_period] if path.suffix.lower() == ".parquet" else []),
            self.sieve and self.sieve.identity,
        ]


def _matches(path: Path, pattern: str) -> bool:
    parts = Path(pattern).parts
    return any(each.match(pattern) or each.parts[-len(parts) :] == parts for each in (path, *path.parents))


@dataclass(frozen=True)
class Source(ABC):
    """One input. It holds no open file, so that it can be sent to a worker process."""

    path: Path  # for a URL, a RemotePath: open it with `path.open`, not by its name
    name: str  # the same in every run, however the input was spelt: its absolute path or its ConvoKit name

    # Raise it whenever the same file can give other records: stored results are keyed by it.
    version: ClassVar[str] = "4"

    @property
    def files(self) -> list[Path]:
        """The files whose contents decide what is read."""
        return [self.path]

    @abstractmethod
    def read(self, options: ReadOptions) -> Iterator[Item]:
        """Account for every record once. A file that cannot be read to its end raises DiscorpusError."""
