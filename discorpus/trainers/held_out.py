"""Keeping test texts and training texts apart. Both tasks come from Reddit, and so does the base corpus."""

import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.prompts import prompt_key
from discorpus.schemas.release.reader import Release, open_release
from discorpus.trainers.harness.runs import Run, Untraceable, read_json, runs_named

EXCLUDED_FILE = "excluded.json"
SHARED_WORDS = 13
"""Too many to be shared by chance, and few enough to find a text that was cut short, edited or quoted."""
_WORD = re.compile(r"[^\W_]+")


class HeldOut:
    """A split on which models are scored. A post elsewhere matches by its id or, `by_content`, its words."""

    def __init__(self, release: Release, split: str = "test", by_content: bool = True) -> None:
        self._columns = ("id", "title", "text") if by_content else ("id",)
        self._learnt_splits = ("train", "validation") if split == "test" else ("train",)
        self._rows = partial(release.rows, split, self._columns)
        self._signs = {sign for row in self._rows() for sign in _signs(row)}
        self._matches: dict[Path, dict[str, set[object]]] = {}

    def found_in(self, release: Release) -> frozenset[str]:
        """The ids of the train and validation posts that have a test pair's id, prompt or words."""
        return frozenset(self._matches_in(release))

    def check_unseen(self, model: str) -> None:
        """Refuse to go on from a run that saw them, or that itself went on from one that did."""
        remedy = "Start from a language model, with its corpus as the base: discorpus run RECIPE --base DIR."
        try:
            for run, release in _with_releases(runs_named(model, "generator")):
                if learnt := self._learnt(run, release):
                    raise DiscorpusError(
                        f"{run.folder} was trained on {len(learnt):,} posts with the task's test texts or "
                        f"prompts. {remedy}"
                    )
        except Untraceable as error:
            raise DiscorpusError(f"{model} may have seen the task's test texts: {error}. {remedy}") from None

    def seen_by(self, run: Run, release: Release) -> set[str]:
        """The ids of the held-out posts that match one that `run` learnt from in its `release`."""
        signs = set[object]().union(*self._learnt(run, release).values())
        return {row["id"] for row in self._rows() if not signs.isdisjoint(_signs(row))} if signs else set()

    def _learnt(self, run: Run, release: Release) -> dict[str, set[object]]:
        excluded = set(read_json(file) if (file := run.folder / EXCLUDED_FILE).exists() else ())
        return {id: signs for id, signs in self._matches_in(release).items() if id not in excluded}

    def _matches_in(self, release: Release) -> dict[str, set[object]]:
        """For the id of each post that matches, the signs that it shares."""
        if release.path not in self._matches:
            self._matches[release.path] = {
                row["id"]: signs
                for split in self._learnt_splits
                for row in release.rows(split, self._columns)
                if (signs := self._signs.intersection(_signs(row)))
            }
        return self._matches[release.path]


def task_exclusions(dataset: str | Path, model: str) -> frozenset[str]:
    """The posts to leave out when `model` is trained on one dataset: none, unless that is a task's."""
    release = open_release(dataset, "posts")
    if not is_task(release):
        return frozenset()
    held_out = HeldOut(release)
    held_out.check_unseen(model)
    return held_out.found_in(release)


def seen_posts(runs: Iterable[Run], release: Release, split: str) -> frozenset[str]:
    """The posts of a split that any of the runs, or one that it went on from, learnt in another release."""
    if split == "train":
        return frozenset()
    held_out, seen = cache(partial(HeldOut, release, split)), set[str]()
    for run in runs:
        try:
            for each, source in _with_releases([run]):
                if not each.learnt_from(release):
                    # A task's pairs need not have Reddit's ids.
                    seen |= held_out(is_task(release) or is_task(source)).seen_by(each, source)
        except Untraceable as error:
            print(f"{run.folder} may have seen some of these texts: {error}.", file=sys.stderr)
    if seen:
        print(f"Leaving out {len(seen):,} {split} posts that a model was trained on.", file=sys.stderr)
    return frozenset(seen)


def is_task(release: Release) -> bool:
    return "task" in release.manifest.recipe


def _with_releases(runs: Iterable[Run]) -> Iterator[tuple[Run, Release]]:
    """The runs and all that they descend from, each with its release."""
    for run in (each for last in runs for each in last.lineage()):
        try:
            release = run.release()
        except DiscorpusError:
            raise Untraceable(f"the release of {run.folder.resolve().name} is gone") from None
        yield run, release


def _signs(row: dict[str, Any]) -> Iterator[object]:
    """All by which a post is known again. A text of fewer than `SHARED_WORDS` is one run of words."""
    yield row["id"]
    if prompt := prompt_key(row.get("title") or ""):
        yield ("prompt", prompt)
    words = _WORD.findall(row.get("text", "").lower())
    starts = range(min(SHARED_WORDS, len(words)))
    yield from map(hash, zip(*(words[start:] for start in starts), strict=False))
