"""`discorpus serve`."""

import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from discorpus.pipelines.cli.app import app


@app.command()
def serve(
    recipe: Annotated[Path, Argument(metavar="RECIPE", help="A TOML recipe with sources and out.")],
    port: Annotated[
        int, Option(min=1, max=65535, metavar="N", help="For Prefect's UI and API, on 127.0.0.1.")
    ] = 4200,
) -> None:
    """Build, train and evaluate on the recipe's schedule, with Prefect's UI, until stopped."""
    from discorpus.pipelines.scheduling import serving

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        serving.serve(recipe, port)
