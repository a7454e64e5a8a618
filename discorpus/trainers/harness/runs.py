"""Run folders, named by their data and settings so that a finished run is never repeated.

run = Run.on_release(release, "generator", settings)
with run.claimed() as unfinished:
    if unfinished:
        figures = fit(model, run, ...)
        if is_main_process():
            model.save_pretrained(run.folder)
        run.finish(figures)
"""

import json
import shutil
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from discorpus.schemas.atomic import write_text
from discorpus.schemas.errors import DiscorpusError, check_format
from discorpus.schemas.fingerprint import checksum, fingerprint
from discorpus.schemas.release.manifest import MANIFEST_FILE
from discorpus.schemas.release.reader import Release, open_release
from discorpus.trainers.harness.processes import agreed, is_main_process, process_count

FORMAT_VERSION = 1
SETTINGS_FILE = "settings.json"
METRICS_FILE = "metrics.json"


class Untraceable(DiscorpusError):
    """What a run learnt from cannot be found."""


@dataclass(frozen=True)
class Run:
    folder: Path

    @classmethod
    def open(
        cls, workspace: Path, kind: str, settings: Mapping[str, Any], notes: Mapping[str, Any] | None = None
    ) -> Self:
        """`settings` holds all that determines the result, the data's identity included, and nothing else.

        `notes` are stored with them, but do not name the run.
        """
        # The command line gives 4.0 epochs where Python gives 4, and they are one run.
        settings = {
            key: int(value) if isinstance(value, float) and value.is_integer() else value
            for key, value in settings.items()
        }
        if process_count() > 1:  # Each process adds a batch to every step.
            settings = {**settings, "processes": process_count()}
        run = cls(workspace / "runs" / f"{kind}-{fingerprint(settings)}")
        run.folder.mkdir(parents=True, exist_ok=True)
        if not (run.folder / SETTINGS_FILE).exists():
            stored = {"format_version": FORMAT_VERSION, "kind": kind, **settings, **(notes or {})}
            write_json(run.folder / SETTINGS_FILE, stored)
        return run

    @classmethod
    def on_release(
        cls, release: Release, kind: str, settings: Mapping[str, Any], parents: Sequence[Run] = ()
    ) -> Self:
        """A run beside the release, which goes on from `parents`.

        Its lineage is stored in three fields: the `release`'s name, the fingerprint of that release's rows as
        `data`, and the folders of its `parents`.
        """
        identity = {**settings, "data": release.manifest.fingerprint}
        lineage = {"release": release.name, "parents": [run.folder.resolve() for run in parents]}
        return cls.open(dataset_folder(release), kind, identity, lineage)

    @classmethod
    def load(cls, folder: str | Path, kind: str | None = None) -> Self:
        """A finished run."""
        run = cls(Path(folder).expanduser())
        if not (run.folder / SETTINGS_FILE).is_file():
            raise DiscorpusError(
                f"{folder} is not a run. Give the folder that `discorpus train` printed last."
            )
        check_format(run.folder / SETTINGS_FILE, {"format_version": 1} | run.settings, FORMAT_VERSION)
        if kind not in (None, run.kind):
            raise DiscorpusError(f"{folder} is a {run.kind} run, and this needs a {kind} run.")
        if not run.finished:
            raise DiscorpusError(
                f"{folder} has not finished. Repeat its `discorpus train` command to resume."
            )
        return run

    @classmethod
    def find(cls, folder: str | Path, *kinds: str) -> Self:
        """The run in `folder` or, if that is a dataset's, its newest finished run of one of these kinds."""
        path = Path(folder).expanduser()
        if not ((path / "releases").is_dir() or (path / MANIFEST_FILE).is_file()):
            return cls.load(folder, kinds[0] if len(kinds) == 1 else None)
        is_release = path.resolve().parent.name == "releases"
        dataset = path.resolve().parents[1] if is_release else path
        runs = [cls(each.parent) for kind in kinds for each in dataset.glob(f"runs/{kind}-*/{METRICS_FILE}")]
        if is_release:
            release = open_release(path)
            runs = [run for run in runs if run.learnt_from(release)]
        if not runs:
            raise DiscorpusError(
                f"{folder} has no finished {' or '.join(kinds)} run. Make one with `discorpus train`."
            )
        newest = max(runs, key=lambda run: run.finished_at)
        print(f"Using {newest.folder}, the newest model in {folder}.", file=sys.stderr)
        return cls.load(newest.folder)

    @property
    def settings(self) -> dict[str, Any]:
        return read_json(self.folder / SETTINGS_FILE)

    @property
    def kind(self) -> str | None:
        return self.settings.get("kind")

    @property
    def metrics(self) -> dict[str, Any]:
        return read_json(self.folder / METRICS_FILE)

    @property
    def checkpoints(self) -> Path:
        return self.folder / "checkpoints"

    @property
    def finished(self) -> bool:
        return (self.folder / METRICS_FILE).exists()

    @property
    def finished_at(self) -> float:
        """Version 0.1 did not record it, and a file's own time is lost when a folder is copied."""
        return self.metrics.get("finished_at") or (self.folder / METRICS_FILE).stat().st_mtime

    @property
    def parents(self) -> list[Run]:
        """The runs that it went on from, which may be gone by now."""
        settings, runs = self.settings, self.folder.resolve().parent
        if "parents" in settings:
            folders = settings["parents"]
        elif settings.get("earlier_run"):
            folders = [settings["earlier_run"]]
        else:  # Version 0.1 left other parents in a setting: as a folder, a name, or NAME@CHECKSUM.
            names = {Path(each).name.partition("@")[0] for each in settings.values() if isinstance(each, str)}
            folders = sorted(run for run in runs.iterdir() if run.name in names)
        # Their dataset may have been moved.
        return [Run(runs / each.name if (runs / each.name).is_dir() else each) for each in map(Path, folders)]

    def lineage(self) -> Iterator[Run]:
        """This run, then all that it descends from. If one of those is gone, it ends in `Untraceable`."""
        runs: list[Run] = [self]
        gone = []
        for run in runs:
            if (run.folder / SETTINGS_FILE).is_file():
                yield run
                runs += [parent for parent in run.parents if parent not in runs]
            else:
                gone.append(run.folder)
        if gone:
            raise Untraceable(f"it went on from {gone[0]}, which is gone")

    def learnt_from(self, release: Release) -> bool:
        return self.settings["data"] in (release.manifest.fingerprint, *release.manifest.former_fingerprints)

    def release(self, remedy: str = "Name a dataset with --data.") -> Release:
        """The one that it learnt from. A later one may have its training rows in the test split."""
        dataset, settings = self.folder.resolve().parents[1], self.settings
        manifests = *dataset.glob(f"releases/*/{MANIFEST_FILE}"), *dataset.glob(MANIFEST_FILE)
        # The one that it names comes first. If that was pruned, another may have the same rows.
        for manifest in sorted(manifests, key=lambda each: (each.parent.name != settings["release"], each)):
            if self.learnt_from(release := open_release(manifest.parent)):
                return release
        raise DiscorpusError(
            f"{self.folder} was trained on release {settings['release']}, "
            f"which is no longer beside it. {remedy}"
        )

    @contextmanager
    def claimed(self) -> Iterator[bool]:
        """Hold the run's lock, after any job that has it now, and yield whether it still needs training."""
        with ExitStack() as stack:
            if is_main_process() and not self.finished:
                lock = FileLock(self.folder / "lock")
                try:
                    stack.enter_context(lock.acquire(timeout=0))
                except Timeout:
                    print(f"Waiting for another job that is training {self.folder}.", file=sys.stderr)
                    stack.enter_context(lock.acquire())
            yield agreed(not self.finished)

    def finish(self, metrics: Mapping[str, Any]) -> None:
        """Call it once the model is saved: the metrics mark the run as finished, and its checkpoints go."""
        if is_main_process():
            for weights in self.folder.rglob("*.safetensors"):  # The library lets only their owner read them.
                shutil.copymode(self.folder / SETTINGS_FILE, weights)
            write_json(self.folder / METRICS_FILE, {**metrics, "finished_at": time.time()})
            shutil.rmtree(self.checkpoints, ignore_errors=True)


def dataset_folder(release: Release) -> Path:
    """Where a release's runs go. A release that was copied out on its own keeps them itself."""
    return release.path.parents[1] if release.path.parent.name == "releases" else release.path


def runs_named(model: str, kind: str) -> list[Run]:
    """The parents of a run that starts from `model`: none, unless that is a run's folder."""
    return [Run.load(model, kind)] if (Path(model) / SETTINGS_FILE).exists() else []


def model_identity(model: str) -> str:
    """A hub name, or a folder's name and contents, so that new weights in it make a new run."""
    if not (folder := Path(model)).is_dir():
        return model
    files = sorted(file for file in folder.iterdir() if file.is_file())
    return f"{folder.resolve().name}@{fingerprint([checksum(file) for file in files])}"


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise DiscorpusError(f"{path} is damaged ({error}). Delete its folder and train again.") from error


def write_json(path: Path, value: object) -> None:
    """The file appears whole or not at all."""
    write_text(path, json.dumps(value, indent=2, default=str) + "\n")
