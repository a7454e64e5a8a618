"""The flat table, the card and the report of a standoff form. All are made from its own rows."""

from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from discorpus.pipelines.reports.page import details, figures, heat_table, render_page, section
from discorpus.pipelines.reports.page.blocks import Section
from discorpus.pipelines.reports.release import ReleaseDocuments
from discorpus.schemas.release.manifest import SPLITS
from discorpus.schemas.release.reader import Release
from discorpus.schemas.tree import RELATIONS

POSTS_FILE = "posts.csv.gz"

_FLAT = ["id", "thread_id", "parent_id", "split", "subreddit", "created_utc", "score", "characters"]
_COUNTED = {relation: relation.lower().replace("-", "_") for relation in RELATIONS}
_UNFOLDED_ROWS = 36


def flat_posts(standoff: pa.Table) -> pl.DataFrame:
    """A row for each post, with its number of nodes of each relation."""
    trees = standoff["tree"].combine_chunks()
    relations = pc.index_in(trees.flatten().field("relation"), pa.array(RELATIONS)).to_numpy()
    cells = pc.list_parent_indices(trees).to_numpy() * len(RELATIONS) + relations
    counts = np.bincount(cells, minlength=len(trees) * len(RELATIONS)).reshape(-1, len(RELATIONS))
    columns = dict(zip(_COUNTED.values(), counts.T, strict=True))
    return pl.DataFrame(standoff.select(_FLAT)).with_columns(edus=counts.sum(axis=1) + 1, **columns)


class Tally:
    """What the report shows."""

    def __init__(self) -> None:
        self.subreddits, self.months, self.relations = Counter[str](), Counter[str](), Counter[str]()

    def add(self, posts: pl.DataFrame) -> None:
        self.subreddits.update(dict(posts["subreddit"].drop_nulls().value_counts().iter_rows()))
        months = posts["created_utc"].drop_nulls().dt.strftime("%Y-%m")
        self.months.update(dict(months.value_counts().iter_rows()))
        self.relations.update({relation: int(posts[name].sum()) for relation, name in _COUNTED.items()})

    def sections(self, release: Release, previous: Release | None) -> list[Section]:
        """Tables, since each drawing of a chart has other ids in it."""
        subreddits, months = _ranked(self.subreddits), sorted(self.months.items())
        return [
            section(
                "Which dumps you need",
                _counts("Posts by subreddit", ["Subreddit", "Posts"], subreddits),
                _counts("Posts by month", ["Month", "Posts"], months),
            ),
            section(
                "Relations",
                "The trees are model-labelled, and many are wrong.",
                _counts("Nodes by relation", ["Relation", "Nodes"], _ranked(+self.relations)),
            ),
        ]


class StandoffDocuments(ReleaseDocuments):
    @classmethod
    def of(cls, tally: Tally) -> StandoffDocuments:
        return cls(Path(__file__).with_name("card.md.jinja"), tally.sections)

    def _report(self, release: Release, previous: Release | None) -> str:
        manifest = release.manifest
        sizes = {"Posts": manifest.rows()} | {split.capitalize(): manifest.rows(split) for split in SPLITS}
        return render_page(
            f"Posts without their text, release {manifest.name}",
            section("Size", figures(sizes), "README.md tells how to put the text back."),
            *self.sections(release, previous),
            subtitle=f"Built with discorpus on {manifest.created[:10]}.",
        )


def _ranked(counts: Counter[str]) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))


def _counts(title: str, header: list[str], rows: list[tuple[str, int]]) -> str:
    if len(rows) > _UNFOLDED_ROWS:
        return details(f"{title} ({len(rows):,} rows)", heat_table("", header, rows))
    return heat_table(title, header, rows) if rows else ""
