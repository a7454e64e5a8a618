"""`discorpus build`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from discorpus.pipelines.cli.app import app
from discorpus.pipelines.cli.options import DEVICE, PARSER, AllowShrink, Out


@app.command()
def build(
    sources: Annotated[
        list[str] | None,
        Argument(
            metavar="SOURCE...", help="Files, folders, globs, or ConvoKit names such as subreddit-Cornell."
        ),
    ] = None,
    out: Out = None,
    config: Annotated[Path | None, Option(metavar="RECIPE", help="A TOML recipe. Flags override it.")] = None,
    workers: Annotated[
        int | None, Option(min=1, metavar="N", help="Processes. [default: one a core]")
    ] = None,
    shard_rows: Annotated[int | None, Option(min=1, metavar="N", help="The most rows in a file.")] = None,
    parser: Annotated[str | None, PARSER] = None,
    tagger: Annotated[
        str | None, Option(metavar="NAME", help="Tags for TextRank: default, or spacy as in the paper.")
    ] = None,
    device: Annotated[str | None, DEVICE] = None,
    allow_shrink: AllowShrink = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Say what would be done, and about how long it would take.")
    ] = False,
    show: Annotated[
        int,
        Option(
            min=0, metavar="N", show_default=False, help="With --dry-run: print N kept and N dropped records."
        ),
    ] = 0,
) -> None:
    """Build or refresh a corpus of posts with RST trees and keyphrases."""
    if show and not dry_run:
        raise BadParameter("it needs --dry-run.", param_hint="--show")
    from discorpus.pipelines.posts import api

    run: Callable[..., object] = partial(api.plan, show=show) if dry_run else api.build
    models = {"parser": parser, "tagger": tagger, "device": device}
    print(
        run(sources, out, config, allow_shrink=allow_shrink, workers=workers, shard_rows=shard_rows, **models)
    )
