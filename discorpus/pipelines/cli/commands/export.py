"""`discorpus export`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from discorpus.pipelines.cli.app import app

_FORMATS = "Posts: rs3, dis, rsd, svg, jsonl or convokit. Connectives: seq2seq or jsonl."


@app.command()
def export(
    folder: Annotated[Path, Argument(metavar="DIR", help="A dataset's folder, or one release.")],
    output_format: Annotated[str, Option("--format", metavar="FORMAT", help=_FORMATS)],
    to: Annotated[Path, Option(help="A new or empty folder; for jsonl, a new file.")],
    split: Annotated[str | None, Option(help="Only train, validation or test.")] = None,
    ids: Annotated[list[str] | None, Option("--id", help="Only this row. Repeat it for more.")] = None,
    subreddits: Annotated[list[str] | None, Option("--subreddit", help="Only this subreddit.")] = None,
    sample: Annotated[int | None, Option(min=1, metavar="N", help="Only N rows, drawn at random.")] = None,
    seed: Annotated[int, Option(min=0, help="For --sample.")] = 0,
    variant: Annotated[str | None, Option(help="For seq2seq [default: full-order-connective].")] = None,
) -> None:
    """Write a release in the format of another tool."""
    from discorpus.pipelines.exports.export import export

    count = export(
        folder,
        output_format.lower(),
        to,
        split=split,
        ids=ids or (),
        subreddits=subreddits or (),
        sample=sample,
        seed=seed,
        variant=variant,
    )
    print(f"Exported {count:,} row{'' if count == 1 else 's'} to {to}", file=sys.stderr)
