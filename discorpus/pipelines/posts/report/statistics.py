"""Counts over all the posts of a release. It stores them, so that the next reads only changed shards."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import polars as pl

from discorpus.pipelines.storage.parquet import open_parquet
from discorpus.pipelines.storage.shards import unshared
from discorpus.schemas.release.reader import Release

STATISTICS_FILE = "statistics.json"
VERSION = 1
BEST_OF_POST, SHOWN_PHRASES = 5, 20

_STORED_PHRASES, _PHRASES_IN_MEMORY, _BATCH_ROWS = 2_000, 2_000_000, 20_000
_COLUMNS = ["subreddit", "created_utc", "text"]
_COLUMNS += [f"tree.list.element.{name}" for name in ("path", "relation", "nuclearity", "confidence")]
_COLUMNS += ["keyphrases.list.element.text"]
_PHRASES = pl.DataFrame(schema={"phrase": pl.String, "len": pl.Int64})


@dataclass
class Statistics:
    version: int = VERSION
    fingerprint: str = ""
    """The manifest's."""
    tallies: dict[str, dict[str, Counter[str]]] = field(default_factory=dict)
    """Such as `["month"]["train"]["2016-03"]` or `["relation"]["NS"]["Cause"]`. An unknown value is ""."""
    phrases: dict[str, int] = field(default_factory=dict)
    """The posts that have each common keyphrase among their best, commonest first."""
    unlisted: int = 0
    """No other keyphrase is in more posts than this."""

    def total(self, facet: str) -> Counter[str]:
        return sum(self.tallies.get(facet, {}).values(), Counter())


def stored_statistics(release: Release) -> Statistics | None:
    """None unless the file is there, whole, and about these very rows."""
    try:
        stored = Statistics(**msgspec.json.decode((release.path / STATISTICS_FILE).read_bytes()))
    except (FileNotFoundError, msgspec.DecodeError, TypeError):
        return None
    if (stored.version, stored.fingerprint) != (VERSION, release.manifest.fingerprint):
        return None
    stored.tallies = {
        facet: {name: Counter(counts) for name, counts in groups.items()}
        for facet, groups in stored.tallies.items()
    }
    return stored


def gather_statistics(release: Release, previous: Release | None) -> Statistics:
    statistics = (previous and _updated(release, previous)) or _counted_afresh(release)
    statistics.fingerprint = release.manifest.fingerprint
    # Unary plus drops the zeros, so that no name outlives its last post.
    statistics.tallies = {
        facet: {
            name: Counter(dict(sorted((+each).items()))) for name, each in sorted(groups.items()) if +each
        }
        for facet, groups in statistics.tallies.items()
    }
    return statistics


def _counted_afresh(release: Release) -> Statistics:
    statistics = Statistics()
    phrases = _count(statistics, release.files(), 1)
    statistics.phrases = dict(phrases.head(_STORED_PHRASES).iter_rows())
    statistics.unlisted += _highest(phrases.slice(_STORED_PHRASES))
    return statistics


def _updated(release: Release, previous: Release) -> Statistics | None:
    """The previous release's counts brought up to date, if that saves work and misses no top phrase."""
    statistics = stored_statistics(previous)
    come, gone = unshared(release, previous), unshared(previous, release)
    if statistics is None or sum(shard.rows for shard in come + gone) >= release.manifest.rows():
        return None
    added = _count(statistics, [release.path / shard.path for shard in come], 1)
    removed = _count(statistics, [previous.path / shard.path for shard in gone], -1)
    change = _merged([added, removed.with_columns(-pl.col("len"))])
    # Only listed phrases have an exact count to add to. The others raise the bound on theirs.
    counts, is_listed = Counter(statistics.phrases), pl.col("phrase").is_in(list(statistics.phrases))
    counts.update(dict(change.filter(is_listed).iter_rows()))
    ranked = sorted((+counts).items(), key=lambda item: (-item[1], item[0]))
    statistics.phrases = dict(ranked)
    statistics.unlisted += max(_highest(change.filter(~is_listed)), 0)
    least_shown = ranked[SHOWN_PHRASES - 1][1] if len(ranked) >= SHOWN_PHRASES else 1
    return statistics if statistics.unlisted < least_shown else None


def _count(statistics: Statistics, files: list[Path], sign: int) -> pl.DataFrame:
    """Add the files' posts to the tallies, or take them away. Returns their keyphrases, commonest first."""
    phrases = [_PHRASES]
    for posts in _batches(files):
        *tallies, found = pl.collect_all(_queries(posts.lazy()))
        for facet, group, value, count in pl.concat(tallies).iter_rows():
            statistics.tallies.setdefault(facet, {}).setdefault(group, Counter())[value] += sign * count
        phrases.append(found)
        if sum(map(len, phrases)) > _PHRASES_IN_MEMORY:
            # Only the rarest are let go: one that later becomes common is a few posts short.
            merged, kept = _merged(phrases), _PHRASES_IN_MEMORY // 4
            phrases = [merged[:kept].rechunk()]
            statistics.unlisted += _highest(merged.slice(kept))
    return _merged(phrases)


def _batches(files: list[Path]) -> Iterator[pl.DataFrame]:
    """Small shards are put together, since each query has a fixed cost."""
    frames: list[pl.DataFrame] = []
    for file in files:
        with open_parquet(file) as shard:
            for batch in shard.iter_batches(_BATCH_ROWS // 4, columns=_COLUMNS):
                frames.append(pl.DataFrame(batch).with_columns(split=pl.lit(file.parent.name)))
                if sum(map(len, frames)) >= _BATCH_ROWS:
                    yield pl.concat(frames)
                    frames = []
    if frames:
        yield pl.concat(frames)


def _queries(posts: pl.LazyFrame) -> list[pl.LazyFrame]:
    def tally(rows: pl.LazyFrame, facet: str, group: str, value: pl.Expr) -> pl.LazyFrame:
        counted = rows.group_by(group, value.alias("value")).len()
        text = pl.col("value").cast(pl.String).fill_null("")
        return counted.select(facet=pl.lit(facet), group=group, value=text, len="len")

    tree, node = pl.col("tree"), pl.element().struct
    nodes = posts.select(tree.explode().drop_nulls()).unnest("tree")
    best = pl.col("keyphrases").list.head(BEST_OF_POST).list.eval(node.field("text").str.to_lowercase())
    depth = tree.list.eval(node.field("path").str.len_bytes() + 1).list.max().fill_null(0)
    return [
        tally(posts, "subreddit", "split", pl.col("subreddit")),
        tally(posts, "month", "split", pl.col("created_utc").dt.date().dt.strftime("%Y-%m")),
        tally(posts, "words", "split", pl.col("text").str.count_matches(r"\S+")),
        tally(posts, "edus", "split", tree.list.len() + 1),
        tally(posts, "depth", "split", depth),
        tally(nodes, "relation", "nuclearity", pl.col("relation")),
        tally(nodes, "confidence", "nuclearity", (pl.col("confidence") * 10).cast(pl.Int32).clip(0, 9)),
        posts.select(phrase=best.list.unique().explode().drop_nulls())
        .group_by("phrase")
        .agg(pl.len().cast(pl.Int64)),
    ]


def _merged(phrases: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(phrases).group_by("phrase").sum().sort("len", "phrase", descending=[True, False])


def _highest(phrases: pl.DataFrame) -> int:
    return phrases["len"][0] if len(phrases) else 0
