"""The keyphrases that set each subreddit apart."""

import polars as pl

from discorpus.schemas.release.chunks import Chunk, RowGroup, in_threads, plan_chunks
from discorpus.schemas.release.reader import Release
from discorpus.schemas.release.tables import Keyphrases

SAMPLED_POSTS = 100_000
BEST_OF_POST, LEAST_RATIO = 10, 3

_SHOWN = 10
_DETERMINERS = (
    "a|an|the|this|that|these|those|my|your|his|her|its|our|their|some|any|no|all|every|each|many|most|more|"
    "other|another|such|same|few|one|two"
)
# The nouns of any conversation, which TextRank ranks high everywhere.
_GENERAL = """people person thing things time times way ways lot lots day days week weeks month months year
years something anything nothing everything someone anyone everyone somebody others one ones part point fact
case kind sort stuff bit example reason idea today yesterday course place end problem question"""


def key_phrases(release: Release, subreddits: list[str]) -> dict[str, list[str]]:
    """For each, those that it has far more often than the rest do, by Dunning's log-likelihood.

    A phrase counts once in a thread, so that one long thread does not speak for its subreddit. With nothing
    to compare a subreddit with, its commonest phrases come first. A large release is sampled.
    """
    step = -(-release.manifest.rows() // SAMPLED_POSTS)
    found = pl.concat(in_threads(_phrases, list(plan_chunks(release))[::step]))
    here, there = pl.col("threads"), pl.col("threads").sum().over("phrase") - pl.col("threads")
    size = pl.col("threads").sum().over("subreddit")
    rest = pl.col("threads").sum() - size
    rate = (here + there) / (size + rest)
    keyness = here * (here / size / rate).log() + (there * (there / rest / rate).log()).fill_nan(0)
    best = (
        found.group_by("subreddit", "phrase")
        .agg(posts=pl.len(), threads=pl.col("thread").n_unique().cast(pl.Float64))
        .with_columns(keyness=keyness.round(9), is_apart=here * rest >= LEAST_RATIO * there * size)
        .filter("is_apart", pl.col("posts") > 1, pl.col("subreddit").is_in(subreddits))
        .sort("keyness", "threads", "posts", "phrase", descending=[True, True, True, False])
        .group_by("subreddit")
        .agg(pl.col("phrase").head(_SHOWN))
    )
    lists = dict(best.iter_rows())
    return {name: lists[name] for name in subreddits if name in lists}


def _phrases(groups: list[RowGroup]) -> pl.DataFrame:
    """A row for each post and each of its best phrases."""
    rows = Keyphrases(Chunk(groups))
    rows = rows.where(rows["rank"].to_numpy() <= BEST_OF_POST)
    bare = rows["text"].str.to_lowercase().str.replace(rf"^(?:(?:{_DETERMINERS})\s+)+", "")
    columns = {
        "subreddit": rows["subreddit"].fill_null(""),
        "thread": rows["thread_id"].hash(),
        "phrase": bare,
    }
    return pl.DataFrame(columns | {"post": rows.posts}).filter(~bare.is_in(_GENERAL.split())).unique()
