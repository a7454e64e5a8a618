"""The settings of a connective generator's training run. The defaults are the paper's."""

from dataclasses import dataclass
from typing import Annotated, Literal

from discorpus.trainers.settings import Epochs, MaxSteps, Rate, Seed, Setting, Settings

PAPER_BASELINES = ("majority-sense", "majority", "bert", "bart")
BASELINES = (*PAPER_BASELINES, "authors-majority-sense", "authors-majority")
MASKED_MODELS = {"bert": "google-bert/bert-base-uncased", "bart": "facebook/bart-large"}


@dataclass(frozen=True)
class ConnectiveSettings(Settings):
    model: Annotated[str, Setting("A sequence-to-sequence model's name or folder.")] = "facebook/bart-base"
    epochs: Epochs = 100
    max_steps: MaxSteps = None
    patience: Annotated[int, Setting("Stop after this many epochs without a gain.", least=1)] = 10
    learning_rate: Rate = 2e-5
    batch_size: Annotated[int, Setting("For each GPU.", least=1)] = 8
    warmup_steps: Annotated[int, Setting(least=0)] = 0
    schedule: Annotated[Literal["constant", "linear"], Setting()] = "constant"
    seed: Seed = 0
    group_by_length: Annotated[bool, Setting("Batch inputs of like length: faster on a CPU.")] = False
