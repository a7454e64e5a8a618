"""Making a staged folder a release, so that `latest` is whole at every moment.

with Workspace(out).locked() as workspace:
    if not is_current(workspace, inputs):
        staging = workspace.scratch()
        shards = write_split(staging, "train", table, shard_rows)
        release = publish(workspace, staging, Manifest(inputs=inputs, shards=shards, ...), documents)
"""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from discorpus.pipelines.storage.shards import is_intact, link_shard
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.atomic import write_text
from discorpus.schemas.release.manifest import MANIFEST_FILE, SPLITS, Manifest
from discorpus.schemas.release.reader import Release

Documents = Callable[[Release, Release | None], None]
"""Writes the card and the report into a staged release, given the one before it."""


def is_current(workspace: Workspace, inputs: str) -> bool:
    """Whether these inputs gave the latest release, or the one that was last rolled back from."""
    latest = workspace.latest()
    if latest is None or inputs not in (latest.manifest.inputs, workspace.last_published().get("inputs")):
        return False
    files = [(latest.path / shard.path, shard.bytes) for shard in latest.manifest.shards]
    return all(file.is_file() and file.stat().st_size == size for file, size in files)


def publish(workspace: Workspace, staging: Path, manifest: Manifest, documents: Documents) -> Release:
    """Turn `staging`, a scratch folder that holds the manifest's shards, into the latest release."""
    previous = workspace.latest(manifest.kind)
    # The note keeps a pruned release's number from being given out again.
    number = max(map(int, [*workspace.names(), workspace.last_published().get("name", "0")])) + 1
    manifest = replace(
        manifest,
        name=f"{number:04d}",
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        previous=previous.name if previous else None,
        private=workspace.private_state(),
        shards=sorted(manifest.shards, key=lambda shard: (SPLITS.index(shard.split), shard.path)),
    )
    if previous:
        _share_equal_shards(previous, staging, manifest)
    write_text(staging / MANIFEST_FILE, manifest.to_json())
    documents(Release(staging, manifest), previous)
    workspace.add_release(staging, manifest.name, manifest.inputs)
    return Release((workspace.releases / manifest.name).resolve(), manifest)


def revise(workspace: Workspace, staging: Path, manifest: Manifest, documents: Documents) -> None:
    """Put `staging` in the place of the release that `manifest` names. Only `forget` may do this."""
    previous = workspace.release(manifest.previous) if manifest.previous in workspace.names() else None
    forgotten = max(state.get("forgotten", 0) for state in (manifest.private, workspace.private_state()))
    manifest = replace(manifest, private=manifest.private | {"forgotten": forgotten})
    write_text(staging / MANIFEST_FILE, manifest.to_json())
    documents(Release(staging, manifest), previous)
    workspace.replace_release(staging, manifest.name)


def _share_equal_shards(previous: Release, staging: Path, manifest: Manifest) -> None:
    earlier = {shard.path: shard.checksum for shard in previous.manifest.shards}
    for shard in manifest.shards:
        is_copy = earlier.get(shard.path) == shard.checksum and (staging / shard.path).stat().st_nlink == 1
        if is_copy and is_intact(previous.path, shard):
            link_shard(previous.path, staging, shard)


def describe_counts(manifest: Manifest) -> str:
    counts = manifest.counts
    dropped = sorted(counts.dropped.items(), key=lambda item: -item[1])
    rows = [
        ("Read", counts.read),
        ("Dropped", counts.read - counts.kept),
        *((f"  {reason}", count) for reason, count in dropped if count),
        ("Kept", counts.kept),
        *((f"  {split}", manifest.rows(split)) for split in SPLITS),
    ]
    width = max(len(name) for name, _ in rows)
    return "\n".join(
        f"{name:{width}} {count:>11,} {count / max(counts.read, 1):7.1%}" for name, count in rows
    )


def describe_outcome(release: Release, is_new: bool) -> str:
    """The last line of a command that makes a release if an input has changed."""
    news = "Published release" if is_new else "Nothing has changed. The latest release is still"
    return f"{news} {release.name}: {release.path}"
