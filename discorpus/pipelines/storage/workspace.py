"""The folder that holds a dataset's releases and what is needed to refresh them."""

import secrets
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from discorpus.schemas.atomic import PARTIAL, flush, write_text
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.release.manifest import MANIFEST_FILE
from discorpus.schemas.release.reader import Release, open_release


class Workspace:
    """Anyone may read it at any time. Whoever changes it holds `locked()`."""

    def __init__(self, root: str | Path) -> None:
        self.root = Path(root).expanduser().absolute()
        self.releases = self.root / "releases"
        self.link = self.root / "latest"
        self.private = self.root / "private"
        self._scratch = self.private / "scratch"

    @classmethod
    def existing(cls, root: str | Path) -> "Workspace":
        workspace = cls(root)
        if not (workspace.releases.is_dir() or (workspace.private / "lock").exists()):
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
        return open_release(self.link, kind) if self.link.is_symlink() else None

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
            write_text(path, secrets.token_hex(16))
        return path.read_bytes()

    def scratch(self) -> Path:
        """A new empty folder, on the releases' file system, that goes when the lock does."""
        folder = self._scratch / uuid.uuid4().hex
        folder.mkdir(parents=True)
        return folder

    def discard(self, path: Path) -> None:
        """Remove a folder in one step, so that no half of it is ever seen."""
        shutil.rmtree(path.replace(self.scratch() / path.name))

    @contextmanager
    def locked(self) -> Iterator["Workspace"]:
        """Keep other writers out, and first finish or undo whatever a killed one left."""
        from discorpus.pipelines.storage.publishing import recover

        self._check_usable()
        self._refuse_foreign_folders()
        self.private.mkdir(parents=True, exist_ok=True)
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
            recover(self)
            yield self
        finally:
            shutil.rmtree(self._scratch, ignore_errors=True)
            lock.release()

    @contextmanager
    def borrowed(self) -> Iterator["Workspace"]:
        """Like `locked`, for a dry run: a folder that was no dataset before is none afterwards."""
        had_root, had_private = self.root.exists(), self.private.exists()
        with self.locked():
            try:
                yield self
            except DiscorpusError as error:
                had_private |= str(self.private) in str(error)  # It tells the user to look there.
                raise
            finally:
                if not had_private:
                    shutil.rmtree(self.private)
                if not had_root and not any(self.root.iterdir()):
                    self.root.rmdir()

    def _refuse_foreign_folders(self) -> None:
        """Builds and `prune` delete inside these two, so they must be ours."""
        if (self.private / "lock").exists() or self.link.is_symlink():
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
