"""`train generator`, `train tree-predictor`, and what `generate` does with a generator."""

import json
import random
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from discorpus.pipelines.cli.app import train
from discorpus.pipelines.cli.options import print_folder
from discorpus.schemas.errors import DiscorpusError, require_extra
from discorpus.trainers.generator.settings import Columns, GeneratorSettings, Limits, Sampling
from discorpus.trainers.tree_predictor.settings import PredictorSettings

if TYPE_CHECKING:
    from discorpus.trainers.harness.runs import Run

GENERATOR, PREDICTOR = GeneratorSettings(), PredictorSettings()
Dataset = Annotated[
    Path, Argument(metavar="DIR", help="The --out folder of `discorpus build`, or a release.")
]
Epochs = Annotated[float, Option(min=0.001, help="The most passes over the train split.")]
MaxSteps = Annotated[int | None, Option(min=1, help="Train this many steps instead.")]
Rate = Annotated[float, Option(min=0, help="For the pretrained weights.")]
NewRate = Annotated[float, Option(min=0, help="For the new weights.")]


@train.command("generator")
def train_generator(
    dataset: Dataset,
    model: Annotated[
        str, Option(help="A causal language model by name or folder, or a run to go on from.")
    ] = GENERATOR.model,
    epochs: Epochs = GENERATOR.epochs,
    max_steps: MaxSteps = None,
    batch_tokens: Annotated[int, Option(min=1, help="Plans and padding included.")] = GENERATOR.batch_tokens,
    learning_rate: Rate = GENERATOR.learning_rate,
    new_learning_rate: NewRate = GENERATOR.new_learning_rate,
    warmup_steps: Annotated[int | None, Option(min=0, help="[default: a twentieth of the steps]")] = None,
    optimiser: Literal["adamw", "adafactor"] = GENERATOR.optimiser,
    schedule: Literal["linear", "cosine", "inverse_sqrt", "constant_with_warmup"] = "linear",
    tree: Annotated[
        bool | None, Option(help="Read trees. All parts but the claim are on by default.")
    ] = None,
    attention: Annotated[bool | None, Option(help="Use RST-aware attention.")] = None,
    relations: Annotated[bool | None, Option(help="Embed relations.")] = None,
    nuclearity: Annotated[bool | None, Option(help="Embed nuclearity.")] = None,
    positions: Annotated[bool | None, Option(help="Embed tree positions.")] = None,
    signposts: Annotated[bool | None, Option(help="Show text tokens the labels around their EDU.")] = None,
    keyphrases: Annotated[bool | None, Option(help="Read keyphrases.")] = None,
    title: Annotated[bool | None, Option(help="Read titles.")] = None,
    claim: Annotated[bool | None, Option(help="Read claims.")] = None,
    keyphrase_column: Annotated[str, Option(help="TextRank's, or a column of strings.")] = Columns.keyphrases,
    claim_column: str = Columns.claim,
    max_edus: Annotated[int | None, Option(min=2, max=512, help=f"[default: {Limits.edus}]")] = None,
    max_tokens: Annotated[
        int | None, Option(min=8, help=f"In a text [default: {Limits.text_tokens}].")
    ] = None,
    withhold: Annotated[
        float, Option(min=0, max=0.9, help="The rate of partial context.")
    ] = GENERATOR.withhold,
    freeze_embeddings: Annotated[bool, Option(help="Update only the blocks, title and claim.")] = False,
    validation_texts: Annotated[int, Option(min=0)] = GENERATOR.validation_texts,
    seed: Annotated[int, Option(min=0, max=2**32 - 1)] = GENERATOR.seed,
) -> None:
    """Train a language model to follow RST trees and keyphrases.

    Going on from a run keeps its parts and limits, unless they are given.
    """
    require_extra("train", "torch", "transformers", "accelerate")
    from discorpus.trainers.generator import training
    from discorpus.trainers.generator.model.storage import starting_shape

    parts, limits = starting_shape(model)
    switches = _given(tree=tree, attention=attention, relations=relations, nuclearity=nuclearity)
    switches |= _given(
        positions=positions, signposts=signposts, keyphrases=keyphrases, title=title, claim=claim
    )
    settings = GeneratorSettings(
        model=model,
        parts=replace(parts, **switches),
        limits=replace(limits, **_given(edus=max_edus, text_tokens=max_tokens)),
        columns=Columns(keyphrase_column, claim_column),
        epochs=epochs,
        max_steps=max_steps,
        batch_tokens=batch_tokens,
        learning_rate=learning_rate,
        new_learning_rate=new_learning_rate,
        warmup_steps=warmup_steps,
        optimiser=optimiser,
        schedule=schedule,
        withhold=withhold,
        freeze_embeddings=freeze_embeddings,
        validation_texts=validation_texts,
        seed=seed,
    )
    print_folder(training.train_generator(dataset, settings))


@train.command("tree-predictor")
def train_tree_predictor(
    dataset: Dataset,
    model: Annotated[
        str, Option(help="The prompt's encoder by name or folder, or counts for the baseline.")
    ] = PREDICTOR.model,
    epochs: Epochs = PREDICTOR.epochs,
    max_steps: MaxSteps = None,
    batch_size: Annotated[int, Option(min=1)] = PREDICTOR.batch_size,
    learning_rate: Rate = PREDICTOR.learning_rate,
    new_learning_rate: NewRate = PREDICTOR.new_learning_rate,
    max_edus: Annotated[int, Option(min=2, max=512)] = PREDICTOR.max_edus,
    max_posts: Annotated[int, Option(min=1, help="Learn from a sample of this size.")] = PREDICTOR.max_posts,
    seed: Annotated[int, Option(min=0, max=2**32 - 1)] = PREDICTOR.seed,
) -> None:
    """Train a model that proposes a tree for a title."""
    require_extra("train", "torch", "transformers", "accelerate")
    from discorpus.trainers.tree_predictor import training

    settings = PredictorSettings(
        model, epochs, max_steps, batch_size, learning_rate, new_learning_rate, max_edus, max_posts, seed
    )
    print_folder(training.train_tree_predictor(dataset, settings))


def print_generated(run: "Run", options: dict[str, Any]) -> None:
    """`options` are those of `generate`, by their parameters' names."""
    from discorpus.trainers.generator.plans.request import Request

    request = Request(
        options["tree"],
        options["like"] and _example(Path(options["like"])),
        options["edus"],
        options["relation"] or (),
        options["keyphrase"] or (),
        *(options[name] for name in ("title", "claim", "prefix")),
    )
    seed = random.getrandbits(31) if options["seed"] is None else options["seed"]
    names = "temperature", "top_k", "top_p", "no_repeat", "force_length", "candidates", "max_tokens"
    sampling = Sampling(**{name: options[name] for name in names}, seed=seed)

    from discorpus.trainers.generator.generator import Generator

    generator = Generator.load(run.folder, options["device"], options["parser"])
    plans = generator.plans(request, options["samples"], seed, options["predictor"])
    for number, output in enumerate(generator.generate(plans, sampling)):
        if options["output_format"] == "json":
            print(json.dumps(output.to_dict() | {"seed": seed}))
        else:
            print("\n---\n\n" * bool(number) + output.text)
        if not output.ended:
            print("The text was cut off at the token limit.", file=sys.stderr)


def _example(path: Path) -> str:
    from discorpus.pipelines.cli.texts import read_texts

    texts = read_texts([path])
    first, second = next(texts, None), next(texts, None)
    if first is None or second is not None:
        raise DiscorpusError(
            f"--like takes one text, and {path} has {'more' if first else 'none'}. Give one."
        )
    return first[1]


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
