"""What the report says about a corpus of posts."""

import math
from collections import Counter

import msgspec

from discorpus.pipelines.posts.report.language import language_sections
from discorpus.pipelines.posts.report.samples import post_browser
from discorpus.pipelines.posts.report.statistics import STATISTICS_FILE, Statistics, gather_statistics
from discorpus.pipelines.reports.page import bar_chart, details, figures, section
from discorpus.pipelines.reports.page.blocks import Section
from discorpus.schemas.atomic import write_text
from discorpus.schemas.release.manifest import SPLITS
from discorpus.schemas.release.reader import Release

_SUBREDDITS, _BINS = 15, 30


def post_sections(release: Release, previous: Release | None) -> list[Section]:
    """This also stores the statistics in the release."""
    statistics = gather_statistics(release, previous)
    write_text(release.path / STATISTICS_FILE, msgspec.json.encode(statistics).decode())
    words, edus, depths = (
        Counter({int(value): count for value, count in statistics.total(facet).items()})
        for facet in ("words", "edus", "depth")
    )
    confidence = statistics.total("confidence")
    return [
        section("Where and when", _subreddits(statistics), _months(statistics)),
        *language_sections(release, statistics),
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
            "Sample posts",
            details("Show posts. They are unmoderated, and can be personal.", post_browser(release)),
        ),
    ]


def _subreddits(statistics: Statistics) -> str:
    total = statistics.total("subreddit")
    names = [name for name, _ in total.most_common(_SUBREDDITS)]
    rest = total.total() - sum(total[name] for name in names)
    return bar_chart(
        "Posts by subreddit and split",
        [name or "(unknown)" for name in names],
        statistics.series("subreddit", SPLITS, names),
        horizontal=True,
        stacked=True,
        note=f"Not shown: {rest:,} posts in {len(total) - len(names):,} smaller subreddits" if rest else "",
    )


def _months(statistics: Statistics) -> str:
    total, months = statistics.total("month"), statistics.months()
    return bar_chart(
        "Posts by month and split",
        months,
        statistics.series("month", SPLITS, months),
        stacked=True,
        note=f"Not shown: {total['']:,} posts without a date" if total[""] else "",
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
