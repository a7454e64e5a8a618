"""`generate`, for every kind of run that writes text."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option

from discorpus.pipelines.cli.app import app
from discorpus.schemas.errors import DiscorpusError, require_extra

# The options that only one kind of run takes, by their parameters' names.
OPTIONS_OF = {
    "connectives": ("arg1", "arg2", "sense", "order"),
}


@app.command()
def generate(
    context: Context,
    folder: Annotated[Path, Argument(metavar="RUN", help="The folder that `discorpus train` printed.")],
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
