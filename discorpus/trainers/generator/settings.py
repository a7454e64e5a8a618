"""What determines a generator, and how it is sampled."""

from dataclasses import dataclass
from typing import Literal

from discorpus.schemas.errors import DiscorpusError


@dataclass(frozen=True)
class Parts:
    """What the model is told. The paper's ablations turn off, cumulatively, the second to the fifth."""

    tree: bool = True
    """Without it, keyphrases have no place either."""
    attention: bool = True
    """RST-aware attention."""
    relations: bool = True
    nuclearity: bool = True
    positions: bool = True
    signposts: bool = True
    """Not in the paper: text tokens carry the labels around their EDU. They go when `attention` does."""
    keyphrases: bool = True
    title: bool = True
    claim: bool = False


@dataclass(frozen=True)
class Limits:
    edus: int = 37
    text_tokens: int = 270
    keyphrase_tokens: int = 64
    """In all, with a marker for each phrase."""
    title_tokens: int = 30
    """For the title, and again for the claim."""
    path_steps: int = 36
    """The width of a tree position. Longer paths are cut, in the embedding only."""


@dataclass(frozen=True)
class Columns:
    """Where a release keeps a task's data."""

    keyphrases: str = "keyphrases"
    """TextRank's, or a column of strings, which are placed by their words."""
    claim: str = "claim"
    """A string, or strings of which one is drawn. Only `Parts.claim` reads it."""


@dataclass(frozen=True)
class GeneratorSettings:
    model: str = "openai-community/gpt2"
    """A causal language model by name or folder, or a generator's run to go on from."""
    parts: Parts = Parts()
    limits: Limits = Limits()
    columns: Columns = Columns()
    epochs: float = 5
    max_steps: int | None = None
    """Takes the place of `epochs`."""
    batch_tokens: int = 4096
    """Plans and padding included."""
    learning_rate: float = 1e-4
    new_learning_rate: float = 1e-3
    """For the weights that the language model does not bring."""
    warmup_steps: int | None = None
    """By default, a twentieth of the steps."""
    optimiser: Literal["adamw", "adafactor"] = "adamw"
    schedule: str = "linear"
    weight_decay: float = 0.01
    patience: int = 1
    """Validations without a better loss. There is one an epoch, but at most about twenty in a run."""
    withhold: float = 0.1
    """The rate of each kind of partial context; 0 always shows the whole plan."""
    freeze_embeddings: bool = False
    """Update only the transformer's blocks and the title and claim tables, as the paper's arguments do."""
    validation_texts: int = 1000
    seed: int = 0


@dataclass(frozen=True)
class Sampling:
    temperature: float = 1.0
    top_k: int = 50
    top_p: float = 0.95
    no_repeat: int = 6
    """No run of this many tokens occurs twice; 0 allows any. The paper's arguments use 2."""
    force_length: bool = True
    """Forbid the end before the last EDU, and end the text after it. Turn it off to measure control."""
    candidates: int = 1
    """Sample this many texts, parse them, and keep the closest to the plan's tree."""
    max_tokens: int | None = None
    """By default, the model's limit."""
    seed: int | None = None
    batch_size: int | None = None
    """Texts written at once; by default 32 on a CPU and 512 on a GPU. A seed's texts depend on it."""

    def __post_init__(self) -> None:
        counts = {name: getattr(self, name) for name in ("top_k", "candidates", "max_tokens", "batch_size")}
        for name, count in counts.items():
            if count is not None and count < 1:
                raise DiscorpusError(f"{name} is {count}, and must be 1 or more.")
        if not (self.temperature > 0 and 0 < self.top_p <= 1):
            raise DiscorpusError(
                f"temperature ({self.temperature}) must be above 0, and top_p ({self.top_p}) above 0 and "
                "at most 1. To always take the likeliest token, set top_k to 1."
            )
