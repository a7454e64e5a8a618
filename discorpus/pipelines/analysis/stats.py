"""The share of each relation in each group of posts, with its interval and the parser's score."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from discorpus.pipelines.analysis.counting import COUNTED, Counted, count, is_of_items
from discorpus.pipelines.analysis.figure import draw, figure_format
from discorpus.pipelines.analysis.outputs import new_file, outside
from discorpus.pipelines.analysis.query import Query
from discorpus.pipelines.analysis.results import Stats
from discorpus.pipelines.analysis.scores import Scores, f1
from discorpus.pipelines.analysis.sheets import table_format, write_table
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.formats.characters import one_line
from discorpus.schemas.reddit import subreddit_name
from discorpus.schemas.release.corpus import Corpus, open_corpus

_OWN_COLUMNS = ("count", "total", "threads", "share", "low", "high", "f1")


def stats(
    corpus: Corpus | str | Path,
    by: str | None = None,
    *,
    of: str = "relation",
    compare: Sequence[object] | None = None,
    level: int = 3,
    figure: str | Path | None = None,
    to: str | Path | None = None,
    **conditions: Any,
) -> Stats:
    """The shares `of` each relation, label, nuclearity, connective or sense, or of implicit relations.

        stats("corpus", "subreddit", relation="Contrast", compare=["changemyview", "offmychest"])

    `by` is `month`, `year`, `kind`, a column of the posts, or anything that `of` can be. Two groups are
    compared unasked. The `conditions` are those of `search`. One on what is counted chooses the rows to
    show, and the others narrow what is counted. Senses are cut to `level`. `figure` and `to` are files for
    a picture and for the rows.
    """
    corpus, query = open_corpus(corpus), Query(**conditions)
    if of not in COUNTED:
        raise DiscorpusError(f"Cannot count '{of}': choose from {', '.join(COUNTED)}.")
    if level not in (1, 2, 3):
        raise DiscorpusError(f"A sense has the levels 1, 2 and 3, not {level}.")
    if compare is not None and (by is None or isinstance(compare, str) or len(compare) != 2):
        raise DiscorpusError("--compare takes two of the groups that --by makes.")
    if figure:
        figure_format(figure := outside(corpus, figure))
    query.check(corpus, [of, by] if by and is_of_items(corpus, by) else [of])

    def measure() -> Stats:
        chosen = getattr(query, of, None)
        narrowing = Query(**{name: value for name, value in conditions.items() if name != of})
        counted = count(
            corpus, of, by, level, narrowing, lambda value: not chosen or query.accepts(of, value)
        )
        if not counted.values:
            raise DiscorpusError(f"No {of} {' or '.join(chosen or ())} is among those that are counted.")
        return _results(counted, of, by, compare, corpus.manifest.scores)

    if to is None:
        result = measure()
    else:
        format = table_format(to)
        with new_file(outside(corpus, to)) as staged:
            result = measure()
            write_table(format, [result.rows], result.rows.schema, len(result.rows), staged)
    if figure:
        draw(result, Path(figure))
    return result


def _results(
    counted: Counted, of: str, by: str | None, compare: Sequence[object] | None, scores: Scores
) -> Stats:
    groups, values, shares = counted
    column = f"source_{by}" if by in (of, *_OWN_COLUMNS) else by or "group"
    pair = [_find(groups, by, name) for name in compare] if compare else [0, 1] * (len(groups) == 2)
    if pair and pair[0] == pair[1]:
        raise DiscorpusError("--compare takes two different groups.")
    shown = np.array(pair or range(len(groups)))
    measured = pl.Series([f1(scores, of, value) for value in values], dtype=pl.Float64)
    order = np.argsort(-shares.counts[shown].sum(axis=0), kind="stable")
    group, value = np.repeat(shown, len(values)), np.tile(order, len(shown))
    rows = pl.DataFrame(
        {
            column: groups.gather(group),
            of: pl.Series(values).gather(value),
            "count": shares.counts[group, value].astype(np.int64),
            "share": shares.shares[group, value],
            "low": shares.bounds[0][group, value],
            "high": shares.bounds[1][group, value],
            "total": shares.totals[group, 0].astype(np.int64),
            "threads": shares.threads[group, 0],
            "f1": measured.gather(value),
        }
    )
    differences = None
    if pair:
        gap, low, high = shares.difference(*pair)
        differences = pl.DataFrame({of: values, "difference": gap, "low": low, "high": high})[order]
        differences = differences.select(
            of,
            pl.lit(groups[pair[:1]]).first().alias("first"),
            pl.lit(groups[pair[1:]]).first().alias("second"),
            pl.exclude(of),
        )
    return Stats(of, column, rows, differences, has_scores=bool(scores))


def _find(groups: pl.Series, by: str | None, given: object) -> int:
    """As it is spelt, or failing that in any case."""
    names, wanted = [str(group) for group in groups], str(given)
    lowered = [name.lower() for name in names]
    for among, name in (
        (names, wanted),
        (lowered, subreddit_name(wanted) if by == "subreddit" else wanted.lower()),
    ):
        if name in among:
            return among.index(name)
    some = ", ".join(names[:20]) + ", ..." * (len(names) > 20)
    raise DiscorpusError(f"There is no {by} '{given}' to compare. The groups are {one_line(some)}.")
