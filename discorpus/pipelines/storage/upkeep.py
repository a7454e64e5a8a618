"""Listing, comparing, verifying, rolling back and pruning releases."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from discorpus.pipelines.storage.diff import Difference, compare
from discorpus.pipelines.storage.runs import runs_on
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.fingerprint import checksum
from discorpus.schemas.release.manifest import MANIFEST_FILE, SPLITS
from discorpus.schemas.release.reader import Release, open_release

Folder = str | os.PathLike[str]


def list_releases(folder: Folder) -> list[dict[str, Any]]:
    workspace = Workspace.existing(folder)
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


def diff_releases(folder: Folder, old: str | None = None, new: str = "latest") -> Difference:
    """By default, `old` is the release that `new` followed."""
    workspace = Workspace.existing(folder)
    later = workspace.release(new)
    if (old := old or later.manifest.previous) is None:
        raise DiscorpusError(f"Release {later.name} followed no other. Name two releases to compare.")
    return compare(workspace.release(old), later)


def verify_releases(folder: Folder, name: str | None = None) -> list[Release]:
    """Check one release or all against their manifests, and return them. Damage is an error."""
    if (Path(folder) / MANIFEST_FILE).exists():  # A release on its own, such as a downloaded one.
        checked = [open_release(Path(folder))]
    else:
        workspace = Workspace.existing(folder)
        checked = [workspace.release(each) for each in ([name] if name else workspace.names())]
        if not name:
            workspace.release("latest")  # It must lead somewhere.
    if damage := list(find_damage(checked)):
        remedy = (
            "Restore these files or roll back. In the latest release, you can delete them and build again."
        )
        raise DiscorpusError("\n  ".join(["The dataset is damaged:", *damage]) + f"\n{remedy}")
    return checked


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


def roll_back(folder: Folder, name: str | None = None) -> Release:
    """Point `latest` at a release: by default, the one before it. Later releases are kept."""
    with Workspace.existing(folder).locked() as workspace:
        target = workspace.release(name or _before_latest(workspace))
        if damage := next(find_damage([target]), None):
            raise DiscorpusError(f"Release {target.name} is damaged: {damage}. Choose another.")
        workspace.point_latest(workspace.releases / target.name)
        _name_rows_that_return(workspace, target)
        return target


def _name_rows_that_return(workspace: Workspace, target: Release) -> None:
    """An earlier release still has the posts that were deleted after it was made."""
    try:
        newest = workspace.release(workspace.names()[-1])
    except DiscorpusError:  # Damage is a usual reason to go back.
        return
    if not any(find_damage([newest])) and (gone := compare(target, newest).removed):
        logging.getLogger(__name__).warning(
            f"Release {target.name} holds rows that {newest.name} no longer has ({len(gone):,}), and "
            "their authors may have deleted them. To list them for `discorpus forget --id`, run: "
            f"discorpus releases diff {workspace.root} {target.name} {newest.name} --json"
        )


def prune(folder: Folder, keep: int = 3, even_trained_on: bool = False) -> tuple[list[str], list[str]]:
    """Remove all but the newest `keep` releases and `latest`. Returns those removed, and those runs need."""
    if keep < 1:
        raise DiscorpusError("Keep at least one release.")
    with Workspace.existing(folder).locked() as workspace:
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
