"""Making a staged folder a release, so that `latest` is whole at every moment.

with Workspace(out).locked() as workspace:
    if not is_current(workspace, inputs):
        staging = workspace.scratch()
        shards = write_split(staging, "train", table, shard_rows)
        release = publish(workspace, staging, Manifest(inputs=inputs, shards=shards, ...))
"""

import json
import os
import shutil
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from discorpus.pipelines.reports.release.report import write_report
from discorpus.pipelines.storage.card import dataset_card
from discorpus.pipelines.storage.shards import is_intact, link_shard
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.atomic import flush, write_text
from discorpus.schemas.release.manifest import MANIFEST_FILE, SPLITS, Manifest
from discorpus.schemas.release.reader import Release

# The note of a publication is written under the first name before it, and gets the second after it.
_PUBLISHING, _PUBLISHED = "publishing.json", "published.json"
_REVISED = ".revised"


def is_current(workspace: Workspace, inputs: str) -> bool:
    """Whether these inputs gave the latest release, or the one that was last rolled back from."""
    latest = workspace.latest()
    if latest is None or inputs not in (latest.manifest.inputs, _note(workspace, _PUBLISHED).get("inputs")):
        return False
    files = [(latest.path / shard.path, shard.bytes) for shard in latest.manifest.shards]
    return all(file.is_file() and file.stat().st_size == size for file, size in files)


def publish(workspace: Workspace, staging: Path, manifest: Manifest) -> Release:
    """Turn `staging`, a scratch folder that holds the manifest's shards, into the latest release."""
    previous = workspace.latest(manifest.kind)
    # The note keeps a pruned release's number from being given out again.
    number = max(map(int, [*workspace.names(), _note(workspace, _PUBLISHED).get("name", "0")])) + 1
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
    write_documents(Release(staging, manifest), previous)
    write_text(
        workspace.private / _PUBLISHING, json.dumps({"name": manifest.name, "inputs": manifest.inputs})
    )
    _move_in(staging, workspace.releases / manifest.name)
    recover(workspace)
    return Release((workspace.releases / manifest.name).resolve(), manifest)


def revise(workspace: Workspace, staging: Path, manifest: Manifest) -> None:
    """Put `staging` in the place of the release that `manifest` names. Only `forget` may do this."""
    previous = workspace.release(manifest.previous) if manifest.previous in workspace.names() else None
    forgotten = max(state.get("forgotten", 0) for state in (manifest.private, workspace.private_state()))
    manifest = replace(manifest, private=manifest.private | {"forgotten": forgotten})
    write_documents(Release(staging, manifest), previous)
    _move_in(staging, workspace.releases / f".{manifest.name}{_REVISED}")
    recover(workspace)


def write_documents(release: Release, previous: Release | None) -> None:
    """Write every file of a staged release other than its shards."""
    write_text(release.path / MANIFEST_FILE, release.manifest.to_json())
    write_text(release.path / "README.md", dataset_card(release))
    write_report(release, previous)


def recover(workspace: Workspace) -> None:
    """Take the last steps of a publication or a revision. They can be killed and taken again."""
    if note := _note(workspace, _PUBLISHING):
        if note["name"] in workspace.names():
            workspace.point_latest(workspace.releases / note["name"])
            (workspace.private / _PUBLISHING).replace(workspace.private / _PUBLISHED)
        else:
            (workspace.private / _PUBLISHING).unlink()
    for revised in workspace.releases.glob(f".*{_REVISED}"):
        _swap_in(workspace, revised, workspace.releases / revised.stem.lstrip("."))


def _swap_in(workspace: Workspace, revised: Path, folder: Path) -> None:
    # No rename replaces a full folder, so `latest` rests on the revised copy meanwhile.
    is_latest = workspace.link.resolve() in (folder.resolve(), revised.resolve())
    if is_latest:
        workspace.point_latest(revised)
    twin = shutil.copytree(revised, workspace.scratch() / folder.name, copy_function=os.link)
    if folder.exists():
        workspace.discard(folder)
    _move_in(twin, folder)
    if is_latest:
        workspace.point_latest(folder)
    workspace.discard(revised)


def _share_equal_shards(previous: Release, staging: Path, manifest: Manifest) -> None:
    earlier = {shard.path: shard.checksum for shard in previous.manifest.shards}
    for shard in manifest.shards:
        is_copy = earlier.get(shard.path) == shard.checksum and (staging / shard.path).stat().st_nlink == 1
        if is_copy and is_intact(previous.path, shard):
            link_shard(previous.path, staging, shard)


def _move_in(staging: Path, folder: Path) -> None:
    for path in (*filter(Path.is_dir, staging.iterdir()), staging):
        flush(path)
    folder.parent.mkdir(exist_ok=True)
    staging.rename(folder)
    flush(folder.parent)


def _note(workspace: Workspace, name: str) -> dict[str, str]:
    path = workspace.private / name
    return json.loads(path.read_bytes()) if path.exists() else {}
