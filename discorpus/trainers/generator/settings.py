"""What determines a generator, and how it is sampled."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from discorpus.schemas.errors import check_format
from discorpus.trainers.settings import MOST_EDUS, Epochs, MaxSteps, NewRate, Rate, Seed, Setting, Settings

FORMAT_VERSION = 2
CONFIG_FILE = "generator.json"


@dataclass(frozen=True)
class Parts(Settings):
    """What the model is told. The paper's ablations turn off, cumulatively, the second to the fifth."""

    tree: Annotated[bool, Setting("Read trees. Without them, keyphrases have no place.")] = True
    attention: Annotated[bool, Setting("Use RST-aware attention.")] = True
    relations: Annotated[bool, Setting("Embed relations.")] = True
    nuclearity: Annotated[bool, Setting("Embed nuclearity.")] = True
    positions: Annotated[bool, Setting("Embed tree positions.")] = True
    signposts: Annotated[bool, Setting("Show text tokens the labels around their EDU.")] = True
    """Not in the paper. They go when `attention` does."""
    keyphrases: Annotated[bool, Setting("Read keyphrases.")] = True
    title: Annotated[bool, Setting("Read titles.")] = True
    claim: Annotated[bool, Setting("Read claims.")] = False
    fine_labels: Annotated[bool, Setting("Embed fine labels, such as concession, with relations.")] = True
    heading_tables: Annotated[bool, Setting("Give titles and claims token tables of their own.")] = False
    """As in the paper. Each is a copy of the language model's."""
    late_signposts: bool = True
    """Signposts are also added to the last layer's state, where a few steps teach them their words."""


@dataclass(frozen=True)
class Limits(Settings):
    edus: Annotated[int, Setting("In a tree.", least=2, most=512, name="max_edus")] = MOST_EDUS
    text_tokens: Annotated[int, Setting("In a text.", least=8, name="max_tokens")] = 270
    keyphrase_tokens: int = 64
    """In all, with a marker for each phrase."""
    title_tokens: int = 30
    """For the title, and again for the claim."""
    path_steps: int = 36
    """The width of a tree position. Longer paths are cut, in the embedding only."""


@dataclass(frozen=True)
class Columns(Settings):
    """Where a release keeps a task's data."""

    keyphrases: Annotated[str, Setting("TextRank's, or strings.", name="keyphrase_column")] = "keyphrases"
    claim: Annotated[str, Setting("A string, or strings to draw from.", name="claim_column")] = "claim"


@dataclass(frozen=True)
class GeneratorSettings(Settings):
    model: Annotated[str, Setting("A causal language model's name or folder, or a run to go on from.")] = (
        "openai-community/gpt2"
    )
    parts: Parts = Parts()
    limits: Limits = Limits()
    columns: Columns = Columns()
    epochs: Epochs = 5
    max_steps: MaxSteps = None
    batch_tokens: Annotated[int, Setting("In a step, plans and padding included.", least=1)] = 4096
    learning_rate: Rate = 2e-4
    new_learning_rate: NewRate = 3e-3
    warmup_steps: Annotated[int | None, Setting("By default, a twentieth of the steps.", least=0)] = None
    optimiser: Annotated[Literal["adamw", "adafactor"], Setting()] = "adamw"
    schedule: Annotated[Literal["linear", "cosine", "inverse_sqrt", "constant_with_warmup"], Setting()] = (
        "linear"
    )
    weight_decay: float = 0.01
    patience: int = 1
    """Validations without a better loss. There is one an epoch, but at most about twenty in a run."""
    withhold: Annotated[float, Setting("How often each part of a plan is hidden.", least=0, most=0.9)] = 0.1
    freeze_embeddings: Annotated[bool, Setting("Update only the blocks, title and claim.")] = False
    validation_texts: Annotated[int, Setting(least=0)] = 1000
    seed: Seed = 0
    subtrees: Annotated[
        float | None,
        Setting("The share of short subtrees. By default 0.8, or 0 for a task.", least=0, most=1),
    ] = None
    lora_rank: Annotated[
        int | None, Setting("Train an adapter; 0 trains all. By default 16 for a large model.", least=0)
    ] = None
    half: Annotated[
        bool | None, Setting("Under an adapter, load weights in 16 bits. By default, where that is fast.")
    ] = None
    checkpointing: Annotated[
        bool | None, Setting("Recompute activations to save memory. By default, for a large model.")
    ] = None

    def given(self, options: Mapping[str, Any]) -> Self:
        """Going on from a run keeps its parts and limits, unless they are given."""
        start, model = self, options.get("model") or self.model
        if is_generator(model):
            parts, limits = stored_shape(Path(model))
            start = replace(self, parts=parts, limits=limits)
        return Settings.given(start, options)


@dataclass(frozen=True)
class Sampling(Settings):
    temperature: Annotated[float, Setting("For the likeliest token always, set top-k to 1.", above=0)] = 1.0
    top_k: Annotated[int, Setting(least=1)] = 50
    top_p: Annotated[float, Setting(above=0, most=1)] = 0.95
    no_repeat: Annotated[int, Setting("No run of this many tokens twice; 0 allows any.", least=0)] = 6
    force_length: Annotated[bool, Setting("Make a text end with its tree's last EDU.")] = True
    candidates: Annotated[int, Setting("Keep the closest to the tree of this many.", least=1, most=256)] = 1
    max_tokens: Annotated[int | None, Setting("By default, the model's limit.", least=1)] = None
    seed: Annotated[int | None, Setting("By default, random.")] = None
    batch_size: Annotated[int | None, Setting("Texts written at once.", least=1)] = None
    """By default, as many as fit the device. A seed's texts depend on it."""
    search: Annotated[bool, Setting("Let the parser choose among several tries at each EDU.")] = True
    search_width: Annotated[int, Setting("How many tries.", least=1, most=256)] = 4


UNFORCED = Sampling(force_length=False, search=False)
"""For measuring what the model itself controls."""


def is_generator(model: str | Path) -> bool:
    return (Path(model) / CONFIG_FILE).is_file()


def stored_shape(folder: Path) -> tuple[Parts, Limits]:
    from discorpus.trainers.harness.runs import read_json  # Too slow an import for `--help`.

    config = read_json(folder / CONFIG_FILE)
    check_format(folder / CONFIG_FILE, config, FORMAT_VERSION)
    format_1 = {"fine_labels": False, "heading_tables": True, "late_signposts": False}
    return Parts(**format_1 | config["parts"]), Limits(**config["limits"])
