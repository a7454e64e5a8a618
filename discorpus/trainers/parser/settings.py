"""The settings of a parser's training run."""

from dataclasses import dataclass
from typing import Annotated

from discorpus.trainers.settings import Epochs, MaxSteps, Seed, Setting, Settings

SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


@dataclass(frozen=True)
class ParserSettings(Settings):
    model: Annotated[str, Setting("A pretrained encoder, or a parser to go on from.")] = SMALL_ENCODER
    epochs: Epochs = 10
    max_steps: MaxSteps = None
    learning_rate: Annotated[float, Setting("For the encoder. At 0, it stays as it is.", least=0)] = 2e-4
    head_learning_rate: Annotated[float, Setting("For the layers above the encoder.", least=0)] = 1e-3
    step_words: Annotated[int, Setting("Words in a batch.", least=1)] = 400
    lesson_ratio: Annotated[float, Setting("Words of lessons for each word of the treebanks.", least=0)] = 1.0
    window: Annotated[int, Setting("Pieces that a new encoder reads at once.", least=16)] = 256
    layers: Annotated[int | None, Setting("Keep only a new encoder's first layers.", least=1)] = None
    lora_rank: Annotated[int, Setting("Train a LoRA adapter over a new encoder.", least=0)] = 0
    attention_heads: Annotated[int | None, Setting("Narrow a parser to this many a layer.", least=1)] = None
    feed_forward: Annotated[int | None, Setting("Narrow a parser to this many units a layer.", least=1)] = (
        None
    )
    heads_only: Annotated[bool, Setting("Teach a parser only its fine labels and connectives.")] = False
    seed: Seed = 0

    @property
    def narrows(self) -> bool:
        return bool(self.attention_heads or self.feed_forward)
