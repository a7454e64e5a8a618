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
    subreddit: Annotated[
        list[str] | None, Option(metavar="NAME", help="Keep only this subreddit. Repeatable.")
    ] = None,
    keyword: Annotated[
        list[str] | None,
        Option(metavar="WORD", help="Keep records with this word or phrase; * is any ending. Repeatable."),
    ] = None,
    since: Annotated[str | None, Option(metavar="DATE", help="Keep records from this date on.")] = None,
    before: Annotated[str | None, Option(metavar="DATE", help="Keep records before this date.")] = None,
    sample: Annotated[
        float | None, Option(metavar="SHARE", help="Keep this share of the threads, such as 0.01.")
    ] = None,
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
    filters = {"subreddits": subreddit, "keywords": keyword, "since": since, "before": before}
    settings = {
        "filters": {key: value for key, value in filters.items() if value is not None},
        "sample": None if sample is None else {"share": sample},
        **{
            "parser": parser,
            "tagger": tagger,
            "device": device,
            "workers": workers,
            "shard_rows": shard_rows,
        },
    }
    print(run(sources, out, config, allow_shrink=allow_shrink, **settings))
