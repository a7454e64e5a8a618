"""Where cleaned records are kept, and what is in them."""

from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import pyarrow as pa

from discorpus.annotators.cleaning import CLEANING_VERSION
from discorpus.pipelines.posts.records.keys import SIGNATURE, SIGNATURE_VERSION
from discorpus.pipelines.sources import ReadOptions
from discorpus.schemas.atomic import write_text
from discorpus.schemas.fingerprint import fingerprint

VERSIONS = {"records": 1, "cleaning": CLEANING_VERSION, "minhash": SIGNATURE_VERSION}

KEY_COLUMNS = pa.schema(
    [
        ("_id_key", pa.uint64()),
        ("_thread_key", pa.uint64()),
        ("_text_key", pa.uint64()),
        ("_title_key", pa.uint64()),
        ("_row_key", pa.uint64()),  # of every published column but the title, which may be the thread's
        ("_retrieved", pa.int64()),
        ("_nsfw", pa.bool_()),
        ("_words", pa.int32()),
        ("_split", pa.uint8()),  # only when a source's column gives it
        ("_reason", pa.string()),  # why the record alone is unusable
        ("_signature", SIGNATURE),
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


@dataclass(frozen=True)
class RecordStore:
    """Files are named by what they were made from, settings included, so none is ever stale."""

    private: Path
    salt: bytes = b""
    options: ReadOptions = field(default_factory=ReadOptions)
    extras: dict[str, str] = field(default_factory=dict)
    split_column: str | None = None

    @property
    def settings(self) -> str:
        return fingerprint(VERSIONS, self.salt, list(self.extras.items()), self.split_column)

    def part(self, name: str) -> Path:
        return self.private / "records" / f"{name}.parquet"

    def rejects(self, name: str) -> Path:
        return self.private / "rejects" / f"{name}.jsonl"

    def index(self, name: str) -> Path:
        return self.private / "records" / f"{name}.json"

    def files(self) -> set[Path]:
        return {*self.private.glob("records/[!.]*"), *self.private.glob("rejects/*.jsonl")}

    def reading(self, name: str) -> Reading | None:
        """The stored reading of a source, if all its parts were cleaned."""
        if not self.index(name).exists():
            return None
        reading = msgspec.json.decode(self.index(name).read_bytes(), type=Reading)
        return reading if all(self.part(part).exists() for part in reading.parts) else None

    def remember(self, name: str, reading: Reading) -> None:
        write_text(self.index(name), msgspec.json.encode(reading).decode())

    def keep_only(self, files: set[Path]) -> None:
        for file in self.files() - files:
            file.unlink()
