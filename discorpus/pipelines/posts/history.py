"""What a dataset remembers after its sources have changed and its releases have been pruned.

`private/history/` holds hashes only: each text that was ever published, with its id and split, and the marks
(deleted, NSFW) of records that the sources no longer hold. Its files are written once.
"""

import json
import logging
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from discorpus.pipelines.orchestration.workers import Workers
from discorpus.pipelines.posts import keys
from discorpus.pipelines.posts.forgetting.search import PARENTS_FOLDER
from discorpus.pipelines.posts.records.store import FORMER_AUTHORS, VERSIONS_METADATA
from discorpus.pipelines.storage.parquet import open_parquet, read_parquet, read_rows, write_parquet
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.atomic import write_text
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.fingerprint import fingerprint
from discorpus.schemas.release.manifest import SPLITS
from discorpus.schemas.release.reader import Release

TEXTS = pl.Schema(
    {
        "id_key": pl.UInt64,
        "text_key": pl.UInt64,
        "split": pl.UInt8,
        "rules": pl.UInt64,  # the key of the recipe's [splits]; under other rules, texts are split anew
        "is_format_1": pl.Boolean,
    }
)
MARKS = pl.Schema({"id_key": pl.UInt64, "retrieved": pl.Int64, "is_removed": pl.Boolean, "nsfw": pl.Boolean})

_JOB_ROWS = 50_000


def rules_key(recipe: dict[str, Any]) -> int:
    return keys.key(fingerprint(recipe.get("splits")))


class History:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.folder = workspace, workspace.private / "history"

    def text_files(self) -> list[Path]:
        """Oldest first. Beside the columns of `TEXTS`, each has a `_signature`."""
        return sorted(self.folder.glob("texts/*.parquet"))

    def note_releases(self, workers: Workers) -> None:
        """Take in each release that is not noted yet. After a kill, this finds what is left to do."""
        for name in self.workspace.names():
            if (done := self.folder / "texts" / f"{name}.noted").exists():
                continue
            try:
                release = self.workspace.release(name)
            except DiscorpusError as error:
                logging.getLogger(__name__).warning("%s", error)
                continue
            for _ in workers.map("remember", note_texts, self._jobs(release)):
                pass
            write_text(done, "")

    def marks(self, retired: set[Path]) -> Iterator[pl.DataFrame]:
        """Those that are stored, and those of the cleaned parts that no source gives any longer."""
        yield pl.DataFrame(schema=MARKS)
        yield from (pl.DataFrame(read_parquet(file)) for file in sorted(self.folder.glob("marks/*.parquet")))
        yield from _marks(retired)

    def keep_marks(self, retired: set[Path]) -> None:
        """Call before the parts are deleted."""
        marks = pl.concat([pl.DataFrame(schema=MARKS), *_marks(retired)]).unique()
        if len(marks):
            write_parquet(self.folder / "marks" / f"{uuid.uuid4().hex}.parquet", marks.to_arrow())

    def keep_parents(self, retired: set[Path], has_parent_text: bool) -> None:
        """So that `forget --author` still finds their texts where replies carry them."""
        folder = self.workspace.private / PARENTS_FOLDER
        for part in retired if folder.exists() else ():
            table = read_parquet(part, ["id", "author", "subreddit", "_text_key"])
            write_parquet(folder / part.name, table.filter(table["_text_key"].is_valid()))
        if has_parent_text:  # From this release on, there may be such replies.
            folder.mkdir(parents=True, exist_ok=True)

    def _jobs(self, release: Release) -> Iterator[NoteJob]:
        manifest = release.manifest
        stored = (pl.DataFrame(read_parquet(file, TEXTS.names())) for file in self.text_files())
        known = np.sort(np.concatenate([np.empty(0, "u8"), *map(_entry_keys, stored)]))
        rules, is_format_1 = rules_key(manifest.recipe), manifest.format_version == 1
        noted, authors = self._noted_shards(release), set[str]()
        waiting: list[tuple[Path, np.ndarray, pl.DataFrame]] = []
        for shard, file in zip(manifest.shards, release.files(), strict=True):
            if (shard.split, shard.checksum) in noted or not (table := _published(file)):
                continue
            authors.update(table["author"].drop_null().to_pylist() if is_format_1 else ())
            entries = pl.DataFrame(
                {f"{name}_key": keys.keys(table[name].to_pylist()) for name in ("id", "text")}
            ).with_columns(
                split=pl.lit(SPLITS.index(shard.split), pl.UInt8),
                rules=pl.lit(rules, pl.UInt64),
                is_format_1=is_format_1,
            )
            wanted = _entry_keys(entries)
            new = np.flatnonzero(np.searchsorted(known, wanted) == np.searchsorted(known, wanted, "right"))
            if len(new):
                waiting.append((file, new, entries[new]))
            if sum(len(rows) for _, rows, _ in waiting) >= _JOB_ROWS:
                yield self._job(release, waiting)
                waiting = []
        if waiting:
            yield self._job(release, waiting)
        if authors:
            write_text(
                self.workspace.private / FORMER_AUTHORS / f"{release.name}.json", json.dumps(sorted(authors))
            )

    def _job(self, release: Release, shards: list[tuple[Path, np.ndarray, pl.DataFrame]]) -> NoteJob:
        file = self.folder / "texts" / f"{release.name:0>8}-{uuid.uuid4().hex}.parquet"
        entries = pl.concat(entries for _, _, entries in shards).to_arrow()
        return NoteJob(file, [(path, rows) for path, rows, _ in shards], entries)

    def _noted_shards(self, release: Release) -> set[tuple[str, str]]:
        """A refresh shares most shards with the release before it, which need not be read again."""
        name = release.manifest.previous
        if name not in self.workspace.names() or not (self.folder / "texts" / f"{name}.noted").exists():
            return set()
        before = self.workspace.release(name).manifest
        if rules_key(before.recipe) != rules_key(release.manifest.recipe):
            return set()
        return {(shard.split, shard.checksum) for shard in before.shards}


