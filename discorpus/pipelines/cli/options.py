"""What several commands take, and print."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from discorpus.trainers.harness.runs import Run

PARSER = Option(metavar="NAME", help="default, accurate, a folder, a hub name or dipo:NAME.")
DEVICE = Option(metavar="NAME", help="cpu, cuda or cuda:N.")

Out = Annotated[Path | None, Option(metavar="DIR", help="The dataset's folder.")]
AllowShrink = Annotated[
    bool, Option("--allow-shrink", help="Publish even though a source of the last release is gone.")
]
BestDevice = Annotated[str | None, Option(help="cpu, cuda or cuda:N [default: a GPU if there is one].")]


def print_folder(run: "Run") -> None:
    """The last line of every `train` command."""
    from discorpus.trainers.harness.processes import is_main_process

    if is_main_process():
        print(run.folder)
