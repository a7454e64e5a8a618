"""Files and folders made from a release. One appears whole or not at all, and never replaces anything."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.release.reader import Release


def outside(release: Release, to: str | Path) -> Path:
    to = Path(to).expanduser().resolve()
    releases = release.path.parent if release.path.parent.name == "releases" else release.path
    if to.is_relative_to(releases):
        raise DiscorpusError(f"{to} is among the releases, which never change. Write to another place.")
    return to


@contextmanager
def new_file(to: Path) -> Iterator[Path]:
    if to.is_dir():
        raise DiscorpusError(f"{to} is a folder. Give the name of a new file.")
    with aside(to) as staged:
        yield staged


@contextmanager
def aside(to: Path) -> Iterator[Path]:
    """Yield a name to make, which becomes `to` on success."""
    # What is in the way may be an earlier export that someone has corrected.
    if to.is_file() or (to.is_dir() and any(to.iterdir())):
        raise DiscorpusError(f"{to} already exists. Give a new name or an empty folder.")
    if to.exists() and not to.is_dir():
        raise DiscorpusError(f"{to} is neither a file nor a folder. Give a new name.")
    to.parent.mkdir(parents=True, exist_ok=True)
    is_filled_in_place = to.is_dir()  # It may be a mount, or someone's working directory.
    scratch = Path(tempfile.mkdtemp(prefix=".export-", dir=to if is_filled_in_place else to.parent))
    try:
        yield scratch / to.name
        if is_filled_in_place:
            for file in list((scratch / to.name).iterdir()):
                file.rename(to / file.name)
        else:
            (scratch / to.name).rename(to)
    finally:
        shutil.rmtree(scratch)
