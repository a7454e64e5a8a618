"""`generate`, for every kind of run that writes text."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option

from discorpus.pipelines.cli.app import app
from discorpus.pipelines.cli.options import BestDevice
from discorpus.schemas.errors import DiscorpusError, require_extra
from discorpus.trainers.generator.settings import Sampling

# The options that only one kind of run takes, by their parameters' names.
OPTIONS_OF = {
    "connectives": ("arg1", "arg2", "sense", "order"),
    "generator": (
        *("tree", "like", "edus", "relation", "predictor", "keyphrase", "title", "claim", "prefix"),
        *("seed", "samples", "candidates", "force_length", "max_tokens"),
        *("temperature", "top_k", "top_p", "no_repeat", "parser", "device"),
    ),
}


@app.command()
def generate(
    context: Context,
    folder: Annotated[Path, Argument(metavar="RUN", help="The folder that `discorpus train` printed.")],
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
    title: Annotated[str, Option(help="What the text answers.")] = "",
    claim: Annotated[str, Option(help="For a model trained with claims.")] = "",
    prefix: Annotated[str, Option(help="The opening words.")] = "",
    seed: Annotated[int | None, Option(help="[default: random, and shown in the JSON]")] = None,
    samples: Annotated[int, Option(min=1, max=100_000, help="Print this many texts.")] = 1,
    candidates: Annotated[int, Option(min=1, max=256, help="Keep the closest to the tree of this many.")] = 1,
    force_length: Annotated[bool, Option(help="End with the tree's last EDU.")] = Sampling.force_length,
    max_tokens: Annotated[int | None, Option(min=1, help="[default: the model's limit]")] = None,
    temperature: float = Sampling.temperature,
    top_k: Annotated[int, Option(min=1)] = Sampling.top_k,
    top_p: float = Sampling.top_p,
    no_repeat: Annotated[int, Option(min=0, help="No run of this many tokens twice.")] = Sampling.no_repeat,
    parser: Annotated[str, Option(help="Tracks EDUs and ranks candidates.")] = "default",
    device: BestDevice = None,
    arg1: Annotated[str | None, Option(help="Connectives: the first clause.")] = None,
    arg2: Annotated[str | None, Option(help="Connectives: the clause that takes the connective.")] = None,
    sense: Annotated[str | None, Option(help="Connectives: such as Comparison.Contrast.")] = None,
    order: Annotated[Literal["12", "21"] | None, Option(help="Connectives: 21 puts --arg2 first.")] = None,
    output_format: Annotated[Literal["text", "json"], Option("--format")] = "text",
) -> None:
    """Write text with a trained model."""
    require_extra("train", "torch", "transformers")
    from discorpus.trainers.harness.runs import Run

    run = Run.load(folder)
    _refuse_other_options(context, folder, run.kind)
    if run.kind == "connectives":
        from discorpus.pipelines.cli.commands.connectives import print_joined

        print_joined(run, arg1, arg2, sense, order, output_format)
    else:
        from discorpus.pipelines.cli.commands.generator import print_generated

        print_generated(run, context.params)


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
