"""`discorpus forget`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from discorpus.pipelines.cli.app import app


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
