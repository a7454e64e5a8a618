"""Listing, verifying, rolling back and pruning releases."""

from collections.abc import Iterator
from typing import Any

from discorpus.pipelines.storage.history.runs import runs_on
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.fingerprint import checksum
from discorpus.schemas.release.manifest import SPLITS
from discorpus.schemas.release.reader import Release


def list_releases(workspace: Workspace) -> list[dict[str, Any]]:
    latest = workspace.latest_name()
    manifests = [workspace.release(name).manifest for name in workspace.names()]
    return [
        {
            "name": manifest.name,
            "latest": manifest.name == latest,
            "created": manifest.created,
            "rows": manifest.rows(),
            **{split: manifest.rows(split) for split in SPLITS},
            "bytes": sum(shard.bytes for shard in manifest.shards),
            "runs": [run.name for run in runs_on(workspace, [manifest])],
        }
        for manifest in manifests
    ]


def find_damage(releases: list[Release]) -> Iterator[str]:
    """Each way in which a release differs from its manifest. A shared shard is read once."""
    checksums: dict[int, str] = {}
    for release in releases:
        manifest = release.manifest
        for shard, file in zip(manifest.shards, release.files(), strict=True):
            if not file.is_file():
                yield f"{file} is missing"
                continue
            inode = file.stat().st_ino
            checksums[inode] = checksums.get(inode) or checksum(file)
            if checksums[inode] != shard.checksum:
                yield f"{file} does not match its checksum"
        for file in sorted(set(release.path.glob("*/*.parquet")) - set(release.files())):
            yield f"{file} is not in the manifest"
        counts = manifest.counts
        if counts.kept != manifest.rows() or counts.read != counts.kept + sum(counts.dropped.values()):
            yield f"the counts in {release.path}/manifest.json do not add up"


def roll_back(workspace: Workspace, name: str | None = None) -> Release:
    """Point `latest` at a release: by default, the one before it. Later releases are kept."""
    with workspace.locked():
        target = workspace.release(name or _before_latest(workspace))
        if damage := next(find_damage([target]), None):
            raise DiscorpusError(f"Release {target.name} is damaged: {damage}. Choose another.")
        workspace.point_latest(workspace.releases / target.name)
        return target


def prune(workspace: Workspace, keep: int, even_trained_on: bool = False) -> tuple[list[str], list[str]]:
    """Remove all but the newest `keep` releases and `latest`. Returns those removed, and those runs need."""
    with workspace.locked():
        old = [name for name in workspace.names()[:-keep] if name != workspace.latest_name()]
        spared = [name for name in old if not even_trained_on and _is_trained_on(workspace, name)]
        removed = [name for name in old if name not in spared]
        for name in removed:
            workspace.discard(workspace.releases / name)
        return removed, spared


def _is_trained_on(workspace: Workspace, name: str) -> bool:
    try:
        return bool(runs_on(workspace, [workspace.release(name).manifest]))
    except DiscorpusError:  # Pruning is how a release without a readable manifest is got rid of.
        return False


def _before_latest(workspace: Workspace) -> str:
    latest = workspace.latest_name()
    earlier = [name for name in workspace.names() if latest is None or int(name) < int(latest)]
    if not earlier:
        raise DiscorpusError(f"{workspace.root} has no release before its latest, so none to go back to.")
    return earlier[-1]
