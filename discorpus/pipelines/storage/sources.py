"""Knowing sources by their contents, and noticing one that has gone."""

import hashlib
import json
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.atomic import write_text
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.fingerprint import checksum, fingerprint
from discorpus.schemas.release.manifest import SourceEntry
from discorpus.schemas.release.reader import Release

# A file this fresh could change again within one tick of a coarse file system's clock.
_SETTLED_SECONDS = 2
# The checksum of a larger file is saved at once, in case the build is killed.
_WORTH_KEEPING_BYTES = 2**27


def identify(workspace: Workspace, sources: Sequence[tuple[str, Sequence[Path]]]) -> list[SourceEntry]:
    """Checksum each named set of files. A file is hashed again only if touched, and a URL is not fetched."""
    store = workspace.private / "checksums.json"
    known = json.loads(store.read_bytes()) if store.exists() else {}
    files = dict.fromkeys(file for _, files in sources for file in files)
    checksums = {file: first_stamp(file) for file in files if not isinstance(file, Path)}
    stamps = {file: stamp(file) for file in files if file not in checksums}
    settled = {file for file in stamps if time.time() - file.stat().st_ctime > _SETTLED_SECONDS}
    remembered = {stamps[file]: known[stamps[file]] for file in settled if stamps[file] in known}
    checksums |= {file: known[stamps[file]] for file in stamps if stamps[file] in known}
    with ThreadPoolExecutor(4) as threads:
        hashing = {threads.submit(checksum, file): file for file in stamps if file not in checksums}
        for done in as_completed(hashing):
            checksums[file := hashing[done]] = done.result()
            if file in settled:
                remembered[stamps[file]] = checksums[file]
                if file.stat().st_size >= _WORTH_KEEPING_BYTES:
                    write_text(store, json.dumps(known := dict(remembered)))
    endings = {}
    for file in (file for file in files if file.suffix.lower() in (".csv", ".tsv")):
        key = f"ending {checksums[file]}"  # Remembered, since for a URL it takes a request.
        endings[file] = remembered[key] = known[key] if key in known else _ends_with_line_break(file)
    if remembered != known:
        write_text(store, json.dumps(remembered))
    return [
        SourceEntry(
            name,
            _combined([checksums[file] for file in files]),
            sum(file.stat().st_size for file in files),
            ends_with_line_break=endings.get(files[0]) if len(files) == 1 else None,
        )
        for name, files in sources
    ]


def stamp(file: Path) -> str:
    """Differs after any write: a program can put the modification time back, but not the change time."""
    if not isinstance(file, Path):
        return file.afresh().checksum()
    status = file.stat()
    return fingerprint(file.resolve(), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def first_stamp(file: Path) -> str:
    """The stamp of a file that has just been found, which for a URL takes no further request."""
    return stamp(file) if isinstance(file, Path) else file.checksum()


def refuse_to_shrink(previous: Release | None, sources: Sequence[SourceEntry]) -> None:
    """Stop if a source of the previous release is gone. One that was renamed or edited is still there."""
    if previous is None:
        return
    before, now = ({source.checksum for source in each} for each in (previous.manifest.sources, sources))
    edited = Counter(source.name for source in sources if source.checksum not in before)
    gone = Counter(source.name for source in previous.manifest.sources if source.checksum not in now) - edited
    if gone:
        names = ", ".join(list(gone)[:10]) + (f" and {len(gone) - 10} more" if len(gone) > 10 else "")
        raise DiscorpusError(
            f"Release {previous.name} was built from {names}, now missing from the sources. "
            "Give the same sources again, or pass --allow-shrink to publish a smaller dataset."
        )


def _ends_with_line_break(file: Path) -> bool:
    with file.open("rb") as stream:
        stream.seek(max(file.stat().st_size - 1, 0))
        return stream.read(1) in (b"\n", b"\r")


def _combined(checksums: list[str]) -> str:
    if len(checksums) == 1:
        return checksums[0]
    kind = "etag:" if any(each.startswith("etag:") for each in checksums) else ""
    return kind + hashlib.sha256("".join(checksums).encode()).hexdigest()
