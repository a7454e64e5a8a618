"""Choosing the posts that the report shows, without reading the whole release."""

from collections import Counter
from random import Random

import polars as pl
from markupsafe import Markup

from discorpus.pipelines.reports.browser import Card, render_browser
from discorpus.pipelines.storage.parquet import open_parquet
from discorpus.schemas.formats.svg import write_svg
from discorpus.schemas.post import Post
from discorpus.schemas.release.columns import RECORD_COLUMNS
from discorpus.schemas.release.reader import Release

_COLUMNS = [*RECORD_COLUMNS.names, "edus", "tree", "keyphrases"]
_SHARDS, _CANDIDATES = 24, 2400
_POSTS, _SHORT_EDUS, _ALL_EDUS = 100, 20, 2000


def post_browser(release: Release) -> Markup:
    chosen = _choose(_candidates(release))
    return render_browser([_card(Post.from_row(row)) for row in chosen.iter_rows(named=True)], "posts", 5)


def _candidates(release: Release) -> pl.DataFrame:
    """The start of one row group from each of some shards, shuffled."""
    random = Random(0)
    shards = [shard for shard in release.manifest.shards if shard.rows]
    shards = random.sample(shards, min(len(shards), _SHARDS))
    frames = []
    for shard in shards:
        with open_parquet(release.path / shard.path) as file:
            group = random.randrange(file.num_row_groups)
            batches = file.iter_batches(_CANDIDATES // len(shards), [group], _COLUMNS)
            frames.append(pl.DataFrame(next(batches)).with_columns(split=pl.lit(shard.split)))
    return pl.concat(frames).sample(fraction=1, shuffle=True, seed=0)


def _choose(posts: pl.DataFrame) -> pl.DataFrame:
    """Subreddits take turns, and then each relation that is still missing gets a post."""
    size = pl.col("edus").list.len()
    posts = posts.sort(size.clip(lower_bound=_SHORT_EDUS), maintain_order=True)
    posts = posts.sort(size > _SHORT_EDUS, pl.int_range(pl.len()).over("subreddit"), maintain_order=True)
    relations = posts["tree"].list.eval(pl.element().struct.field("relation")).to_list()
    shown: Counter[str] = Counter()
    chosen: list[int] = []
    for number, names in enumerate(relations):
        is_wanted = len(chosen) < _POSTS or not shown.keys() >= set(names)
        if is_wanted and (not chosen or shown.total() + len(names) <= _ALL_EDUS):
            chosen.append(number)
            shown.update(names)
    return posts[chosen]


def _card(post: Post) -> Card:
    date = post.created_utc.date().isoformat() if post.created_utc else None
    facts = [post.subreddit and f"r/{post.subreddit}", date, post.extra["split"], post.id]
    return Card(
        heading=post.title or "",
        facts=" · ".join(filter(None, facts)),
        body=Markup('<div class="tree">{}</div>').format(Markup(write_svg(post))),
        tags={
            "subreddit": [post.subreddit or "(unknown)"],
            "relation": sorted({node.relation for node in post.tree}),
        },
    )
