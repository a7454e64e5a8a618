"""The tables of a recipe that say what to train on a corpus of posts, and how to score it."""

# ruff: noqa: RUF012  (sections are pydantic models, which copy their defaults)

from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from discorpus.pipelines.sections import Names, Positive, Section
from discorpus.trainers.evaluation.settings import METRICS, OrderHeadSettings, Scoring, Trial
from discorpus.trainers.generator.settings import Columns, GeneratorSettings, Parts, Sampling
from discorpus.trainers.tree_predictor.settings import PredictorSettings

PARTS = tuple(part.name for part in fields(Parts))
MODEL_KEYS = {
    "task": ("tokenizer",),
    "training": ("model",),
    "tree_predictor": ("model",),
    "order_head": ("model",),
    "evaluation": ("parser", "order_head", "likelihood_model", "acceptability_model", "vectors"),
}
"""The keys that hold a name or a folder."""

Amount = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(ge=0)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


def _among(names: Any, known: tuple[str, ...]) -> Any:
    for name in (name for name in names if name not in known):
        raise ValueError(f"'{name}' is not one of: {', '.join(known)}")
    return names


class Task(Section):
    name: str = "task"
    max_pairs: Positive | None = None
    """Read only the first of each file."""
    max_tokens: Positive | None = None
    """Keep only the opening sentences of a longer text."""
    tokenizer: str = GeneratorSettings.model


class Training(Section):
    model: str = GeneratorSettings.model
    parts: dict[str, bool] = {}
    max_edus: int | None = Field(default=None, ge=2, le=512)
    max_tokens: int | None = Field(default=None, ge=8)
    keyphrase_column: str = Columns.keyphrases
    claim_column: str = Columns.claim
    epochs: Amount = GeneratorSettings.epochs
    max_steps: Positive | None = None
    batch_tokens: Positive = GeneratorSettings.batch_tokens
    learning_rate: Amount = GeneratorSettings.learning_rate
    new_learning_rate: Amount = GeneratorSettings.new_learning_rate
    warmup_steps: Count | None = None
    optimiser: Literal["adamw", "adafactor"] = GeneratorSettings.optimiser
    schedule: Literal["linear", "cosine", "inverse_sqrt", "constant_with_warmup"] = "linear"
    withhold: float = Field(default=GeneratorSettings.withhold, ge=0, le=0.9)
    freeze_embeddings: bool = False
    validation_texts: Count = GeneratorSettings.validation_texts
    seed: Seed = GeneratorSettings.seed

    @field_validator("parts")
    @classmethod
    def _parts_exist(cls, parts: dict[str, bool]) -> dict[str, bool]:
        return _among(parts, PARTS)


class Base(Section):
    """A corpus that the model learns from first. Its other settings are those of `Training`."""

    dataset: Path
    epochs: Amount = GeneratorSettings.epochs
    max_steps: Positive | None = None


class TreePredictor(Section):
    model: str = PredictorSettings.model
    epochs: Amount = PredictorSettings.epochs
    max_steps: Positive | None = None
    batch_size: Positive = PredictorSettings.batch_size
    learning_rate: Amount = PredictorSettings.learning_rate
    seed: Seed = PredictorSettings.seed


class OrderHead(Section):
    model: str = OrderHeadSettings.model
    max_steps: Positive = OrderHeadSettings.max_steps
    batch_size: Positive = OrderHeadSettings.batch_size
    learning_rate: Amount = OrderHeadSettings.learning_rate
    validation_pairs: Positive = OrderHeadSettings.validation_pairs
    seed: Seed = OrderHeadSettings.seed


class Evaluation(Section):
    plans: Positive = Trial.plans
    split: Literal["validation", "test"] = "test"
    trees: Names = Field(default=["reference"], min_length=1)
    sweeps: bool = Trial.sweeps
    seed: Seed = Trial.seed
    outputs: dict[str, Path] = {}
    """Other systems' files, by name."""
    ablations: Names = ["signposts", "attention", "relations", "nuclearity", "positions", "tree"]
    """The parts that the ablation series turns off, one more each time."""

    temperature: Amount = Sampling.temperature
    top_k: Positive = Sampling.top_k
    top_p: float = Field(default=Sampling.top_p, gt=0, le=1)
    no_repeat: Count = Sampling.no_repeat
    force_length: bool = False
    candidates: Positive = Sampling.candidates
    max_tokens: Positive | None = None
    batch_size: Positive | None = None

    parser: str = Scoring.parser
    order_head: str | None = None
    likelihood_model: str = Scoring.likelihood_model
    acceptability_model: str = Scoring.acceptability_model
    vectors: str = Scoring.vectors
    focus: Literal["distant", "published"] = Scoring.focus
    focus_threshold: Amount | None = None
    skip: Names = []

    @field_validator("trees", "ablations", "skip")
    @classmethod
    def _names_exist(cls, names: list[str], field: Any) -> list[str]:
        known = {"trees": ("reference", "predicted"), "ablations": PARTS, "skip": METRICS}
        return list(dict.fromkeys(_among(names, known[field.field_name])))
