"""Which training runs were made from which releases."""

from collections.abc import Sequence
from pathlib import Path

from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.release.manifest import Manifest
from discorpus.trainers.harness.runs import SETTINGS_FILE, Run, Untraceable, read_json

_QUOTING = ("report.html", "outputs.jsonl")


def runs_on(workspace: Workspace, manifests: Sequence[Manifest]) -> list[Path]:
    """The runs that learnt from one of these releases, or descend from a run that did."""
    rows = _fingerprints(manifests)
    runs = [Run(file.parent) for file in workspace.root.glob(f"runs/*/{SETTINGS_FILE}")]
    return sorted(run.folder for run in runs if _descends_from(run, rows))


def quoting_files(workspace: Workspace, manifests: Sequence[Manifest]) -> list[Path]:
    """The files of evaluations that can quote these releases. Evaluating again makes them anew."""
    rows = _fingerprints(manifests)
    records = (file for name in ("scores", "trial") for file in workspace.root.glob(f"runs/**/{name}.json"))
    folders = [*runs_on(workspace, manifests), *(file.parent for file in records if _scored_on(file, rows))]
    # A connective model's outputs can repeat its inputs.
    kept_in = ("runs", "baselines") if any(each.kind == "connectives" for each in manifests) else ()
    outputs = (file for name in kept_in for file in workspace.root.glob(f"{name}/*/outputs/*.json"))
    return sorted(
        {*outputs, *(file for folder in folders for name in _QUOTING for file in folder.rglob(name))}
    )


def _fingerprints(manifests: Sequence[Manifest]) -> set[str]:
    return {name for each in manifests for name in (each.fingerprint, *each.former_fingerprints)}


def _descends_from(run: Run, rows: set[str]) -> bool:
    try:
        return any(each.settings.get("data") in rows for each in run.lineage())
    except Untraceable:  # Nothing is left to show what that ancestor learnt.
        return False
    except DiscorpusError:  # Damaged settings could have named any release.
        return True


def _scored_on(file: Path, rows: set[str]) -> bool:
    try:
        record = read_json(file)
    except DiscorpusError:
        return True
    trials = [record, *(system["settings"] for system in record.get("systems", ()))]
    return any(trial.get("data") in rows for trial in trials)
