"""What determines an evaluation."""

from dataclasses import dataclass
from typing import Annotated, Literal

from discorpus.trainers.settings import Rate, Seed, Setting, Settings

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
class Scoring(Settings):
    """How texts are judged, whoever wrote them."""

    parser: Annotated[str, Setting("Parses the outputs. Any that `parse` takes.")] = "default"
    order_head: Annotated[str | None, Setting("Coherence: the run of `train order-head`.")] = None
    likelihood_model: Annotated[str, Setting("Grammar: a masked model.")] = "google-bert/bert-base-cased"
    acceptability_model: Annotated[str, Setting("Grammar: one tuned on CoLA.")] = (
        "textattack/bert-base-uncased-CoLA"
    )
    vectors: Annotated[str, Setting("Focus: a spaCy model's name or folder.")] = "en_core_web_md"
    focus: Annotated[Literal["distant", "published"], Setting("Which pairs to penalise.")] = "distant"
    focus_threshold: Annotated[float | None, Setting("A word mover's distance.", above=0)] = None
    skip: Annotated[tuple[str, ...], Setting("A metric to leave out.", among=METRICS)] = ()


@dataclass(frozen=True)
class Trial(Settings):
    """Which texts a generator is asked for."""

    plans: Annotated[int, Setting("How many texts each run writes.", least=1)] = 200
    split: Annotated[Literal["train", "validation", "test"], Setting("Where plans come from.")] = "test"
    trees: Annotated[str, Setting("reference, predicted, or a tree predictor's run.")] = "reference"
    sweeps: Annotated[bool, Setting("Also write texts of set sizes, for the plots.")] = True
    seed: Seed = 0
    """Chooses the plans, and the tokens unless the sampling has a seed of its own."""

    @property
    def predictor(self) -> str | None:
        return None if self.trees in ("reference", "predicted") else self.trees


@dataclass(frozen=True)
class OrderHeadSettings(Settings):
    model: Annotated[str, Setting("An encoder's name or folder.")] = "albert/albert-base-v2"
    max_steps: Annotated[int, Setting(least=1)] = 2000
    batch_size: Annotated[int, Setting("Pairs of sentences, each shown in both orders.", least=1)] = 16
    learning_rate: Rate = 2e-5
    validation_pairs: Annotated[int, Setting(least=1)] = 1000
    seed: Seed = 0
