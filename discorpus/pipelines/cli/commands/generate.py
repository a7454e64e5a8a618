"""`train generator`, `train tree-predictor` and `generate`."""

import json
import random
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option

from discorpus.pipelines.cli.app import app, train
from discorpus.pipelines.cli.options import BestDevice, print_folder, with_settings
from discorpus.schemas.errors import DiscorpusError, require_extra
from discorpus.trainers.generator.settings import GeneratorSettings, Sampling
from discorpus.trainers.tree_predictor.settings import PredictorSettings

Dataset = Annotated[
    Path, Argument(metavar="DIR", help="The --out folder of `discorpus build`, or a release.")
]
# The options that only one kind of run takes, by their parameters' names.
OPTIONS_OF = {
    "connectives": ("arg1", "arg2", "sense", "order"),
    "generator": (
        *("tree", "like", "edus", "relation", "predictor", "keyphrase", "title", "claim", "prefix"),
        *("connective", "samples", "parser", "device", *(each.name for each in Sampling().declared())),
    ),
}


@train.command("generator")
@with_settings
def train_generator(dataset: Dataset, settings: GeneratorSettings) -> None:
    """Train a language model to follow RST trees and keyphrases.

    Going on from a run keeps its parts and limits, unless they are given.
    """
    require_extra("train", "torch", "transformers", "accelerate")
    from discorpus.trainers.generator import training

    print_folder(training.train_generator(dataset, settings))


@train.command("tree-predictor")
@with_settings
def train_tree_predictor(dataset: Dataset, settings: PredictorSettings) -> None:
    """Train a model that proposes a tree for a title."""
    require_extra("train", "torch", "transformers", "accelerate")
    from discorpus.trainers.tree_predictor import training

    print_folder(training.train_tree_predictor(dataset, settings))


@app.command()
@with_settings
def generate(
    context: Context,
    folder: Annotated[Path, Argument(metavar="RUN|DIR", help="A run, or a dataset for its newest model.")],
    tree: Annotated[
        str | None, Option(help='An rs3 or dis file, or brackets: "(Contrast:NN _ (Attribution:SN _ _))".')
    ] = None,
    like: Annotated[Path | None, Option(metavar="FILE", help="Take the tree of this text.")] = None,
    edus: Annotated[int | None, Option(help="Draw a tree of this size.")] = None,
    relation: Annotated[
        list[str] | None, Option(help="One that the drawn tree must hold; repeatable.")
    ] = None,
    predictor: Annotated[
        Path | None, Option(metavar="RUN", help="Draw the tree with this predictor.")
    ] = None,
    keyphrase: Annotated[list[str] | None, Option(help='Repeatable; "red fox@2" goes in EDU 2.')] = None,
    connective: Annotated[list[str] | None, Option(help='Repeatable; "because@2" opens EDU 2.')] = None,
    title: Annotated[str, Option(help="What the text answers.")] = "",
    claim: Annotated[str, Option(help="For a model trained with claims.")] = "",
    prefix: Annotated[str, Option(help="The opening words.")] = "",
    samples: Annotated[int, Option(min=1, max=100_000, help="Print this many texts.")] = 1,
    parser: Annotated[str, Option(help="Guides the search and tracks EDUs.")] = "default",
    device: BestDevice = None,
    arg1: Annotated[str | None, Option(help="Connectives: the first clause.")] = None,
    arg2: Annotated[str | None, Option(help="Connectives: the clause that takes the connective.")] = None,
    sense: Annotated[str | None, Option(help="Connectives: such as Comparison.Contrast.")] = None,
    order: Annotated[Literal["12", "21"] | None, Option(help="Connectives: 21 puts --arg2 first.")] = None,
    output_format: Annotated[Literal["text", "json"], Option("--format")] = "text",
    *,
    sampling: Sampling,
) -> None:
    """Write text with a trained model."""
    require_extra("train", "torch", "transformers")
    from discorpus.trainers.harness.runs import Run

    run = Run.find(folder, *OPTIONS_OF)
    _refuse_other_options(context, folder, run.kind)
    if run.kind == "connectives":
        from discorpus.trainers.connectives.generator import ConnectiveGenerator

        joined = ConnectiveGenerator(run.folder).join(arg1 or "", arg2 or "", sense, order or "12")
        print(json.dumps(joined._asdict(), ensure_ascii=False) if output_format == "json" else joined.text)
        return
    from discorpus.trainers.generator.plans.request import Request

    example = _example(like) if like else None
    request = Request(
        tree, example, edus, relation or (), keyphrase or (), title, claim, prefix, connective or ()
    )
    if sampling.seed is None:
        sampling = replace(sampling, seed=random.getrandbits(31))

    from discorpus.trainers.generator.generator import Generator

    generator = Generator.load(run.folder, device, parser)
    plans = generator.plans(request, samples, sampling.seed, predictor)
    asked = {node.label for plan in plans for node in plan.tree if node.label}
    if not sampling.search and (unknown := sorted(asked - generator.learnt_labels)):
        print(
            f"The model was not trained with {', '.join(unknown)}, so without the search it follows only "
            "the class.",
            file=sys.stderr,
        )
    for number, output in enumerate(generator.generate(plans, sampling)):
        if output_format == "json":
            print(json.dumps(output.to_dict() | {"seed": sampling.seed}))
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


def _refuse_other_options(context: Context, folder: Path, kind: str | None) -> None:
    if kind not in OPTIONS_OF:
        raise DiscorpusError(
            f"{folder} is a {kind} run, which writes no text. Give a {' or '.join(OPTIONS_OF)} run."
        )
    foreign = {name for names in OPTIONS_OF.values() for name in names} - set(OPTIONS_OF[kind])
    for option in context.command.params:
        source = context.get_parameter_source(option.name or "")
        if option.name in foreign and source and source.name == "COMMANDLINE":
            raise DiscorpusError(f"{option.opts[0]} does not apply to {folder}, a {kind} run. Leave it out.")
