"""Knowing sources by their contents, and noticing one that has gone."""

import hashlib
import json
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.atomic import write_text
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.fingerprint import checksum, fingerprint
from discorpus.schemas.release.manifest import SourceEntry
from discorpus.schemas.release.reader import Release

# A file this fresh could change again within one tick of a coarse file system's clock.
_SETTLED_SECONDS = 2


def identify(workspace: Workspace, sources: Sequence[tuple[str, Sequence[Path]]]) -> list[SourceEntry]:
    """Checksum each named set of files. A file is hashed again only if it has been touched."""
    store = workspace.private / "checksums.json"
    known = json.loads(store.read_bytes()) if store.exists() else {}
    stamps = {file: stamp(file) for _, files in sources for file in files}
    settled = [file for file in stamps if time.time() - file.stat().st_ctime > _SETTLED_SECONDS]
    with ThreadPoolExecutor(4) as threads:
        found = threads.map(lambda file: known.get(stamps[file]) or checksum(file), stamps)
        checksums = dict(zip(stamps, found, strict=True))
    remembered = {stamps[file]: checksums[file] for file in settled}
    if remembered != known:
        write_text(store, json.dumps(remembered))
    return [
        SourceEntry(
            name, _combined([checksums[file] for file in files]), sum(f.stat().st_size for f in files)
        )
        for name, files in sources
    ]


def stamp(file: Path) -> str:
    """Differs after any write: a program can put the modification time back, but not the change time."""
    status = file.stat()
    return fingerprint(file.resolve(), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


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


def _combined(checksums: list[str]) -> str:
    return checksums[0] if len(checksums) == 1 else hashlib.sha256("".join(checksums).encode()).hexdigest()
