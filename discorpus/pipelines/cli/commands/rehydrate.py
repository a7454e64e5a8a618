"""`discorpus rehydrate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from discorpus.pipelines.cli.app import app
from discorpus.pipelines.cli.options import AllowShrink, Out


@app.command()
def rehydrate(
    standoff: Annotated[
        Path, Argument(metavar="STANDOFF", help="A folder that export --format standoff wrote.")
    ],
    sources: Annotated[
        list[str] | None, Argument(metavar="SOURCE...", help="Your own dumps, in any form that build takes.")
    ] = None,
    out: Out = None,
    config: Annotated[
        Path | None, Option(metavar="RECIPE", help="A recipe of your own, to say how your sources are read.")
    ] = None,
    workers: Annotated[
        int | None, Option(min=1, metavar="N", help="Processes. [default: one a core]")
    ] = None,
    allow_shrink: AllowShrink = False,
) -> None:
    """Put the text back into a corpus that was published without it."""
    from discorpus.pipelines.standoff.rehydration import rehydrate

    print(rehydrate(standoff, sources, out, config, workers=workers, allow_shrink=allow_shrink))
