"""`train generator` and `train tree-predictor`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from discorpus.pipelines.cli.app import train
from discorpus.pipelines.cli.options import print_folder, with_settings
from discorpus.schemas.errors import require_extra
from discorpus.trainers.generator.settings import GeneratorSettings
from discorpus.trainers.tree_predictor.settings import PredictorSettings

Dataset = Annotated[
    Path, Argument(metavar="DIR", help="The --out folder of `discorpus build`, or a release.")
]


@train.command("generator")
@with_settings
def train_generator(dataset: Dataset, settings: GeneratorSettings) -> None:
    """Train a language model to follow RST trees and keyphrases.

    Going on from a run keeps its parts and limits, unless they are given.
    """
    require_extra("train", "torch", "transformers", "accelerate")
    from discorpus.trainers.generator import training

    print_folder(training.train_generator(dataset, settings))


@train.command("tree-predictor")
@with_settings
def train_tree_predictor(dataset: Dataset, settings: PredictorSettings) -> None:
    """Train a model that proposes a tree for a title."""
    require_extra("train", "torch", "transformers", "accelerate")
    from discorpus.trainers.tree_predictor import training

    print_folder(training.train_tree_predictor(dataset, settings))
