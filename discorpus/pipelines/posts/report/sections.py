"""What the report says about a corpus of posts."""

import math
from collections import Counter
from collections.abc import Sequence

import msgspec

from discorpus.pipelines.posts.report.samples import post_browser
from discorpus.pipelines.posts.report.statistics import (
    BEST_OF_POST,
    SHOWN_PHRASES,
    STATISTICS_FILE,
    Statistics,
    gather_statistics,
)
from discorpus.pipelines.reports.page import bar_chart, figures, section
from discorpus.pipelines.reports.page.blocks import Section
from discorpus.schemas.atomic import write_text
from discorpus.schemas.release.manifest import SPLITS
from discorpus.schemas.release.reader import Release
from discorpus.schemas.tree import NUCLEARITIES

_SUBREDDITS, _BINS, _MONTHS = 15, 30, 360


def post_sections(release: Release, previous: Release | None) -> list[Section]:
    """This also stores the statistics in the release."""
    statistics = gather_statistics(release, previous)
    write_text(release.path / STATISTICS_FILE, msgspec.json.encode(statistics).decode())
    words, edus, depths = (
        Counter({int(value): count for value, count in statistics.total(facet).items()})
        for facet in ("words", "edus", "depth")
    )
    confidence = statistics.total("confidence")
    phrases = [each for each in list(statistics.phrases.items())[:SHOWN_PHRASES] if each[1] > 1]
    return [
        section("Where and when", _subreddits(statistics), _months(statistics)),
        section(
            "Length and depth",
            figures(
                {
                    "Words": sum(length * count for length, count in words.items()),
                    "EDUs": sum(length * count for length, count in edus.items()),
                    "Median words": _quantile(words, 0.5),
                    "Median EDUs": _quantile(edus, 0.5),
                    "Median depth": _quantile(depths, 0.5),
                }
            ),
            _histogram("Posts by length in words", words),
            _histogram("Posts by length in EDUs", edus),
            _histogram("Posts by depth of tree", depths),
            bar_chart(
                "Nodes by the parser's confidence",
                [f"{tenth / 10}–{(tenth + 1) / 10}" for tenth in range(10)],
                {"nodes": [confidence[str(tenth)] for tenth in range(10)]},
            ),
        ),
        section(
            "Relations and keyphrases",
            _relations(statistics),
            bar_chart(
                "Top keyphrases",
                [phrase for phrase, _ in phrases],
                {"posts": [count for _, count in phrases]},
                horizontal=True,
                note=f"Posts that have the phrase among their {BEST_OF_POST} best",
            ),
        ),
        section(
            "Sample posts",
            "Trees and keyphrases are model-labelled, and many are wrong. An arc points from a satellite to "
            "its nucleus, and the best keyphrases are in bold. The sample favours short posts and is spread "
            "over subreddits and relations. The text is unmoderated.",
            post_browser(release),
        ),
    ]


def _series(statistics: Statistics, facet: str, groups: Sequence[str], values: list[str]) -> dict[str, list]:
    tallies = statistics.tallies.get(facet, {})
    return {group: [tallies.get(group, Counter())[value] for value in values] for group in groups}


def _subreddits(statistics: Statistics) -> str:
    total = statistics.total("subreddit")
    names = [name for name, _ in total.most_common(_SUBREDDITS)]
    rest = total.total() - sum(total[name] for name in names)
    return bar_chart(
        "Posts by subreddit and split",
        [name or "(unknown)" for name in names],
        _series(statistics, "subreddit", SPLITS, names),
        horizontal=True,
        stacked=True,
        note=f"Not shown: {rest:,} posts in {len(total) - len(names):,} smaller subreddits" if rest else "",
    )


def _months(statistics: Statistics) -> str:
    total = statistics.total("month")
    months = sorted(filter(None, total))
    numbers = [int(month[:-3]) * 12 + int(month[-2:]) - 1 for month in months]
    if numbers and numbers[-1] - numbers[0] <= _MONTHS:  # A month without posts should show as a gap.
        months = [f"{each // 12:04d}-{each % 12 + 1:02d}" for each in range(numbers[0], numbers[-1] + 1)]
    return bar_chart(
        "Posts by month and split",
        months,
        _series(statistics, "month", SPLITS, months),
        stacked=True,
        note=f"Not shown: {total['']:,} posts without a date" if total[""] else "",
    )


def _relations(statistics: Statistics) -> str:
    names = [name for name, _ in statistics.total("relation").most_common()]
    series = _series(statistics, "relation", NUCLEARITIES, names)
    nodes = max(sum(map(sum, series.values())), 1)
    return bar_chart(
        "Nodes by relation and nuclearity",
        names,
        series,
        horizontal=True,
        stacked=True,
        note=", ".join(f"{kind} {sum(counts) / nodes:.0%}" for kind, counts in series.items())
        + " (N is a nucleus, S a satellite)",
    )


def _histogram(title: str, counts: Counter[int]) -> str:
    """The longest 2% share the last bar."""
    first, last = min(counts), _quantile(counts, 0.98)
    step = math.ceil((last - first + 1) / _BINS)
    step = step if step < 4 else 5 * math.ceil(step / 5)
    starts = range(first - first % step, last + step + 1, step)
    bars: Counter[int] = Counter()
    for value, count in counts.items():
        bars[min(value - value % step, starts[-1])] += count
    labels = [f"{start}–{start + step - 1}" if step > 1 else str(start) for start in starts[:-1]]
    return bar_chart(title, [*labels, f"{starts[-1]}+"], {"posts": [bars[start] for start in starts]})


def _quantile(counts: Counter[int], share: float) -> int:
    wanted = share * counts.total()
    for value in sorted(counts):
        wanted -= counts[value]
        if wanted <= 0:
            break
    return value
