"""Taking a request to forget, to a corpus and the connective examples that were made from it."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from discorpus.pipelines.connectives.origin import (
    corpus_of,
    examples_of,
    has_corpus_salt,
    is_made_from_corpus,
)
from discorpus.pipelines.kinds import KINDS
from discorpus.pipelines.posts.forgetting.downloads import downloaded, sweep_downloads
from discorpus.pipelines.posts.forgetting.forget_list import ForgetList
from discorpus.pipelines.posts.forgetting.outcome import Forgotten, foresee
from discorpus.pipelines.posts.forgetting.search import Search
from discorpus.pipelines.posts.forgetting.sweep import stored_salt, sweep
from discorpus.pipelines.posts.forgetting.targets import author_target, post_target, subreddit_target
from discorpus.pipelines.storage.mirrors import mirrors_of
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
    with ExitStack() as locks:
        workspace = locks.enter_context(Workspace.existing(folder).locked())
        is_examples = is_made_from_corpus(workspace)
        if not is_examples and (latest := workspace.latest()) and latest.manifest.kind != "posts":
            raise DiscorpusError(
                f"{folder} holds {latest.manifest.kind} from a treebank, or has lost its private folder. "
                "`forget` needs a dataset of posts, or connective examples that were made from one."
            )
        derived, lost = examples_of(workspace)
        for examples in derived:  # Now, so that one that is busy stops the request before anything changes.
            locks.enter_context(examples.locked()).require_private_state()
        has_accounts = bool(authors) or any(subreddit_name(name).startswith("u_") for name in subreddits)
        salt = _salt(workspace, has_accounts, dry_run)
        targets = [*map(post_target, ids), *(author_target(name, salt) for name in authors)]
        targets += [subreddit_target(name, salt) for name in subreddits]

        search, before = Search(workspace), ForgetList.load(workspace.private)
        after = search.completed(before.plus(entry for target in targets for entry in target.entries()))
        outcome = foresee(search, targets, before, after, dry_run)
        outcome.unreached = list(_unreached(workspace, search, after, salt))
        outcome.unreached += [
            f"any examples from this corpus that were, or still are, in {each}" for each in lost
        ]
        outcome.unreached += [line for each in (workspace, *derived) for line in _mirrors(each)]
        if is_examples:
            _forget_examples(workspace, after, outcome)
        else:
            _forget_posts(workspace, after, salt, outcome)
        for examples in derived:
            _pass_on(examples, after, outcome)
        if outcome.runs:
            outcome.cleared.append("the reports and outputs of runs that saw the posts")
        return outcome


def _forget_posts(workspace: Workspace, forgotten: ForgetList, salt: bytes, outcome: Forgotten) -> None:
    damaged = []
    if not outcome.is_dry_run:
        outcome.rows = sweep(workspace, forgotten)  # It also counts what a killed request had done.
        damaged = sweep_downloads(workspace, salt)
    outcome.runs = _runs(workspace, outcome.rows)
    outcome.unreached += [f"{file}, which is damaged: delete it" for file in damaged]
    outcome.cleared = [
        "the cleaned records, the annotation cache and the text of every malformed line",
        *(str(file) for file in downloaded(workspace) if file not in damaged),
    ]


def _forget_examples(workspace: Workspace, forgotten: ForgetList, outcome: Forgotten) -> None:
    if not outcome.is_dry_run:
        outcome.rows = sweep(workspace, forgotten, KINDS["connectives"].documents())
    outcome.unit, outcome.runs = "examples", _runs(workspace, outcome.rows)
    outcome.cleared = ["the private copy of the examples' posts"]
    place = f", in {corpus.root}" if (corpus := corpus_of(workspace)) else ""
    outcome.unreached.insert(0, f"the corpus that the examples come from{place}: run `forget` on that too")


def _pass_on(examples: Workspace, forgotten: ForgetList, outcome: Forgotten) -> None:
    search, before = Search(examples), ForgetList.load(examples.private)
    after = search.completed(before.plus(forgotten))
    if outcome.is_dry_run:
        rows = foresee(search, [], before, after, is_dry_run=True).rows
    else:
        rows = sweep(examples, after, KINDS["connectives"].documents())
    outcome.examples[examples.root] = rows
    outcome.runs += _runs(examples, rows)


def _runs(workspace: Workspace, releases: Iterable[str]) -> list[Path]:
    return runs_on(workspace, [workspace.release(name).manifest for name in releases])


def _salt(workspace: Workspace, has_accounts: bool, dry_run: bool) -> bytes:
    if has_accounts and is_made_from_corpus(workspace) and not has_corpus_salt(workspace):
        raise DiscorpusError(
            f"{workspace.root} lacks its corpus's private/salt, so authors' hashes cannot be matched to "
            "names. Forget the posts by --id."
        )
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


def _mirrors(workspace: Workspace) -> Iterator[str]:
    for place, kind in mirrors_of(workspace).items():
        command = f"discorpus publish {workspace.root} --to {place}{' --standoff' * (kind == 'standoff')}"
        yield f"the copy at {place}, until you run `{command}`"


def _is_format_1(part: Path) -> bool:
    with open_parquet(part) as file:
        return "_thread_author" not in file.schema_arrow.names
