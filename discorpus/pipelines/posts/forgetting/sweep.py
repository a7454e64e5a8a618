"""Rewriting a dataset's folder without what is on its forget list.

Every step can be repeated. A note stays until the last one, so that whoever comes next finishes the job.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from discorpus.pipelines.orchestration.database import clear_former_messages
from discorpus.pipelines.posts.forgetting.downloads import sweep_downloads
from discorpus.pipelines.posts.forgetting.forget_list import ForgetList, lesson_in
from discorpus.pipelines.posts.forgetting.search import Search, is_touched, read_table
from discorpus.pipelines.posts.report import DOCUMENTS
from discorpus.pipelines.storage.parquet import read_parquet, write_parquet
from discorpus.pipelines.storage.publishing import Documents, revise
from discorpus.pipelines.storage.runs import quoting_files
from discorpus.pipelines.storage.shards import link_shard, write_shard
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.atomic import write_text
from discorpus.schemas.release.manifest import Manifest, Shard
from discorpus.schemas.release.reader import Release

_NOTE = "forgetting.json"


def sweep(workspace: Workspace, forgotten: ForgetList, documents: Documents = DOCUMENTS) -> dict[str, int]:
    """Store a completed list and apply it. Returns the rows that each changed release lost."""
    note = workspace.private / _NOTE
    if not note.exists():
        write_text(note, "{}")
    forgotten.save(workspace.private)  # Before any text goes, since the hashes are made from it.
    search, salt = Search(workspace), stored_salt(workspace)
    _clear_tables(search, forgotten)
    _clear_sources_traces(workspace.private, forgotten, salt)
    lost = _Revision(workspace, forgotten, salt, note).apply(search.releases, documents)
    for file in quoting_files(workspace, [workspace.release(name).manifest for name in lost]):
        file.unlink()
    clear_former_messages(workspace)
    note.unlink()
    return lost


def finish_forgetting(workspace: Workspace, documents: Documents = DOCUMENTS) -> None:
    """Finish a request that was killed, and clear any download that is newer than the list."""
    if (workspace.private / _NOTE).exists():
        sweep(workspace, Search(workspace).completed(ForgetList.load(workspace.private)), documents)
    sweep_downloads(workspace, stored_salt(workspace))


def adopt(workspace: Workspace, other: ForgetList, documents: Documents) -> None:
    """Forget here too whatever is on the list of a dataset with the same salt."""
    forgotten = ForgetList.load(workspace.private)
    if any(map(forgotten.lacks, other)):
        sweep(workspace, Search(workspace).completed(forgotten.plus(other)), documents)


def forget_new_finds(workspace: Workspace, parts: Iterable[Path]) -> bool:
    """Remove the copies of any forgotten post that a build has just met, wherever they are.

    Returns whether it had to, after which releases must be opened again.
    """
    forgotten = ForgetList.load(workspace.private)
    if not forgotten or not any(any(map(forgotten.lacks, lesson_in(part))) for part in set(parts)):
        return False
    sweep(workspace, Search(workspace).completed(forgotten))
    return True


def stored_salt(workspace: Workspace) -> bytes:
    """Empty if it is lost, which leaves posts to be forgotten by id."""
    return workspace.salt() if (workspace.private / "salt").exists() else b""


def _clear_tables(search: Search, forgotten: ForgetList) -> None:
    for part in search.parts:
        if lesson_in(part) or is_touched(forgotten.matches(read_table(part))):
            write_parquet(part, forgotten.screen_records(read_parquet(part)))
    for file in (*search.examples, *search.articles, *search.caches):
        if (table := _without(file, forgotten)) is not None:
            write_parquet(file, table)


def _clear_sources_traces(private: Path, forgotten: ForgetList, salt: bytes) -> None:
    """What a stopped build had only read, the malformed lines, and the files named after a source."""
    for file in private.glob("records/*.raw"):
        file.unlink()
    for file in private.glob("rejects/*.jsonl"):
        rejects = map(json.loads, file.read_bytes().splitlines())
        write_text(file, "".join(json.dumps(forgotten.screen_reject(each, salt)) + "\n" for each in rejects))
    for file in [*private.glob("rejects/*.jsonl"), *private.glob("records/*.json")]:
        source, dash, settings = file.name.rpartition("-")
        file.replace(file.with_name(forgotten.screen_name(source, salt) + dash + settings))


def _without(file: Path, forgotten: ForgetList) -> pa.Table | None:
    """What is left of a file's rows, unless that is all."""
    if not is_touched(found := forgotten.matches(read_table(file))):
        return None
    table = read_parquet(file)
    for name, is_blank in ("title", found.untitled), ("parent_text", found.orphaned):
        if is_blank.any():
            values = pc.if_else(is_blank, pa.scalar(None, pa.string()), table[name])
            table = table.set_column(table.schema.get_field_index(name), name, values)
    return table.filter(~found.gone)


class _Revision:
    """Of the releases. The note counts the rows that each has lost, from before it is replaced."""

    def __init__(self, workspace: Workspace, forgotten: ForgetList, salt: bytes, note: Path) -> None:
        self.workspace, self.forgotten, self.salt, self.note = workspace, forgotten, salt, note
        self.lost: dict[str, int] = json.loads(note.read_bytes())
        self._rewritten: dict[tuple[str, str], tuple[Path, Shard] | None] = {}

    def apply(self, releases: list[Release], documents: Documents) -> dict[str, int]:
        for release in releases:
            staging = self.workspace.scratch()
            manifest = self._manifest(release.manifest, list(self._stage(release, staging)))
            # Also when it is the same, since its report tells what the previous release held.
            revise(self.workspace, staging, manifest, documents)
        return {name: count for name, count in self.lost.items() if name in self.workspace.names()}

    def _manifest(self, old: Manifest, shards: list[Shard]) -> Manifest:
        manifest = replace(
            old,
            sources=[
                replace(each, name=self.forgotten.screen_name(each.name, self.salt)) for each in old.sources
            ],
            # By this a build knows that a private folder from before the request is out of date.
            private=old.private | {"forgotten": max(len(self.forgotten), old.private.get("forgotten", 0))},
        )
        if shards == old.shards:
            return manifest
        kept = sum(shard.rows for shard in shards)
        self.lost[old.name] = old.counts.kept - kept
        write_text(self.note, json.dumps(self.lost))
        forgotten = old.counts.dropped.get("forgotten", 0) + self.lost[old.name]
        return replace(
            manifest,
            shards=shards,
            counts=replace(old.counts, kept=kept, dropped=old.counts.dropped | {"forgotten": forgotten}),
            former_fingerprints=[*old.former_fingerprints, old.fingerprint],
        )

    def _stage(self, release: Release, staging: Path) -> Iterator[Shard]:
        """Link the release's shards into `staging`. One that several releases share is rewritten once."""
        left = 0
        for number, (shard, file) in enumerate(zip(release.manifest.shards, release.files(), strict=True), 1):
            identity = shard.path, shard.checksum
            if identity not in self._rewritten:
                self._rewritten[identity] = None
                if (table := _without(file, self.forgotten)) is not None:
                    folder = self.workspace.scratch()
                    # A shard of examples finds the private copy of its posts by its inputs.
                    inputs = "" if release.manifest.kind == "posts" else shard.inputs
                    self._rewritten[identity] = folder, write_shard(folder, shard.path, table, inputs)
            folder, new = self._rewritten[identity] or (release.path, shard)
            left += new.rows
            # A release that loses every row keeps one empty shard, for its columns.
            if new.rows or (not left and number == len(release.manifest.shards)):
                link_shard(folder, staging, new)
                yield new
