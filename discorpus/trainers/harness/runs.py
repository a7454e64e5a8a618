"""Run folders, named by their data and settings so that a finished run is never repeated."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from discorpus.schemas.fingerprint import fingerprint

SETTINGS_FILE = "settings.json"
METRICS_FILE = "metrics.json"


@dataclass(frozen=True)
class Run:
    folder: Path

    @classmethod
    def open(cls, workspace: Path, kind: str, settings: Mapping[str, Any]) -> Self:
        """`settings` holds all that determines the result, the data's identity included, and nothing else."""
        run = cls(workspace / "runs" / f"{kind}-{fingerprint(settings)}")
        run.folder.mkdir(parents=True, exist_ok=True)
        write_json(run.folder / SETTINGS_FILE, {"kind": kind, **settings})
        return run

    @property
    def finished(self) -> bool:
        return (self.folder / METRICS_FILE).exists()

    def finish(self, metrics: Mapping[str, Any]) -> None:
        """Call it once the model is saved: the metrics mark the run as finished."""
        write_json(self.folder / METRICS_FILE, metrics)


def write_json(path: Path, value: object) -> None:
    """The file appears whole or not at all."""
    partial = path.with_name(f".{path.name}.partial")
    partial.write_text(json.dumps(value, indent=2, default=str) + "\n", encoding="utf-8")
    partial.replace(path)
