"""The settings of a parser's training run."""

from dataclasses import dataclass

SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class ParserSettings:
    model: str = SMALL_ENCODER
    """A pretrained encoder, or a trained parser to go on from."""
    epochs: float = 10
    """Passes over the treebanks."""
    max_steps: int | None = None
    learning_rate: float = 2e-4
    head_learning_rate: float = 1e-3
    step_words: int = 400
    lesson_ratio: float = 1.0
    """Words of lessons for each word of the treebanks."""
    window: int = 256
    layers: int | None = None
    """Keep only this many of the encoder's first layers."""
    lora_rank: int = 0
    seed: int = 0
