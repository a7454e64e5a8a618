"""`discorpus run` and `discorpus serve`: a whole recipe, once or on a schedule."""

import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from discorpus.pipelines.cli.app import app
from discorpus.pipelines.cli.options import AllowShrink, Out


@app.command()
def run(
    recipe: Annotated[
        Path, Argument(metavar="RECIPE", help="A TOML recipe. The other arguments override it.")
    ],
    sources: Annotated[list[str] | None, Argument(metavar="SOURCE...", help="As for build.")] = None,
    out: Out = None,
    base: Annotated[Path | None, Option(metavar="DIR", help="A corpus to train on first.")] = None,
    model: Annotated[str | None, Option(metavar="NAME", help="The model to start from.")] = None,
    max_steps: Annotated[int | None, Option(min=1, metavar="N", help="For every model trained.")] = None,
    plans: Annotated[int | None, Option(min=1, metavar="N", help="Test texts to write.")] = None,
    workers: Annotated[int | None, Option(min=1, metavar="N", help="The build's processes.")] = None,
    ablations: Annotated[bool, Option("--ablations", help="Train and score the ablation series.")] = False,
    allow_shrink: AllowShrink = False,
) -> None:
    """Build, train and evaluate, once. Whatever is already done is kept."""
    from discorpus.pipelines.downstream import api

    result = api.run(
        recipe,
        ablations=ablations,
        allow_shrink=allow_shrink,
        model=model,
        max_steps=max_steps,
        sources=sources or None,
        out=out,
        workers=workers,
        base={"dataset": base} if base else None,
        evaluation={"plans": plans} if plans else None,
    )
    print(result)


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
