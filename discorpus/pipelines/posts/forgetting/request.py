"""Taking a request to forget."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from discorpus.pipelines.posts.forgetting.forget_list import ForgetList
from discorpus.pipelines.posts.forgetting.sweep import begin_forgetting, finish_forgetting
from discorpus.pipelines.posts.records.keys import author_hash, published_subreddit
from discorpus.pipelines.recipe import subreddit_name
from discorpus.pipelines.storage.history.runs import runs_on
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.errors import DiscorpusError


@dataclass(frozen=True)
class Forgotten:
    rows: dict[str, int]
    """How many each changed release lost; 0 if it lost only titles."""
    runs: list[Path]
    """The training runs made from those releases."""

    def __str__(self) -> str:
        lines = [f"Release {name}: removed {count:,} of its posts." for name, count in self.rows.items()]
        lines = lines or ["No release holds such a post. Check the spelling if you expected one to."]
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
        forgotten.add("id", (name for each in ids for name in _full_names(each.strip())))
        forgotten.add("author", (author_hash(_account(name), salt) for name in authors))
        forgotten.add("subreddit", (published_subreddit(subreddit_name(name), salt) for name in subreddits))
        begin_forgetting(workspace, forgotten)
        rows = finish_forgetting(workspace)
        return Forgotten(rows, runs_on(workspace, [workspace.release(name).manifest for name in rows]))


def _full_names(name: str) -> list[str]:
    return [name] if name.startswith(("t1_", "t3_")) else [f"t1_{name}", f"t3_{name}"]


def _account(name: str) -> str:
    return name.strip().lstrip("/").removeprefix("u/")
