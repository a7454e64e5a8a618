"""The posts that the report shows. They are chosen without reading the whole release."""

from collections import Counter
from itertools import groupby
from random import Random

import polars as pl
from markupsafe import Markup

from discorpus.pipelines.reports.browser import Card, render_browser
from discorpus.pipelines.reports.page import details
from discorpus.pipelines.storage.parquet import open_parquet
from discorpus.schemas.formats.characters import printable
from discorpus.schemas.formats.svg import MARKED_KEYPHRASES, write_svg
from discorpus.schemas.post import Post
from discorpus.schemas.release.columns import ANNOTATION_COLUMNS, RECORD_COLUMNS, recipe_columns
from discorpus.schemas.release.reader import Release

_GUIDE = (
    "Each relation stands where its two sides meet. An arrow points to the nucleus, and ↔ joins two nuclei. "
    "Point at a relation, or tap it, to see how far its sides reach. Connectives are underlined, and the "
    "best keyphrases are in bold. All are a model's, and many are wrong. The sample favours short posts, and "
    "is spread over subreddits and relations."
)
_ARROWS = {"NS": "← {}", "SN": "{} →", "NN": "↔ {}"}
_SHARDS, _CANDIDATES = 24, 2400
_POSTS, _SHORT_EDUS, _ALL_EDUS = 100, 20, 2000


def post_browser(release: Release) -> Markup:
    chosen = _choose(_candidates(release))
    cards = [_card(Post.from_row(row)) for row in chosen.iter_rows(named=True)]
    return Markup("<p>{}</p>{}").format(_GUIDE, render_browser(cards, "posts", 5))


def _candidates(release: Release) -> pl.DataFrame:
    """The start of one row group from each of some shards, shuffled."""
    random = Random(0)
    shards = [shard for shard in release.manifest.shards if shard.rows]
    shards = random.sample(shards, min(len(shards), _SHARDS))
    added = recipe_columns(release.schema)
    columns = [name for name in (*RECORD_COLUMNS.names, *ANNOTATION_COLUMNS.names) if name not in added]
    frames = []
    for shard in shards:
        with open_parquet(release.path / shard.path) as file:
            group = random.randrange(file.num_row_groups)
            batches = file.iter_batches(_CANDIDATES // len(shards), [group], columns)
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
        body=_reading(post)
        + details("Diagram", Markup('<div class="tree">{}</div>').format(Markup(write_svg(post)))),
        tags={
            "subreddit": [post.subreddit or "(unknown)"],
            "relation": sorted({node.relation for node in post.tree}),
        },
    )


def _reading(post: Post) -> Markup:
    """Running text, with each node where its two sides meet. A style sheet writes the nodes' names."""
    text = printable(post.text)
    tags: dict[int, str] = {}
    for tag, spans in ("b", post.keyphrases[:MARKED_KEYPHRASES]), ("u", post.connectives):
        tags |= {at: tag for span in spans for at in range(span.start, span.end)}
    nodes = {node.split + 1: node for node in post.tree}
    parts, done = [], 0
    for number, (start, end) in enumerate(post.edus):
        parts.append(text[done:start])
        if node := nodes.get(number):
            signal = post.signal(node)
            facts = [
                node.label or node.relation,
                f"confidence {node.confidence:.2f}",
                signal and signal.sense,
            ]
            parts.append(
                Markup(
                    '<i tabindex="0" data-relation="{0.relation}" data-node="{0.first} {0.split} {0.last} '
                    '{0.nuclearity}" data-name="{1}" title="{2}"></i>'
                ).format(node, _ARROWS[node.nuclearity].format(node.relation), ", ".join(filter(None, facts)))
            )
        runs = [(tag, "".join(text[at] for at in run)) for tag, run in groupby(range(start, end), tags.get)]
        marked = (Markup("<{0}>{1}</{0}>").format(tag, run) if tag else run for tag, run in runs)
        parts.append(Markup("<span>{}</span>").format(Markup().join(marked)))
        done = end
    return Markup('<p class="reading">{}</p>').format(Markup().join(parts))
