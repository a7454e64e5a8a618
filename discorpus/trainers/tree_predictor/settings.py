"""What determines a tree predictor."""

from dataclasses import dataclass
from typing import Annotated

from discorpus.trainers.settings import MOST_EDUS, Epochs, MaxSteps, NewRate, Rate, Seed, Setting, Settings

COUNTS = "counts"


@dataclass(frozen=True)
class PredictorSettings(Settings):
    model: Annotated[str, Setting("An encoder's name or folder, or counts for the baseline.")] = (
        "facebook/bart-base"
    )
    epochs: Epochs = 3
    max_steps: MaxSteps = None
    batch_size: Annotated[int, Setting(least=1)] = 32
    learning_rate: Rate = 3e-5
    new_learning_rate: NewRate = 3e-4
    max_edus: Annotated[int, Setting(least=2, most=512)] = MOST_EDUS
    max_posts: Annotated[int, Setting("Learn from a sample of this size, held in memory.", least=1)] = 100_000
    seed: Seed = 0
