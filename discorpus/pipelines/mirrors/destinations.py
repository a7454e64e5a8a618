"""The places that take a mirror, and how each changes from one whole release to the next."""

import shutil
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from msgspec.structs import replace

from discorpus.pipelines.mirrors.inventory import INVENTORY_FILE, SHARD, Inventory, Sent, read_inventory
from discorpus.pipelines.orchestration.progress import progress_bar
from discorpus.pipelines.remote.attempts import PATIENT, attempt
from discorpus.pipelines.remote.path import RemotePath
from discorpus.pipelines.remote.store import bucket_files
from discorpus.pipelines.remote.urls import Url
from discorpus.schemas.atomic import flush
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.release.manifest import SPLITS

_THREADS = 8


@dataclass(frozen=True)
class Change:
    before: Inventory
    after: Inventory
    send: dict[str, Path]
    """By name at the destination, in the order of sending."""
    remove: list[str]
    scratch: Path

    def inventory_file(self, inventory: Inventory) -> Path:
        (file := self.scratch / INVENTORY_FILE).write_bytes(inventory.encoded())
        return file


class Destination(ABC):
    name: str
    """Without credentials."""
    is_public = False
    """Whether it is known to be."""
    has_commits: ClassVar[bool] = False
    """Whether it changes many files in one step. If not, a shard's name must tell its contents."""

    @abstractmethod
    def folder(self) -> Any:
        """A Path or a RemotePath for reading it as it is now, or None if it has yet to be made."""

    @abstractmethod
    def apply(self, change: Change) -> None:
        """Readers get the old release or the new one, wherever this is killed."""

    def remarks(self, change: Change) -> list[str]:
        """What it may still hold of the files that were there before."""
        return []

    def inventory(self) -> Inventory:
        return read_inventory(folder / INVENTORY_FILE) if (folder := self.folder()) else Inventory()

    def sizes(self) -> dict[str, int]:
        """Of the files, ours or not, in the folders that a release has."""
        if not (folder := self.folder()):
            return {}
        inside = {each.name: each for each in folder.iterdir()}
        for split in SPLITS:
            if split in inside and inside[split].is_dir():
                inside |= {f"{split}/{each.name}": each for each in inside[split].iterdir()}
        return {name: each.stat().st_size for name, each in inside.items() if each.is_file()}


class FileByFile(Destination):
    """New shards arrive beside the old, the card and the manifest turn to them, and then the old ones go."""

    @abstractmethod
    def put(self, file: Path, name: str) -> None:
        """The file appears whole or not at all."""

    @abstractmethod
    def remove(self, name: str) -> None: ...

    def apply(self, change: Change) -> None:
        # Claimed before they are sent, so that what a killed run leaves is still known as ours.
        coming = {name: Sent("", change.after.files[name].bytes) for name in change.send}
        claim = replace(change.after, source="", files=change.before.files | coming)
        self.put(change.inventory_file(claim), INVENTORY_FILE)
        shards = [name for name in change.send if SHARD.fullmatch(name)]
        with (
            progress_bar("Publishing", sum(coming[name].bytes for name in shards), "bytes") as bar,
            ThreadPoolExecutor(_THREADS) as threads,
        ):
            sending = threads.map(lambda name: self.put(change.send[name], name), shards)
            for _, name in zip(sending, shards, strict=True):
                bar.update(coming[name].bytes)
            if self.inventory() != claim:
                raise DiscorpusError(f"Another command is publishing to {self.name}. Let it finish first.")
            for name in change.send:
                if not SHARD.fullmatch(name):
                    self.put(change.send[name], name)
            list(threads.map(self.remove, change.remove))
        self.put(change.inventory_file(change.after), INVENTORY_FILE)


class Bucket(FileByFile):
    def __init__(self, url: Url) -> None:
        self.url, self.name = url, str(url)
        self._files = attempt(url, lambda: bucket_files(url))

    def folder(self) -> RemotePath:
        return RemotePath(self.url)

    def put(self, file: Path, name: str) -> None:
        attempt(self.url, lambda: self._files.put_file(str(file), f"{self.url.path}/{name}"), PATIENT)

    def remove(self, name: str) -> None:
        # Not `rm`, which passes over a file that it is not allowed to remove.
        attempt(self.url, lambda: self._files.rm_file(f"{self.url.path}/{name}"), PATIENT)

    def remarks(self, change: Change) -> list[str]:
        if not change.remove:
            return []
        return [
            "If the bucket keeps versions or deleted objects, those still hold the old files, with any "
            "posts that have since been deleted or forgotten. Erase them with the service's own tools."
        ]


class Folder(FileByFile):
    """Such as a web server's, or a mounted drive."""

    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_dir():
            raise DiscorpusError(f"{path} is a file. Give a folder or a URL.")
        self.path, self.name, self._partial = path, str(path), path / ".discorpus-partial"

    def folder(self) -> Path | None:
        return self.path if self.path.exists() else None

    def apply(self, change: Change) -> None:
        self._partial.mkdir(parents=True, exist_ok=True)
        try:
            super().apply(change)
        finally:
            shutil.rmtree(self._partial)

    def put(self, file: Path, name: str) -> None:
        flush(partial := shutil.copyfile(file, self._partial / name.replace("/", "-")))
        (self.path / name).parent.mkdir(exist_ok=True)
        partial.replace(self.path / name)

    def remove(self, name: str) -> None:
        (self.path / name).unlink()
