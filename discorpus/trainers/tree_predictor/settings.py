"""What determines a tree predictor."""

from dataclasses import dataclass

from discorpus.trainers.generator.settings import Limits

COUNTS = "counts"


@dataclass(frozen=True)
class PredictorSettings:
    model: str = "facebook/bart-base"
    """The prompt's encoder, by name or folder; or `counts`, for the baseline."""
    epochs: float = 3
    max_steps: int | None = None
    """Takes the place of `epochs`."""
    batch_size: int = 32
    learning_rate: float = 3e-5
    """The encoder's."""
    new_learning_rate: float = 3e-4
    max_edus: int = Limits.edus
    max_posts: int = 100_000
    """A random sample of the train split, whose trees are held in memory."""
    seed: int = 0
