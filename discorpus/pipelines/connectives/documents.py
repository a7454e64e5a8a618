"""The card and the report of a dataset of connective examples."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from markupsafe import Markup

from discorpus.pipelines.reports.browser import Card, render_browser
from discorpus.pipelines.reports.page import bar_chart, heat_table, section
from discorpus.pipelines.reports.page.blocks import Section
from discorpus.pipelines.reports.release import ReleaseDocuments
from discorpus.pipelines.storage.parquet import read_parquet
from discorpus.schemas.connectives.dataset import MODEL_LABELLED, ConnectiveDataset
from discorpus.schemas.release.reader import Release

_CONNECTIVES, _EXAMPLES = 25, 600
_POOL = 30_000  # About so many rows are read to choose the examples from.


def connective_sections(release: Release, previous: Release | None) -> list[Section]:
    columns = ["id", "explicit", "sense", "connective", "arg1", "arg2", "target", "slot_start", "slot_end"]
    step, tallies, pool = release.manifest.rows() // _POOL + 1, [], []
    for file in release.files():
        shard = read_parquet(file, columns)
        tallies.append(
            pl.DataFrame(shard.select(["connective", "sense", "explicit"])).group_by(pl.all()).len()
        )
        pool.append(pl.DataFrame(shard.take(np.arange(0, len(shard), step))))
    rows = pl.concat(pool)
    uses = pl.concat(tallies).with_columns(group=pl.col("sense").str.split(".").list.head(2).list.join("."))
    count, explicit = pl.col("len"), pl.col("explicit")
    senses = uses.group_by("group").agg(explicit=(count * explicit).sum(), implicit=(count * ~explicit).sum())
    senses = senses.sort("group")
    counts = uses.group_by("connective").agg(count.sum()).sort("len", "connective", descending=[True, False])
    common = counts.filter(pl.col("connective") != "none").head(_CONNECTIVES)
    pairs = {row[:2]: row[2] for row in uses.group_by("connective", "group").agg(count.sum()).rows()}
    # Each connective and sense gets an example before any gets its second, the common pairs first.
    pair = "connective", "sense"
    examples = rows.sample(fraction=1, shuffle=True, seed=0).sort(
        pl.int_range(pl.len()).over(pair), pl.len().over(pair), descending=[False, True], maintain_order=True
    )
    return [
        section(
            "Senses and connectives",
            MODEL_LABELLED if ConnectiveDataset(release.path, release.manifest).is_model_labelled else "",
            bar_chart(
                "Examples by sense",
                senses["group"].to_list(),
                {kind: senses[kind].to_list() for kind in ("explicit", "implicit")},
                horizontal=True,
                stacked=True,
            ),
            bar_chart(
                "Commonest connectives",
                common["connective"].to_list(),
                {"examples": common["len"].to_list()},
                horizontal=True,
            ),
            heat_table(
                "Senses by connective",
                ["Connective", *(sense.replace(".", " ") for sense in senses["group"])],
                [
                    [name, *(pairs.get((name, sense)) for sense in senses["group"])]
                    for name in counts["connective"]
                ],
                note="Shaded within each row. An implicit relation has the connective none.",
                by_row=True,
            ),
        ),
        section(
            "Examples",
            render_browser([_card(row) for row in examples.head(_EXAMPLES).rows(named=True)], "examples", 10),
        ),
    ]


def _card(row: dict[str, Any]) -> Card:
    return Card(
        heading=f"{row['connective']}: {row['sense']}",
        facts=row["id"],
        body=Markup("<p>{}</p><small>Arg1: {}<br>Arg2: {}</small>").format(
            _marked(row), row["arg1"], row["arg2"]
        ),
        tags={"connective": [row["connective"]], "sense": [row["sense"]]},
    )


def _marked(row: dict[str, Any]) -> Markup:
    """An implicit relation has a caret where a connective could stand."""
    target, start, end = row["target"], row["slot_start"], row["slot_end"]
    return Markup("{}<mark>{}</mark>{}").format(target[:start], target[start:end] or "^", target[end:])


DOCUMENTS = ReleaseDocuments(Path(__file__).with_name("card.md.jinja"), connective_sections)
