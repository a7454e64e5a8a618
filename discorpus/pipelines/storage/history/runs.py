"""Which training runs were made from which releases."""

import re
from collections.abc import Sequence
from pathlib import Path

from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.release.manifest import Manifest
from discorpus.trainers.harness.runs import SETTINGS_FILE

_QUOTING = ("report.html", "outputs.jsonl")


def runs_on(workspace: Workspace, manifests: Sequence[Manifest]) -> list[Path]:
    """The runs whose settings hold the fingerprint of one of these releases, or name a run that does."""
    unmatched = {file.parent: _words(file) for file in workspace.root.glob(f"runs/*/{SETTINGS_FILE}")}
    names = _fingerprints(manifests)
    found: list[Path] = []
    while matched := [run for run, words in unmatched.items() if words & names]:
        found += matched
        names = {run.name for run in matched}
        unmatched = {run: words for run, words in unmatched.items() if run not in matched}
    return sorted(found)


def quoting_files(workspace: Workspace, manifests: Sequence[Manifest]) -> list[Path]:
    """The files of evaluations that can quote these releases. Evaluating again makes them anew."""
    names = _fingerprints(manifests)
    records = (file for name in ("scores", "trial") for file in workspace.root.glob(f"runs/**/{name}.json"))
    scored = [file.parent for file in records if _words(file) & names]
    folders = [*runs_on(workspace, manifests), *scored]
    return sorted({file for folder in folders for name in _QUOTING for file in folder.rglob(name)})


def _fingerprints(manifests: Sequence[Manifest]) -> set[str]:
    return {name for each in manifests for name in (each.fingerprint, *each.former_fingerprints)}


def _words(file: Path) -> set[str]:
    return set(re.findall(r"[\w-]+", file.read_text(encoding="utf-8")))
