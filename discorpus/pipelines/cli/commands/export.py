"""`discorpus export`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from discorpus.pipelines.cli.app import app

_FORMATS = (
    "csv, xlsx, parquet or jsonl, which the end of --to can also say. "
    "For posts also standoff, rs3, dis, rsd, svg or convokit, and for connectives seq2seq."
)
_TABLES = "A flat table of a corpus: posts, edus, relations, connectives or keyphrases."


@app.command()
def export(
    folder: Annotated[Path, Argument(metavar="DIR", help="A dataset's folder, or one release.")],
    to: Annotated[Path, Option(help="A new file for a table or jsonl, and otherwise a new or empty folder.")],
    output_format: Annotated[str | None, Option("--format", metavar="FORMAT", help=_FORMATS)] = None,
    table: Annotated[str | None, Option(metavar="NAME", help=_TABLES)] = None,
    split: Annotated[str | None, Option(help="Only train, validation or test.")] = None,
    ids: Annotated[list[str] | None, Option("--id", help="Only this row. Repeat it for more.")] = None,
    subreddits: Annotated[list[str] | None, Option("--subreddit", help="Only this subreddit.")] = None,
    sample: Annotated[int | None, Option(min=1, metavar="N", help="Only N rows, drawn at random.")] = None,
    seed: Annotated[int, Option(min=0, help="For --sample.")] = 0,
    variant: Annotated[str | None, Option(help="For seq2seq [default: full-order-connective].")] = None,
) -> None:
    """Write a release in the format of another tool."""
    from discorpus.pipelines.analysis.sheets import table_format
    from discorpus.pipelines.exports.export import export

    if output_format is None:
        endings = [ending[1:].lower() for ending in to.suffixes]
        output_format = "jsonl" if "jsonl" in endings[-2:] else table_format(to)
    count = export(
        folder,
        output_format.lower(),
        to,
        table=table,
        split=split,
        ids=ids or (),
        subreddits=subreddits or (),
        sample=sample,
        seed=seed,
        variant=variant,
    )
    print(f"Exported {count:,} row{'' if count == 1 else 's'} to {to}", file=sys.stderr)
