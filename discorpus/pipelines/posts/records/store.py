"""Where cleaned records are kept, and what is in them."""

import json
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import msgspec
import pyarrow as pa

from discorpus.annotators.cleaning import CLEANING_VERSION
from discorpus.pipelines.posts.keys import SIGNATURE, SIGNATURE_VERSION
from discorpus.pipelines.sources import ReadOptions, Understood
from discorpus.schemas.atomic import write_text
from discorpus.schemas.cleaning import Cleaning
from discorpus.schemas.fingerprint import fingerprint

VERSIONS = {"records": 3, "cleaning": CLEANING_VERSION, "minhash": SIGNATURE_VERSION}
VERSIONS_METADATA = {b"versions": fingerprint(VERSIONS).encode()}
FORMER_AUTHORS = "history/authors"

KEY_COLUMNS = pa.schema(
    [
        ("_id_key", pa.uint64()),
        ("_former_key", pa.uint64()),  # of the id that it had in format 1, if that differs
        ("_given_key", pa.uint64()),  # of an id that is the source's own, before any suffix
        ("_thread_key", pa.uint64()),
        # Only where the parent stands in for an unknown thread: its key if it should turn out to be a post.
        ("_parent_as_post_key", pa.uint64()),
        ("_is_movable", pa.bool_()),  # whether an edit of the source can give the same text another id
        ("_text_key", pa.uint64()),
        ("_title_key", pa.uint64()),
        ("_row_key", pa.uint64()),  # of every published column but the title, which may be the thread's
        ("_retrieved", pa.int64()),
        ("_nsfw", pa.bool_()),
        ("_words", pa.int32()),
        ("_split", pa.uint8()),  # only when a source's column gives it
        ("_template", pa.uint64()),
        ("_thread_author", pa.string()),
        ("_crosspost_key", pa.uint64()),
        ("_crosspost_author", pa.string()),
        ("_reason", pa.string()),  # why the record alone is unusable
        ("_signature", SIGNATURE),
        ("_flair", pa.string()),
        ("_flair_key", pa.uint64()),
        *((f"_{name}_code", pa.uint64()) for name in ("id", "thread", "parent")),  # as outlines have them
        ("_line", pa.int64()),
        ("_is_chosen", pa.bool_()),  # or else it is there for the sake of others
        ("_marks", pa.uint8()),
    ]
)
"""What a part holds beside the published columns of its records."""


class Reading(msgspec.Struct):
    """What one source came to."""

    parts: list[str] = []
    records: int = 0
    skipped: int = 0
    malformed: int = 0
    filled: set[str] = set()
    """The passed-through columns that have a value somewhere."""
    has_own_ids: bool = False
    layouts: list[Understood] = []
    outlines: list[str] = []
    """Of the records that the sieve ruled out."""
    wanted: str = ""
    """In a second pass, which of those were asked for."""


@dataclass(frozen=True)
class RecordStore:
    """Files are named by what they were made from, settings included, so none is ever stale."""

    private: Path
    salt: bytes = b""
    options: ReadOptions = field(default_factory=ReadOptions)
    extras: dict[str, str] = field(default_factory=dict)
    split_column: str | None = None
    cleaning: Cleaning = field(default_factory=Cleaning)

    @property
    def settings(self) -> str:
        columns = list(self.extras.items())
        return fingerprint(VERSIONS, self.salt, columns, self.split_column, self.cleaning.model_dump())

    def part(self, name: str) -> Path:
        return self.private / "records" / f"{name}.parquet"

    def rejects(self, name: str) -> Path:
        return self.private / "rejects" / f"{name}.jsonl"

    def index(self, name: str) -> Path:
        return self.private / "records" / f"{name}.json"

    def ids(self, name: str) -> Path:
        """For each record of a part, the key of its id as given, and whether that is the source's own."""
        return self.private / "records" / f"{name}.ids"

    def raw(self, name: str) -> Path:
        """A part that was read, until it is cleaned."""
        return self.private / "records" / f"{name}.raw"

    def outlines(self, name: str) -> Path:
        return self.private / "records" / f"{name}.outlines"

    def wanted(self, name: str) -> Path:
        return self.private / "records" / f"{name}.wanted"

    def files_of(self, name: str, reading: Reading) -> set[Path]:
        """All that a reading needs, once it is cleaned."""
        return {
            self.index(name),
            *map(self.part, reading.parts),
            *map(self.outlines, reading.outlines),
            *map(self.ids, [*reading.parts, *reading.outlines]),
            *map(self.wanted, filter(None, [reading.wanted])),
        }

    def former_authors(self) -> frozenset[str]:
        """The authors' hashes that releases of format 1 published."""
        return _read_authors(tuple(sorted((self.private / FORMER_AUTHORS).glob("*.json"))))

    def parts(self) -> set[Path]:
        return set(self.private.glob("records/[!.]*.parquet"))

    def files(self) -> set[Path]:
        return {*self.private.glob("records/[!.]*"), *self.private.glob("rejects/*.jsonl")}

    def reading(self, name: str) -> Reading | None:
        """The stored reading of a source, if none of it is missing."""
        if not self.index(name).exists():
            return None
        reading = msgspec.json.decode(self.index(name).read_bytes(), type=Reading)
        uncleaned = {self.part(part) for part in reading.parts if self.raw(part).exists()}
        return reading if all(map(Path.exists, self.files_of(name, reading) - uncleaned)) else None

    def remember(self, name: str, reading: Reading) -> None:
        write_text(self.index(name), msgspec.json.encode(reading).decode())

    def keep_only(self, files: set[Path]) -> None:
        for file in self.files() - files:
            file.unlink()


@lru_cache(maxsize=1)
def _read_authors(files: tuple[Path, ...]) -> frozenset[str]:
    return frozenset(name for file in files for name in json.loads(file.read_bytes()))
