"""`discorpus publish`, and `discorpus rehydrate` for those who receive a standoff form."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from discorpus.pipelines.cli.app import app
from discorpus.pipelines.cli.options import AllowShrink, Out

_PLACES = "s3://BUCKET/PATH, gs://BUCKET/PATH, hf://datasets/OWNER/NAME, or a folder."


@app.command()
def publish(
    folder: Annotated[
        Path | None, Argument(metavar="DIR", help="A dataset's folder, one release, or a standoff export.")
    ] = None,
    to: Annotated[str | None, Option(metavar="URL", help=_PLACES)] = None,
    config: Annotated[
        Path | None, Option(metavar="RECIPE", help="A TOML recipe with [publish]. Flags override it.")
    ] = None,
    standoff: Annotated[bool, Option("--standoff", help="Send the form without the posts' words.")] = False,
    allow_public: Annotated[
        bool, Option("--allow-public", help="Send text to a repository that is already public.")
    ] = False,
    allow_older: Annotated[
        bool, Option("--allow-older", help="Send a release that has rows which a newer one has lost.")
    ] = False,
    replace: Annotated[
        bool, Option("--replace", help="Take the place of another dataset, or of this one's other form.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Say what would be sent, and send nothing.")] = False,
) -> None:
    """Mirror the latest release to a bucket or a private Hugging Face dataset, sending only what changed."""
    from discorpus.pipelines.mirrors import api

    print(
        api.publish(
            folder,
            to,
            config,
            standoff=standoff or None,
            allow_public=allow_public or None,
            allow_older=allow_older,
            replace=replace,
            dry_run=dry_run,
        )
    )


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
