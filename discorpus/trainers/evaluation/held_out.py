"""Keeping a task's test texts out of training. Both tasks come from Reddit, and so does the base corpus."""

import re
from collections.abc import Iterator
from pathlib import Path

from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.fingerprint import fingerprint
from discorpus.schemas.prompts import prompt_key
from discorpus.schemas.release.reader import Release, open_release
from discorpus.trainers.harness.runs import SETTINGS_FILE, Run

SHARED_WORDS = 13
"""Too many to be shared by chance, and few enough to find a text that was cut short, edited or quoted."""
_WORD = re.compile(r"[^\W_]+")
_COLUMNS = ("id", "title", "text")


class HeldOut:
    """The test split of a task."""

    def __init__(self, task: Release) -> None:
        self._ids, self._prompts, self._runs = set[str](), set[str](), set[int]()
        for row in task.rows("test", _COLUMNS):
            self._ids.add(row["id"])
            self._prompts.add(prompt_key(row["title"] or ""))
            self._runs.update(_runs(row["text"]))
        self._prompts.discard("")
        self._found: dict[Path, frozenset[str]] = {}

    def found_in(self, release: Release) -> frozenset[str]:
        """The ids of the train and validation posts that have a test pair's id, prompt or words."""
        if release.path not in self._found:
            self._found[release.path] = frozenset(
                row["id"]
                for split in ("train", "validation")
                for row in release.rows(split, _COLUMNS)
                if row["id"] in self._ids
                or prompt_key(row["title"] or "") in self._prompts
                or not self._runs.isdisjoint(_runs(row["text"]))
            )
        return self._found[release.path]

    def check_unseen(self, model: str) -> None:
        """Refuse to go on from a run that saw them, or that itself went on from one that did."""
        folder = Path(model)
        remedy = "Start from a language model, with its corpus as the base: discorpus run RECIPE --base DIR."
        while (folder / SETTINGS_FILE).exists():
            run = Run.load(folder, "generator")
            try:
                found = self.found_in(run.release())
            except DiscorpusError:
                raise DiscorpusError(
                    f"{folder} may have seen the task's test texts: its release is gone. {remedy}"
                ) from None
            if found and run.settings.get("excluded") != fingerprint(sorted(found)):
                raise DiscorpusError(
                    f"{folder} was trained on {len(found):,} posts with the task's test texts or prompts. "
                    + remedy
                )
            earlier = run.settings["model"]
            if not re.fullmatch(r"generator-[0-9a-f]{16}", earlier):
                return
            if not (folder := folder.resolve().with_name(earlier)).is_dir():
                raise DiscorpusError(
                    f"{model} may have seen the task's test texts: it went on from {earlier}, which is not "
                    f"beside it. {remedy}"
                )


def task_exclusions(dataset: str | Path, model: str) -> frozenset[str]:
    """The posts to leave out when `model` is trained on one dataset: none, unless that is a task's."""
    release = open_release(dataset, "posts")
    if "task" not in release.manifest.recipe:
        return frozenset()
    held_out = HeldOut(release)
    held_out.check_unseen(model)
    return held_out.found_in(release)


def _runs(text: str) -> Iterator[int]:
    """A shorter text is one run."""
    words = _WORD.findall(text.lower())
    return map(hash, zip(*(words[start:] for start in range(min(SHARED_WORDS, len(words)))), strict=False))
