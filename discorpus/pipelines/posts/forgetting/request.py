"""Taking a request to forget."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from discorpus.pipelines.posts.forgetting.downloads import downloaded, sweep_downloads
from discorpus.pipelines.posts.forgetting.forget_list import ForgetList
from discorpus.pipelines.posts.forgetting.outcome import Forgotten, foresee
from discorpus.pipelines.posts.forgetting.search import Search
from discorpus.pipelines.posts.forgetting.sweep import stored_salt, sweep
from discorpus.pipelines.posts.forgetting.targets import author_target, post_target, subreddit_target
from discorpus.pipelines.storage.parquet import open_parquet
from discorpus.pipelines.storage.runs import runs_on
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.reddit import subreddit_name


def forget(
    folder: str | Path,
    ids: Sequence[str] = (),
    authors: Sequence[str] = (),
    subreddits: Sequence[str] = (),
    *,
    dry_run: bool = False,
) -> Forgotten:
    """Remove the posts that have any of these ids, authors or subreddits, and their copies."""
    ids, authors, subreddits = (
        [each] if isinstance(each, str) else each for each in (ids, authors, subreddits)
    )
    named = [*ids, *authors, *subreddits]
    if not named or not all(map(str.strip, named)):
        raise DiscorpusError("Say what to forget, with --id, --author or --subreddit.")
    with Workspace.existing(folder).locked() as workspace:
        workspace.latest("posts")  # Refuses a dataset of another kind.
        has_accounts = bool(authors) or any(subreddit_name(name).startswith("u_") for name in subreddits)
        salt = _salt(workspace, has_accounts, dry_run)
        targets = [*map(post_target, ids), *(author_target(name, salt) for name in authors)]
        targets += [subreddit_target(name, salt) for name in subreddits]

        search, before = Search(workspace), ForgetList.load(workspace.private)
        after = search.completed(before.plus(entry for target in targets for entry in target.entries()))
        outcome = foresee(search, targets, before, after, dry_run)
        outcome.unreached = list(_unreached(workspace, search, after, salt))
        damaged = []
        if not dry_run:
            outcome.rows = sweep(workspace, after)  # It also counts what a killed request had done.
            damaged = sweep_downloads(workspace, salt)
        outcome.runs = runs_on(workspace, [workspace.release(name).manifest for name in outcome.rows])
        outcome.unreached += [f"{file}, which is damaged: delete it" for file in damaged]
        outcome.cleared = [
            "the cleaned records, the annotation cache and the text of every malformed line",
            *(str(file) for file in downloaded(workspace) if file not in damaged),
            *(["the reports and outputs of runs that saw the posts"] if outcome.runs else []),
        ]
        return outcome


def _salt(workspace: Workspace, has_accounts: bool, dry_run: bool) -> bytes:
    if salt := stored_salt(workspace):
        workspace.require_private_state()  # Adding to a stale list would hide that it is stale.
        return salt
    if not workspace.names():
        return b"" if dry_run else workspace.salt()
    if has_accounts:
        raise DiscorpusError(
            f"{workspace.private}/salt is missing, so authors' hashes cannot be matched to names. "
            "Restore it, or forget the posts by --id."
        )
    return b""


def _unreached(workspace: Workspace, search: Search, forgotten: ForgetList, salt: bytes) -> Iterator[str]:
    yield "your source files"
    yield "exports, backups and other copies of the dataset, such as Hugging Face's cache"
    yield "replies that quote or name the posts in their own text"
    settings = {json.dumps([each.manifest.recipe, each.manifest.models]) for each in search.releases}
    accounts = ForgetList().plus(entry for entry in forgotten if entry.kind in ("author", "name"))
    if any(accounts.screen_name(each, salt) != each for each in settings):
        yield "your recipe, which has a forgotten account's name and is copied into each manifest"
    if (workspace.private / "prefect").exists():
        yield "the paths of your sources, in the history of `discorpus serve`"
    if any(map(_is_format_1, search.parts)):
        yield (
            "titles on crossposts and on comments whose post is not in the dataset, until the next build: "
            "an earlier version did not record whose they are"
        )


def _is_format_1(part: Path) -> bool:
    with open_parquet(part) as file:
        return "_thread_author" not in file.schema_arrow.names
