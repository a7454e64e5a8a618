"""What is not published unless it is asked for in so many words, and what never is."""

from discorpus.pipelines.mirrors.destinations import Destination
from discorpus.pipelines.mirrors.inventory import Inventory
from discorpus.pipelines.storage.diff import compare
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.release.reader import Release

_FORMS = {
    "posts": "posts with their text",
    "standoff": "the standoff form",
    "connectives": "connective examples",
}


def refuse_public_text(destination: Destination, after: Inventory) -> None:
    if destination.is_public and after.kind != "standoff":
        raise DiscorpusError(
            f"{destination.name} is public, and this release holds people's text, which Reddit's terms do "
            "not let you pass on. Publish it with --standoff, or make the repository private. If you do have "
            "the right, pass --allow-public, or set allow_public under [publish]."
        )


def is_same_dataset(before: Inventory, after: Inventory) -> bool:
    """A release of format 1 does not say which dataset it is of."""
    return before.dataset in (None, after.dataset)


def refuse_another_mirror(destination: Destination, before: Inventory, after: Inventory) -> None:
    if not is_same_dataset(before, after):
        holds = "a release of another dataset"
    elif before.kind not in ("", after.kind):
        holds = f"{_FORMS.get(before.kind, before.kind)}, and this would send {_FORMS[after.kind]}"
    else:
        return
    raise DiscorpusError(f"{destination.name} holds {holds}. Give another destination, or pass --replace.")


def refuse_forgotten(destination: Destination, before: Inventory, after: Inventory) -> None:
    if after.forgotten < before.forgotten:
        raise DiscorpusError(
            f"This copy of the release is from before a `forget` that {destination.name} has followed, and "
            "would bring the posts back. Publish from the folder in which they were forgotten."
        )


def refuse_older(release: Release, workspace: Workspace | None, published: str) -> None:
    """An older release still has the posts that have been deleted since. It may go if it has none."""
    known = [*workspace.names(), workspace.last_published().get("name", "0")] if workspace else []
    newest = max([release.name, published, *known], key=int)
    if newest == release.name:
        return
    if workspace and newest in workspace.names():
        if not (gone := compare(release, workspace.release(newest)).removed):
            return
        holds = f"holds {len(gone):,} rows that release {newest} no longer has, such as {gone[0]}"
    else:
        holds = f"is older than release {newest}, and may hold rows that have gone since"
    raise DiscorpusError(
        f"Release {release.name} {holds}. Their authors may have deleted them. "
        "Publish the newest release, or pass --allow-older."
    )
