"""Evaluating generators from Python."""

import json
import sys
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from discorpus.pipelines.evaluation.files import read_outputs
from discorpus.pipelines.evaluation.page import System, cautions, evaluation_page
from discorpus.schemas.atomic import write_text
from discorpus.schemas.errors import DiscorpusError, require_extra
from discorpus.schemas.fingerprint import checksum, fingerprint
from discorpus.schemas.release.reader import Release, open_release
from discorpus.trainers.evaluation.outputs import Output, Result, as_json_lines
from discorpus.trainers.evaluation.settings import Scoring, Trial
from discorpus.trainers.generator.settings import UNFORCED, Sampling
from discorpus.trainers.harness.runs import Run, read_json, write_json
from discorpus.trainers.held_out import seen_posts

FORMAT_VERSION = 1
SCORES_FILE, REPORT_FILE = "scores.json", "report.html"
OUTPUTS_FILE, TRIAL_FILE = "outputs.jsonl", "trial.json"


@dataclass(frozen=True)
class Texts:
    """What one system wrote."""

    name: str
    file: Path
    outputs: list[Output]
    settings: dict[str, Any]
    perplexity: Result | None = None


@dataclass(frozen=True)
class GeneratorEvaluation:
    folder: Path
    """Holds `scores.json` and `report.html`."""
    systems: list[System]

    @property
    def report(self) -> Path:
        return self.folder / REPORT_FILE

    def to_dict(self) -> dict[str, Any]:
        systems = [
            {"name": each.name, "settings": each.settings, "metrics": each.metrics} for each in self.systems
        ]
        about = {"format_version": FORMAT_VERSION, "report": str(self.report)}
        return about | {"cautions": cautions(self.systems), "systems": systems}

    def __str__(self) -> str:
        return json.dumps(self.to_dict(), indent=2)


def evaluate_generator(
    systems: str | Path | Sequence[str | Path] | Mapping[str, str | Path],
    out: str | Path | None = None,
    *,
    data: str | Path | None = None,
    trial: Trial | None = None,
    sampling: Sampling = UNFORCED,
    scoring: Scoring | None = None,
    references: str | Path | None = None,
    field: str = "text",
    device: str | None = None,
) -> GeneratorEvaluation:
    """Score generators' runs and files of outputs side by side, as `discorpus evaluate generator` does.

    `data`, `trial` and `sampling` apply to runs, and `references` and `field` to files.
    """
    require_extra("train", "torch", "transformers", "nltk", "rapidfuzz")
    from discorpus.annotators.hardware import choose_device
    from discorpus.trainers.evaluation.scoring import Scorer

    device = choose_device(device)
    scorer = Scorer(scoring, device)
    paths = _named(systems)
    if references and all(path.is_dir() for path in paths.values()):
        raise DiscorpusError("--references is for files of outputs: a run has its release's. Leave it out.")
    # Files and runs are checked first, so that a slip in the last is not found after hours of writing.
    runs = {name: Run.find(path, "generator") for name, path in paths.items() if path.is_dir()}
    found = {
        name: file_texts(name, path, references, field) for name, path in paths.items() if name not in runs
    }
    if runs:
        trial = trial or Trial()
        release = open_release(data, "posts") if data else _shared_release(runs)
        predictors = [Run.load(trial.predictor)] if trial.predictor else []
        seen = seen_posts([*runs.values(), *predictors], release, trial.split)
        found |= {
            name: run_texts(name, run, release, trial, sampling, device, seen) for name, run in runs.items()
        }
    return report([found[name] for name in paths], scorer, Path(out).expanduser() if out else None)


def file_texts(name: str, path: Path, references: str | Path | None = None, field: str = "text") -> Texts:
    other = Path(references).expanduser() if references else None
    outputs = read_outputs(path, other, field)
    settings = {"file": path.name, "checksum": checksum(path), "field": field}
    return Texts(name, path, outputs, settings | ({"references": checksum(other)} if other else {}))


def run_texts(
    name: str,
    run: Run,
    release: Release,
    trial: Trial,
    sampling: Sampling,
    device: str,
    seen: Collection[str],
) -> Texts:
    """Written once for each set of settings, and then found in the run's folder."""
    from discorpus.trainers.evaluation.trials import describe, write_texts

    sampling = replace(sampling, seed=trial.seed) if sampling.seed is None else sampling
    settings = describe(run, release, trial, sampling, device, seen)
    folder = run.folder / "evaluations" / fingerprint(settings)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if not all((folder / each).exists() for each in (OUTPUTS_FILE, TRIAL_FILE)):
            written = write_texts(run, release, trial, sampling, device, seen)
            write_json(folder / TRIAL_FILE, settings | {"perplexity": written.perplexity})
            write_text(folder / OUTPUTS_FILE, as_json_lines(written.outputs))
    file = folder / OUTPUTS_FILE
    settings |= {"release": release.name, "parts": run.settings["parts"], "steps": run.metrics["steps"]}
    return Texts(name, file, read_outputs(file), settings, read_json(folder / TRIAL_FILE)["perplexity"])


def report(
    texts: Sequence[Texts], scorer: Any, folder: Path | None = None, title: str = "Generator evaluation"
) -> GeneratorEvaluation:
    """Without `folder`, it goes beside the first run's outputs or, for files alone, under `evaluations/`."""
    if folder is None:
        home = next((each.file.parent for each in texts if each.perplexity), Path("evaluations").absolute())
        folder = home / fingerprint([(each.name, each.settings) for each in texts], asdict(scorer.scoring))
    folder.mkdir(parents=True, exist_ok=True)
    systems = [
        System(
            each.name,
            each.settings | {"outputs": str(each.file)},
            scorer.score(each.outputs, each.perplexity),
            each.outputs,
        )
        for each in texts
    ]
    evaluation = GeneratorEvaluation(folder, systems)
    for caution in cautions(systems):
        print(caution, file=sys.stderr)
    write_text(evaluation.report, evaluation_page(systems, title))
    write_text(folder / SCORES_FILE, f"{evaluation}\n")
    return evaluation


def _shared_release(runs: Mapping[str, Run]) -> Release:
    (name, first), *others = runs.items()
    release = first.release()
    for other, run in others:
        if not run.learnt_from(release):
            raise DiscorpusError(
                f"{name} and {other} were trained on different releases, so their own test plans differ. "
                "Name one dataset for both with --data."
            )
    return release


def _named(systems: str | Path | Sequence[str | Path] | Mapping[str, str | Path]) -> dict[str, Path]:
    if isinstance(systems, Mapping):
        return {name: Path(path).expanduser() for name, path in systems.items()}
    paths = [Path(each).expanduser() for each in ([systems] if isinstance(systems, str | Path) else systems)]
    uses = Counter(path.absolute().name for path in paths)
    return {path.absolute().name if uses[path.absolute().name] == 1 else str(path): path for path in paths}
