"""What determines an evaluation."""

from dataclasses import dataclass
from typing import Literal

METRICS = (
    "perplexity",
    "edit_distance",
    "relation_recall",
    "length_control",
    "keyphrase_coverage",
    "grammar",
    "redundancy",
    "focus",
    "coherence",
    "gruen",
    "bleu",
    "meteor",
    "distinct",
    "ms_jaccard",
)


@dataclass(frozen=True)
class Scoring:
    """How texts are judged, whoever wrote them."""

    parser: str = "default"
    order_head: str | None = None
    """The run of `discorpus train order-head`, which coherence needs."""
    likelihood_model: str = "google-bert/bert-base-cased"
    acceptability_model: str = "textattack/bert-base-uncased-CoLA"
    vectors: str = "en_core_web_md"
    focus: Literal["distant", "published"] = "distant"
    focus_threshold: float | None = None
    skip: tuple[str, ...] = ()
    """Some of `METRICS`."""


@dataclass(frozen=True)
class Trial:
    """Which texts a generator is asked for."""

    plans: int = 200
    split: str = "test"
    trees: str = "reference"
    """`reference`, `predicted` (by the generator's count table), or the run of a tree predictor."""
    sweeps: bool = True
    """Also write texts at each of the sizes for recall, and at each length."""
    seed: int = 0
    """Chooses the plans, and the tokens unless the sampling has a seed of its own."""

    @property
    def predictor(self) -> str | None:
        return None if self.trees in ("reference", "predicted") else self.trees


@dataclass(frozen=True)
class OrderHeadSettings:
    model: str = "albert/albert-base-v2"
    max_steps: int = 2000
    batch_size: int = 16
    """Pairs of sentences, each shown in both orders."""
    learning_rate: float = 2e-5
    validation_pairs: int = 1000
    seed: int = 0
