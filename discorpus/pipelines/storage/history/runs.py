"""Which training runs were made from which releases."""

import re
from collections.abc import Iterable
from pathlib import Path

from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.release.manifest import Manifest
from discorpus.trainers.harness.runs import SETTINGS_FILE


def runs_on(workspace: Workspace, manifests: Iterable[Manifest]) -> list[Path]:
    """The runs whose settings hold the fingerprint of one of these releases, or name a run that does."""
    unmatched = {
        file.parent: set(re.findall(r"[\w-]+", file.read_text(encoding="utf-8")))
        for file in workspace.root.glob(f"runs/*/{SETTINGS_FILE}")
    }
    names = {name for each in manifests for name in (each.fingerprint, *each.former_fingerprints)}
    found: list[Path] = []
    while matched := [run for run, words in unmatched.items() if words & names]:
        found += matched
        names = {run.name for run in matched}
        unmatched = {run: words for run, words in unmatched.items() if run not in matched}
    return sorted(found)