@dataclass(frozen=True)
class NoteJob:
    file: Path
    rows: list[tuple[Path, np.ndarray]]
    entries: pa.Table


def note_texts(job: NoteJob) -> None:
    texts = (read_rows(path, rows, ["text"])["text"].to_pylist() for path, rows in job.rows)
    signatures = keys.signature_column(np.concatenate(list(map(keys.signatures, texts))))
    write_parquet(job.file, job.entries.append_column("_signature", signatures))


def _published(file: Path) -> pa.Table | None:
    try:
        return read_parquet(file, ["id", "author", "text"])
    except DiscorpusError, FileNotFoundError:  # A new build is the cure, so it must not stop.
        return None


def _entry_keys(entries: pl.DataFrame) -> np.ndarray:
    """Compared within one process only, since Polars' hashes change between its versions."""
    return entries.select(TEXTS.names()).hash_rows().to_numpy()


def _marks(parts: set[Path]) -> Iterator[pl.DataFrame]:
    for part in sorted(parts):
        with open_parquet(part) as file:
            # What earlier versions judged is judged again. They took restored posts for removed ones.
            if not VERSIONS_METADATA.items() <= (file.schema_arrow.metadata or {}).items():
                continue
            frame = pl.DataFrame(file.read(["_id_key", "_given_key", "_retrieved", "_reason", "_nsfw"]))
        # A source can give one of its own ids to another text, so only Reddit's are marked for good.
        marks = frame.filter(pl.col("_given_key").is_null()).select(
            id_key="_id_key",
            retrieved="_retrieved",
            is_removed=pl.col("_reason").eq_missing("removed"),
            nsfw=pl.col("_nsfw").fill_null(False),
        )
        yield marks.filter(pl.col("is_removed") | pl.col("nsfw"))
