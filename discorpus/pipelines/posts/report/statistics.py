"""Counts over all the posts of a release. It stores them, so that the next reads only changed shards."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import msgspec
import numpy as np
import polars as pl

from discorpus.pipelines.storage.shards import unshared
from discorpus.schemas.release.chunks import Chunk, Coded, RowGroup, in_threads, plan_chunks
from discorpus.schemas.release.manifest import Shard
from discorpus.schemas.release.reader import Release
from discorpus.schemas.release.tables import Connectives, Posts, Relations

STATISTICS_FILE = "statistics.json"
VERSION = 2

_MONTHS = 360


@dataclass
class Statistics:
    version: int = VERSION
    fingerprint: str = ""
    """The manifest's."""
    tallies: dict[str, dict[str, Counter[str]]] = field(default_factory=dict)
    """Such as `["month"]["train"]["2016-03"]` or `["relation"]["NS"]["Cause"]`. An unknown value is ""."""

    def total(self, facet: str) -> Counter[str]:
        total: Counter[str] = Counter()
        for counts in self.tallies.get(facet, {}).values():
            total.update(counts)
        return total

    def series(self, facet: str, groups: Sequence[str], values: list[str]) -> dict[str, list]:
        tallies = self.tallies.get(facet, {})
        return {group: [tallies.get(group, Counter())[value] for value in values] for group in groups}

    def months(self) -> list[str]:
        """From the first to the last, so that one without posts shows as a gap, unless a date is far out."""
        months = sorted(filter(None, self.total("month")))
        numbers = [int(month[:-3]) * 12 + int(month[-2:]) - 1 for month in months]
        if not numbers or numbers[-1] - numbers[0] > _MONTHS:
            return months
        return [f"{each // 12:04d}-{each % 12 + 1:02d}" for each in range(numbers[0], numbers[-1] + 1)]


def stored_statistics(release: Release) -> Statistics | None:
    """None unless the file is there, whole, and about these very rows."""
    try:
        stored = Statistics(**msgspec.json.decode((release.path / STATISTICS_FILE).read_bytes()))
    except FileNotFoundError, msgspec.DecodeError, TypeError:
        return None
    if (stored.version, stored.fingerprint) != (VERSION, release.manifest.fingerprint):
        return None
    stored.tallies = {
        facet: {name: Counter(counts) for name, counts in groups.items()}
        for facet, groups in stored.tallies.items()
    }
    return stored


def gather_statistics(release: Release, previous: Release | None) -> Statistics:
    statistics = previous and _updated(release, previous)
    if not statistics:
        _count(statistics := Statistics(), release, release.manifest.shards, 1)
    statistics.fingerprint = release.manifest.fingerprint
    # Unary plus drops the zeros, so that no name outlives its last post.
    statistics.tallies = {
        facet: {
            name: Counter(dict(sorted((+each).items()))) for name, each in sorted(groups.items()) if +each
        }
        for facet, groups in statistics.tallies.items()
    }
    return statistics


def _updated(release: Release, previous: Release) -> Statistics | None:
    """The previous release's counts brought up to date, if that saves work."""
    statistics = stored_statistics(previous)
    come, gone = unshared(release, previous), unshared(previous, release)
    if statistics is None or sum(shard.rows for shard in come + gone) >= release.manifest.rows():
        return None
    _count(statistics, release, come, 1)
    _count(statistics, previous, gone, -1)
    return statistics


def _count(statistics: Statistics, release: Release, shards: list[Shard], sign: int) -> None:
    """Add the shards' posts to the tallies, or take them away."""
    some = replace(release, manifest=replace(release.manifest, shards=shards))
    for tallies in in_threads(_tallies, plan_chunks(some)):
        for facet, counts in tallies.items():
            groups = statistics.tallies.setdefault(facet, {})
            for group, value, count in counts:
                if group not in groups:
                    groups[group] = Counter()
                groups[group][value] += sign * count


def _tallies(groups: list[RowGroup]) -> dict[str, Iterator[tuple[str, str, int]]]:
    chunk = Chunk(groups)
    posts, nodes, connectives = Posts(chunk), Relations(chunk), Connectives(chunk)
    split, subreddit, month = _coded(posts["split"]), _coded(posts["subreddit"]), posts.periods("month")
    relation, nuclearity = nodes.coded("relation"), nodes.coded("nuclearity")
    depth = np.zeros(len(posts), np.uint32)
    np.maximum.at(depth, nodes.posts, pl.Series(chunk.field("tree", "path")).str.len_bytes().to_numpy() + 1)
    tenths = (nodes.numbers("confidence") * 10).astype(int).clip(0, 9)
    pairs = {
        "subreddit": (split, subreddit),
        "month": (split, month),
        "words": (split, _coded(posts["word_count"])),
        "edus": (split, _coded(chunk.lengths("tree") + 1)),
        "depth": (split, _coded(depth)),
        "relation": (nuclearity, relation),
        "confidence": (nuclearity, _coded(tenths)),
        "relation by subreddit": (Coded(subreddit.values, subreddit.codes[nodes.posts]), relation),
        "relation by month": (Coded(month.values, month.codes[nodes.posts]), relation),
    }
    if len(connectives):
        pairs["connective by sense"] = connectives.coded("sense"), connectives.coded("connective")
    return {facet: _crossed(*pair) for facet, pair in pairs.items()}


def _coded(values: pl.Series | np.ndarray) -> Coded:
    return Coded.of(pl.Series(values).to_arrow())


def _crossed(groups: Coded, values: Coded) -> Iterator[tuple[str, str, int]]:
    width = len(values.values)
    keys, counts = np.unique(groups.codes.astype(np.int64) * width + values.codes, return_counts=True)
    names = (each.values.cast(pl.String).fill_null("") for each in (groups, values))
    return zip(*map(pl.Series.gather, names, np.divmod(keys, width)), counts.tolist(), strict=True)
