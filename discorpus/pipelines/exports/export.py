"""Exporting a release. The result appears whole or not at all, and never replaces anything."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl
from xopen import xopen

from discorpus.pipelines.exports.selection import select_rows
from discorpus.pipelines.kinds import KINDS
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.release.reader import open_release


def export(
    dataset: str | Path,
    format: str,
    to: str | Path,
    *,
    split: str | None = None,
    ids: Sequence[str] = (),
    subreddits: Sequence[str] = (),
    sample: int | None = None,
    seed: int = 0,
    variant: str | None = None,
) -> int:
    """Write the chosen rows to the file (`jsonl`) or folder `to`, and return how many they are."""
    release, to = open_release(dataset), Path(to).expanduser().resolve()
    kind = release.manifest.kind
    formats = {**(KINDS[kind].writers() if kind in KINDS else {}), "jsonl": _write_lines}
    if format not in formats:
        raise DiscorpusError(
            f"{dataset} holds {kind}, so its formats are {', '.join(formats)}, not {format}."
        )
    if variant and format != "seq2seq":
        raise DiscorpusError("--variant goes with --format seq2seq, on a dataset of connectives.")
    releases = release.path.parent if release.path.parent.name == "releases" else release.path
    if to.is_relative_to(releases):
        raise DiscorpusError(f"{to} is among the releases, which never change. Export to another place.")

    write: Any = formats[format]
    if format == "jsonl" and to.is_dir():
        to /= f"{kind}.jsonl"
    with _aside(to) as staged:
        count, frames = select_rows(release, split, ids, subreddits, sample, seed)
        write(frames, staged, **({"variant": variant} if variant else {}))
    return count


def _write_lines(frames: Iterable[pl.DataFrame], path: Path) -> None:
    """A name that ends in .gz, .zst, .bz2 or .xz is compressed."""
    with xopen(path, "wb") as file:
        for frame in frames:
            # JSON allows these three in a string, but Python's `splitlines` would break the line at them.
            lines = frame.write_ndjson()
            for character in "\x85\u2028\u2029":
                lines = lines.replace(character, f"\\u{ord(character):04x}")
            file.write(lines.encode())


@contextmanager
def _aside(to: Path) -> Iterator[Path]:
    # What is in the way may be an earlier export that someone has corrected.
    if to.is_file() or (to.is_dir() and any(to.iterdir())):
        raise DiscorpusError(f"{to} already exists. Export to a new name or an empty folder.")
    if to.exists() and not to.is_dir():
        raise DiscorpusError(f"{to} is neither a file nor a folder. Export to a new name.")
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
