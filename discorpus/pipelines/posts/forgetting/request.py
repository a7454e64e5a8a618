"""Taking a request to forget."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from discorpus.pipelines.posts.forgetting.forget_list import ForgetList
from discorpus.pipelines.posts.forgetting.sweep import begin_forgetting, finish_forgetting
from discorpus.pipelines.posts.records.keys import author_hash, published_subreddit
from discorpus.pipelines.sources.values import subreddit_name
from discorpus.pipelines.storage.history.runs import runs_on
from discorpus.pipelines.storage.parquet import read_parquet
from discorpus.pipelines.storage.shards import distinct_files
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.errors import DiscorpusError

_PERMALINK = re.compile(r"/comments/(\w+)(?:/[^/]*/(\w+))?")


@dataclass(frozen=True)
class Forgotten:
    rows: dict[str, int]
    """How many each changed release lost; 0 if it lost only titles."""
    runs: list[Path]
    """The training runs made from those releases."""
    unmatched: list[str]
    """The ids and names that no release held."""

    def __str__(self) -> str:
        lines = [f"Release {name}: removed {count:,} of its posts." for name, count in self.rows.items()]
        lines += [
            f"No release held {name}. Check the spelling if you expected one to." for name in self.unmatched
        ]
        lines.append(
            "The caches are clear, and later builds will leave these posts out. Sources are unchanged."
        )
        if self.runs:
            lines += ["These runs saw them. Their reports and outputs are deleted, but not their models:"]
            lines += [f"  {run}" for run in self.runs]
        return "\n".join(lines)


def forget(
    folder: str | Path, ids: Sequence[str] = (), authors: Sequence[str] = (), subreddits: Sequence[str] = ()
) -> Forgotten:
    """Remove the posts that have any of these ids, authors or subreddits, and their duplicates."""
    ids, authors, subreddits = (
        [each] if isinstance(each, str) else each for each in (ids, authors, subreddits)
    )
    named = [*ids, *authors, *subreddits]
    if not named or not all(map(str.strip, named)):
        raise DiscorpusError("Say what to forget, with --id, --author or --subreddit.")
    if "[deleted]" in authors:
        raise DiscorpusError("[deleted] is not an account. Forget those posts by --id.")
    with Workspace.existing(folder).locked() as workspace:
        workspace.latest("posts")  # Refuses a dataset of another kind.
        if authors and workspace.names() and not (workspace.private / "salt").exists():
            raise DiscorpusError(
                f"{workspace.private}/salt is missing, so authors' hashes cannot be matched to names. "
                "Restore it, or forget the posts by --id."
            )
        salt = workspace.salt()
        forgotten = ForgetList.load(workspace.private).copy()
        wanted = [("id", name, _full_names(name.strip())) for name in ids]
        wanted += [("author", name, [author_hash(_account(name), salt)]) for name in authors]
        wanted += [
            ("subreddit", name, [published_subreddit(subreddit_name(name), salt)]) for name in subreddits
        ]
        for kind, _, values in wanted:
            forgotten.add(kind, values)
        unmatched = _unmatched(workspace, wanted)
        begin_forgetting(workspace, forgotten)
        rows = finish_forgetting(workspace)
        runs = runs_on(workspace, [workspace.release(name).manifest for name in rows])
        return Forgotten(rows, runs, unmatched)


def _unmatched(workspace: Workspace, wanted: list[tuple[str, str, list[Any]]]) -> list[str]:
    """A typing mistake would otherwise hide behind the rows that the other names remove."""
    for file in distinct_files(map(workspace.release, workspace.names())):
        if not wanted:
            break
        held = read_parquet(file, list({kind for kind, _, _ in wanted})).to_pydict()
        held["subreddit"] = [name and name.lower() for name in held.get("subreddit", ())]
        known = {kind: set(values) for kind, values in held.items()}
        wanted = [(kind, name, values) for kind, name, values in wanted if known[kind].isdisjoint(values)]
    return [f"{kind} {name}" for kind, name, _ in wanted]


def _full_names(name: str) -> list[str]:
    if ("reddit.com/" in name or name.startswith("/r/")) and (link := _PERMALINK.search(name)):
        return [f"t1_{link[2]}" if link[2] else f"t3_{link[1]}"]
    return [name] if name.startswith(("t1_", "t3_")) else [f"t1_{name}", f"t3_{name}"]


def _account(name: str) -> str:
    return name.strip().strip("/").removeprefix("u/")
