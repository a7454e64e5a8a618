"""The folder that holds a dataset's releases and what is needed to refresh them."""

import json
import logging
import os
import secrets
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from filelock import FileLock, Timeout

from discorpus.schemas.atomic import PARTIAL, flush, write_text
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.fingerprint import fingerprint
from discorpus.schemas.release.manifest import MANIFEST_FILE
from discorpus.schemas.release.reader import DATASET_MARK, Release, is_dataset, open_release

# The note of a publication is written under the first name before it, and gets the second after it.
_PUBLISHING, _PUBLISHED = "publishing.json", "published.json"
_REVISED = ".revised"


class SeePrivateFiles(DiscorpusError):
    """An error whose details are in a file in `private/`, which even a dry run therefore leaves."""


class Workspace:
    """Anyone may read it at any time. Whoever changes it holds `locked()`."""

    def __init__(self, root: str | os.PathLike[str]) -> None:
        self.root = Path(root).expanduser().absolute()
        self.releases = self.root / "releases"
        self.link = self.root / "latest"
        self.private = self.root / "private"
        self._scratch = self.private / "scratch"

    def __fspath__(self) -> str:
        return str(self.root)

    @classmethod
    def existing(cls, root: str | os.PathLike[str]) -> Workspace:
        workspace = cls(root)
        if not is_dataset(workspace.root):
            raise DiscorpusError(f"{root} is not a dataset's folder. Give the --out folder of a build.")
        return workspace

    def names(self) -> list[str]:
        """The releases, oldest first."""
        return sorted((path.name for path in self.releases.glob("*") if path.name.isdecimal()), key=int)

    def release(self, name: str) -> Release:
        """Open a release by its number, with or without the leading zeros, or `latest`."""
        if name == "latest":
            return open_release(self.root)
        if name.zfill(4) not in self.names():
            raise DiscorpusError(f"{self.root} has no release '{name}'. It has: {', '.join(self.names())}.")
        return open_release(self.releases / name.zfill(4))

    def latest(self, kind: str | None = None) -> Release | None:
        """None only if nothing has been published, since every check on a refresh starts from it."""
        if self.link.is_symlink() and self.link.exists():
            return open_release(self.link, kind)
        if names := self.names():
            raise DiscorpusError(
                f"{self.root} has releases, but its link `latest` is missing or broken, as after a copy that "
                f"drops links. Put it back with: discorpus releases rollback {self.root} {names[-1]}"
            )
        return None

    def latest_name(self) -> str | None:
        """Known even when the release is too damaged to open."""
        return self.link.readlink().name.lstrip(".").partition(".")[0] if self.link.is_symlink() else None

    def point_latest(self, folder: Path) -> None:
        link = self.scratch() / "latest"
        link.symlink_to(folder.relative_to(self.root), target_is_directory=True)
        link.replace(self.link)
        flush(self.root)

    def salt(self) -> bytes:
        """The secret that keeps the hashes of authors' names from being looked up."""
        path = self.private / "salt"
        if not path.exists():
            if self.names():
                raise self._lost("has no salt")
            write_text(path, secrets.token_hex(16))
            _close_to_others(path)
        return path.read_bytes()

    def private_state(self) -> dict[str, Any]:
        """What a manifest records of `private/`, so that its loss is noticed. It gives no secret away."""
        salt, forgotten = self.private / "salt", self.private / "forgotten.parquet"
        state = {"forgotten": pq.read_metadata(forgotten).num_rows if forgotten.exists() else 0}
        return state | ({"salt": fingerprint(salt.read_bytes())} if salt.exists() else {})

    def require_private_state(self) -> None:
        """Stop unless `private/` is the one that the releases were made with, and no older copy of it."""
        if not self.names():
            return
        self.salt()
        state = self.private_state()
        for name in {self.names()[-1], self.latest_name() or self.names()[-1]}:
            try:
                manifest = self.release(name).manifest
            except DiscorpusError:  # A build is one way to get past a damaged release.
                continue
            if manifest.private.get("salt", state["salt"]) != state["salt"]:
                raise self._lost("has another dataset's salt")
            # Format 1 tells only that something was forgotten.
            known = manifest.private.get("forgotten", bool(manifest.counts.dropped.get("forgotten")))
            if state["forgotten"] < known:
                raise self._lost("lacks some of what was forgotten")

    def _lost(self, cause: str) -> DiscorpusError:
        return DiscorpusError(
            f"{self.root} has releases, but {self.private} {cause}. Going on could publish forgotten posts "
            "again, and give authors other hashes. Either copy the whole of private/ back from where the "
            "dataset was last changed, or build into a new folder and repeat each `discorpus forget` there."
        )

    def scratch(self) -> Path:
        """A new empty folder, on the releases' file system, that goes when the lock does."""
        folder = self._scratch / uuid.uuid4().hex
        folder.mkdir(parents=True)
        return folder

    def discard(self, path: Path) -> None:
        """Remove a folder in one step, so that no half of it is ever seen."""
        shutil.rmtree(path.replace(self.scratch() / path.name))

    @contextmanager
    def locked(self) -> Iterator[Workspace]:
        """Keep other writers out, and first finish or undo whatever a killed one left."""
        self._check_usable()
        self._refuse_foreign_folders()
        self.private.mkdir(parents=True, exist_ok=True)
        for path in filter(Path.exists, (self.private, self.private / "salt")):
            _close_to_others(path)
        if not (self.root / DATASET_MARK).exists():
            (self.root / DATASET_MARK).touch()
        lock = FileLock(self.private / "lock")
        try:
            lock.acquire(timeout=1)
        except Timeout:
            raise DiscorpusError(
                f"{self.root} is locked: another discorpus command is already changing it. "
                "Wait for that one to finish."
            ) from None
        try:
            shutil.rmtree(self._scratch, ignore_errors=True)
            for partial in self.private.rglob(f"*{PARTIAL}"):
                partial.unlink(missing_ok=True)
            if not (self.private / ".gitignore").exists():
                write_text(self.private / ".gitignore", "*\n")
            self._recover()
            yield self
        finally:
            shutil.rmtree(self._scratch, ignore_errors=True)
            lock.release()

    @contextmanager
    def borrowed(self) -> Iterator[Workspace]:
        """Like `locked`, for a dry run: a folder that was no dataset before is none afterwards."""
        had_root, had_private = self.root.exists(), self.private.exists()
        with self.locked():
            try:
                yield self
            except SeePrivateFiles:
                had_private = True
                raise
            finally:
                if not had_private:
                    shutil.rmtree(self.private)
                if not had_root and not any(self.root.iterdir()):
                    self.root.rmdir()

    def last_published(self) -> dict[str, str]:
        """The `name` and `inputs` of the newest release, even after a rollback or a prune."""
        return self._note(_PUBLISHED)

    def add_release(self, staging: Path, name: str, inputs: str) -> None:
        """Make a whole staged release the latest."""
        write_text(self.private / _PUBLISHING, json.dumps({"name": name, "inputs": inputs}))
        _move_in(staging, self.releases / name)
        self._recover()

    def replace_release(self, staging: Path, name: str) -> None:
        _move_in(staging, self.releases / f".{name}{_REVISED}")
        self._recover()

    def _recover(self) -> None:
        """Take the last steps of adding or replacing a release. They can be killed and taken again."""
        if note := self._note(_PUBLISHING):
            if note["name"] in self.names():
                self.point_latest(self.releases / note["name"])
                (self.private / _PUBLISHING).replace(self.private / _PUBLISHED)
            else:
                (self.private / _PUBLISHING).unlink()
        for revised in self.releases.glob(f".*{_REVISED}"):
            self._swap_in(revised, self.releases / revised.stem.lstrip("."))

    def _swap_in(self, revised: Path, folder: Path) -> None:
        # No rename replaces a full folder, so `latest` rests on the revised copy meanwhile.
        is_latest = self.link.resolve() in (folder.resolve(), revised.resolve())
        if is_latest:
            self.point_latest(revised)
        twin = shutil.copytree(revised, self.scratch() / folder.name, copy_function=os.link)
        if folder.exists():
            self.discard(folder)
        _move_in(twin, folder)
        if is_latest:
            self.point_latest(folder)
        self.discard(revised)

    def _note(self, name: str) -> dict[str, str]:
        path = self.private / name
        return json.loads(path.read_bytes()) if path.exists() else {}

    def _refuse_foreign_folders(self) -> None:
        """Builds and `prune` delete inside these two, so they must be ours."""
        if is_dataset(self.root):
            return
        foreign = [path for path in self.private.glob("*") if path.name not in ("prefect", "lock")]
        foreign += [path for path in self.releases.glob("[!.]*") if not (path / MANIFEST_FILE).exists()]
        if foreign:
            raise DiscorpusError(
                f"{foreign[0].parent} holds files that discorpus did not write, such as {foreign[0].name}, "
                "and a dataset needs that folder for itself. Give another folder for the dataset."
            )

    def _check_usable(self) -> None:
        if self.root.exists() and not self.root.is_dir():
            raise DiscorpusError(f"{self.root} is a file. Give a folder for the dataset.")
        if (self.root / MANIFEST_FILE).exists() and self.root.resolve().parent.name == "releases":
            raise DiscorpusError(f"{self.root} is one release. Give the dataset's folder, which holds it.")
        if self.link.exists() and not self.link.is_symlink():
            raise DiscorpusError(
                f"{self.link} should be a symbolic link to a release, and may have been copied as a folder. "
                "Remove it, then run `discorpus releases rollback DIR RELEASE` to choose the latest."
            )


def _move_in(staging: Path, folder: Path) -> None:
    for path in (*filter(Path.is_dir, staging.iterdir()), staging):
        flush(path)
    folder.parent.mkdir(exist_ok=True)
    staging.rename(folder)
    flush(folder.parent)


def _close_to_others(path: Path) -> None:
    """The group keeps what the umask gave it, so that a team can share a dataset."""
    mode = stat.S_IMODE(path.stat().st_mode)
    if mode & stat.S_IRWXO:
        try:
            path.chmod(mode & ~stat.S_IRWXO)
        except PermissionError:
            logging.getLogger(__name__).warning("Everyone can read %s. Ask its owner to chmod o-rwx it", path)
