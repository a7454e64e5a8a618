"""Scoring runs, baselines and files of predictions on one split."""

import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from discorpus.schemas.connectives.dataset import MODEL_LABELLED, ConnectiveDataset
from discorpus.schemas.connectives.example import NONE, Example
from discorpus.schemas.errors import DiscorpusError, require_extra
from discorpus.schemas.fingerprint import checksum, fingerprint
from discorpus.schemas.release.manifest import SPLITS
from discorpus.trainers.connectives.generator import ConnectiveGenerator
from discorpus.trainers.connectives.scoring.extraction import Extractor
from discorpus.trainers.connectives.scoring.inventory import Inventory
from discorpus.trainers.connectives.scoring.predictions import read_predictions
from discorpus.trainers.connectives.scoring.scores import compare, extraction_recovery, score
from discorpus.trainers.connectives.settings import BASELINES, MASKED_MODELS
from discorpus.trainers.connectives.training import ARTICLES_FILE
from discorpus.trainers.harness.runs import (
    Run,
    Untraceable,
    dataset_folder,
    model_identity,
    read_json,
    write_json,
)

# Raise it whenever a model can give other outputs for the same examples, since they are kept.
VERSION = 1


@dataclass(frozen=True)
class System:
    """What one system said for each example."""

    name: str
    connectives: list[str]
    settings: dict[str, Any] = field(default_factory=dict)
    outputs: list[str] | None = None
    """A model's text, before the connective was taken from it."""


class ConnectiveScorer:
    def __init__(self, dataset: ConnectiveDataset, split: str = "test") -> None:
        dataset.require("evaluate on", split)
        self.dataset, self.split = dataset, split
        self.examples = dataset.examples(split)
        self.inventory = Inventory(dataset.stream())

    def of_file(self, path: Path) -> System:
        return System(
            path.name, read_predictions(path, self.examples, self.split), {"checksum": checksum(path)}
        )

    def of_run(self, run: Run) -> System:
        self._check_unseen(run)
        generator = ConnectiveGenerator(run.folder)
        folder, home = run.folder, dataset_folder(self.dataset)
        if self.dataset.is_model_labelled and not folder.resolve().is_relative_to(home):
            folder = (
                home / "baselines" / folder.resolve().name
            )  # Outputs can quote posts: `forget` looks here.
        outputs = self._kept(folder, lambda: generator.outputs(self.examples))
        extractor = Extractor(self.inventory.connectives)
        connectives = [
            generator.connective(output, example.texts(), extractor)
            for example, output in zip(self.examples, outputs, strict=True)
        ]
        return System(generator.variant.name, connectives, {"run": run.folder.name, **run.settings}, outputs)

    def of_baseline(self, name: str, model: str | None = None) -> System:
        check_baseline(name)
        if name not in MASKED_MODELS:
            by_sense, authors = name.endswith("-sense"), name.startswith("authors-")
            return System(name, majority(self.dataset, self.examples, by_sense, authors))
        chosen = model or MASKED_MODELS[name]
        settings = {"model": model_identity(chosen)}
        folder = dataset_folder(self.dataset) / "baselines" / f"{name}-{fingerprint(settings)}"
        outputs = self._kept(folder, lambda: self._fillings(name, chosen))
        connectives = [
            said if said in self.inventory.connectives else NONE for said in map(str.lower, outputs)
        ]
        return System(name, connectives, settings, outputs)

    def describe(self) -> dict[str, Any]:
        return {
            **({"caveat": MODEL_LABELLED} if self.dataset.is_model_labelled else {}),
            "release": self.dataset.name,
            "data": self.dataset.manifest.fingerprint,
            "split": self.split,
            "extraction_recovery": extraction_recovery(self.examples, self.inventory),
        }

    def score(self, system: System) -> dict[str, Any]:
        scores = score(self.examples, system.connectives, self.inventory)
        return {"system": system.name, **scores, "settings": system.settings}

    def compare(self, first: System, second: System, **options: int) -> dict[str, Any]:
        tests = compare(self.examples, first.connectives, second.connectives, **options)
        return {"first": first.name, "second": second.name, **tests}

    def records(self, system: System) -> list[dict[str, str]]:
        """The lines of a file of predictions."""
        return [
            {"id": example.id, "connective": system.connectives[at]}
            | ({"output": system.outputs[at]} if system.outputs else {})
            for at, example in enumerate(self.examples)
        ]

    def _check_unseen(self, run: Run) -> None:
        try:
            for each in run.lineage():
                self._check_own_articles(each)
        except Untraceable as error:
            print(f"{run.folder} may have seen some of these examples: {error}.", file=sys.stderr)

    def _check_own_articles(self, run: Run) -> None:
        if run.learnt_from(self.dataset):
            return
        articles = read_json(run.folder / ARTICLES_FILE)
        learnt = {name for split in SPLITS[: SPLITS.index(self.split)] for name in articles[split]}
        if seen := sum(each.article in learnt for each in self.examples):
            raise DiscorpusError(
                f"{run.folder} learnt from the articles of {seen:,} of the {len(self.examples):,} "
                f"{self.split} examples in {self.dataset.path}. Train on this release, or give the folder "
                f"of the run's own, releases/{run.settings['release']}."
            )

    def _fillings(self, baseline: str, model: str) -> list[str]:
        require_extra("train", "torch", "transformers")
        from discorpus.trainers.connectives.masking import bart_fillings, bert_fillings

        return (bert_fillings if baseline == "bert" else bart_fillings)(model, self.examples)

    def _kept(self, folder: Path, predict: Callable[[], list[str]]) -> list[str]:
        path = (
            folder
            / "outputs"
            / f"{self.split}-{fingerprint(self.dataset.manifest.fingerprint, VERSION)}.json"
        )
        if not path.exists():
            outputs = predict()
            path.parent.mkdir(parents=True, exist_ok=True)
            write_json(path, outputs)
        return read_json(path)


def check_baseline(name: str) -> None:
    if name not in BASELINES:
        raise DiscorpusError(f"There is no baseline '{name}'. Choose from: {', '.join(BASELINES)}.")


def majority(
    dataset: ConnectiveDataset, examples: Sequence[Example], by_sense: bool, authors: bool
) -> list[str]:
    """Count training targets, `none` included. An unseen sense gets the overall majority.

    The `authors` count heads and suggestions over the whole corpus, test included, so never say `none`.
    """
    dataset.require("count connectives in", "train")
    votes: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
    for voter in dataset.stream(None if authors else "train"):
        for sense in (voter.sense, None):
            votes[sense][voter.head or voter.connective if authors else voter.connective] += 1
    winners = {sense: max(sorted(counts), key=counts.__getitem__) for sense, counts in votes.items()}
    return [winners.get(example.sense if by_sense else None, winners[None]) for example in examples]
