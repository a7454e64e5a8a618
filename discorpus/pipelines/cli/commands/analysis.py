"""`discorpus search` and `discorpus stats`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from discorpus.pipelines.cli.app import app

Folder = Annotated[Path, Argument(metavar="DIR", help="A corpus's folder, or one release.")]
Relation = Annotated[list[str] | None, Option(metavar="NAME", help="Such as Contrast.")]
Label = Annotated[list[str] | None, Option(metavar="NAME", help="A fine label, such as concession.")]
Nuclearity = Annotated[list[str] | None, Option(metavar="NN|NS|SN", help="Which sides are nuclei.")]
Connective = Annotated[
    list[str] | None, Option(metavar="WORDS", help="Such as 'even though', or none for implicit.")
]
Sense = Annotated[
    list[str] | None, Option(metavar="NAME", help="A PDTB sense or a part of one, such as Cause.")
]
Words = Annotated[
    list[str] | None, Option(metavar="PHRASE", help="Whole words, in any case, anywhere in a hit.")
]
Nucleus = Annotated[list[str] | None, Option(metavar="PHRASE", help="The same, in a nucleus.")]
Satellite = Annotated[list[str] | None, Option(metavar="PHRASE", help="The same, in the satellite.")]
Subreddit = Annotated[list[str] | None, Option(metavar="NAME", help="Only this subreddit.")]
Split = Annotated[str | None, Option(metavar="NAME", help="Only train, validation or test.")]
MinConfidence = Annotated[float | None, Option(metavar="0..1", help="The least confidence of the parser.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


@app.command()
def search(
    corpus: Folder,
    relation: Relation = None,
    label: Label = None,
    nuclearity: Nuclearity = None,
    connective: Connective = None,
    sense: Sense = None,
    words: Words = None,
    nucleus: Nucleus = None,
    satellite: Satellite = None,
    subreddit: Subreddit = None,
    split: Split = None,
    min_confidence: MinConfidence = None,
    sample: Annotated[int | None, Option(min=0, metavar="N", help="[default: 20, or all with --to]")] = None,
    seed: Annotated[int, Option(min=0, help="For the sample.")] = 0,
    to: Annotated[Path | None, Option(metavar="FILE", help="A new .csv, .xlsx or .parquet file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Find examples of a relation or a connective, and count them.

    A hit meets all the conditions. Repeat one to allow any of several values.
    """
    arguments = {name: value for name, value in locals().items() if name != "as_json"}
    from discorpus.pipelines.analysis.search import search

    hits = search(**arguments)
    if as_json:
        _print_json({"total": hits.total, "rows": hits.rows.to_dicts()})
    elif to:
        print(f"Wrote {to}: {hits.summary()}", file=sys.stderr)
    else:
        print(hits)


@app.command()
def stats(
    corpus: Folder,
    by: Annotated[
        str | None,
        Option(metavar="NAME", help="subreddit, month, year, kind, a column, or anything that --of takes."),
    ] = None,
    of: Annotated[
        str, Option(metavar="NAME", help="relation, label, nuclearity, connective, sense or implicit.")
    ] = "relation",
    compare: Annotated[
        tuple[str, str] | None, Option(metavar="A B", help="Show only these groups, and A less B.")
    ] = None,
    level: Annotated[int, Option(min=1, max=3, help="How many levels of a sense to tell apart.")] = 3,
    relation: Relation = None,
    label: Label = None,
    nuclearity: Nuclearity = None,
    connective: Connective = None,
    sense: Sense = None,
    words: Words = None,
    nucleus: Nucleus = None,
    satellite: Satellite = None,
    subreddit: Subreddit = None,
    split: Split = None,
    min_confidence: MinConfidence = None,
    figure: Annotated[Path | None, Option(metavar="FILE", help="Draw a .pdf, .svg or .png file.")] = None,
    to: Annotated[Path | None, Option(metavar="FILE", help="A new .csv, .xlsx or .parquet file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show the share of each relation, with a 95% interval that resamples threads.

    A condition on what is counted chooses the rows to show, as in --relation Contrast. Any other narrows what
    is counted, as in --of connective --relation Contrast.
    """
    arguments = {name: value for name, value in locals().items() if name != "as_json"}
    from discorpus.pipelines.analysis.stats import stats

    result = stats(**arguments)
    if as_json:
        _print_json(result.to_dict())
    else:
        print(result)


def _print_json(content: dict[str, Any]) -> None:
    print(json.dumps(content, indent=2, default=lambda time: time.isoformat()))
