"""`discorpus releases` and `discorpus forget`, which look after a dataset."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from discorpus.pipelines.cli.app import app, command_group

releases = command_group("List, compare, check, roll back and prune a dataset's releases.")
app.add_typer(releases, name="releases")

Folder = Annotated[Path, Argument(metavar="DIR", help="The dataset's folder.")]
Name = Annotated[str | None, Argument(help="A release's number.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


@releases.command("list")
def list_(folder: Folder, as_json: AsJson = False) -> None:
    """Show each release, oldest first."""
    from discorpus.pipelines.storage.upkeep import list_releases

    listed = list_releases(folder)
    if as_json:
        print(json.dumps(listed, indent=2))
        return
    sizes = ("rows", "train", "validation", "test")
    print(f"{'release':9}{'created (UTC)':17}" + "".join(f"{size:>12}" for size in (*sizes, "MB")) + "  runs")
    for each in listed:
        print(
            f"{each['name']:9}{each['created'][:16].replace('T', ' '):17}"
            + "".join(f"{each[size]:12,}" for size in sizes)
            + f"{each['bytes'] / 1e6:12,.1f}{len(each['runs']):6}{'  latest' if each['latest'] else ''}"
        )


@releases.command()
def diff(folder: Folder, old: Name = None, new: Name = None, as_json: AsJson = False) -> None:
    """Show the rows, sources and settings that changed. NEW is the latest, and OLD the one it followed."""
    from discorpus.pipelines.storage.upkeep import diff_releases

    difference = diff_releases(folder, old, new or "latest")
    print(json.dumps(asdict(difference), indent=2) if as_json else difference)


@releases.command()
def verify(folder: Folder, release: Name = None) -> None:
    """Check the shards of every release, or of one, against their checksums."""
    from discorpus.pipelines.storage.upkeep import verify_releases

    for each in verify_releases(folder, release):
        print(f"{each.name}: ok, {len(each.manifest.shards):,} shards")


@releases.command()
def rollback(folder: Folder, release: Name = None) -> None:
    """Point `latest` at a release: by default, the one before it."""
    from discorpus.pipelines.storage.upkeep import roll_back

    target = roll_back(folder, release)
    print(f"The latest release is now {target.name}: {target.path}")


@releases.command()
def prune(
    folder: Folder,
    keep: Annotated[int, Option(min=1, metavar="N", help="How many of the newest to keep.")] = 3,
    force: Annotated[bool, Option("--force", help="Also remove releases that runs were trained on.")] = False,
) -> None:
    """Remove old releases. `latest` always stays."""
    from discorpus.pipelines.storage import upkeep

    removed, spared = upkeep.prune(folder, keep, force)
    print(f"Removed {', '.join(removed) or 'nothing'}.")
    if spared:
        print(f"Kept {', '.join(spared)}, which runs were trained on. --force removes them too.")


@app.command()
def forget(
    folder: Annotated[Path, Argument(metavar="DIR", help="A corpus, or connective examples made from one.")],
    ids: Annotated[
        list[str] | None,
        Option("--id", metavar="ID", help="A post (t3_abc), a comment (t1_abc) or its link."),
    ] = None,
    authors: Annotated[
        list[str] | None, Option("--author", metavar="NAME", help="An account, or its profile's link.")
    ] = None,
    subreddits: Annotated[
        list[str] | None, Option("--subreddit", metavar="NAME", help="A subreddit.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Say what would be removed and why, and change nothing.")
    ] = False,
) -> None:
    """Remove posts from every release and cache, and keep them out of later builds.

    Each option can be repeated. This cannot be undone.
    """
    from discorpus.pipelines import forgetting

    print(forgetting.forget(folder, ids or (), authors or (), subreddits or (), dry_run=dry_run))
