"""Which releases have had their training run and its evaluation.

Events only say when to look. This record, `DIR/training/RELEASE.json`, decides, so a repeated event
finds its work done and a lost one leaves work that the next refresh sees.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any

import polars as pl
from filelock import FileLock, Timeout

from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.errors import check_format
from discorpus.schemas.release.reader import Release
from discorpus.trainers.harness.runs import Run, read_json, write_json

FORMAT_VERSION = 1


class Ledger:
    def __init__(self, workspace: Workspace, min_new_rows: int = 0) -> None:
        self.workspace, self.min_new_rows = workspace, min_new_rows
        self.folder = workspace.root / "training"
        self._followed = cache(lambda name: workspace.release(name).manifest.previous)

    def entry(self, name: str) -> dict[str, Any]:
        file = self.folder / f"{name}.json"
        if not file.exists():
            return {}
        check_format(file, entry := read_json(file), FORMAT_VERSION)
        return entry

    def record(self, name: str, **folders: Path | None) -> None:
        """Folders are stored from the dataset's, so that it can be moved. The release must be claimed."""
        root = self.workspace.root.resolve()
        stored = {key: path and path.resolve().relative_to(root) for key, path in folders.items()}
        entry = {"format_version": FORMAT_VERSION, "release": name} | self.entry(name) | stored
        write_json(self.folder / f"{name}.json", entry)

    def run(self, name: str) -> Run | None:
        """The model of a release, unless it has none or its folder was deleted."""
        folder = self.entry(name).get("run")
        return run if folder and (run := Run(self.workspace.root / folder)).finished else None

    def previous(self, release: Release) -> str | None:
        """The last release before this one to have a model. One that was rolled back does not count."""
        abandoned = set(self.workspace.names()) - set(self._lineage())
        names = {file.stem for file in self.folder.glob("*.json") if file.stem.isdecimal()} - abandoned
        earlier = [name for name in names if int(name) < int(release.name) and self.run(name)]
        return max(earlier, key=int, default=None)

    def why_not_train(self, release: Release) -> str | None:
        if run := self.entry(release.name).get("run"):
            return f"Release {release.name} has had its training run: {run}."
        if release.name not in self._lineage():
            return f"Release {release.name} was rolled back."
        if self.min_new_rows:
            new = release.manifest.rows("train") - self.rows_seen(release)
            if new < self.min_new_rows:
                return (
                    f"Release {release.name} has {new:,} new training rows, "
                    f"and schedule.min_new_rows is {self.min_new_rows:,}."
                )
        return None

    def why_not_evaluate(self, release: Release) -> str | None:
        if not self.run(release.name):
            return f"Release {release.name} has no model."
        if folder := self.entry(release.name).get("evaluation"):
            return f"The model of release {release.name} has been evaluated: {folder}."
        return None

    def rows_seen(self, release: Release) -> int:
        """How many train rows were in the previous model's train split, if that is still there."""
        previous = self.previous(release)
        if previous is None or previous not in self.workspace.names():
            return 0
        earlier = self.workspace.release(previous)
        shared = _train_checksums(earlier) & _train_checksums(release)
        rows = sum(shard.rows for shard in release.manifest.shards if shard.checksum in shared)
        both = _train_ids(release, shared).join(_train_ids(earlier, shared), on="id", how="semi")
        return rows + both.select(pl.len()).collect(engine="streaming").item()

    def awaiting_training(self) -> list[Release]:
        """Oldest first. Releases from before the first model are history, so only the latest counts then."""
        lineage = self._lineage()
        untrained = list(takewhile(lambda name: not self.entry(name), lineage))
        releases = map(self.workspace.release, reversed(lineage[:1] if untrained == lineage else untrained))
        return [each for each in releases if not self.why_not_train(each) and self._is_free(each)]

    def awaiting_evaluation(self) -> list[Release]:
        releases = map(self.workspace.release, reversed(self._lineage()))
        return [each for each in releases if not self.why_not_evaluate(each) and self._is_free(each)]

    @contextmanager
    def claimed(self, release: Release, patience: float = 5) -> Iterator[bool]:
        """Yield whether we have the release to ourselves. The lock goes with a process that is killed."""
        self.folder.mkdir(exist_ok=True)
        with ExitStack() as stack:
            try:
                stack.enter_context(FileLock(self.folder / f".{release.name}.lock").acquire(patience))
                is_ours = True
            except Timeout:
                is_ours = False
            yield is_ours

    def _is_free(self, release: Release) -> bool:
        with self.claimed(release, patience=0) as is_free:
            return is_free

    def _lineage(self) -> list[str]:
        """The latest release and those that it followed, newest first, stepping over pruned ones."""
        lineage, bound = [], self.workspace.latest_name()
        for name in reversed(self.workspace.names()):
            if bound and int(name) <= int(bound):
                lineage.append(name)
                bound = self._followed(name)
        return lineage


def _train_checksums(release: Release) -> set[str]:
    return {shard.checksum for shard in release.manifest.shards if shard.split == "train"}


def _train_ids(release: Release, passed_over: set[str]) -> pl.LazyFrame:
    shards = [each for each in release.manifest.shards if each.split == "train"]
    files = [release.path / shard.path for shard in shards if shard.checksum not in passed_over]
    scanned = pl.scan_parquet(files, glob=False, hive_partitioning=False) if files else release.scan().clear()
    return scanned.select("id")
