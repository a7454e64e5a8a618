"""The steps of the paper's experiment. Runs and models' outputs are kept, so repeating one is cheap."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from discorpus.pipelines.connectives.report import experiment_page
from discorpus.pipelines.orchestration.tasks import step
from discorpus.pipelines.recipe import Connectives, Recipe
from discorpus.schemas.atomic import write_text
from discorpus.schemas.connectives.dataset import ConnectiveDataset
from discorpus.schemas.connectives.variants import Variant, all_variants
from discorpus.schemas.errors import DiscorpusError, require_extra
from discorpus.schemas.fingerprint import fingerprint
from discorpus.schemas.release.reader import Release
from discorpus.trainers.connectives.evaluation import ConnectiveScorer, System, check_baseline
from discorpus.trainers.connectives.settings import MASKED_MODELS, ConnectiveSettings
from discorpus.trainers.harness.runs import Run, dataset_folder, write_json

FORMAT_VERSION = 1
RESULTS_FILE = "results.json"


@dataclass(frozen=True)
class ExperimentResult:
    folder: Path
    """Holds `report.html` and `results.json`."""
    results: dict[str, Any]

    def __str__(self) -> str:
        systems = [*self.results["models"], *self.results["baselines"]]
        lines = [f"{each['system']:36} {each['match']:5.1f}" for each in systems]
        caveat = [self.results["caveat"]] if "caveat" in self.results else []
        return "\n".join([f"{'System':36} Match", *lines, *caveat, str(self.folder / "report.html")])


class Experiment:
    """Creating one checks its names, before any long step."""

    def __init__(self, recipe: Recipe) -> None:
        self.settings = recipe.connectives or Connectives()
        named = (
            all_variants() if name == "all" else [Variant.named(name)] for name in self.settings.variants
        )
        self.variants = list(dict.fromkeys(variant for each in named for variant in each))
        self.baselines = list(dict.fromkeys(self.settings.baselines))
        for name in self.baselines:
            check_baseline(name)
        if self.variants:
            require_extra("train", "torch", "transformers", "accelerate")
        elif not self.baselines:
            raise DiscorpusError("The experiment is empty. Name some variants or baselines.")

    def run(self, release: Release) -> ExperimentResult:
        """Train and score each variant beside the baselines."""
        dataset = ConnectiveDataset(release.path, release.manifest)
        dataset.require("run the experiment on", "train", "validation", "test")
        scorer = ConnectiveScorer(dataset)
        # Baselines go first: one whose model cannot be had should not fail after hours of training.
        baselines = [step(f"baseline {name}", self.baseline, scorer, name) for name in self.baselines]
        runs = zip(self.variants, self.train_all(release), strict=True)
        models = [step(f"predict {variant.name}", scorer.of_run, run) for variant, run in runs]
        return step("report", self.report, scorer, models, baselines)

    def train_all(self, release: Release) -> list[Run]:
        dataset = ConnectiveDataset(release.path, release.manifest)
        return [step(f"train {variant.name}", self.train, dataset, variant) for variant in self.variants]

    def baseline(self, evaluation: ConnectiveScorer, name: str) -> System:
        return evaluation.of_baseline(name, getattr(self.settings, name) if name in MASKED_MODELS else None)

    def train(self, dataset: ConnectiveDataset, variant: Variant) -> Run:
        from discorpus.trainers.connectives.training import train_connectives

        settings = ConnectiveSettings().given(dict(self.settings, seed=self.settings.training_seed))
        return train_connectives(dataset, variant, settings)

    @staticmethod
    def report(
        evaluation: ConnectiveScorer, models: list[System], baselines: list[System]
    ) -> ExperimentResult:
        """Each model with senses is tested against its twin without, and the first against each baseline."""
        by_name = {model.name: model for model in models}
        twins = {name: replace(Variant.named(name), sense="none").name for name in by_name}
        pairs = [
            (by_name[name], by_name[twin]) for name, twin in twins.items() if twin in by_name.keys() - {name}
        ]
        pairs += [(model, baseline) for model in models[:1] for baseline in baselines]
        results = {
            "format_version": FORMAT_VERSION,
            **evaluation.describe(),
            "models": [evaluation.score(model) for model in models],
            "baselines": [evaluation.score(baseline) for baseline in baselines],
            "comparisons": [evaluation.compare(*pair) for pair in pairs],
        }
        identity = fingerprint(
            results["data"], [(each.name, each.settings) for each in (*models, *baselines)]
        )
        folder = dataset_folder(evaluation.dataset) / "experiments" / f"connectives-{identity}"
        write_text(folder / "report.html", experiment_page(results))
        write_json(folder / RESULTS_FILE, results)
        return ExperimentResult(folder, results)
