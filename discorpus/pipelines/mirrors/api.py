"""Publishing from Python."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from discorpus.pipelines.kinds import KINDS
from discorpus.pipelines.mirrors import refusals
from discorpus.pipelines.mirrors.destinations import Bucket, Change, Destination, Folder
from discorpus.pipelines.mirrors.inventory import SHARD, Inventory
from discorpus.pipelines.mirrors.layout import lay_out
from discorpus.pipelines.posts.forgetting.sweep import finish_forgetting
from discorpus.pipelines.recipe import Recipe, load_recipe
from discorpus.pipelines.remote.store import BUCKETS
from discorpus.pipelines.remote.urls import Url, is_url, local_path
from discorpus.pipelines.standoff.form import KIND as STANDOFF
from discorpus.pipelines.standoff.writing import write_standoff
from discorpus.pipelines.storage.mirrors import note_mirror
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.fingerprint import checksum
from discorpus.schemas.release.manifest import MANIFEST_FILE
from discorpus.schemas.release.reader import Release, is_dataset, open_release


@dataclass(frozen=True)
class Published:
    release: str
    to: str
    is_standoff: bool
    is_dry_run: bool
    sent: list[str] = field(default_factory=list)
    bytes: int = 0
    removed: list[str] = field(default_factory=list)
    unchanged: int = 0
    remarks: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        what = f"{'the standoff form of ' if self.is_standoff else ''}release {self.release}"
        if not self.sent and not self.removed:
            return f"{self.to} already holds {what}."
        counts = (
            f"Files: {len(self.sent):,} sent ({self.bytes / 1e6:,.1f} MB), {len(self.removed):,} removed, "
            f"{self.unchanged:,} unchanged."
        )
        if self.is_dry_run:
            return f"Dry run: this would publish {what} to {self.to}\n{counts}"
        return "\n".join([f"Published {what} to {self.to}", counts, *self.remarks])


def publish(
    folder: str | Path | None = None,
    to: str | Path | None = None,
    config: str | Path | Recipe | None = None,
    *,
    standoff: bool | None = None,
    allow_public: bool | None = None,
    allow_older: bool = False,
    replace: bool = False,
    dry_run: bool = False,
) -> Published:
    """Mirror a release, as `discorpus publish` does. What is not given comes from the recipe's [publish]."""
    given = {"to": to and str(to), "standoff": standoff, "allow_public": allow_public}
    if to is None and load_recipe(config).publish is None:
        raise DiscorpusError("Say where to publish. Give --to URL, or set to under [publish] in a recipe.")
    recipe = load_recipe(config, publish={key: value for key, value in given.items() if value is not None})
    if not (settings := recipe.publish) or not (folder or recipe.out):
        raise DiscorpusError("Say what to publish. Give the dataset's folder, or a recipe that sets out.")
    with _opened(Path(folder or recipe.folder()).expanduser()) as (
        release,
        workspace,
        scratch,
    ):
        destination = _destination(settings.to, workspace.root if workspace else release.path)
        before = destination.inventory()
        after = _describe(release, settings.standoff, before)
        if not settings.allow_public:
            refusals.refuse_public_text(destination, after)
        if not replace:
            refusals.refuse_another_mirror(destination, before, after)
        # Only --replace gets past a mirror that is not known to be of this dataset.
        is_same = refusals.is_same_dataset(before, after) and not (replace and before.dataset is None)
        if is_same:
            refusals.refuse_forgotten(destination, before, after)
        if not allow_older:
            refusals.refuse_older(release, workspace, before.release if is_same else "0")

        change = _plan(release, destination, before, after, scratch)
        if not dry_run and workspace and workspace.private.is_dir():
            note_mirror(workspace, destination.name, after.kind)
        if not dry_run and (change.send or change.remove or change.after != before):
            destination.apply(change)
        return Published(
            release.name,
            destination.name,
            after.kind == STANDOFF,
            dry_run,
            list(change.send),
            sum(change.after.files[name].bytes for name in change.send),
            change.remove,
            len(change.after.files) - len(change.send),
            destination.remarks(change),
        )


@contextmanager
def _opened(given: Path) -> Iterator[tuple[Release, Workspace | None, Path]]:
    """With its dataset, locked so that no post is forgotten while it is being sent, and a scratch folder."""
    release = open_release(given)
    is_inside = release.path.parent.name == "releases" and is_dataset(release.path.parents[1])
    workspace = Workspace(release.path.parents[1]) if is_inside else None
    if workspace and workspace.private.is_dir():
        with workspace.locked():
            if kind := KINDS.get(release.manifest.kind):
                finish_forgetting(workspace, kind.documents())
            yield open_release(given), workspace, workspace.scratch()
    else:
        with tempfile.TemporaryDirectory() as scratch:
            yield release, workspace, Path(scratch)


def _destination(to: str, own: Path) -> Destination:
    if not is_url(to := local_path(to)):
        if (path := Path(to).expanduser().resolve()).is_relative_to(own) or is_dataset(path):
            raise DiscorpusError(f"{to} is in a dataset's own folder. Publish to a place outside it.")
        return Folder(path)
    if (url := Url.parse(to)).scheme in BUCKETS and url.path:
        return Bucket(url)
    if url.scheme == "hf":
        from discorpus.pipelines.mirrors.hub import HubDataset

        return HubDataset(url)
    raise DiscorpusError(
        f"{url}: publish to s3://BUCKET/PATH, gs://BUCKET/PATH, hf://datasets/OWNER/NAME or a folder."
    )


def _describe(release: Release, as_standoff: bool, before: Inventory) -> Inventory:
    manifest = release.manifest
    kind = STANDOFF if as_standoff else manifest.kind
    return Inventory(
        dataset=manifest.private.get("salt"),
        kind=kind,
        release=release.name,
        forgotten=manifest.private.get("forgotten", 0),
        has_held_text=before.has_held_text or kind != STANDOFF,
        source=checksum(release.path / MANIFEST_FILE),
    )


def _plan(
    release: Release, destination: Destination, before: Inventory, after: Inventory, scratch: Path
) -> Change:
    present = destination.sizes()
    is_whole = all(present.get(name) == sent.bytes for name, sent in before.files.items())
    if is_whole and (before.source, before.kind) == (after.source, after.kind):
        return Change(before, before, {}, [], scratch)
    if after.kind != release.manifest.kind:
        write_standoff(release, scratch / STANDOFF)
        release = open_release(scratch / STANDOFF)
    foreign, by_contents = present.keys() - before.files.keys(), not destination.has_commits
    files = lay_out(release, scratch, by_contents, by_contents or any(map(SHARD.fullmatch, foreign)))
    for name in sorted(foreign & files.keys()):
        raise DiscorpusError(
            f"{destination.name} has a {name} that discorpus did not write, and a release needs that name. "
            "Move that file away, or give another destination."
        )
    send = {}
    for name, (file, sent) in files.items():
        is_shard = SHARD.fullmatch(name)
        if present.get(name) == sent.bytes and (before.files[name] == sent or (is_shard and by_contents)):
            continue
        if is_shard and not (file.is_file() and checksum(file) == sent.checksum):
            raise DiscorpusError(
                f"{file} is missing or does not match its checksum. Restore it, or roll back."
            )
        send[name] = file
    after = msgspec.structs.replace(after, files={name: sent for name, (_, sent) in files.items()})
    return Change(before, after, send, sorted(before.files.keys() & present.keys() - files.keys()), scratch)
