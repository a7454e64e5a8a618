"""The settings of a connective generator's training run. The defaults are the paper's."""

from dataclasses import dataclass
from typing import Literal

PAPER_BASELINES = ("majority-sense", "majority", "bert", "bart")
BASELINES = (*PAPER_BASELINES, "authors-majority-sense", "authors-majority")
MASKED_MODELS = {"bert": "google-bert/bert-base-uncased", "bart": "facebook/bart-large"}


@dataclass(frozen=True)
class ConnectiveSettings:
    model: str = "facebook/bart-base"
    """Any sequence-to-sequence checkpoint, by name or folder."""
    epochs: float = 100
    """At most: `patience` usually ends training long before."""
    max_steps: int | None = None
    patience: int = 10
    """Epochs without a lower validation loss."""
    learning_rate: float = 2e-5
    batch_size: int = 8
    warmup_steps: int = 0
    schedule: Literal["constant", "linear"] = "constant"
    seed: int = 0
    group_by_length: bool = False
    """Batch inputs of similar length, which saves a CPU the padding."""
