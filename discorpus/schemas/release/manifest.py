"""`manifest.json`: what a release holds and how it was made."""

import json
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

from discorpus.schemas.errors import DiscorpusError, check_format
from discorpus.schemas.fingerprint import fingerprint

FORMAT_VERSION = 2
MANIFEST_FILE = "manifest.json"
SPLITS = ("train", "validation", "test")


@dataclass(frozen=True)
class SourceEntry:
    name: str
    checksum: str
    """The SHA-256 of its file; for several files, of their checksums in order."""
    bytes: int
    records: int | None = None
    """How many it held, whether or not they were chosen."""
    ends_with_line_break: bool | None = None
    """Of a plain table, in which nothing else shows that the last cell was cut short."""


@dataclass(frozen=True)
class Shard:
    path: str
    """Relative to the release, such as `train/2016-03-00000.parquet`."""
    split: str
    rows: int
    bytes: int
    checksum: str
    inputs: str = ""
    """A fingerprint of what it was written from, by which a later release can share it."""


@dataclass
class Counts:
    """Always `read = kept + sum(dropped)`."""

    read: int
    kept: int
    dropped: dict[str, int]
    annotated: int = 0
    """Texts given to a model in the run that made the release."""
    reused: int = 0
    """Texts whose annotation was found in the cache."""


@dataclass(kw_only=True)
class Manifest:
    format_version: int = FORMAT_VERSION
    kind: str
    """What a row is: `posts` or `connectives`."""
    name: str = ""
    created: str = ""
    previous: str | None = None
    """`name`, `created` and `previous` are filled in on publishing."""
    inputs: str
    """A fingerprint of all that determines the rows, the previous release aside."""
    counts: Counts
    recipe: dict[str, Any]
    models: dict[str, Any]
    versions: dict[str, Any] = field(default_factory=dict)
    scores: dict[str, dict[str, float]] = field(default_factory=dict)
    """The parser's measured F1, such as `["relation"]["Cause"]`."""
    sources: list[SourceEntry]
    shards: list[Shard]
    former_fingerprints: list[str] = field(default_factory=list)
    """What `fingerprint` was before each time that rows were forgotten."""
    private: dict[str, Any] = field(default_factory=dict)
    """A fingerprint of the salt and the length of the forget list, by which a build notices their loss."""

    @property
    def fingerprint(self) -> str:
        """The identity of the rows, which changes when some are forgotten."""
        return fingerprint([(shard.path, shard.checksum) for shard in self.shards])

    def rows(self, split: str | None = None) -> int:
        return sum(shard.rows for shard in self.shards if split in (None, shard.split))

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=2, default=str) + "\n"


def read_manifest(path: Path) -> Manifest:
    try:
        stored = json.loads(path.read_bytes())
        check_format(path, stored, FORMAT_VERSION)
        stored["counts"] = _entry(Counts, stored["counts"])
        stored["sources"] = [_entry(SourceEntry, source) for source in stored["sources"]]
        stored["shards"] = [_entry(Shard, shard) for shard in stored["shards"]]
        return _entry(Manifest, stored)
    except (ValueError, KeyError, TypeError) as error:
        raise DiscorpusError(
            f"{path} is not a discorpus manifest, or is damaged ({error!r}). "
            "Restore it, or go back to an earlier release with `discorpus releases rollback`."
        ) from error


def _entry[Entry](kind: type[Entry], stored: dict[str, Any]) -> Entry:
    """Keys can be added within a format version, so unknown ones are passed over."""
    return kind(**{known.name: stored[known.name] for known in fields(kind) if known.name in stored})  # type: ignore[arg-type]
